#pragma once

#include "compiler/analysis/flow_walker.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {

/// Uses ranges and the conditions passed so far to remove checks, wraps of negative indices and branches, and to
/// simplify arithmetic. Passes that assume more derive from it.
class Simplifier : public FlowWalker {
 public:
  /// Whether an integer that the user named gives way to its expression. That lets passes see through it.
  enum class Names : uint8_t { Keep, Expand };

  /// A value that has a range in `pinned` keeps its definition, since the range says more than that does.
  Simplifier(FlowState& state, const Givens& pinned, Names names = Names::Expand)
      : FlowWalker(state), pinned_(pinned), names_(names) {}

 protected:
  ir::Expr simplified(ir::Expr e) override;
  void visit(ir::Stmt stmt, ir::Block& out) override;
  /// The last word on each node, after the rules.
  virtual ir::Expr refined(ir::Expr e) { return e; }
  /// `visit`, once the operands are simplified.
  void place(ir::Stmt stmt, ir::Block& out);

 private:
  struct Remembered {
    uint64_t epoch;
    ir::Expr result;
  };

  void name(Span span, ir::Expr value, ir::Expr e, ir::Block& out);
  void place_branch(ir::Stmt stmt, ir::Block& out);
  void place_loop(ir::Stmt stmt, ir::Block& out);

  const Givens& pinned_;
  Names names_;
  ir::ExprMap bound_;
  ir::NodeMap<Remembered> remembered_;
};

void simplify(ir::Pool& pool, const Givens& givens, ir::Block& body,
              Simplifier::Names names = Simplifier::Names::Expand);

/// Removes what has no effect and gives nothing that is used: lets, loads, results, carried values, whole branches and
/// counted loops. An atomic whose result is unused loses it.
void remove_dead_code(ir::Block& body);

/// Removes the helpers that the kernel no longer reaches.
void remove_dead_functions(ir::Module& module);

}  // namespace cudapy::opt
