#pragma once

// An update gives an element a value that comes from its old one, and loses nothing where threads meet. Each is lowered
// twice, plain and atomic, as the arms of one branch: see `ir::Stmt::update`.

#include "compiler/check/statements/statements.h"

namespace cudapy::check {

/// `place op= amount`, for one element in memory. `amount` is evaluated after the element has been read.
void update_element(Checker& c, const Operand& place, syntax::BinaryOp op, FunctionRef<Operand()> amount,
                    Assigner assign);

/// Lowers `a[k] = ...` if its right side computes with `a[k]`. Otherwise it does nothing, and gives false.
bool assign_as_update(Checker& c, const syntax::Expr& target, const syntax::Expr& value);

}  // namespace cudapy::check
