#include "compiler/passes/simplify.h"

#include <utility>

#include "compiler/ir/operands.h"

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr uint32_t kDeepestExpansion = 14;

bool only_fails(const Block& block) { return block.statements.size() == 1 && block.statements[0].kind == Kind::Fail; }

}  // namespace

Expr Simplifier::simplified(Expr e) {
  if (e->op == Op::Constant) return e;
  if (const auto found = bound_.find(e); found != bound_.end()) return simplify_node(state_, found->second);
  const uint64_t epoch = here_.epoch();
  if (const auto found = remembered_.find(e); found != remembered_.end() && found->second.epoch == epoch) {
    return found->second.result;
  }
  std::vector<Expr> operands = e->operands;
  for (Expr& operand : operands) operand = simplified(operand);
  const Expr result = refined(simplify_node(state_, pool_.rebuild(e, std::move(operands))));
  remembered_[e] = {epoch, result};
  return result;
}

void Simplifier::name(Span span, Expr value, Expr e, Block& out) {
  const bool expands = names_ == Names::Expand && !e->type.is_float() && e->depth <= kDeepestExpansion;
  if ((e->depth == 0 || expands) && !pinned_.ranges.contains(value)) {
    bound_[value] = e;
  } else {
    keep(let(span, value, e), out);
  }
}

void Simplifier::place_branch(Stmt stmt, Block& out) {
  if (const auto taken = as_integer(Branch(stmt).condition())) {
    if (const auto yields = walk_into(std::move(stmt.blocks[*taken != 0 ? 0 : 1]), out)) {
      for (size_t i = 0; i < yields->size(); ++i) name(stmt.span, stmt.results[i], (*yields)[i], out);
    }
    return;
  }
  // `if c: raise` is a check, and can be hoisted like one.
  for (const int arm : {0, 1}) {
    if (!only_fails(stmt.blocks[arm]) || names_ == Names::Keep) continue;
    const Expr condition = Branch(stmt).condition();
    visit(check(arm == 0 ? pool_.logical_not(condition) : condition, std::move(stmt.blocks[arm].statements[0])), out);
    Branch(stmt).condition() = pool_.boolean(arm != 0);
    if (completes(out)) place_branch(std::move(stmt), out);
    return;
  }
  keep(std::move(stmt), out);
  const Stmt& kept = out.statements.back();
  if (kept.blocks[0].yields.size() != kept.blocks[1].yields.size()) return;
  for (size_t i = 0; i < kept.blocks[0].yields.size(); ++i) {
    if (kept.blocks[0].yields[i] == kept.blocks[1].yields[i]) bound_[kept.results[i]] = kept.blocks[0].yields[i];
  }
}

void Simplifier::place_loop(Stmt stmt, Block& out) {
  const int direction = direction_of(stmt);
  const ForLoop loop(stmt);
  if (direction != 0 &&
      (direction > 0 ? here_.is_at_most(loop.stop(), loop.start()) : here_.is_at_most(loop.start(), loop.stop()))) {
    for (size_t i = 0; i < stmt.results.size(); ++i) name(stmt.span, stmt.results[i], loop.initial()[i], out);
    return;
  }
  keep(std::move(stmt), out);
}

void Simplifier::place(Stmt stmt, Block& out) {
  switch (stmt.kind) {
    case Kind::Let: return name(stmt.span, Let(stmt).name(), Let(stmt).value(), out);
    case Kind::If: return place_branch(std::move(stmt), out);
    case Kind::For: return place_loop(std::move(stmt), out);
    case Kind::Check:
      if (as_integer(Check(stmt).condition()) == 1) return;
      if (as_integer(Check(stmt).condition()) == 0) stmt = failure_of(std::move(stmt));
      break;
    default: break;
  }
  keep(std::move(stmt), out);
}

void Simplifier::visit(Stmt stmt, Block& out) {
  simplify_operands(stmt);
  place(std::move(stmt), out);
}

void simplify(Pool& pool, const Givens& givens, Block& body, Simplifier::Names names) {
  FlowState state(pool, givens);
  FlowWalker::find_carried_ranges(state, body);
  body = Simplifier(state, givens, names).run(std::move(body));
  remove_dead_code(body);
}

}  // namespace cudapy::opt
