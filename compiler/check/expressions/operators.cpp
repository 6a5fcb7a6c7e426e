// Operators on any Value, and what they demand of their operands. numbers.h has their rules for numbers.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/arrays/views.h"
#include "compiler/check/calls/calls.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/integers.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/formulas.h"
#include "compiler/check/records/records.h"
#include "compiler/check/statements/statements.h"
#include "compiler/support/limits.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using syntax::BinaryOp;
using syntax::CompareOp;

// The methods by which a struct defines operators, in the order of the syntax's enumerations.
constexpr std::array<std::string_view, 3> kUnaryMethods = {"__pos__", "__neg__", "__invert__"};
/// Without the underscores, since each has a reflected and an in-place form too.
constexpr std::array<std::string_view, 13> kBinaryMethods = {
    "add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift", "and", "or", "xor"};
constexpr std::array<std::string_view, 6> kComparisonMethods = {"__eq__", "__ne__", "__lt__",
                                                                "__le__", "__gt__", "__ge__"};
/// What the right operand is asked if the left has no such method.
constexpr std::array<std::string_view, 6> kReflectedComparisons = {"__eq__", "__ne__", "__gt__",
                                                                   "__ge__", "__lt__", "__le__"};

std::string fix_for_number(const Operand& given) {
  const Value& value = given.value;
  const std::string_view name = given.node != nullptr && given.node->is<syntax::Name>() ? given.span.text() : "a";
  if (const auto* row = given.node != nullptr ? given.node->get_if<syntax::Subscript>() : nullptr;
      is_array(value) && row != nullptr && !row->index->is<syntax::Slice>() && row->value->is<syntax::Name>()) {
    return fmt::format(
        "a thread works on one element at a time: give an index for each dimension, as in `{}[idy, idx]`",
        row->value->span.text());
  }
  if (is_array(value)) {
    const bool flat = value.is<Array>() && value.as<Array>().rank() == 1;
    return fmt::format("a thread works on one element at a time: index the array, as in `{}[{}]`", name,
                       flat ? "idx" : "idy, idx");
  }
  if (value.is<Lazy>())
    return "a thread usually works on one element: index the arrays in it, as in `a[idx]`; or reduce it, as with "
           "`.sum()`";
  if (value.is<None>() && value.as<None>().implicit) return "the function that gave it has no `return` with a value";
  if (value.is<Builtin>() && (value.as<Builtin>().name.ends_with("Idx") || value.as<Builtin>().name.ends_with("Dim"))) {
    return fmt::format("choose an axis: `{}.x`", given.span.text());
  }
  if (value.is<Function>() || value.is<Closure>() || value.is<Method>() || value.is<Builtin>()) {
    return fmt::format("call it: `{}(...)`", given.span.text());
  }
  if (value.is<Tuple>()) return "take one of its items with `[0]`, or unpack it: `x, y = ...`";
  if (record_element(value) != nullptr) return "use one of its fields";
  return value.is<Text>() ? "strings serve only in `print`, `assert` and `raise`, as f-strings: `f\"x is {x}\"`" : "";
}

[[noreturn]] void refuse_operand(Checker& c, const Operand& given, std::string_view role, std::string_view wanted,
                                 std::string fix) {
  std::vector<Note> notes;
  const auto* name = given.node != nullptr ? given.node->get_if<syntax::Name>() : nullptr;
  if (const auto variable = name != nullptr ? find_variable(c.frame, name->id) : std::nullopt) {
    const std::optional<uint32_t> assigned = variable->frame->scope->symbols[variable->symbol].first_assigned;
    const Span origin = c.flow.get(variable->var()).origin;
    if (assigned && origin.end >= *assigned) {
      notes.push_back({origin, fmt::format("`{}` becomes {} here", name->id, describe(given.value))});
    }
  }
  const bool lacks_result = given.value == Value(None{.implicit = true});
  c.b.fail(lacks_result ? Problem::MissingResult : Problem::WrongOperand, given.span,
           fmt::format("{} must be {}, but {}", role, wanted, what_is(given)), std::move(fix), std::move(notes));
}

void spend_on(Checker& c, const Operand& x, const Operand& y) {
  c.b.spend(x.value.is<Number>() && y.value.is<Number>() ? Work::Code : Work::Data, weight(x.value) + weight(y.value));
}

Value repeated(Checker& c, const Value& tuple, const Operand& times) {
  const auto count = static_cast<size_t>(std::max<int64_t>(constant(c, times, "the count of a repeated tuple"), 0));
  if (!tuple.items.empty() && count > limits::kTupleItems / tuple.items.size()) {
    c.b.fail(Problem::ValueTooLarge, c.b.span, "this tuple is too large", "keep so much data in an array");
  }
  Value result = Tuple{tuple.as<Tuple>().form};
  for (size_t i = 0; i < count * tuple.items.size(); ++i) result.items.push_back(tuple.items[i % tuple.items.size()]);
  return result;
}

std::optional<Value> binary_on_others(Checker& c, BinaryOp op, const Operand& x, const Operand& y) {
  if (std::optional<Value> result = binary_on_arrays(c, op, x, y)) return result;
  if (is_field(x.value) != is_field(y.value) ? record_element(x.value) == nullptr && record_element(y.value) == nullptr
                                             : is_field(x.value))
    unsupported(c, c.b.span, "arithmetic on an array of records", "loop over its items");
  for (const Operand& each : {x, y}) refuse_mixed(c, each);
  // The class of a named tuple may define the operator otherwise, as one of vectors does.
  const auto is_named = [](const Value& value) { return value.is<Tuple>() && !value.as<Tuple>().names.empty(); };
  const bool has_record = record_element(x.value) != nullptr || record_element(y.value) != nullptr;
  if (!has_record && (is_named(x.value) || is_named(y.value))) {
    unsupported(c, c.b.span, fmt::format("`{}` on a named tuple", spelling(op)),
                "use its fields, make its class a `@cp.struct`, or convert it with `tuple(...)`");
  }
  if (op == BinaryOp::Add && x.value.is<Tuple>() && y.value.is<Tuple>()) {
    Value result(Tuple{x.value.as<Tuple>().form}, x.value.items);
    result.items.insert(result.items.end(), y.value.items.begin(), y.value.items.end());
    return result;
  }
  if (op == BinaryOp::Add && is_string(x.value) && is_string(y.value)) {
    Value result = Text{};
    append_text(c, result, x);
    append_text(c, result, y);
    return result;
  }
  if (op == BinaryOp::Mul && x.value.is<Tuple>() && is_integral(y.value)) return repeated(c, x.value, y);
  if (op == BinaryOp::Mul && y.value.is<Tuple>() && is_integral(x.value)) return repeated(c, y.value, x);
  if (op == BinaryOp::Mod && x.value.is<Text>())
    unsupported(c, c.b.span, "formatting with `%`", "use an f-string: `f\"{x:.2f}\"`");
  const std::string_view name = kBinaryMethods[static_cast<size_t>(op)];
  if (std::optional<Value> result = try_method(c, x, fmt::format("__{}__", name), {y})) return result;
  return try_method(c, y, fmt::format("__r{}__", name), {x});
}

bool is_made_of_literals(const syntax::Expr* node) {
  if (node == nullptr) return false;
  if (const auto* unary = node->get_if<syntax::Unary>()) return is_made_of_literals(unary->operand);
  const auto* binary = node->get_if<syntax::Binary>();
  return binary != nullptr ? is_made_of_literals(binary->right) && is_made_of_literals(binary->left)
                           : node->is<syntax::Constant>();
}

Number arithmetic_operand(Checker& c, BinaryOp op, const Operand& given) {
  if (given.value.is<Number>() && suits(op, given.value.as<Number>())) return given.value.as<Number>();
  if (op == BinaryOp::MatMul)
    refuse_operand(c, given, "an operand of `@`", "an array", "to multiply numbers, write `*`");
  const std::string role = fmt::format("an operand of `{}`", spelling(op));
  if (!takes_only_integers(op) || !given.value.is<Number>()) return real_number(c, given, role);
  refuse_operand(c, given, role, "an integer",
                 op == BinaryOp::BitXor ? "for a power, write `**`; `^` is exclusive or"
                 : is_bitwise(op) ? "to combine conditions, write `and` or `or`; otherwise convert it with `int()`"
                                  : "convert it with `int()`");
}

Expr compare_tuples(Checker& c, CompareOp op, const Operand& x, const Operand& y) {
  ir::Pool& pool = c.b.pool;
  const std::vector<Value>& left = x.value.items;
  const std::vector<Value>& right = y.value.items;
  const auto size = [&](const std::vector<Value>& items) {
    return make_int(c.b.integer(static_cast<int64_t>(items.size())));
  };
  Expr result = compare(c.b, op, size(left), size(right));
  for (size_t i = std::min(left.size(), right.size()); i-- > 0;) {
    const Operand first{left[i], x.span};
    const Operand second{right[i], y.span};
    const Expr equal = apply_comparison(c, CompareOp::Eq, first, second);
    result = c.b.shallow(op == CompareOp::Eq ? pool.both(equal, result)
                                             : pool.select(equal, result, apply_comparison(c, op, first, second)));
  }
  return result;
}

bool is_compile_time(const Value& value) {
  return value.is<Function>() || value.is<Builtin>() || value.is<Type>() || value.is<Object>() || value.is<Closure>() ||
         literal_text(value);
}

bool same_constant(const Value& x, const Value& y) {
  const std::optional<DataType> first = as_type(x);
  const std::optional<DataType> second = as_type(y);
  if (first && second)
    return first->kind == second->kind && first->element == second->element && first->rank == second->rank;
  if (first && y.is<Text>()) return name_of(*first) == literal_text(y);
  if (second && x.is<Text>()) return same_constant(y, x);
  return x.is<Text>() ? literal_text(x) == literal_text(y) : x == y;
}

Expr identical(Checker& c, const Operand& x, const Operand& y) {
  if (x.value.is<None>() || y.value.is<None>()) return is_none(c, x.value.is<None>() ? y.value : x.value);
  if (const Expr same = same_enum_member(c, x.value, y.value)) return same;
  if (const auto* maybe = x.value.get_if<Maybe>(); maybe != nullptr && is_compile_time(y.value))
    return c.b.pool.both(maybe->present, identical(c, {x.value.items[0], x.span}, y));
  if (y.value.is<Maybe>() && is_compile_time(x.value)) return identical(c, y, x);
  if ((x.value.is<Word>() || y.value.is<Word>()) && is_string(x.value) && is_string(y.value))
    unsupported(c, c.b.span, "`is` between strings", "use `==`");
  for (const auto& [type, name] : {std::pair(&x, &y), std::pair(&y, &x)}) {
    if (as_type(type->value) && name->value.is<Text>()) dtype_argument(c, *name);
  }
  if (is_compile_time(x.value) || is_compile_time(y.value)) return c.b.pool.boolean(same_constant(x.value, y.value));
  const auto is_bool = [](const Value& value) { return value.is<Number>() && value.as<Number>().grade == Grade::Bool; };
  if (is_bool(x.value) && is_bool(y.value)) return c.b.pool.equal(x.value.as<Number>().real, y.value.as<Number>().real);
  unsupported(c, c.b.span, fmt::format("`is` between {} and {}", describe(x.value), describe(y.value)),
              "compare values with `==`; `is` serves for None");
}

Expr is_in_range(Builder& b, const Number& x, const Value& range) {
  ir::Pool& pool = b.pool;
  const auto& start = range.items[0].as<Number>();
  const auto& stop = range.items[1].as<Number>();
  const Expr step = range.items[2].as<Number>().real;
  const Expr ascends = pool.less(b.integer(0), step);
  const auto is_between = [&](CompareOp from, CompareOp to) {
    return pool.both(compare(b, from, start, x), compare(b, to, x, stop));
  };
  // Along the way that the range goes, as a uint64 holds any distance between two int64s.
  const auto along = [&](Expr e) {
    return pool.convert(pool.select(ascends, e, pool.make(ir::Op::Neg, {e})), ir::kUInt64);
  };
  const Expr rest = pool.make(ir::Op::FloorMod, {along(pool.sub(low_bits(b, x), start.real)), along(step)});
  return pool.both(
      pool.select(ascends, is_between(CompareOp::LtE, CompareOp::Lt), is_between(CompareOp::GtE, CompareOp::Gt)),
      pool.equal(rest, pool.zero(ir::kUInt64)));
}

Expr contains(Checker& c, const Operand& container, const Operand& wanted) {
  ir::Pool& pool = c.b.pool;
  const auto equal = [&](Value item) {
    return apply_comparison(c, CompareOp::Eq, wanted, {std::move(item), container.span});
  };
  if (container.value.is<Range>() && is_integral(wanted.value))
    return is_in_range(c.b, wanted.value.as<Number>(), container.value);
  if (!container.value.is<Tuple>()) return any_item(c, container, equal);
  Expr found = pool.boolean(false);
  for (const Value& item : container.value.items) found = c.b.shallow(pool.either(found, equal(item)));
  return found;
}

Operand fields_of(Checker& c, const Operand& record) {
  const Array* element = record_reference(record.value);
  return {{Tuple{}, element != nullptr ? snapshot(c.b, *element).items : record.value.items}, record.span};
}

Expr equal_values(Checker& c, const Operand& x, const Operand& y) {
  if (y.value.is<Maybe>() && !x.value.is<Maybe>()) return equal_values(c, y, x);
  if (const auto* maybe = x.value.get_if<Maybe>()) {
    return c.b.pool.select(maybe->present, apply_comparison(c, CompareOp::Eq, {x.value.items[0], x.span}, y),
                           is_none(c, y.value));
  }
  if (is_string(x.value) && is_string(y.value)) {
    const std::optional<Word> first = c.b.as_word(x.value);
    const std::optional<Word> second = c.b.as_word(y.value);
    if (!first || !second) unsupported(c, c.b.span, "comparing an f-string", "compare the numbers in it");
    return c.b.pool.equal(first->number, second->number);
  }
  // An object may define its own equality, unless it is a member of an enumeration.
  const auto is_opaque = [&](const Value& value) {
    return value.is<Object>() && !c.host.attribute(value.as<Object>().handle, "_name_");
  };
  if (!x.value.is<None>() && !y.value.is<None>() && (is_opaque(x.value) || is_opaque(y.value))) {
    unsupported(c, c.b.span, fmt::format("comparing {} with {}", describe(x.value), describe(y.value)),
                "compare their attributes, or use `is`");
  }
  if (x.value.is<None>() || y.value.is<None>() || is_compile_time(x.value) || is_compile_time(y.value) ||
      x.value.is<EnumChoice>() || y.value.is<EnumChoice>()) {
    // Comparing a function or `threadIdx` with a number is always a slip.
    const Operand& other = x.value.is<Number>() ? y : x;
    if ((x.value.is<Number>() || y.value.is<Number>()) && other.value != Value(None{}) && !other.value.is<Text>()) {
      number(c, other, "an operand of `==`");
    }
    return identical(c, x, y);
  }
  if (x.value.is<Tuple>() && y.value.is<Tuple>()) {
    for (const Operand& each : {x, y}) refuse_mixed(c, each);
    const auto [first, second] = std::minmax(x.value.as<Tuple>().form, y.value.as<Tuple>().form);
    const bool unlike = first == Tuple::Form::Tuple && second == Tuple::Form::List;
    return unlike ? c.b.pool.boolean(false) : compare_tuples(c, CompareOp::Eq, x, y);
  }
  const Element* element = record_element(x.value);
  if (element != nullptr && record_element(y.value) != nullptr && *element == *record_element(y.value)) {
    const Operand left = fields_of(c, x);
    return compare_tuples(c, CompareOp::Eq, left, fields_of(c, y));
  }
  return compare(c.b, CompareOp::Eq, number(c, x, "an operand of a comparison"),
                 number(c, y, "an operand of a comparison"));
}

}  // namespace

std::optional<Value> try_method(Checker& c, const Operand& self, std::string_view name, std::vector<Operand> others) {
  const std::optional<Value> method = find_method(c, self.value, name);
  return method ? std::optional(call(c, {*method, self.span, nullptr, self.home}, {std::move(others)})) : std::nullopt;
}

std::optional<Value> try_in_place(Checker& c, BinaryOp op, const Operand& self, const Operand& amount) {
  return try_method(c, self, fmt::format("__i{}__", kBinaryMethods[static_cast<size_t>(op)]), {amount});
}

Operand present(Checker& c, Operand given) {
  if (const auto* maybe = given.value.get_if<Maybe>()) {
    c.b.check(maybe->present, "TypeError",
              Message(fmt::format("{} is None, where {} is needed", quoted(given.span, "a value"),
                                  describe(given.value.items[0]))));
    given.value = Value(given.value.items[0]);
  }
  return given;
}

Number number(Checker& c, const Operand& given, std::string_view role) {
  if (given.value.is<Number>()) return given.value.as<Number>();
  if (given.value.is<Maybe>()) return number(c, present(c, given), role);
  if (is_scalar_array(given.value)) return number(c, read_if_scalar_array(c.b, given), role);
  refuse_operand(c, given, role, "a number", fix_for_number(given));
}

Number real_number(Checker& c, const Operand& given, std::string_view role) {
  const Number result = number(c, given, role);
  if (result.is_complex())
    refuse_operand(c, given, role, "a real number", "take its `.real`, its `.imag` or `abs()` of it");
  return result;
}

Number integer(Checker& c, const Operand& given, std::string_view role) {
  const Number result = number(c, given, role);
  if (!result.is_integral()) {
    refuse_operand(c, given, role, "an integer",
                   "divide integers with `//`, since `/` gives a float; or convert it with `int(...)`");
  }
  return result;
}

Number bound_of(Checker& c, const Operand& given, std::string_view role) {
  const Number x = number(c, given, role);
  if (!c.b.numba || x.is_integral() || x.is_complex()) return integer(c, given, role);
  c.b.check(c.b.pool.equal(c.b.pool.math(ir::Math::Trunc, x.real->type, {x.real}), x.real), "TypeError",
            Message(fmt::format("{} must be a whole number, but {} is ", role, quoted(given.span)))
                .add(x)
                .add("; divide with `//`, or convert it with `int()`"));
  return truncated(c.b, x);
}

int64_t constant(Checker& c, const Operand& given, std::string_view role) {
  const std::optional<int64_t> value = ir::as_integer(integer(c, given, role).real);
  if (!value) {
    c.b.fail(Problem::NotConstant, given.span,
             fmt::format("{} must be a constant, but {} is known only when the kernel runs", role, quoted(given.span)),
             "use a literal, or a global or closure variable that holds an int");
  }
  return *value;
}

Expr is_none(Checker& c, const Value& value) {
  return value.is<Maybe>() ? c.b.pool.logical_not(value.as<Maybe>().present) : c.b.pool.boolean(value.is<None>());
}

Expr truth_of(Checker& c, const Operand& given) {
  const Value& value = given.value;
  ir::Pool& pool = c.b.pool;
  if (value.is<Number>() || is_scalar_array(value)) return truth(c.b, number(c, given, "a condition"));
  if (value.is<Maybe>()) return pool.both(value.as<Maybe>().present, truth_of(c, {value.items[0], given.span}));
  if (value.is<Range>()) return is_in_range(c.b, value.items[0].as<Number>(), value);
  if (value.is<Tuple>() && !is_field(value)) return pool.less(c.b.integer(0), length_of(c, value));
  if (value.is<Word>()) return pool.logical_not(pool.equal(value.as<Word>().number, c.b.word_number("")));
  if (value.is<Text>()) return pool.boolean(literal_text(value) != "");
  if (value.is<None>()) return pool.boolean(false);
  if (value.is<Function>() || value.is<Closure>() || value.is<Type>()) return pool.boolean(true);
  if (const std::optional<Value> result = try_method(c, given, "__bool__", {}))
    return truth_of(c, {*result, given.span});
  refuse_operand(c, given, "a condition", "a bool or a number",
                 is_array(value) || value.is<Lazy>() ? "test one element, or use `any()`, `all()` or `len()`"
                                                     : fix_for_number(given));
}

void refuse_mixed(Checker& c, const Operand& given) {
  const auto* tuple = if_present(given.value).get_if<Tuple>();
  if (tuple == nullptr || !tuple->is_mixed) return;
  c.b.fail(Problem::WrongOperand, given.span,
           fmt::format("{} is a tuple, a list or an array, depending on the path, and here that makes a difference",
                       quoted(given.span)),
           "give it one kind on every path, with `tuple(...)` or `np.array(...)`");
}

Value apply_unary(Checker& c, syntax::UnaryOp op, const Operand& x) {
  if (op == syntax::UnaryOp::Not) return make_bool(c.b.pool.logical_not(truth_of(c, x)));
  if (std::optional<Value> result = try_method(c, x, kUnaryMethods[static_cast<size_t>(op)], {}))
    return std::move(*result);
  if (std::optional<Value> result = unary_on_arrays(c, op, x)) return std::move(*result);
  const std::string role = fmt::format("the operand of `{}`", spelling(op));
  const Number given = op == syntax::UnaryOp::Invert ? integer(c, x, role) : number(c, x, role);
  const bool is_literal = given.grade == Grade::UInt64 && is_made_of_literals(x.node);
  return unary(c.b, op, is_literal ? python_int(c.b, given) : given);
}

Value apply_binary(Checker& c, BinaryOp op, const Operand& x, const Operand& y) {
  spend_on(c, x, y);
  if (x.value.is<Maybe>() || y.value.is<Maybe>()) {
    const Operand left = present(c, x);
    return apply_binary(c, op, left, present(c, y));
  }
  if (is_scalar_array(x.value)) return apply_binary(c, op, read_if_scalar_array(c.b, x), y);
  if (is_scalar_array(y.value)) return apply_binary(c, op, x, read_if_scalar_array(c.b, y));
  if (!x.value.is<Number>() || !y.value.is<Number>()) {
    if (std::optional<Value> result = binary_on_others(c, op, x, y)) return std::move(*result);
  }
  Number left = arithmetic_operand(c, op, x);
  Number right = arithmetic_operand(c, op, y);
  // Numba's ints wrap, but Python has folded the literals before it sees them.
  if (c.b.numba && exact_value(left) && exact_value(right)) {
    for (Number* each : {&left, &right}) {
      const bool are_literals = is_made_of_literals(x.node) && is_made_of_literals(y.node);
      *each = are_literals                ? python_int(c.b, *each)
              : each->grade == Grade::Int ? cast(c.b, *each, Scalar::Int64)
                                          : *each;
    }
  }
  if (op == BinaryOp::Pow && (right.is_complex() || (left.is_complex() && !is_small_integer(right)))) {
    const Grade grade = join_grades(c.b, left, right);
    return convert(
        c.b, call_library(c, "power", {convert(c.b, left, grade, true), convert(c.b, right, grade, true)}).as<Number>(),
        grade);
  }
  Value result = binary(c.b, op, left, right);
  c.b.shallow(result);
  return result;
}

Expr apply_comparison(Checker& c, CompareOp op, const Operand& x, const Operand& y) {
  ir::Pool& pool = c.b.pool;
  spend_on(c, x, y);
  if (op == CompareOp::Is || op == CompareOp::IsNot) {
    return op == CompareOp::Is ? identical(c, x, y) : pool.logical_not(identical(c, x, y));
  }
  if (op == CompareOp::In || op == CompareOp::NotIn) {
    const Expr found = contains(c, present(c, y), x);
    return op == CompareOp::In ? found : pool.logical_not(found);
  }
  if (const std::optional<Value> result = try_method(c, x, kComparisonMethods[static_cast<size_t>(op)], {y})) {
    return truth_of(c, {*result, c.b.span});
  }
  if (const std::optional<Value> result = try_method(c, y, kReflectedComparisons[static_cast<size_t>(op)], {x})) {
    return truth_of(c, {*result, c.b.span});
  }
  if (op == CompareOp::Eq || op == CompareOp::NotEq) {
    if (x.value.is<Number>() && y.value.is<Number>())
      return compare(c.b, op, x.value.as<Number>(), y.value.as<Number>());
    return op == CompareOp::Eq ? equal_values(c, x, y) : pool.logical_not(apply_comparison(c, CompareOp::Eq, x, y));
  }
  if (x.value.is<Maybe>() || y.value.is<Maybe>()) {
    const Operand left = present(c, x);
    return apply_comparison(c, op, left, present(c, y));
  }
  for (const Operand& each : {x, y}) refuse_mixed(c, each);
  if (x.value.is<Tuple>() && y.value.is<Tuple>()) return compare_tuples(c, op, x, y);
  const Number left = real_number(c, x, "an operand of a comparison");
  return compare(c.b, op, left, real_number(c, y, "an operand of a comparison"));
}

}  // namespace cudapy::check
