#include "compiler/schedule/apply/recount_threads.h"

#include "compiler/analysis/knowledge.h"
#include "compiler/analysis/variation.h"
#include "compiler/ir/evaluate.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// Learns what holds for every thread that does more than the one at 0 along `varies` does too. That one
// `may_be_stopped` once a guard on the way varies.
void pass_guards(const Block& block, Dependence& varies, Knowledge& known, bool may_be_stopped = false) {
  for (const Stmt& stmt : block.statements) {
    if (stmt.kind == Kind::Let) continue;
    if (stmt.kind == Kind::Check && !may_be_stopped && !varies(Check(stmt).condition())) continue;
    if (stmt.kind != Kind::If || &stmt != &block.statements.back()) return;
    for (const int arm : {0, 1}) {
      if (!stmt.blocks[1 - arm].statements.empty()) continue;
      known.assume(Branch(stmt).condition(), arm == 0);
      return pass_guards(stmt.blocks[arm], varies, known, may_be_stopped || varies(Branch(stmt).condition()));
    }
  }
}

}  // namespace

ThreadCounts trim_threads(Context& context, const Block& body, ThreadCounts counts) {
  Pool& pool = context.pool;
  for (int axis = 0; axis < context.facts.launch.rank; ++axis) {
    if (context.facts.launch.lengths[axis] == 0) continue;
    const Expr index = pool.special(Special::GlobalIndex, axis);
    Dependence varies = variation_with({index}, body);
    Polynomials polynomials;
    Knowledge known(context.givens, polynomials);
    pass_guards(body, varies, known);
    for (const Polynomial& relation : known.relations()) {
      const Polynomial limit = relation + Polynomial::of_atom(index) + 1;
      if (!known.range(limit).fits(kInt64) || !is_evaluable(limit.to_expr(pool))) continue;
      counts[axis] = pool.make(Op::Min, {counts[axis], pool.make(Op::Max, {limit.to_expr(pool), pool.integer(1)})});
      break;
    }
  }
  return counts;
}

}  // namespace cudapy::opt
