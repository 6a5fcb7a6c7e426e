#include "compiler/ir/evaluate.h"

#include <algorithm>
#include <cmath>

namespace cudapy::ir {
namespace {

bool is_constant(Expr e) { return e->op == Op::Constant; }

Expr fold_integers(Pool& pool, const Node& node) {
  const auto bits = compute(node.op, node[0]->type, node[0]->payload, node.operands.back()->payload);
  return bits ? pool.integer(static_cast<int64_t>(*bits), node.type) : nullptr;
}

// A float32 sum, product or quotient computed in double and rounded again is correctly rounded.
Expr fold_reals(Pool& pool, const Node& node) {
  const double a = std::bit_cast<double>(node[0]->payload);
  const double b = std::bit_cast<double>(node.operands.back()->payload);
  // An operation that makes a NaN stays, so that debugging can find it.
  const auto result = [&](double value) {
    return std::isnan(value) && !std::isnan(a) && !std::isnan(b) ? nullptr : pool.real(value, node.type);
  };
  switch (node.op) {
    case Op::Add: return result(a + b);
    case Op::Sub: return result(a - b);
    case Op::Mul: return result(a * b);
    case Op::Div: return b != 0 ? result(a / b) : nullptr;
    case Op::Neg: return result(-a);
    case Op::Abs: return result(std::fabs(a));
    case Op::Min: return result(b < a ? b : a);
    case Op::Max: return result(b > a ? b : a);
    case Op::Equal: return pool.boolean(a == b);
    case Op::NotEqual: return pool.boolean(a != b);
    case Op::Less: return pool.boolean(a < b);
    case Op::LessEqual: return pool.boolean(a <= b);
    case Op::Math: return node.math() == Math::Sqrt && a >= 0 ? result(std::sqrt(a)) : nullptr;
    default: return nullptr;
  }
}

Expr convert_constant(Pool& pool, Expr constant, Type type) {
  if (type.is_float() && type.bits() < 32) return nullptr;
  if (const auto real = as_real(constant)) {
    if (type.is_float()) return pool.real(*real, type);
    if (type.is_bool()) return pool.boolean(*real != 0);
    return std::fabs(*real) < (type.bits() == 64 || type == kUInt32 ? 0x1p63 : 0x1p31)
               ? pool.integer(static_cast<int64_t>(*real), type)
               : nullptr;
  }
  if (!type.is_float()) return pool.integer(static_cast<int64_t>(constant->payload), type);
  const auto as_float = [&](auto value) {
    return pool.real(type == kFloat32 ? static_cast<float>(value) : static_cast<double>(value), type);
  };
  return constant->type == kUInt64 ? as_float(constant->payload) : as_float(static_cast<int64_t>(constant->payload));
}

bool holds_every_value(Type wide, Type narrow) {
  if (narrow.is_bool()) return true;
  if (narrow.is_float()) return wide.is_float() && wide.bits() > narrow.bits();
  if (wide.is_float()) return wide.bits() >= 32 && wide.bits() > narrow.bits();
  return wide.is_integer() && wide.bits() > narrow.bits() && (is_signed(wide.scalar) || is_unsigned(narrow.scalar));
}

Expr fold_convert(Pool& pool, const Node& node) {
  const Expr from = node[0];
  if (from->type == node.type) return from;
  if (is_constant(from)) return convert_constant(pool, from, node.type);
  if (from->op != Op::Convert) return nullptr;
  const Expr origin = (*from)[0];
  const bool truncates_twice = origin->type.is_integer() && from->type.is_integer() && node.type.is_integer() &&
                               node.type.bits() <= from->type.bits();
  // Half floats go to and from the other types by way of float32.
  const auto is_half = [](Type type) { return type.is_float() && type.bits() == 16; };
  if (node.type != origin->type && (is_half(origin->type) || is_half(node.type))) return nullptr;
  return truncates_twice || holds_every_value(from->type, origin->type) ? pool.convert(origin, node.type) : nullptr;
}

Expr fold_select(Pool& pool, const Node& node) {
  const Expr condition = node[0];
  if (is_constant(condition)) return node[condition->payload != 0 ? 1 : 2];
  if (node[1] == node[2]) return node[1];
  if (condition->op == Op::Not) return pool.select((*condition)[0], node[2], node[1]);
  if (!node.type.is_bool()) return nullptr;
  if (node[2] == condition || as_integer(node[2]) == 0) return pool.both(condition, node[1]);
  if (node[1] == condition || as_integer(node[1]) == 1) return pool.either(condition, node[2]);
  if (as_integer(node[1]) == 0) return pool.both(pool.logical_not(condition), node[2]);
  if (as_integer(node[2]) == 1) return pool.either(pool.logical_not(condition), node[1]);
  return nullptr;
}

Expr fold_not(Pool& pool, Expr e) {
  if (e->op == Op::Not) return (*e)[0];
  if (e->op == Op::Equal) return pool.make(Op::NotEqual, e->operands);
  if (e->op == Op::NotEqual) return pool.make(Op::Equal, e->operands);
  // With a NaN, neither order holds.
  if (e->op == Op::Less && (*e)[0]->type.is_integer()) return pool.less_equal((*e)[1], (*e)[0]);
  if (e->op == Op::LessEqual && (*e)[0]->type.is_integer()) return pool.less((*e)[1], (*e)[0]);
  return nullptr;
}

bool commutes(Op op) {
  return op == Op::Add || op == Op::Mul || op == Op::And || op == Op::Or || op == Op::Xor || op == Op::Min ||
         op == Op::Max || op == Op::Equal || op == Op::NotEqual;
}

Expr fold_equal_operands(Pool& pool, const Node& node) {
  switch (node.op) {
    case Op::And:
    case Op::Or:
    case Op::Min:
    case Op::Max: return node[0];
    case Op::Sub:
    case Op::Xor:
    case Op::NotEqual:
    case Op::Less: return pool.zero(node.type);
    case Op::Equal:
    case Op::LessEqual: return pool.boolean(true);
    default: return nullptr;
  }
}

Expr fold_integer_identity(Pool& pool, const Node& node) {
  const Expr a = node[0];
  const Expr b = node[1];
  if (is_constant(a) && commutes(node.op)) return pool.make(node.op, {b, a}, node.proven);
  if (a == b) return fold_equal_operands(pool, node);
  if (node.op == Op::WrapIndex && as_integer(a).value_or(-1) >= 0) return a;
  if (!is_constant(b)) return nullptr;
  const bool zero = b->payload == 0;
  const bool one = b->payload == 1;
  const bool all_ones = b == pool.integer(-1, b->type);
  switch (node.op) {
    case Op::Add:
    case Op::Sub:
    case Op::Xor:
    case Op::ShiftLeft:
    case Op::ShiftRight: return zero ? a : nullptr;
    case Op::Mul: return zero ? b : one ? a : nullptr;
    case Op::FloorDiv:
    case Op::Power: return one ? a : nullptr;
    case Op::FloorMod: return one ? pool.zero(node.type) : nullptr;
    case Op::And: return zero ? b : all_ones ? a : nullptr;
    case Op::Or: return zero ? a : all_ones ? b : nullptr;
    case Op::NotEqual:
      if (zero && a->op == Op::Convert && (*a)[0]->type.is_bool()) return (*a)[0];
      return zero && a->type.is_bool() ? a : nullptr;
    default: return nullptr;
  }
}

Expr fold_axis(Pool& pool, const Node& node) {
  if (as_integer(node[1]) == 0 || as_integer(node[2]) == 0) return node[0];
  return std::ranges::all_of(node.operands, is_constant) ? pool.add(node[0], pool.mul(node[1], node[2])) : nullptr;
}

// Dividing by a power of two and multiplying by its reciprocal round alike, as long as that is exact.
Expr fold_real_division(Pool& pool, const Node& node) {
  const auto divisor = as_real(node[1]);
  int exponent = 0;
  if (!divisor || std::fabs(std::frexp(*divisor, &exponent)) != 0.5 || std::abs(exponent) > 100) return nullptr;
  return pool.mul(node[0], pool.real(1 / *divisor, node.type));
}

}  // namespace

Expr fold(Pool& pool, const Node& node) {
  if (node.op == Op::Convert) return fold_convert(pool, node);
  if (node.op == Op::Select) return fold_select(pool, node);
  if (node.op == Op::Bitcast) {
    if (node[0]->op == Op::Bitcast) return pool.bitcast((*node[0])[0], node.type);
    return node[0]->type == node.type ? node[0] : nullptr;
  }
  if (node.op == Op::Advance) return as_integer(node[1]) == 0 ? node[0] : nullptr;
  if (node.op == Op::Axis) return fold_axis(pool, node);
  if (!node[0]->type.is_number()) return nullptr;
  const bool is_real = node[0]->type.is_float();
  if (std::ranges::all_of(node.operands, is_constant)) {
    return is_real ? fold_reals(pool, node) : fold_integers(pool, node);
  }
  if (node.op == Op::Not) return fold_not(pool, node[0]);
  if (is_real) return node.op == Op::Div ? fold_real_division(pool, node) : nullptr;
  return node.operands.size() == 2 && node.op != Op::Math ? fold_integer_identity(pool, node) : nullptr;
}

}  // namespace cudapy::ir
