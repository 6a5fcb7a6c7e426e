#pragma once

// The tools from which passes are made.

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "common/function_ref.h"
#include "compiler/ir/module.h"
#include "compiler/ir/node_map.h"
#include "compiler/ir/operands.h"

namespace cudapy::ir {

/// Rebuilds `e` from the leaves up, passing each new node through `rule`. `done` remembers the results, and an entry
/// put there beforehand replaces that expression.
template <class Rule>
Expr transform(Pool& pool, Expr e, ExprMap& done, const Rule& rule) {
  if (const auto found = done.find(e); found != done.end()) return found->second;
  std::vector<Expr> operands = e->operands;
  for (Expr& operand : operands) operand = transform(pool, operand, done, rule);
  const Expr result = rule(pool.rebuild(e, std::move(operands)));
  done.try_emplace(e, result);
  return result;
}

/// Calls `visit` on each node of `e` that is not yet in `seen`, operands first.
template <class Visit>
void visit_once(Expr e, ExprSet& seen, const Visit& visit) {
  if (!seen.insert(e)) return;
  for (const Expr operand : e->operands) visit_once(operand, seen, visit);
  visit(e);
}

/// Calls `visit` once on each node that `block` uses.
template <class Visit>
void visit_nodes(const Block& block, const Visit& visit) {
  ExprSet seen;
  walk_uses(block, [&](Expr e) { visit_once(e, seen, visit); });
}

/// Whether any node that `block` uses satisfies `test`.
inline bool uses_node(const Block& block, FunctionRef<bool(Expr)> test) {
  bool found = false;
  visit_nodes(block, [&](Expr e) { found |= test(e); });
  return found;
}

/// Replaces expressions. Each must be bound before anything that contains it is looked up.
class Substitution {
 public:
  explicit Substitution(Pool& pool) : pool_(&pool) {}

  void bind(Expr from, Expr to) { done_[from] = to; }
  void bind(std::span<const Expr> from, std::span<const Expr> to);
  /// Binds each value to a new one like it, and returns those.
  std::vector<Expr> renew(std::span<const Expr> values);

  Expr operator()(Expr e);
  std::vector<Expr> operator()(std::vector<Expr> exprs);
  /// In place.
  void apply(Block& block);

  /// A copy that defines values and labels of its own.
  Stmt clone(const Stmt& stmt);
  Block clone(const Block& block);

 private:
  Pool* pool_;
  ExprMap done_;
  std::unordered_map<Label, Label> labels_;
};

/// Tells which expressions depend on a set of leaves. Each must be added before anything that contains it is asked
/// about.
class Dependence {
 public:
  void add(Expr leaf) { known_[leaf] = true; }
  void add(std::span<const Expr> leaves);
  /// Adds all that `stmt` defines, at any depth.
  void add_defined(const Stmt& stmt);
  bool operator()(Expr e);
  bool any(std::span<const Expr> exprs);

 private:
  NodeMap<bool> known_;
};

/// `stmt` without its blocks.
Stmt header_of(const Stmt& stmt);
/// Moves the statements of `from` to the end of `to`, and returns its yields.
std::vector<Expr> splice(Block& to, Block from);
/// Appends a Let for each of `values`, which the name in the same place then has.
void append_lets(Block& to, Span span, std::span<const Expr> names, std::span<const Expr> values);
size_t count_statements(const Block& block);

/// Whether any statement of `block`, at any depth, satisfies `test`.
template <class Test>
bool contains(const Block& block, const Test& test) {
  for (const Stmt& stmt : block.statements) {
    if (test(stmt)) return true;
    for (const Block& inner : stmt.blocks) {
      if (contains(inner, test)) return true;
    }
  }
  return false;
}

inline bool contains(const Block& block, Kind kind) {
  return contains(block, [kind](const Stmt& stmt) { return stmt.kind == kind; });
}

inline bool contains(const Block& block, bool Effects::*effect) {
  return contains(block, [effect](const Stmt& stmt) { return effects_of(stmt).*effect; });
}

/// In any of its functions.
template <class Test>
bool contains(const Module& module, const Test& test) {
  return std::ranges::any_of(module.functions, [&](const Function& function) { return contains(function.body, test); });
}

/// `walk`, over each function of `module` (const or not).
template <class AnyModule, class Visit>
void walk_functions(AnyModule& module, const Visit& visit) {
  for (auto& function : module.functions) walk(function.body, visit);
}

/// Puts one arm in place of each update's branch: the one whose number `choose` gives, or neither if that is negative.
void settle_updates(Block& body, FunctionRef<int(Stmt& update)> choose);

/// Whether it has an Exit or a Continue with this label, at any depth.
bool jumps_to(const Block& block, Label label);
/// Whether an Exit, Continue or Return in it has its target outside it.
bool jumps_out(const Block& block);
bool jumps_out(const Stmt& stmt);

}  // namespace cudapy::ir
