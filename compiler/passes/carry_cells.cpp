#include "compiler/passes/memory.h"

#include <algorithm>
#include <utility>

#include "compiler/analysis/addresses.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

bool is_at(const Stmt& stmt, const Stmt& cell) {
  return (stmt.kind == Kind::Load || stmt.kind == Kind::Store) && Access(stmt).is_at(cell);
}

// The one store to each cell.
std::vector<Stmt> cells_of(const Addresses& addresses, const Stmt& loop) {
  constexpr size_t kLongestBody = 200;
  const Block& body = loop.blocks[0];
  const auto interrupts = [](const Stmt& stmt) { return is_memory_barrier(stmt) || effects_of(stmt).faults; };
  if (count_statements(body) > kLongestBody || contains(body, interrupts) || jumps_out(body)) return {};
  Dependence varies;
  varies.add_defined(loop);
  std::vector<Stmt> cells;
  for (const Stmt& cell : body.statements) {
    if (cell.kind != Kind::Store || varies(Access(cell).pointer()) || varies(Access(cell).index())) continue;
    const Expr root = Access(cell).root();
    ptrdiff_t touches = 0;
    walk(body, [&](const Stmt& stmt) {
      touches += is_access(stmt) && addresses.may_share_memory(root, Access(stmt).root());
    });
    const auto loads = std::ranges::count_if(
        body.statements, [&](const Stmt& stmt) { return stmt.kind == Kind::Load && is_at(stmt, cell); });
    if (loads > 0 && touches == loads + 1) cells.push_back(cell);
  }
  return cells;
}

// A loop that never runs must touch nothing, so all of it goes under a branch.
Stmt carrying(Context& context, Stmt loop, const std::vector<Stmt>& cells) {
  Pool& pool = context.pool;
  const Span span = loop.span;
  const Expr runs = pool.less(ForLoop(loop).start(), ForLoop(loop).stop());
  const std::vector<Expr> results = std::exchange(loop.results, Substitution(pool).renew(loop.results));
  Block skipped{{}, copy_of(ForLoop(loop).initial())};
  Block taken{{}, loop.results};
  Block after;
  Block& body = loop.blocks[0];
  for (const Stmt& cell : cells) {
    const Type type = Access(cell).value()->type;
    taken.statements.push_back(load(span, pool.value(type), Access(cell).pointer(), Access(cell).index()));
    taken.statements.back().misaligned = cell.misaligned;
    loop.operands.push_back(taken.statements.back().results[0]);
    Expr current = loop.params.emplace_back(pool.value(type));
    for (Stmt& stmt : body.statements) {
      if (!is_at(stmt, cell)) continue;
      stmt = stmt.kind == Kind::Load ? let(stmt.span, stmt.results[0], current)
                                     : let(stmt.span, pool.value(type), Access(stmt).value());
      current = stmt.results[0];
    }
    body.yields.push_back(current);
    Access(after.statements.emplace_back(cell)).value() = loop.results.emplace_back(pool.value(type));
    context.report.say(
        cell.span, "an element of " + context.name_of(Access(cell).root()) + " stays in a register during the loop");
  }
  taken.statements.push_back(std::move(loop));
  splice(taken, std::move(after));
  return branch(span, runs, std::move(taken), std::move(skipped), results);
}

void carry_in(Context& context, const Addresses& addresses, Block& block) {
  for (Stmt& stmt : block.statements) {
    for (Block& inner : stmt.blocks) carry_in(context, addresses, inner);
    if (stmt.kind != Kind::For || as_integer(ForLoop(stmt).step()).value_or(0) <= 0) continue;
    const std::vector<Stmt> cells = cells_of(addresses, stmt);
    if (!cells.empty()) stmt = carrying(context, std::move(stmt), cells);
  }
}

}  // namespace

void carry_cells(Context& context, Block& body) {
  if (contains(body, Kind::For)) carry_in(context, {context.module, context.facts, body}, body);
}

}  // namespace cudapy::opt
