#pragma once

#include "compiler/analysis/requirements.h"
#include "compiler/ir/operands.h"
#include "compiler/passes/context.h"
#include "compiler/passes/simplify.h"

namespace cudapy::opt {

/// Removes from a region the checks, and the wraps of negative indices, that one test ahead of it can prove. Those
/// are the ones that are affine in the region's loop counters and in the indices that the test will sweep.
class Speculator : public Simplifier {
 public:
  /// `region` is a copy with values of its own. Whatever it does not define is known at the test. `swept` are the
  /// variables that stay in the requirements, each with an interval that contains any that the test will sweep.
  Speculator(FlowState& state, Context& context, const ir::Block& region, std::vector<Sweep> swept = {});

  const Requirements& requirements() const { return requirements_; }
  /// Also takes an index that comes from bytes of data to be as large and as small as it can be.
  void assume_extreme_data() { extreme_data_ = true; }

 protected:
  ir::Expr refined(ir::Expr e) override;
  void visit(ir::Stmt stmt, ir::Block& out) override;
  /// What takes the place of a branch's condition.
  virtual ir::Expr predicted(const ir::Stmt& branch) { return ir::Branch(branch).condition(); }

  /// Adds what makes `condition` come out as `truth`, if that can be tested. Otherwise it adds nothing.
  bool require(ir::Expr condition, bool truth);
  /// Whether it depends on nothing but the sweeps and what is known at the test.
  bool is_predictable(ir::Expr e) { return !data_(e); }
  bool is_swept(ir::Expr e) { return swept_dependence_(e); }
  /// Whether it depends on the counter of a loop in the region.
  bool counts(ir::Expr e) { return counters_(e); }

  Context& context_;

 private:
  struct Bound {
    Polynomial nonnegative;
    /// Where this holds, the bound is not needed.
    ir::Expr unless;
  };

  bool collect(ir::Expr condition, bool truth, std::vector<Bound>& bounds, std::vector<ir::Expr>& conditions);
  bool collect_bound(Polynomial p, std::vector<Bound>& bounds);
  std::vector<Polynomial> testable_over_loops(const Polynomial& p);
  Polynomial within_guards(Polynomial p);
  bool splits(ir::Expr condition);
  std::vector<Polynomial> least_over_all(const Polynomial& p, const std::vector<Sweep>& sweeps);
  bool has_predictable_part(ir::Expr condition, bool truth);
  bool may_rest_on_kept_check(const ir::Stmt& load);
  void visit_branch(ir::Stmt stmt, ir::Block& out);
  void visit_loop(ir::Stmt stmt, ir::Block& out);
  void enter_arm(const ir::Stmt& branch, int arm) override;

  /// Knows nothing that depends on the path, as is so at the test.
  Knowledge at_test_;
  std::vector<Sweep> swept_;
  std::vector<Sweep> loops_;
  ir::Dependence varies_;
  ir::Dependence data_;
  ir::Dependence swept_dependence_;
  ir::Dependence counters_;
  Requirements requirements_;
  /// The relations that are known because of those.
  std::vector<Polynomial> required_;
  /// The conditions around this point that are known at the test.
  std::vector<ir::Expr> guards_;
  /// How many branches around this point split the sweeps, so that what holds in an arm need not hold throughout.
  int splits_ = 0;
  /// How many test data.
  int data_branches_ = 0;
  bool extreme_data_ = false;
  bool kept_predictable_check_ = false;
  ir::ExprSet in_kept_checks_;
};

}  // namespace cudapy::opt
