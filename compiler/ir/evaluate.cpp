#include "compiler/ir/evaluate.h"

#include <algorithm>

namespace cudapy::ir {
namespace {

uint64_t power(uint64_t base, uint64_t exponent) {
  uint64_t result = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) {
    if ((exponent & 1) != 0) result *= base;
  }
  return result;
}

uint64_t floor_divide(uint64_t a, uint64_t b, bool is_signed) {
  if (b == 0) return 0;
  if (!is_signed) return a / b;
  const auto x = static_cast<int64_t>(a);
  const auto y = static_cast<int64_t>(b);
  if (y == -1) return -a;
  return x / y - (x % y != 0 && (x < 0) != (y < 0) ? 1 : 0);
}

bool is_evaluable_within(Expr e, int& nodes_left) {
  if (--nodes_left < 0 || !(e->type.is_integer() || e->type.is_bool())) return false;
  if (e->operands.empty()) return e->op == Op::Constant || e->op == Op::Slot;
  const bool covered =
      e->op == Op::Convert || e->op == Op::Select || e->op == Op::Axis || compute(e->op, (*e)[0]->type, 0, 0);
  return covered &&
         std::ranges::all_of(e->operands, [&](Expr operand) { return is_evaluable_within(operand, nodes_left); });
}

}  // namespace

std::optional<uint64_t> compute(Op op, Type type, uint64_t a, uint64_t b) {
  const bool sign = is_signed(type.scalar);
  const auto less = [sign](uint64_t x, uint64_t y) {
    return sign ? static_cast<int64_t>(x) < static_cast<int64_t>(y) : x < y;
  };
  const bool shifts_out = b >= static_cast<uint64_t>(type.bits());
  const __int128 x = static_cast<int64_t>(a);
  const __int128 y = static_cast<int64_t>(b);
  const auto fits = [](__int128 exact) { return exact >= INT64_MIN && exact <= INT64_MAX; };
  switch (op) {
    case Op::AddFits: return fits(x + y);
    case Op::SubFits: return fits(x - y);
    case Op::MulFits: return fits(x * y);
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Neg: return -a;
    case Op::FloorDiv: return floor_divide(a, b, sign);
    case Op::FloorMod: return b == 0 ? 0 : a - floor_divide(a, b, sign) * b;
    case Op::Power: return type.bits() == 64 ? std::optional(power(a, b)) : std::nullopt;
    case Op::ShiftLeft: return shifts_out ? 0 : a << b;
    case Op::ShiftRight:
      if (sign) return static_cast<int64_t>(a) >> (shifts_out ? 63 : b);
      return shifts_out ? 0 : a >> b;
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::Not: return type.is_bool() ? a ^ 1 : ~a;
    case Op::Min: return less(b, a) ? b : a;
    case Op::Max: return less(a, b) ? b : a;
    case Op::Abs: return less(a, 0) ? -a : a;
    case Op::Equal: return a == b;
    case Op::NotEqual: return a != b;
    case Op::Less: return less(a, b);
    case Op::LessEqual: return !less(b, a);
    case Op::WrapIndex: return less(a, 0) ? a + b : a;
    case Op::InBounds: return !less(a, 0) && less(a, b);
    default: return std::nullopt;
  }
}

uint64_t wrap_to(Type type, uint64_t bits) {
  if (type.is_bool()) return bits != 0 ? 1 : 0;
  const int unused = 64 - type.bits();
  bits <<= unused;
  return is_signed(type.scalar) ? static_cast<uint64_t>(static_cast<int64_t>(bits) >> unused) : bits >> unused;
}

bool is_evaluable(Expr e) {
  int nodes_left = 300;
  return is_evaluable_within(e, nodes_left);
}

int64_t evaluate(Expr e, const uint64_t* slots) {
  const auto operand = [&](size_t index) { return static_cast<uint64_t>(evaluate((*e)[index], slots)); };
  uint64_t bits = 0;
  switch (e->op) {
    case Op::Constant: bits = e->payload; break;
    case Op::Slot: bits = e->type.is_bool() ? slots[e->payload] & 0xFF : slots[e->payload]; break;
    case Op::Convert: bits = operand(0); break;
    case Op::Axis: bits = operand(0) + operand(1) * operand(2); break;
    case Op::Select: bits = operand(operand(0) != 0 ? 1 : 2); break;
    default: {
      const uint64_t first = operand(0);
      bits = compute(e->op, (*e)[0]->type, first, e->operands.size() > 1 ? operand(1) : first).value_or(0);
    }
  }
  return static_cast<int64_t>(wrap_to(e->type, bits));
}

}  // namespace cudapy::ir
