#include "compiler/schedule/apply/jam.h"

#include <algorithm>

#include "compiler/analysis/variation.h"
#include "compiler/ir/operands.h"

namespace cudapy::opt {
namespace {

using namespace ir;

void append(std::vector<Expr>& to, const std::vector<Expr>& more) { to.insert(to.end(), more.begin(), more.end()); }

// How many of its first operands decide which way it goes; 0 if copies cannot share it at all.
size_t controls_of(const Stmt& stmt) {
  if (stmt.kind != Kind::If && stmt.kind != Kind::For) return 0;
  const auto straight = [](const Block& block) { return !jumps_out(block) && completes(block); };
  if (!std::ranges::all_of(stmt.blocks, straight)) return 0;
  return stmt.kind == Kind::If ? 1 : 3;
}

bool all_agree(std::vector<Substitution>& copies, const Stmt& stmt, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    const Expr first = copies[0](stmt.operands[i]);
    if (!std::ranges::all_of(copies, [&](Substitution& copy) { return copy(stmt.operands[i]) == first; })) return false;
  }
  return true;
}

Stmt shared_by_copies(Pool& pool, std::vector<Substitution>& copies, const Stmt& stmt, size_t controls) {
  Stmt once{.kind = stmt.kind, .span = stmt.span, .no_unroll = stmt.no_unroll};
  once.operands = copies[0](copy_of(std::span(stmt.operands).first(controls)));
  if (stmt.kind == Kind::For) {
    once.label = pool.label();
    once.params = {pool.value(ForLoop(stmt).counter()->type, ForLoop(stmt).counter()->name)};
    for (Substitution& copy : copies) {
      copy.bind(ForLoop(stmt).counter(), ForLoop(once).counter());
      append(once.operands, copy(copy_of(ForLoop(stmt).initial())));
      append(once.params, copy.renew(ForLoop(stmt).carried()));
    }
  }
  for (const Block& inner : stmt.blocks) once.blocks.push_back(jam(pool, inner, copies));
  for (Substitution& copy : copies) append(once.results, copy.renew(stmt.results));
  return once;
}

void append_copies(std::vector<Substitution>& copies, const Stmt& stmt, Block& out) {
  // A check that fails for one copy fails for each with that condition, and only the first thread to fault reports.
  const size_t deciding = stmt.kind == Kind::Let || stmt.kind == Kind::Check ? 1 : stmt.kind == Kind::Load ? 2 : 0;
  const auto first = std::ssize(out.statements);
  for (size_t number = 0; number < copies.size(); ++number) {
    Substitution& copy = copies[number];
    const std::vector<Expr> operands = copy(copy_of(std::span(stmt.operands).first(deciding)));
    const auto twin = std::find_if(out.statements.begin() + first, out.statements.end(), [&](const Stmt& earlier) {
      return deciding > 0 && std::equal(operands.begin(), operands.end(), earlier.operands.begin());
    });
    if (twin != out.statements.end()) {
      copy.bind(stmt.results, twin->results);
      continue;
    }
    out.statements.push_back(copy.clone(stmt));
    if (stmt.kind == Kind::Store) out.statements.back().tile_thread = static_cast<uint8_t>(number + 1);
    if (!completes(stmt)) return;
  }
}

const Stmt* find_divergent(const Block& block, Dependence& varies, bool apart) {
  for (const Stmt& stmt : block.statements) {
    if (stmt.blocks.empty()) continue;
    const size_t controls = controls_of(stmt);
    const bool splits = apart || controls == 0 || varies.any(std::span(stmt.operands).first(controls));
    if (splits && is_loop(stmt)) return &stmt;
    for (const Block& inner : stmt.blocks) {
      if (const Stmt* loop = find_divergent(inner, varies, splits)) return loop;
    }
  }
  return nullptr;
}

}  // namespace

Block jam(Pool& pool, const Block& body, std::vector<Substitution>& copies) {
  Block out;
  for (const Stmt& stmt : body.statements) {
    const size_t controls = controls_of(stmt);
    if (controls > 0 && all_agree(copies, stmt, controls)) {
      out.statements.push_back(shared_by_copies(pool, copies, stmt, controls));
    } else {
      append_copies(copies, stmt, out);
    }
  }
  for (Substitution& copy : copies) append(out.yields, copy(body.yields));
  return out;
}

const Stmt* first_divergent_loop(const Block& body, const std::vector<Expr>& indices) {
  Dependence varies = variation_with(indices, body);
  return find_divergent(body, varies, false);
}

}  // namespace cudapy::opt
