#include "compiler/analysis/flow_walker.h"

#include <algorithm>
#include <iterator>

#include "compiler/analysis/data_flow.h"
#include "compiler/ir/operands.h"

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr Wide kLargestStart = Wide{1} << 60;
constexpr Wide kLargestStep = Wide{1} << 12;
constexpr Wide kLargestCount = kLargestStart + (kLargestStep << 48);

}  // namespace

void bound_counters(const Block& body, Givens& givens) {
  const DataFlow flow(body);
  Polynomials polynomials;
  Knowledge anywhere(givens, polynomials);
  std::vector<Expr> carried;
  ExprSet loop_counters;
  walk(body, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::For) loop_counters.insert(ForLoop(stmt).counter());
    if (!is_loop(stmt)) return;
    for (const auto* values : {&stmt.params, &stmt.results})
      std::ranges::copy_if(*values, std::back_inserter(carried), [](Expr e) { return e->type == kInt64; });
  });

  // Each is taken to count unless it comes from something that does not.
  NodeMap<std::vector<Expr>> users;
  ExprSet seen;
  std::vector<Expr> pending = carried;
  std::vector<Expr> unbounded;
  while (!pending.empty()) {
    const Expr e = pending.back();
    pending.pop_back();
    if (!seen.insert(e) || anywhere.range(e).magnitude() <= kLargestStart) continue;
    const auto is_step = [&](size_t operand) { return anywhere.range((*e)[operand]).magnitude() <= kLargestStep; };
    std::vector<Expr> origins = loop_counters.contains(e) ? std::vector<Expr>() : flow.sources(e);
    if ((e->op == Op::Add || e->op == Op::Sub) && (is_step(0) || is_step(1))) origins = e->operands;
    if (e->op == Op::Min || e->op == Op::Max) origins = e->operands;
    if (e->op == Op::Select) origins = {(*e)[1], (*e)[2]};
    if (origins.empty()) unbounded.push_back(e);
    for (const Expr origin : origins) users[origin].push_back(e);
    pending.insert(pending.end(), origins.begin(), origins.end());
  }
  ExprSet may_overflow;
  while (!unbounded.empty()) {
    const Expr e = unbounded.back();
    unbounded.pop_back();
    if (may_overflow.insert(e)) unbounded.insert(unbounded.end(), users[e].begin(), users[e].end());
  }
  for (const Expr value : carried) {
    if (may_overflow.contains(value)) continue;
    Range& known = givens.ranges.try_emplace(value, Range::of(kInt64)).first->second;
    known = intersect(known, {-kLargestCount, kLargestCount});
  }
}

}  // namespace cudapy::opt
