// Python's builtins.

#include <fmt/core.h>

#include <cstdlib>

#include "compiler/check/builtins/table.h"
#include "compiler/check/numbers/integers.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/formulas.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using ir::Op;
using syntax::BinaryOp;
using syntax::CompareOp;

Value lower_len(Call& call) {
  const Operand given = present(call.c, call.args[0]);
  const Expr length = given.value.is<Iterator>() ? nullptr : length_of(call.c, given.value);
  if (length == nullptr) {
    call.b.fail(Problem::NotIterable, given.span, what_is(given) + ", which has no length",
                "`len` takes an array, a tuple or a range");
  }
  return make_int(length);
}

Value lower_range(Call& call) {
  Value range(Range{}, {make_int(call.b.integer(0)), Value(), make_int(call.b.integer(1))});
  const bool only_stop = call.args[1].value.is<Unbound>();
  for (size_t i = 0; i < 3; ++i) {
    const Operand& given = call.args[i];
    if (given.value.is<Unbound>()) continue;
    if (is_array(given.value)) {
      call.b.fail(Problem::WrongOperand, given.span, "`range` takes integers, but " + what_is(given),
                  fmt::format("to run over its indices, write `range(len({}))`", given.span.text()));
    }
    range.items[only_stop && i == 0 ? 1 : i] = make_int(to_int(call.b, bound_of(call.c, given, call.role())));
  }
  call.b.check(truth(call.b, range.items[2].as<Number>()), "ValueError", "range() arg 3 must not be zero");
  return range;
}

Value sized_source(Call& call, const Operand& given) {
  Value source = require_iterable(call.c, given).value;
  if (length_of(call.c, source) == nullptr) {
    unsupported(call.c, given.span, fmt::format("`{}` of a generator", call.name()),
                fmt::format("move the `{}` inside the generator expression", call.name()));
  }
  return source;
}

Value lower_zip(Call& call) {
  std::vector<Value> sources;
  for (const Operand& given : call.rest) sources.push_back(sized_source(call, given));
  const Expr lenient =
      call.b.pool.logical_not(call.has(1) ? truth_of(call.c, call.args[1]) : call.b.pool.boolean(false));
  for (size_t i = 1; i < sources.size() && call.has(1); ++i) {
    const Expr first = length_of(call.c, sources[0]);
    const Expr other = length_of(call.c, sources[i]);
    call.b.check(call.b.pool.either(lenient, call.b.pool.equal(first, other)), "ValueError",
                 Message("zip() arguments have different lengths: ").add(first).add(" and ").add(other));
  }
  return make_iterator(call.c, Iterator::Kind::Zip, std::move(sources));
}

Value lower_enumerate(Call& call) {
  const Expr start = call.has(1) ? to_int(call.b, integer(call.c, call.args[1], call.role())) : call.b.integer(0);
  return make_iterator(call.c, Iterator::Kind::Enumerate,
                       {require_iterable(call.c, call.args[0]).value, make_int(start)});
}

Value lower_reduction(Call& call) {
  const auto op = static_cast<BinaryOp>(call.row.code);
  const Operand& items = call.args[0];
  Value start = call.has(1) ? call.args[1].value : make_int(call.b.integer(op == BinaryOp::Mul ? 1 : 0));
  return fold(call.c, items, std::move(start), [&](Value so_far, Value item) {
    return apply_binary(call.c, op, {std::move(so_far), call.b.span}, {std::move(item), items.span});
  });
}

Value lower_any(Call& call) {
  const bool all = call.row.detail == "all";
  const auto decides = [&](Value item) {
    const Expr holds = truth_of(call.c, {std::move(item), call.args[0].span});
    return all ? call.b.pool.logical_not(holds) : holds;
  };
  const auto step = [&](const Value& so_far, Value item) -> Value {
    return make_bool(call.b.shallow(call.b.pool.either(so_far.as<Number>().real, decides(std::move(item)))));
  };
  // Python makes every item of a list, whichever of them decides.
  const auto* items = call.args[0].value.get_if<Iterator>();
  const bool is_list =
      items != nullptr && items->generator != nullptr && items->generator->form == syntax::Comprehension::Form::List;
  const Expr found = is_list ? fold(call.c, call.args[0], make_bool(call.b.pool.boolean(false)), step).as<Number>().real
                             : any_item(call.c, call.args[0], decides);
  return make_bool(all ? call.b.pool.logical_not(found) : found);
}

Value lower_extreme(Call& call) {
  const bool largest = call.row.detail == "max";
  if (call.rest.empty()) return extreme_item(call.c, largest, call.args[0], call.args[2], call.args[3]);
  if (!call.args[3].value.is<Unbound>())
    call.b.fail(Problem::ExtraArgument, call.args[3].span, "`default` goes only with one iterable", "remove it");
  Value all(Tuple{}, {call.args[0].value});
  for (const Operand& each : call.rest) all.items.push_back(each.value);
  if (call.has(2) || all.items[0].is<Tuple>() || record_element(all.items[0]) != nullptr) {
    return extreme_item(call.c, largest, {all, call.b.span}, call.args[2], {});
  }
  Number best = real_number(call.c, call.args[0], call.role());
  for (const Operand& each : call.rest) {
    best = extreme(call.b, largest, best, real_number(call.c, each, call.role()));
    best.real = call.b.shallow(best.real);
  }
  return best;
}

Value lower_abs(Call& given) {
  const Operand x = present(given.c, given.args[0]);
  const std::optional<Value> result = try_method(given.c, x, "__abs__", {});
  return result ? *result : absolute(given.b, number(given.c, x, given.role()));
}

Value lower_pow(Call& call) {
  if (!call.has(2)) return apply_binary(call.c, BinaryOp::Pow, call.args[0], call.args[1]);
  Builder& b = call.b;
  std::vector<Number> given;
  for (const Operand& each : call.args) given.push_back(integer(call.c, each, "with a modulus, an argument of `pow`"));
  const Number zero = make_int(b.integer(0));
  b.check(truth(b, given[2]), "ValueError", "pow() 3rd argument cannot be 0");
  b.check(compare(b, CompareOp::GtE, given[1], zero), "ValueError",
          "pow() with a modulus takes no negative exponent in a kernel");
  const Number modulus = python_int(b, given[2]);
  const Number size = absolute(b, modulus);
  const Override unchecked(b.checked, false);
  const auto unsigned_of = [&](const Number& x) { return convert(b, x, Grade::UInt64); };
  const Value result = call_library(
      call.c, "power_modulo",
      {unsigned_of(binary(b, BinaryOp::Mod, python_int(b, given[0]), size)), unsigned_of(given[1]), unsigned_of(size)});
  return binary(b, BinaryOp::Mod, python_int(b, result.as<Number>()), modulus);
}

Value lower_round(Call& call) {
  const Number x = real_number(call.c, call.args[0], call.role());
  if (!call.has(1)) return truncated(call.b, x.is_integral() ? x : round_with(call.b, "rint", x));
  if (!x.is_integral() && x.grade != Grade::PyFloat && !call.b.numba)
    return call_builtin(call.c, "numpy.round", {call.args});
  const Number digits = make_int(to_int(call.b, integer(call.c, call.args[1], "the number of digits")));
  if (!x.is_integral()) return convert(call.b, call_library(call.c, "round_float", {x, digits}).as<Number>(), x.grade);
  const Value parts = call_library(call.c, "round_integer", {unary(call.b, syntax::UnaryOp::Plus, x), digits});
  return binary(call.b, BinaryOp::Mul, parts.items[0].as<Number>(), parts.items[1].as<Number>());
}

Value lower_int(Call& call) {
  if (call.args[0].value.is<Unbound>()) return make_int(call.b.integer(0));
  return truncated(call.b, real_number(call.c, call.args[0], call.role()));
}

Value lower_float(Call& call) {
  const Operand& given = call.args[0];
  if (given.value.is<Unbound>()) return make_number(python_float(call.b), call.b.pool.real(0));
  if (given.node != nullptr && given.node == call.c.integer_division) {
    call.b.warn(Problem::NeedlessFloat, given.span, "`/` already gives a float, with its fraction",
                "write `float(i // j)` to drop the fraction as Python 2 did; or just `i / j`");
  }
  return convert(call.b,
                 given.value.is<Text>() ? number_in_text(call.c, given) : real_number(call.c, given, call.role()),
                 python_float(call.b));
}

Value lower_complex(Call& call) {
  Builder& b = call.b;
  const Number zero = make_int(b.integer(0));
  const Number x = call.has(0) ? call[0] : zero;
  const Number y = call.has(1) ? call[1] : x.is_complex() ? zero : convert(b, zero, x.grade);
  // Numba, like the library, keeps float32 parts.
  const bool keeps =
      call.row.detail == "_complex" || (b.numba && x.grade == Grade::Float32 && y.grade == Grade::Float32);
  const Grade grade = keeps ? std::max(join_grades(b, x, y), Grade::PyFloat) : python_float(b);
  const Number first = convert(b, x, grade);
  const Number second = convert(b, y, grade);
  return make_number(grade, second.is_complex() ? b.pool.sub(first.real, second.imag) : first.real,
                     first.is_complex() ? b.pool.add(first.imag, second.real) : second.real);
}

Value lower_print(Call& call) {
  Value text = Text{};
  const auto separator = [&](size_t index, const char* usual) {
    if (call.has(index) && !is_string(call.args[index].value))
      call.b.fail(Problem::WrongOperand, call.args[index].span, "`sep` and `end` must be strings", "put it in quotes");
    append_text(call.c, text, call.has(index) ? call.args[index] : Operand{text_value(usual)});
  };
  for (const Operand& each : call.rest) {
    if (&each != call.rest.data()) separator(1, " ");
    append_text(call.c, text, each);
  }
  separator(2, "\n");
  report_text(call.c, text, [&](Message message) { call.b.print(std::move(message)); });
  return None{};
}

bool derives_from(Checker& c, const Element& element, const Element& base) {
  const std::optional<HostValue> bases =
      element.record->host_class ? c.host.attribute(*element.record->host_class, "(bases)") : std::nullopt;
  const auto* all = bases ? std::get_if<host::Tuple>(&*bases) : nullptr;
  return all != nullptr && std::ranges::any_of(all->items, [&](const HostValue& each) {
           const auto* type = std::get_if<host::Type>(&each);
           return type != nullptr && type->type.element == base;
         });
}

bool is_instance(Checker& c, const Value& value, const DataType& type) {
  if (const Element* element = record_element(value))
    return *element == type.element || derives_from(c, *element, type.element);
  const auto* number = value.get_if<Number>();
  if (number == nullptr || type.element.record != nullptr) return false;
  if (!type.python) return number->grade != Grade::PyFloat && number->width == type.element.scalar;
  if (is_integer(type.element.scalar)) return number->is_integral();
  // Of NumPy's types, only float64 and complex128 derive from Python's.
  return (number->grade == Grade::PyFloat || number->grade == Grade::Float64) &&
         number->is_complex() == is_complex(type.element.scalar);
}

Value lower_isinstance(Call& call) {
  const Value value = present(call.c, call.args[0]).value;
  const Value& types = call.args[1].value;
  bool found = false;
  for (const Value& each : types.is<Tuple>() ? types.items : std::vector{types}) {
    const std::optional<DataType> type = as_type(each);
    const bool is_tuple = each == Value(Builtin{"builtins.tuple"});
    if (!type && !is_tuple)
      unsupported(call.c, call.args[1].span, "`isinstance` with this class",
                  "test for a number type, a `@cp.struct` or `tuple`");
    if (is_tuple) refuse_mixed(call.c, {value, call.args[0].span});
    const auto* tuple = value.get_if<Tuple>();
    found =
        found || (is_tuple ? tuple != nullptr && tuple->form == Tuple::Form::Tuple : is_instance(call.c, value, *type));
  }
  return make_bool(call.b.pool.boolean(found));
}

Value lower_ord(Call& call) {
  const std::optional<std::string> text = literal_text(call.args[0].value);
  if (!text || text->size() != 1)
    call.b.fail(Problem::WrongValue, call.args[0].span, "`ord` takes one ASCII character in quotes",
                "write its number instead");
  return make_int(call.b.integer(text->front()));
}

}  // namespace

Value lower_divmod(Call& call) {
  const Value quotient = binary(call.b, BinaryOp::FloorDiv, call[0], call[1]);
  return make_tuple(call.c, {quotient, binary(call.b, BinaryOp::Mod, call[0], call[1])});
}

Number number_in_text(Checker& c, const Operand& text) {
  const std::string digits = literal_text(text.value).value_or("");
  char* end = nullptr;
  const double value = std::strtod(digits.c_str(), &end);
  // Only the words are taken, whose meaning no locale changes.
  if (digits.empty() || *end != '\0' || digits.find_first_of("0123456789") != std::string::npos) {
    unsupported(c, text.span, "reading a number from this string",
                "write the number itself; \"inf\", \"-inf\" and \"nan\" do work");
  }
  return make_number(python_float(c.b), c.b.pool.real(value));
}

Value extreme_item(Checker& c, bool largest, const Operand& iterable, const Operand& key, const Operand& otherwise) {
  const bool keyed = !key.value.is<Unbound>() && !key.value.is<None>();
  const Span span = iterable.span;
  const Message empty(largest ? "max() iterable argument is empty" : "min() iterable argument is empty");
  const auto entry = [&](Value item) { return keyed ? make_tuple(c, {call(c, key, {{{item, span}}}), item}) : item; };
  const auto better = [&](const Value& best, const Value& next) -> Value {
    if (!keyed && best.is<Number>() && next.is<Number>()) {
      Number result = extreme(c.b, largest, real_number(c, {best, span}, "an item that is compared"),
                              real_number(c, {next, span}, "an item that is compared"));
      result.real = c.b.shallow(result.real);
      return result;
    }
    const auto measure = [&](const Value& each) { return Operand{keyed ? each.items[0] : each, span}; };
    const Expr wins = apply_comparison(c, largest ? CompareOp::Gt : CompareOp::Lt, measure(next), measure(best));
    return either(c, wins, {next, span}, {best, span});
  };
  const auto inner = [](const Value& value) { return value.is<Maybe>() ? value.items[0] : value; };
  Value start = None{};
  if ((is_array(iterable.value) || iterable.value.is<Lazy>()) && !keyed && otherwise.value.is<Unbound>()) {
    c.b.check(c.b.pool.less(c.b.integer(0), length_of(c, iterable.value)), "ValueError", empty);
    start = item_at(c, iterable, c.b.integer(0));
  }
  const Value best = fold(c, iterable, start, [&](const Value& so_far, Value item) {
    const Binding next{entry(std::move(item)), span};
    const auto compared = [&] { return Binding{better(inner(so_far), next.value), span}; };
    return choose(
        c, is_none(c, so_far), [&] { return Binding(next); }, compared);
  });
  const auto found = [&] { return Binding{keyed ? inner(best).items[1] : inner(best), span}; };
  const auto preset = [&] { return Binding{otherwise.value, otherwise.span}; };
  if (!otherwise.value.is<Unbound>()) return choose(c, is_none(c, best), preset, found);
  if (best.is<None>()) {
    c.b.raise({"ValueError"}, empty);
    throw Unreachable{};
  }
  c.b.check(c.b.pool.logical_not(is_none(c, best)), "ValueError", empty);
  return found().value;
}

void add_python_rows(Rows& rows) {
  const auto add = [&](std::string_view names, std::string_view parameters, Rule rule, Value (*lower)(Call&)) {
    rows.add("builtins", names, parameters, rule, lower);
  };
  const auto holds = [](Call& call) -> Value {
    return make_bool(call.args[0].value.is<Unbound>() ? call.b.pool.boolean(false) : truth_of(call.c, call.args[0]));
  };
  add("len", "sequence", Rule::Own, lower_len);
  add("range", "start, stop?, step?", Rule::Own, lower_range);
  add("enumerate", "iterable, start?", Rule::Own, lower_enumerate);
  add("zip", "*iterables, strict?", Rule::Own, lower_zip);
  add("reversed", "sequence", Rule::Own,
      [](Call& call) { return make_iterator(call.c, Iterator::Kind::Reversed, {sized_source(call, call.args[0])}); });
  add("tuple", "iterable", Rule::Own, [](Call& call) { return make_tuple(call.c, items_of(call.c, call.args[0])); });
  add("any all", "iterable", Rule::Own, lower_any);
  add("min max", "first, *others, key?, default?", Rule::Own, lower_extreme);
  add("abs", "x", Rule::Own, lower_abs);
  add("pow", "base, exp, mod?", Rule::Own, lower_pow);
  add("divmod", "x, y", Rule::Reals, lower_divmod);
  add("round", "number, ndigits?", Rule::Own, lower_round);
  add("int", "x?", Rule::Own, lower_int);
  add("float", "x?", Rule::Own, lower_float);
  add("bool", "x?", Rule::Own, holds);
  add("_product_fits", "a, b", Rule::Integers,
      [](Call& call) -> Value { return make_bool(result_fits(call.b.pool, Op::Mul, call[0].real, call[1].real)); });
  add("complex _complex", "real?, imag?", Rule::Numbers, lower_complex);
  add("print", "*values, sep?, end?, flush?", Rule::Own, lower_print);
  add("breakpoint", "", Rule::Own, [](Call& /*call*/) -> Value { return None{}; });
  add("isinstance", "value, types", Rule::Own, lower_isinstance);
  add("ord", "character", Rule::Own, lower_ord);
  add("str", "value", Rule::Own, [](Call& call) {
    Value text = Text{};
    append_text(call.c, text, call.args[0]);
    return text;
  });
  rows.add("builtins", "sum", "iterable, start?", Rule::Own, lower_reduction, BinaryOp::Add);
  rows.add("math", "prod", "iterable, start?", Rule::Own, lower_reduction, BinaryOp::Mul);
  rows.add("operator", "abs", "x", Rule::Own, lower_abs);
  rows.add("operator", "truth", "x", Rule::Own, holds);
  add_number_rows(rows);
  add_operator_rows(rows);
}

}  // namespace cudapy::check
