#include "compiler/schedule/apply/jam.h"

#include <utility>

#include "compiler/analysis/variation.h"
#include "compiler/analysis/weight.h"
#include "compiler/ir/operands.h"
#include "compiler/passes/control_flow.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// Every thread does the arithmetic of both arms.
constexpr int kHeaviestArms = 48;

bool can_predicate(const Stmt& branch, Dependence& varies) {
  const auto other = [](const Stmt& stmt) {
    return !is_access(stmt) && stmt.kind != Kind::Let && stmt.kind != Kind::Check && stmt.kind != Kind::If;
  };
  const Block& then = Branch(branch).then();
  const Block& otherwise = Branch(branch).otherwise();
  // Only loads have a delay to hide, and hardly those that all threads share.
  const auto waits = [&](const Stmt& stmt) { return stmt.kind == Kind::Load && varies.any(stmt.operands); };
  return (contains(then, waits) || contains(otherwise, waits)) && !contains(then, other) &&
         !contains(otherwise, other) && weight_of(then) + weight_of(otherwise) <= kHeaviestArms;
}

void append_under(Pool& pool, Expr guard, Stmt stmt, Block& out) {
  const Span span = stmt.span;
  if (stmt.kind == Kind::If) {
    const Expr condition = Branch(stmt).condition();
    for (const int arm : {0, 1}) {
      const Expr taken = pool.both(guard, arm == 0 ? condition : pool.logical_not(condition));
      for (Stmt& inner : stmt.blocks[arm].statements) append_under(pool, taken, std::move(inner), out);
    }
    for (size_t i = 0; i < stmt.results.size(); ++i) {
      const Expr chosen = pool.select(condition, stmt.blocks[0].yields[i], stmt.blocks[1].yields[i]);
      out.statements.push_back(let(span, stmt.results[i], chosen));
    }
  } else if (is_access(stmt)) {
    const std::vector<Expr> results = std::exchange(stmt.results, Substitution(pool).renew(stmt.results));
    Block skipped;
    for (const Expr result : results) skipped.yields.push_back(pool.zero(result->type));
    out.statements.push_back(branch(span, guard, {{stmt}, stmt.results}, std::move(skipped), results));
  } else {
    if (stmt.kind == Kind::Check) predicate_check(pool, guard, stmt);
    out.statements.push_back(std::move(stmt));
  }
}

void predicate_in(Pool& pool, Dependence& varies, Block& block) {
  for (Stmt& stmt : std::exchange(block.statements, {})) {
    if (stmt.kind == Kind::If && varies(Branch(stmt).condition()) && can_predicate(stmt, varies)) {
      append_under(pool, pool.boolean(true), std::move(stmt), block);
      continue;
    }
    for (Block& inner : stmt.blocks) predicate_in(pool, varies, inner);
    block.statements.push_back(std::move(stmt));
  }
}

}  // namespace

void predicate_branches(Pool& pool, Block& body) {
  Dependence varies = variation_with(thread_indices(pool), body);
  predicate_in(pool, varies, body);
}

}  // namespace cudapy::opt
