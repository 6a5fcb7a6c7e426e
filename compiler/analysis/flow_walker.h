#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "compiler/analysis/knowledge.h"
#include "compiler/ir/stmt.h"

namespace cudapy::opt {

/// What the walkers of one pass share. Walking adds the range of each integer value to the givens.
struct FlowState {
  FlowState(ir::Pool& owner, Givens start) : pool(owner), givens(std::move(start)) {}

  ir::Pool& pool;
  Givens givens;
  Polynomials polynomials;
  Knowledge here{givens, polynomials};
};

/// Rebuilds a block in the order of execution, keeping `FlowState::here` true of the point that it has reached.
/// It drops what follows a statement that never completes.
class FlowWalker {
 public:
  explicit FlowWalker(FlowState& state) : state_(state), pool_(state.pool), here_(state.here) {}
  FlowWalker(const FlowWalker&) = delete;
  FlowWalker& operator=(const FlowWalker&) = delete;
  virtual ~FlowWalker() = default;

  ir::Block run(ir::Block block) { return walk_arm(std::move(block), nullptr); }

  /// The range of a value that a loop carries is found only at the loop's end. Call this first to know it inside too.
  static void find_carried_ranges(FlowState& state, const ir::Block& block);

 protected:
  /// What takes the place of an operand or a yield, before anything is learnt from it.
  virtual ir::Expr simplified(ir::Expr e) { return e; }
  /// Appends what takes the place of `stmt` to `out`.
  virtual void visit(ir::Stmt stmt, ir::Block& out);
  /// What is written in place of operands or yields. Nothing is learnt from it.
  virtual std::vector<ir::Expr> lowered(const std::vector<ir::Expr>& exprs) { return exprs; }
  /// Called before each arm of a branch that is kept.
  virtual void enter_arm(const ir::Stmt& /*branch*/, int /*arm*/) {}

  void simplify_operands(ir::Stmt& stmt);
  /// Walks the blocks of `stmt`, whose operands are simplified, learns what holds after it and appends it.
  void keep(ir::Stmt stmt, ir::Block& out);
  /// Walks `block` as a part of `out`. Gives its yields, or nothing if it never completes.
  std::optional<std::vector<ir::Expr>> walk_into(ir::Block block, ir::Block& out);
  /// The sign of a loop's step, or 0 if that is not known.
  int direction_of(const ir::Stmt& loop);

  FlowState& state_;
  ir::Pool& pool_;
  Knowledge& here_;

 private:
  /// Collects the values that paths bring to a statement's results, or to the next iteration of a loop.
  struct Arrival {
    ir::Expr carried = nullptr;
    std::optional<Range> range;
    /// Of a condition: what each path brought.
    std::vector<ir::Expr> conditions;
    /// Of a carried value: by how much one iteration changes it, and guesses at its range that every iteration has
    /// kept.
    Range change;
    std::vector<Range> guesses;
  };
  using Arrivals = std::vector<Arrival>;

  ir::Block walk_arm(ir::Block block, Arrivals* arrivals);
  void arrive(Arrivals& arrivals, const std::vector<ir::Expr>& values);
  Range change_of(ir::Expr next, ir::Expr carried, int depth);
  void walk_branch(ir::Stmt& stmt);
  void walk_scope(ir::Stmt& stmt);
  void walk_loop(ir::Stmt& stmt);
  Wide enter_counted_loop(const ir::Stmt& loop);
  void define(ir::Expr value, const Range& range);

  std::unordered_map<ir::Label, Arrivals> targets_;
};

/// Narrows the ranges of the values that only count: they start modest, and each step changes them by little. No thread
/// makes 2^48 steps, which would take days, so they cannot overflow however the loops around them end.
void bound_counters(const ir::Block& body, Givens& givens);

}  // namespace cudapy::opt
