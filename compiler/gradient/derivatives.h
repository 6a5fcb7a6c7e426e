#pragma once

// The derivative of each operation and library function.

#include <array>
#include <span>
#include <vector>

#include "compiler/ir/module.h"

namespace cudapy::gradient {

/// The type of a value's adjoint: 16-bit floats compute as float32.
inline ir::Type adjoint_type(ir::Type type) { return type.bits() < 32 ? ir::kFloat32 : type; }

/// See `ArrayUse::is_wide`.
inline Scalar widened(Scalar type) { return type == Scalar::Float32 ? Scalar::Float64 : Scalar::Float32; }

/// The operands with which an operation of the normal form varies. A leaf varies with itself.
std::vector<ir::Expr> varying_operands(ir::Expr e);

/// What an operand receives of a result's adjoint.
struct Share {
  ir::Expr operand;
  ir::Expr amount;
};

class Rules {
 public:
  /// A share that could be NaN although the adjoint is 0 is `select(adjoint == 0, nothing(type), ...)`.
  explicit Rules(ir::Pool& pool);

  /// For `result = e`. The shares are in the order of `varying_operands`.
  std::vector<Share> shares(ir::Expr e, ir::Expr result, ir::Expr adjoint);
  /// For a call of a function that `has_declared_derivative`. An adjoint may be the constant 0.
  std::vector<Share> shares(const ir::Function& callee, std::span<const ir::Expr> operands,
                            std::span<const ir::Expr> results, std::span<const ir::Expr> adjoints);

  /// A value that no statement defines, and that stands for 0 until the backward kernel is finished.
  ir::Expr nothing(ir::Type type) const { return type == ir::kFloat32 ? nothing_[0] : nothing_[1]; }

 private:
  ir::Expr unless_zero(ir::Expr is_zero, ir::Expr amount);
  ir::Expr scaled(ir::Expr adjoint, ir::Expr slope);

  ir::Pool& pool_;
  std::array<ir::Expr, 2> nothing_;
};

bool is_in_library(const ir::Function& function);
/// Whether differentiating its body gives its derivative. In the library, special cases often make that untrue.
bool is_seen_through(const ir::Function& function);
bool has_declared_derivative(const ir::Function& function);
/// Of a call of one that has: the operands with which its results vary.
std::span<const ir::Expr> varying_operands(const ir::Function& callee, std::span<const ir::Expr> operands);

/// The marks by which a function of small arrays, which the checker inlines, declares its derivative. See library.py.
bool is_slope_mark(const ir::Function& function);
bool is_adjoint_mark(const ir::Function& function);

}  // namespace cudapy::gradient
