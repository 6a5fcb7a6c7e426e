#pragma once

#include <optional>
#include <vector>

#include "compiler/analysis/polynomial.h"
#include "compiler/analysis/range.h"
#include "compiler/ir/node_map.h"
#include "compiler/ir/pool.h"

namespace cudapy::opt {

/// What is true of integer leaves wherever they are in scope.
struct Givens {
  ir::NodeMap<Range> ranges;
  /// A power of two that divides it.
  ir::NodeMap<int64_t> multiples;
  /// For a condition that is a branch's result, as that of `a and b` is: the same as one expression.
  ir::NodeMap<ir::Expr> meanings;

  /// The largest power of two known to divide it, up to a limit far above any alignment.
  int64_t multiple_of(ir::Expr e) const;
  int64_t multiple_of(const Polynomial& p) const;
};

/// What is known of the integers at one point of a function: the givens, and the conditions passed on the way there.
/// Every answer is sound and takes bounded work; "not known" is always a possible answer.
class Knowledge {
 public:
  Knowledge(const Givens& givens, Polynomials& polynomials) : givens_(givens), polynomials_(polynomials) {}

  Range range(ir::Expr e);
  Range range(const Polynomial& p);
  /// A polynomial that equals `e` here: its expansion if that cannot have wrapped, else `e` as an atom.
  Polynomial exact(ir::Expr e);
  bool is_nonnegative(const Polynomial& p) { return prove(p, kProofSteps); }
  /// Whether `a + margin <= b`, for integers of one type.
  bool is_at_most(ir::Expr a, ir::Expr b, int margin = 0);
  std::optional<bool> decide(ir::Expr condition);

  void assume(ir::Expr condition, bool truth);
  void assume_at_most(ir::Expr a, ir::Expr b, int margin);
  void assume_within(ir::Expr e, const Range& bounds);

  /// What has been assumed between integers, oldest first. Each is at least 0.
  const std::vector<Polynomial>& relations() const { return relations_; }

  /// `rewind(mark())` forgets what was assumed in between.
  size_t mark() const { return trail_.size(); }
  void rewind(size_t mark);
  /// Changes whenever an answer may have.
  uint64_t epoch() const { return epoch_; }

 private:
  static constexpr int kProofSteps = 2;

  /// Undoes one assumption: a relation if `expr` is null, else the bounds of `expr`.
  struct Undo {
    ir::Expr expr;
    std::optional<Range> bounds;
  };
  struct Remembered {
    uint64_t epoch;
    Range range;
  };

  Range compute_range(ir::Expr e);
  bool prove(const Polynomial& p, int steps);
  bool prove_by_operands(const Polynomial& p, int steps);
  std::optional<bool> decide_order(ir::Expr a, ir::Expr b, int margin);
  void assume_unequal(ir::Expr a, ir::Expr b);

  const Givens& givens_;
  Polynomials& polynomials_;
  /// Of integers, and of conditions as 0 or 1.
  ir::NodeMap<Range> bounds_;
  std::vector<Polynomial> relations_;
  std::vector<Undo> trail_;
  ir::NodeMap<Remembered> remembered_;
  uint64_t epoch_ = 1;
};

}  // namespace cudapy::opt
