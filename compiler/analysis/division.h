#pragma once

#include <optional>

#include "compiler/ir/pool.h"

namespace cudapy::opt {

struct Division {
  ir::Expr dividend;
  ir::Expr divisor;
};

/// `e` as a FloorDiv or a FloorMod, whichever `op` is, also where it is spelled as a shift or a mask.
inline std::optional<Division> as_division(ir::Pool& pool, ir::Expr e, ir::Op op) {
  if (e->op == op) return Division{(*e)[0], (*e)[1]};
  const int64_t constant = e->operands.size() == 2 ? ir::as_integer((*e)[1]).value_or(-1) : -1;
  if (op == ir::Op::FloorDiv && e->op == ir::Op::ShiftRight && constant >= 0 && constant < 32)
    return Division{(*e)[0], pool.integer(int64_t{1} << constant)};
  if (op == ir::Op::FloorMod && e->op == ir::Op::And && constant >= 0 && constant < INT32_MAX &&
      (constant & (constant + 1)) == 0)
    return Division{(*e)[0], pool.integer(constant + 1)};
  return std::nullopt;
}

}  // namespace cudapy::opt
