#include "compiler/schedule/apply/combine_atomics.h"

#include <algorithm>
#include <span>
#include <utility>

#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

bool are_joinable(std::span<const Stmt> run, Dependence& is_loaded) {
  const Stmt& first = run.front();
  return std::ranges::all_of(run, [&](const Stmt& each) {
    if (each.kind != Kind::Atomic || !each.results.empty() || each.atomic != first.atomic) return false;
    const Access access(each);
    const Type type = access.value()->type;
    return (each.atomic == AtomicOp::Add || each.atomic == AtomicOp::Sub) && (type == kFloat32 || type == kFloat64) &&
           access.pointer() == Access(first).pointer() && is_loaded(access.index());
  });
}

void append_joined(Pool& pool, std::span<Stmt> run, Block& out) {
  for (size_t i = 0; i + 1 < run.size(); ++i) {
    const Span span = run[i].span;
    const Access own(run[i]);
    const Access next(run[i + 1]);
    const Expr meets = pool.equal(pool.convert(own.index(), kInt64), pool.convert(next.index(), kInt64));
    const Expr amount = pool.value(own.value()->type);
    out.statements.push_back(let(span, amount, pool.select(meets, pool.add(own.value(), next.value()), next.value())));
    next.value() = amount;
    out.statements.push_back(branch(span, pool.logical_not(meets), {{std::move(run[i])}}, {}));
  }
  out.statements.push_back(std::move(run.back()));
}

}  // namespace

void join_atomics(Context& context, Block& tile, size_t copies) {
  Dependence is_loaded;
  std::vector<Stmt> statements = std::exchange(tile.statements, {});
  for (std::span<Stmt> rest = statements; !rest.empty();) {
    const bool joins = copies > 1 && rest.size() >= copies && are_joinable(rest.first(copies), is_loaded);
    if (joins) {
      context.report.say(rest[0].span, "neighbours that add to one element share an atomic");
      append_joined(context.pool, rest.first(copies), tile);
    } else {
      if (rest[0].kind == Kind::Load || is_loaded.any(rest[0].operands)) is_loaded.add(rest[0].results);
      tile.statements.push_back(std::move(rest[0]));
    }
    rest = rest.subspan(joins ? copies : 1);
  }
}

}  // namespace cudapy::opt
