#include "compiler/passes/lowering.h"

#include "compiler/ir/rewrite.h"
#include "compiler/passes/indices.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// Deeper than this, an expression reads better in parts.
constexpr uint32_t kDeepestRead = 16;

/// `a and b` and `x if c else y` come from the checker as branches that do nothing but yield.
void fold_empty_branches(Pool& pool, Block& block) {
  for (Stmt& stmt : block.statements) {
    for (Block& inner : stmt.blocks) fold_empty_branches(pool, inner);
    if (stmt.kind != Kind::If || stmt.results.size() != 1) continue;
    const auto value_of = [&](const Block& arm) -> Expr {
      if (arm.statements.empty()) return arm.yields[0];
      const Stmt& only = arm.statements[0];
      const bool is_passed_on = arm.statements.size() == 1 && only.kind == Kind::Let && only.results == arm.yields;
      return is_passed_on && only.results[0]->name.empty() ? Let(only).value() : nullptr;
    };
    const Expr condition = Branch(stmt).condition();
    const Expr then = value_of(stmt.blocks[0]);
    const Expr otherwise = value_of(stmt.blocks[1]);
    if (then == nullptr || otherwise == nullptr) continue;
    if (std::max({condition->depth, then->depth, otherwise->depth}) >= kDeepestRead) continue;
    const Expr value = otherwise == pool.boolean(false) ? pool.both(condition, then)
                       : then == pool.boolean(true)     ? pool.either(condition, otherwise)
                                                        : pool.select(condition, then, otherwise);
    stmt = let(stmt.span, stmt.results[0], value);
  }
}

void inline_lets(Block& block, const NodeMap<int>& uses, Substitution& substitution) {
  Block kept;
  for (Stmt& stmt : block.statements) {
    stmt.operands = substitution(std::move(stmt.operands));
    for (Block& inner : stmt.blocks) inline_lets(inner, uses, substitution);
    if (stmt.kind == Kind::Let) {
      const Expr name = Let(stmt).name();
      const bool is_users = !name->name.empty() && name->name.find('.') == std::string::npos;
      const auto count = uses.find(name);
      if (!is_users && count != uses.end() && count->second == 1 && Let(stmt).value()->depth < kDeepestRead) {
        substitution.bind(name, Let(stmt).value());
        continue;
      }
    }
    kept.statements.push_back(std::move(stmt));
  }
  kept.yields = substitution(std::move(block.yields));
  block = std::move(kept);
}

/// Those that the user did not name, and that have one use.
void inline_lets(Pool& pool, Block& body) {
  NodeMap<int> uses;
  walk_uses(body, [&](Expr e) { ++uses[e]; });
  visit_nodes(body, [&](Expr e) {
    for (const Expr operand : e->operands) ++uses[operand];
  });
  Substitution substitution(pool);
  inline_lets(body, uses, substitution);
}

/// Once, ahead of the user's code.
void name_thread(Pool& pool, Function& kernel) {
  Expr thread = nullptr;
  visit_nodes(kernel.body, [&](Expr e) { thread = e->op == Op::MakeThread ? e : thread; });
  if (thread == nullptr) return;
  std::vector<Stmt>& statements = kernel.body.statements;
  auto place = statements.begin();
  for (auto each = statements.begin(); each != statements.end(); ++each) {
    if (each->kind == Kind::Let && std::ranges::count(thread->operands, Let(*each).name()) != 0) place = each + 1;
  }
  if (place != statements.end() && place->kind == Kind::If && place->span == kernel.span) ++place;
  const Expr name = pool.value(kThread, "thread");
  Substitution substitution(pool);
  substitution.bind(thread, name);
  substitution.apply(kernel.body);
  statements.insert(place, let(kernel.span, name, thread));
}

}  // namespace

void shorten_for_reading(Context& context) {
  Pool& pool = context.pool;
  for (int axis = 0; axis < 3; ++axis) {
    context.givens.ranges[pool.slot(kOriginSlot + axis, kInt64)] = {0, Wide{1} << 48};
    context.givens.ranges[pool.special(Special::RealBlockIndex, axis)] = {0, INT32_MAX};
  }
  for (Function& function : context.module.functions) {
    fold_empty_branches(pool, function.body);
    inline_lets(pool, function.body);
    if (&function == &context.module.kernel()) name_thread(pool, function);
    prove_arithmetic(pool, context.givens, function.body);
  }
}

}  // namespace cudapy::opt
