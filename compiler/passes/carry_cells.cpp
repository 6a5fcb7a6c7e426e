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

class CellCarrier {
 public:
  CellCarrier(Context& context, const Block& body)
      : context_(context), pool_(context.pool), addresses_(context.module, context.facts, body) {}

  void run(Block& block) {
    for (Stmt& stmt : block.statements) {
      for (Block& inner : stmt.blocks) run(inner);
      if (stmt.kind != Kind::For || as_integer(ForLoop(stmt).step()).value_or(0) <= 0) continue;
      const std::vector<Stmt> cells = cells_of(stmt);
      if (!cells.empty()) stmt = carrying(std::move(stmt), cells);
    }
  }

 private:
  // The one store to each cell.
  std::vector<Stmt> cells_of(const Stmt& loop) const {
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
        touches += is_access(stmt) && addresses_.may_share_memory(root, Access(stmt).root());
      });
      const auto loads = std::count_if(body.statements.begin(), body.statements.end(),
                                       [&](const Stmt& stmt) { return stmt.kind == Kind::Load && is_at(stmt, cell); });
      if (loads > 0 && touches == loads + 1) cells.push_back(cell);
    }
    return cells;
  }

  // A loop that never runs must touch nothing, so all of it goes under a branch.
  Stmt carrying(Stmt loop, const std::vector<Stmt>& cells) {
    const Span span = loop.span;
    const Expr runs = pool_.less(ForLoop(loop).start(), ForLoop(loop).stop());
    const std::vector<Expr> results = std::exchange(loop.results, Substitution(pool_).renew(loop.results));
    Block skipped{{}, copy_of(ForLoop(loop).initial())};
    Block taken{{}, loop.results};
    Block after;
    Block& body = loop.blocks[0];
    for (const Stmt& cell : cells) {
      const Type type = Access(cell).value()->type;
      taken.statements.push_back(load(span, pool_.value(type), Access(cell).pointer(), Access(cell).index()));
      taken.statements.back().misaligned = cell.misaligned;
      loop.operands.push_back(taken.statements.back().results[0]);
      Expr current = loop.params.emplace_back(pool_.value(type));
      for (Stmt& stmt : body.statements) {
        if (!is_at(stmt, cell)) continue;
        stmt = stmt.kind == Kind::Load ? let(stmt.span, stmt.results[0], current)
                                       : let(stmt.span, pool_.value(type), Access(stmt).value());
        current = stmt.results[0];
      }
      body.yields.push_back(current);
      Access(after.statements.emplace_back(cell)).value() = loop.results.emplace_back(pool_.value(type));
      context_.report.say(
          cell.span, "an element of " + context_.name_of(Access(cell).root()) + " stays in a register during the loop");
    }
    taken.statements.push_back(std::move(loop));
    splice(taken, std::move(after));
    return branch(span, runs, std::move(taken), std::move(skipped), results);
  }

  Context& context_;
  Pool& pool_;
  Addresses addresses_;
};

}  // namespace

void carry_cells(Context& context, Block& body) {
  if (contains(body, Kind::For)) CellCarrier(context, body).run(body);
}

}  // namespace cudapy::opt
