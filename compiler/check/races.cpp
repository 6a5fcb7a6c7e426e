#include "compiler/check/races.h"

#include <algorithm>
#include <map>

#include "compiler/ir/rewrite.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using ir::Kind;
using ir::Op;

template <class Test>
bool any_node(Expr e, const Test& test) {
  ir::ExprSet seen;
  bool found = false;
  ir::visit_once(e, seen, [&](Expr node) { found = found || test(node); });
  return found;
}

bool is_known_at_launch(Expr e) {
  return !any_node(e, [](Expr node) { return node->op == Op::Value || node->op == Op::Special; });
}

// A constant limit may be meant to let one thread through.
bool is_size(Expr e) { return e->op != Op::Constant && is_known_at_launch(e); }

// Like `idx < len(x)` or its opposite, or the same for all threads. Only the threads below the limit may do anything
// of their own, since `idx >= n - 1` can single out the last.
bool is_range_guard(Expr condition, const ir::Block& then, const ir::Block& otherwise) {
  if (is_known_at_launch(condition)) return true;
  if (condition->op == Op::Not) return is_range_guard((*condition)[0], otherwise, then);
  const auto spares = [](const ir::Block& below, const ir::Block& past) {
    return !ir::jumps_out(below) && !ir::contains(past, Kind::Store);
  };
  return (condition->op == Op::Less && is_size((*condition)[1]) && spares(then, otherwise)) ||
         (condition->op == Op::LessEqual && is_size((*condition)[0]) && spares(otherwise, then));
}

class RaceFinder {
 public:
  void visit(const ir::Stmt& stmt) {
    if (stmt.kind == Kind::Store && !singled_out_ && !found_ && is_racing(stmt)) found_ = stmt.span;
    if (stmt.kind == Kind::Load && is_fixed_place(stmt))
      loaded_[{stmt.operands[0], stmt.operands[1]}] = stmt.results[0];
    if (stmt.kind == Kind::If && !is_range_guard(stmt.operands[0], stmt.blocks[0], stmt.blocks[1])) singled_out_ = true;
    if (stmt.kind == Kind::Check && stmt.operands[0]->op == Op::Equal && varies(stmt.operands[0])) singled_out_ = true;
    if (stmt.kind == Kind::Loop) singled_out_ = true;
    if (stmt.kind == Kind::For && (varies(stmt.operands[0]) || varies(stmt.operands[1])) && !is_size(stmt.operands[1]))
      singled_out_ = true;
    const bool defines =
        stmt.kind == Kind::Let || stmt.kind == Kind::Load || stmt.kind == Kind::Call || stmt.kind == Kind::For;
    if (!defines || std::none_of(stmt.operands.begin(), stmt.operands.end(), [&](Expr e) { return varies(e); })) return;
    for (const Expr defined : stmt.kind == Kind::For ? stmt.params : stmt.results) varying_.insert(defined);
  }

  std::optional<Span> found() const { return found_; }

 private:
  static bool is_fixed_place(const ir::Stmt& access) {
    return access.operands[0]->op == Op::Slot && is_known_at_launch(access.operands[1]);
  }

  bool varies(Expr e) const {
    return any_node(e, [&](Expr node) {
      return node->op == Op::Special
                 ? node->special() == ir::Special::GlobalIndex || node->special() == ir::Special::ThreadIndex
                 : varying_.contains(node);
    });
  }

  bool is_racing(const ir::Stmt& store) const {
    const auto old = loaded_.find({store.operands[0], store.operands[1]});
    return old != loaded_.end() && varies(store.operands[2]) &&
           any_node(store.operands[2], [&](Expr e) { return e == old->second; });
  }

  /// By pointer and index: the last value read from a place that is the same for all threads.
  std::map<std::pair<Expr, Expr>, Expr> loaded_;
  ir::ExprSet varying_;
  bool singled_out_ = false;
  std::optional<Span> found_;
};

}  // namespace

std::optional<Span> find_racing_update(const ir::Module& module) {
  // Such a kernel is a short one, and a long one should not pay for the search.
  constexpr size_t kMostStatements = 200;
  size_t statements = 0;
  bool synchronises = false;
  for (const ir::Function& function : module.functions) {
    ir::walk(function.body, [&](const ir::Stmt& stmt) {
      ++statements;
      synchronises = synchronises || stmt.kind == Kind::Sync || stmt.kind == Kind::Atomic;
    });
  }
  if (synchronises || statements > kMostStatements) return std::nullopt;
  RaceFinder finder;
  ir::walk(module.kernel().body, [&](const ir::Stmt& stmt) { finder.visit(stmt); });
  return finder.found();
}

}  // namespace cudapy::check
