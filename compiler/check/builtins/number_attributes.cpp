// The attributes of numbers, and the functions that give the same.

#include <fmt/core.h>

#include "compiler/check/builtins/table.h"
#include "compiler/check/numbers/integers.h"
#include "compiler/check/numbers/numbers.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using ir::Op;

Value lower_type(Call& call) {
  const Number& x = call[0];
  return Type{{DataType::Kind::Value, {x.width}, 0, x.grade == Grade::PyFloat && call.row.detail == "type"}};
}

Value lower_bit_count(Call& call) {
  const Expr size = call.b.pool.convert(absolute(call.b, call[0]).real, ir::kUInt64);
  const Expr count =
      call.b.pool.convert(call.b.pool.math(ir::math_named(call.row.detail), ir::kInt32, {size}), ir::kInt64);
  return make_int(call.row.detail == "clz" ? call.b.pool.sub(call.b.integer(64), count) : count);
}

Value lower_number_view(Call& call) {
  const Number x = real_number(call.c, call.args[0], "what is viewed as another type");
  const std::optional<DataType> type = as_type(call.args[1].value);
  const Scalar to = type && type->kind == DataType::Kind::Value && type->element.record == nullptr
                        ? type->element.scalar
                        : Scalar::Bool;
  if (to == Scalar::Bool || is_complex(to) || x.width == Scalar::Bool || size_bytes(to) != size_bytes(x.width)) {
    call.b.fail(Problem::WrongView, call.args[1].span,
                fmt::format("a number of type {} can be viewed only as an integer or float type of the same size",
                            name_of(x.width)),
                "cast it first, as in `cp.float32(x).view(cp.int32)`");
  }
  return widen(call.b, to, call.b.pool.bitcast(narrow(call.b, x, x.width), {to}));
}

}  // namespace

void add_number_rows(Rows& rows) {
  for (const Rule rule : {Rule::Property, Rule::Numbers}) {
    const char* prefix = rule == Rule::Property ? "number" : "numpy";
    rows.add(prefix, "real", "x", rule, [](Call& call) -> Value {
      return call[0].is_complex() ? make_number(call[0].grade, call[0].real) : call[0];
    });
    rows.add(prefix, "imag", "x", rule, [](Call& call) -> Value {
      return make_number(call[0].grade, call[0].is_complex() ? call[0].imag : call.b.pool.zero(call[0].real->type));
    });
    rows.add(prefix, "conjugate conj", "x", Rule::Numbers, [](Call& call) -> Value {
      return call[0].is_complex() ? make_number(call[0].grade, call[0].real, call.b.pool.make(Op::Neg, {call[0].imag}))
                                  : call[0];
    });
  }
  rows.add("builtins", "type", "x", Rule::Numbers, lower_type);
  rows.add("number", "dtype", "x", Rule::Property, lower_type);
  rows.add("number", "bit_count=popc bit_length=clz", "x", Rule::Integers, lower_bit_count);
  rows.add("numpy", "bitwise_count=popc", "x", Rule::Integers, lower_bit_count);
  rows.add("number", "view", "x, dtype", Rule::Own, lower_number_view);
  rows.add("number", "item", "x", Rule::Numbers, [](Call& call) -> Value {
    if (call[0].grade == Grade::Bool) return make_bool(call[0].real);
    return call[0].is_integral() ? python_int(call.b, call[0]) : convert(call.b, call[0], python_float(call.b));
  });
  rows.add("number", "is_integer", "x", Rule::Floats, [](Call& call) -> Value {
    ir::Pool& pool = call.b.pool;
    const ir::Expr is_finite =
        pool.less(pool.make(ir::Op::Abs, {call[0].real}), pool.real(HUGE_VAL, call[0].real->type));
    return make_bool(pool.both(is_finite, pool.equal(call[0].real, round_with(call.b, "floor", call[0]).real)));
  });
}

}  // namespace cudapy::check
