#include "compiler/passes/memory.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "compiler/analysis/addresses.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

bool is_at(const Stmt& stmt, const Stmt& cell) {
  return (stmt.kind == Kind::Load || stmt.kind == Kind::Store) && Access(stmt).is_at(cell);
}

/// An element that each iteration stores, and that the loop loads only before the next such store.
struct CarriedCell {
  Stmt store;
  /// For a recurrence, in which each iteration loads what the one before has stored: such a load.
  std::optional<Stmt> of_previous;

  bool is_loaded_by(const Stmt& stmt) const {
    return stmt.kind == Kind::Load && is_at(stmt, of_previous ? *of_previous : store);
  }
};

std::optional<Stmt> load_of_previous(Pool& pool, const Stmt& loop, const Stmt& store, Dependence& varies) {
  const Expr counter = ForLoop(loop).counter();
  Polynomials polynomials;
  const Polynomial place = polynomials(pool.convert(Access(store).index(), kInt64));
  if (counter->type != kInt64 || place.find_atom([&](Expr atom) { return atom != counter && varies(atom); }) != nullptr)
    return std::nullopt;
  const Polynomial previous = place.replace(counter, Polynomial::of_atom(counter) - polynomials(ForLoop(loop).step()));
  for (const Stmt& stmt : loop.blocks[0].statements) {
    if (&stmt == &store) break;
    if (stmt.kind == Kind::Load && Access(stmt).pointer() == Access(store).pointer() && previous.valid() &&
        polynomials(pool.convert(Access(stmt).index(), kInt64)) == previous)
      return stmt;
  }
  return std::nullopt;
}

std::vector<CarriedCell> cells_of(Pool& pool, const Addresses& addresses, const Stmt& loop) {
  constexpr size_t kLongestBody = 200;
  const Block& body = loop.blocks[0];
  const auto interrupts = [](const Stmt& stmt) { return is_memory_barrier(stmt) || effects_of(stmt).faults; };
  if (count_statements(body) > kLongestBody || contains(body, interrupts) || jumps_out(body)) return {};
  Dependence varies;
  varies.add_defined(loop);
  std::vector<CarriedCell> cells;
  for (const Stmt& store : body.statements) {
    if (store.kind != Kind::Store || varies(Access(store).pointer())) continue;
    CarriedCell cell{store};
    if (varies(Access(store).index())) {
      cell.of_previous = load_of_previous(pool, loop, store, varies);
      if (!cell.of_previous) continue;
    }
    const Expr root = Access(store).root();
    ptrdiff_t touches = 0;
    walk(body, [&](const Stmt& stmt) {
      touches += is_access(stmt) && addresses.may_share_memory(root, Access(stmt).root());
    });
    const std::span<const Stmt> before(body.statements.data(), &store);
    const auto loads = std::ranges::count_if(cell.of_previous ? before : std::span(body.statements),
                                             [&](const Stmt& stmt) { return cell.is_loaded_by(stmt); });
    if (loads > 0 && touches == loads + 1) cells.push_back(std::move(cell));
  }
  return cells;
}

// A loop that never runs must touch nothing, so all of it goes under a branch.
Stmt carrying(Context& context, Stmt loop, const std::vector<CarriedCell>& cells) {
  Pool& pool = context.pool;
  const Span span = loop.span;
  const bool ascends = as_integer(ForLoop(loop).step()) > 0;
  const Expr runs = ascends ? pool.less(ForLoop(loop).start(), ForLoop(loop).stop())
                            : pool.less(ForLoop(loop).stop(), ForLoop(loop).start());
  const std::vector<Expr> results = std::exchange(loop.results, Substitution(pool).renew(loop.results));
  Block skipped{{}, copy_of(ForLoop(loop).initial())};
  Block taken{{}, loop.results};
  Block after;
  Block& body = loop.blocks[0];
  Substitution at_start(pool);
  at_start.bind(ForLoop(loop).counter(), ForLoop(loop).start());
  for (const CarriedCell& cell : cells) {
    const Access stored(cell.store);
    const Type type = stored.value()->type;
    // The polynomial has none of the loop's own names, which the load's index may.
    const Expr first =
        cell.of_previous
            ? at_start(Polynomials()(pool.convert(Access(*cell.of_previous).index(), kInt64)).to_expr(pool))
            : stored.index();
    taken.statements.push_back(load(span, pool.value(type), stored.pointer(), first));
    taken.statements.back().misaligned = cell.store.misaligned;
    loop.operands.push_back(taken.statements.back().results[0]);
    Expr current = loop.params.emplace_back(pool.value(type));
    for (Stmt& stmt : body.statements) {
      if (cell.is_loaded_by(stmt)) {
        stmt = let(stmt.span, stmt.results[0], current);
      } else if (stmt.kind == Kind::Store && is_at(stmt, cell.store)) {
        current = Access(stmt).value();
        if (!cell.of_previous) stmt = let(stmt.span, pool.value(type), current);
      }
    }
    body.yields.push_back(current);
    loop.results.push_back(pool.value(type));
    if (!cell.of_previous) Access(after.statements.emplace_back(cell.store)).value() = loop.results.back();
    context.report.say(cell.store.span, "an element of " + context.name_of(stored.root()) + " stays in a register " +
                                            (cell.of_previous ? "for the next iteration" : "during the loop"));
  }
  taken.statements.push_back(std::move(loop));
  splice(taken, std::move(after));
  return branch(span, runs, std::move(taken), std::move(skipped), results);
}

void carry_in(Context& context, const Addresses& addresses, Block& block) {
  for (Stmt& stmt : block.statements) {
    for (Block& inner : stmt.blocks) carry_in(context, addresses, inner);
    if (stmt.kind != Kind::For || as_integer(ForLoop(stmt).step()).value_or(0) == 0) continue;
    const std::vector<CarriedCell> cells = cells_of(context.pool, addresses, stmt);
    if (!cells.empty()) stmt = carrying(context, std::move(stmt), cells);
  }
}

}  // namespace

void carry_cells(Context& context, Block& body) {
  if (contains(body, Kind::For)) carry_in(context, {context.module, context.facts, body}, body);
}

}  // namespace cudapy::opt
