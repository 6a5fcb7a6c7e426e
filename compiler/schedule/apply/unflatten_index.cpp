#include "compiler/schedule/apply/recount_threads.h"

#include <utility>

#include "compiler/ir/evaluate.h"
#include "compiler/schedule/apply/map_threads.h"

namespace cudapy::opt {

using namespace ir;

std::optional<ThreadCounts> unflatten_index(Context& context, Block& body) {
  // Short rows would leave most of a block idle.
  constexpr Wide kShortestRow = IntegerFacts::kLong;
  LaunchFacts& launch = context.facts.launch;
  if (launch.rank != 1 || launch.sizes != Sizes::Below2To30 || !launch.many_threads) return std::nullopt;
  Pool& pool = context.pool;
  const Expr column = pool.special(Special::GlobalIndex, 0);
  const Expr row = pool.special(Special::GlobalIndex, 1);
  const Range indices = context.givens.ranges[column];
  Polynomials polynomials;
  Knowledge known(context.givens, polynomials);
  Expr width = nullptr;
  bool finds_column = false;
  visit_nodes(body, [&](Expr e) {
    if ((e->op != Op::FloorDiv && e->op != Op::FloorMod) || (*e)[0] != column || (width != nullptr && (*e)[1] != width))
      return;
    if (!is_evaluable((*e)[1]) || !known.range((*e)[1]).within({kShortestRow, indices.high + 1})) return;
    width = (*e)[1];
    finds_column |= e->op == Op::FloorMod || width->op != Op::Constant;
  });
  if (!finds_column) return std::nullopt;

  const Expr threads = pool.slot(kExtentSlot, kInt64);
  const Expr flat = pool.add(pool.mul(row, width), column);
  Substitution substitution(pool);
  bind_thread(pool, substitution, {flat, pool.integer(0), pool.integer(0)});
  substitution.bind(pool.make(Op::FloorDiv, {column, width}), row);
  substitution.bind(pool.make(Op::FloorMod, {column, width}), column);
  substitution.apply(body);
  Stmt guard = branch(context.module.kernel().span, pool.less(flat, threads), std::move(body), {});
  guard.likely = true;
  body = Block{{std::move(guard)}};

  launch.rank = 2;
  context.givens.ranges[row] = indices;
  context.givens.ranges[pool.slot(kExtentSlot + 1, kInt64)] = indices + Range{1, 1};
  context.report.say(
      {}, "the quotient and the remainder of `idx` became the two indices of the threads, idy and idx below");
  const Expr rows = pool.make(Op::FloorDiv, {pool.add(threads, pool.sub(width, pool.integer(1))), width});
  // The divisor may be far above the number of threads, as the modulus of a hash is.
  return ThreadCounts{pool.make(Op::Min, {width, threads}), rows, pool.slot(kExtentSlot + 2, kInt64)};
}

}  // namespace cudapy::opt
