// The operators as functions: those of the `operator` module, and NumPy's.

#include "compiler/check/builtins/table.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/formulas.h"

namespace cudapy::check {
namespace {

using syntax::BinaryOp;
using syntax::CompareOp;

Value lower_binary(Call& call) {
  return apply_binary(call.c, static_cast<BinaryOp>(call.row.code), call.args[0], call.args[1]);
}

Value lower_numpy_binary(Call& call) {
  const BinaryOp op = numpy_operator(static_cast<BinaryOp>(call.row.code), call[0], call[1]);
  if (call[0].is_integral()) call.args[0].value = strong(call[0]);
  return strong(apply_binary(call.c, op, call.args[0], call.args[1]).as<Number>());
}

Value lower_comparison(Call& call) {
  if (auto each = compare_arrays(call.c, static_cast<CompareOp>(call.row.code), call.args[0], call.args[1]))
    return std::move(*each);
  return make_bool(apply_comparison(call.c, static_cast<CompareOp>(call.row.code), call.args[0], call.args[1]));
}

// Unlike Python, NumPy rounds an int that it compares with a float.
Value lower_numpy_comparison(Call& call) {
  const bool has_single = call[0].grade == Grade::Float32 || call[1].grade == Grade::Float32;
  const auto op = static_cast<CompareOp>(call.row.code);
  for (Operand& each : call.args) each.value = has_single ? each.value.as<Number>() : strong(each.value.as<Number>());
  return make_bool(apply_comparison(call.c, op, call.args[0], call.args[1]));
}

Value lower_unary(Call& call) { return apply_unary(call.c, static_cast<syntax::UnaryOp>(call.row.code), call.args[0]); }

Value lower_numpy_unary(Call& call) { return strong(lower_unary(call).as<Number>()); }

}  // namespace

BinaryOp numpy_operator(BinaryOp op, const Number& x, const Number& y) {
  if (x.grade != Grade::Bool || y.grade != Grade::Bool) return op;
  return op == BinaryOp::Add ? BinaryOp::BitOr : op == BinaryOp::Mul ? BinaryOp::BitAnd : op;
}

void add_operator_rows(Rows& rows) {
  const auto adder = [&](std::string_view parameters, Value (*plain)(Call&), Value (*numpy)(Call&)) {
    return [=, &rows](std::string_view in_operator, std::string_view in_numpy, auto op) {
      rows.add("operator", in_operator, parameters, Rule::Own, plain, op);
      rows.add("numpy", in_numpy, parameters, Rule::Numbers, numpy, op);
    };
  };
  const auto binary = adder("a, b", lower_binary, lower_numpy_binary);
  const auto comparison = adder("a, b", lower_comparison, lower_numpy_comparison);
  const auto unary = adder("a", lower_unary, lower_numpy_unary);
  binary("add iadd", "add", BinaryOp::Add);
  binary("sub isub", "subtract", BinaryOp::Sub);
  binary("mul imul", "multiply", BinaryOp::Mul);
  binary("truediv", "divide true_divide", BinaryOp::Div);
  rows.add("operator", "matmul", "a, b", Rule::Own, lower_binary, BinaryOp::MatMul);
  binary("floordiv", "floor_divide", BinaryOp::FloorDiv);
  binary("mod", "mod remainder", BinaryOp::Mod);
  binary("pow", "power pow", BinaryOp::Pow);
  binary("lshift", "left_shift bitwise_left_shift", BinaryOp::LShift);
  binary("rshift", "right_shift bitwise_right_shift", BinaryOp::RShift);
  binary("and_", "bitwise_and", BinaryOp::BitAnd);
  binary("or_", "bitwise_or", BinaryOp::BitOr);
  binary("xor", "bitwise_xor", BinaryOp::BitXor);
  comparison("eq", "equal", CompareOp::Eq);
  comparison("ne", "not_equal", CompareOp::NotEq);
  comparison("lt", "less", CompareOp::Lt);
  comparison("le", "less_equal", CompareOp::LtE);
  comparison("gt", "greater", CompareOp::Gt);
  comparison("ge", "greater_equal", CompareOp::GtE);
  unary("pos", "positive", syntax::UnaryOp::Plus);
  unary("neg", "negative", syntax::UnaryOp::Minus);
  unary("invert inv", "invert bitwise_not bitwise_invert", syntax::UnaryOp::Invert);
  unary("not_", "logical_not", syntax::UnaryOp::Not);
  rows.add("operator", "getitem", "a, b", Rule::Own,
           [](Call& call) { return subscript(call.c, call.args[0], call.args[1]); });
}

}  // namespace cudapy::check
