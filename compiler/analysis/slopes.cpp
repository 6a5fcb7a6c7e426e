#include "compiler/analysis/slopes.h"

#include <cstdlib>

#include "compiler/analysis/variation.h"
#include "compiler/ir/operands.h"

namespace cudapy::opt {

using namespace ir;

Slopes::Slopes(Expr variable, const Block& body) : variable_(variable), varies_(variation_with({variable}, body)) {
  walk(body, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::For) starts_[ForLoop(stmt).counter()] = ForLoop(stmt).start();
  });
}

int64_t Slopes::of(const Axes& axes) {
  int64_t total = of(axes.rest_bytes);
  for (const auto& [position, stride_bytes] : axes.all) {
    const int64_t steps = of(position);
    if (steps == 0 && of(stride_bytes) == 0) continue;
    const int64_t stride = stride_bytes.as_constant().value_or(kFar);
    if (total == kFar || steps == kFar || std::abs(stride) >= kFar) return kFar;
    total += steps * stride;
  }
  return std::abs(total) < kFar ? total : kFar;
}

int64_t Slopes::of(const Polynomial& p, int depth) {
  int64_t total = p.valid() ? 0 : kFar;
  for (const auto& term : p.terms()) {
    for (const Expr atom : term.factors()) {
      const int64_t slope = of_atom(atom, depth);
      if (slope != 0 && (term.degree() > 1 || slope == kFar || std::abs(term.coefficient) >= kFar)) return kFar;
      total += slope * term.coefficient;
    }
  }
  return std::abs(total) < kFar ? total : kFar;
}

int64_t Slopes::of_atom(Expr atom, int depth) {
  if (atom == variable_) return 1;
  if (!varies_(atom)) return 0;
  if (depth == 0) return kFar;
  const auto of_expr = [&](Expr e) { return of(polynomials_(e), depth - 1); };
  if (const auto start = starts_.find(atom); start != starts_.end()) return of_expr(start->second);
  switch (atom->op) {
    case Op::FloorDiv:
    case Op::ShiftRight: return of_expr((*atom)[0]) == kFar ? kFar : 0;
    case Op::FloorMod:
    case Op::And:
    case Op::WrapIndex:
    case Op::Abs: return of_expr((*atom)[0]);
    case Op::Min:
    case Op::Max: return of_expr((*atom)[varies_((*atom)[0]) ? 0 : 1]);
    case Op::Select: return of_expr((*atom)[varies_((*atom)[1]) ? 1 : 2]);
    default: return kFar;
  }
}

}  // namespace cudapy::opt
