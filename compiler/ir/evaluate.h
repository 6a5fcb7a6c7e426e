#pragma once

#include "compiler/ir/pool.h"

namespace cudapy::ir {

/// The result of an operation on integers or bools of type `type`, not yet wrapped to it, where each operand is
/// extended to 64 bits and a lone one is given twice. Nothing for an operation that this does not cover.
std::optional<uint64_t> compute(Op op, Type type, uint64_t a, uint64_t b);

/// `bits` wrapped to an integer type, and extended to 64 bits again.
uint64_t wrap_to(Type type, uint64_t bits);

/// Whether it is a small integer expression of constants and slots alone.
bool is_evaluable(Expr e);

/// The value of such an expression in one launch.
int64_t evaluate(Expr e, const uint64_t* slots);

/// A simpler expression with the value of `node`, to the bit, or null. Looks only at the node and its operands.
Expr fold(Pool& pool, const Node& node);

}  // namespace cudapy::ir
