#include <fmt/core.h>

#include <array>
#include <span>

#include "compiler/check/arrays/arrays.h"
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

using syntax::ExprKind;
using Operands = std::span<const syntax::Expr* const>;

BigInt long_literal(Checker& c, Span span) {
  std::string_view digits = span.text();
  const size_t prefix = std::string_view("bBoOxX").find(digits[1]);
  const int base = prefix == std::string_view::npos ? 10 : std::array{2, 8, 16}[prefix / 2];
  if (base != 10) digits.remove_prefix(2);
  BigInt value;
  for (const char digit : digits) {
    if (digit != '_') value = value * base + (digit <= '9' ? digit - '0' : (digit | ' ') - 'a' + 10);
    if (value.bits() > BigInt::kMostBits)
      c.b.fail(Problem::IntegerTooLarge, span, "this integer is larger than any float", "use a smaller one");
  }
  return value;
}

Value literal(Checker& c, const syntax::Constant& constant) {
  using Kind = syntax::Constant::Type;
  ir::Pool& pool = c.b.pool;
  switch (constant.type) {
    case Kind::None: return None{};
    case Kind::Ellipsis: return Ellipsis{};
    case Kind::Bool: return make_bool(pool.boolean(constant.integer != 0));
    case Kind::Float: return make_number(python_float(c.b), pool.real(constant.real));
    case Kind::Imaginary: return make_number(python_float(c.b), pool.real(0), pool.real(constant.real));
    case Kind::Bytes: unsupported(c, constant.span, "a bytes literal", "use a tuple of ints, or a uint8 array");
    case Kind::String:
      if (constant.has_named_escape) refuse_named_escape(c, constant.span);
      return text_value(constant.text);
    case Kind::Int: break;
  }
  return python_constant(c.b,
                         constant.too_big ? long_literal(c, constant.span) : BigInt::of_unsigned(constant.integer));
}

Value unary_expression(Checker& c, const syntax::Unary& unary) {
  if (unary.op == syntax::UnaryOp::Not) return make_bool(c.b.pool.logical_not(condition(c, *unary.operand)));
  return apply_unary(c, unary.op, operand(c, *unary.operand));
}

Value binary_expression(Checker& c, const syntax::Binary& binary, Home& home) {
  Operand left = operand(c, *binary.left);
  const Operand right = operand(c, *binary.right);
  refresh(c, left.value, left.home, left.span);

  if (binary.op == syntax::BinaryOp::Div && is_integral(left.value) && is_integral(right.value))
    c.integer_division = &binary;
  c.returned = {};
  Value result = apply_binary(c, binary.op, left, right);
  if (is_changeable(result)) home = std::move(c.returned);
  return result;
}

// `and` and `or`. Where only the truth of the whole matters, its operands need not have one type.
Binding short_circuit(Checker& c, bool is_and, Operands operands, bool truth_only) {
  if (operands.size() == 1) {
    const syntax::Expr& only = *operands[0];
    return {truth_only ? make_bool(condition(c, only)) : evaluate(c, only), only.span};
  }
  // Each operand nests inside those before it, so that it is known to be guarded; a very long run is halved instead.
  constexpr size_t kMostNested = 32;
  const size_t split = operands.size() > kMostNested ? operands.size() / 2 : 1;
  Binding first = short_circuit(c, is_and, operands.first(split), truth_only);
  const ir::Expr holds = truth_of(c, {first.value, first.origin});
  if (first.value.is<Number>() && first.value.as<Number>().grade == Grade::Bool)
    first.value = make_bool(c.b.pool.boolean(!is_and));
  if (!is_and && first.value.is<Maybe>()) first.value = Value(first.value.items[0]);
  const auto stop = [&] { return first; };
  const auto go_on = [&] { return short_circuit(c, is_and, operands.subspan(split), truth_only); };
  return {is_and ? choose(c, holds, go_on, stop) : choose(c, holds, stop, go_on), first.origin};
}

Value comparison(Checker& c, const syntax::Compare& chain, size_t link, Operand left) {
  if (link == limits::kTreeDepth)
    c.b.exceed(Problem::NestedTooDeeply, "this chain of comparisons is too long", "split it with `and`");
  const Operand right = operand(c, *chain.operands[link + 1]);
  refresh(c, left.value, left.home, left.span);
  require_current(c, left.value, left.span);
  if (std::optional<Value> each = compare_arrays(c, chain.ops[link], left, right)) {
    if (link + 1 < chain.ops.size())
      unsupported(c, chain.span, "a chain of comparisons of arrays", "write `(a < b) & (b < c)`");
    return std::move(*each);
  }
  const ir::Expr holds = apply_comparison(c, chain.ops[link], left, right);
  if (link + 1 == chain.ops.size()) {
    Number result = make_bool(holds);
    for (const Value* side : std::array<const Value*, 2>{&left.value, &right.value}) {
      const auto* number = side->get_if<Number>();
      result.from_array |= number != nullptr && (number->from_array || number->grade > Grade::PyFloat);
    }
    return result;
  }
  return choose(
      c, holds, [&] { return Binding{comparison(c, chain, link + 1, right)}; },
      [&] { return Binding{make_bool(c.b.pool.boolean(false))}; });
}

Value conditional(Checker& c, const syntax::Conditional& choice, Home& home) {
  const ir::Expr test = condition(c, *choice.test);
  const Var part = c.flow.declare(nullptr, Flow::Life::Always);
  c.flow.set(part, {make_int(part_or_nowhere(c, home))});
  const auto arm = [&](const syntax::Expr& expr) {
    Operand chosen = operand(c, expr);
    add_alternative(home, chosen);
    if (chosen.home.part != nullptr) c.flow.set(part, {make_int(chosen.home.part)});
    return Binding{std::move(chosen.value), expr.span};
  };
  Value value = choose(
      c, test, [&] { return arm(*choice.body); }, [&] { return arm(*choice.orelse); });
  if (!home.variables.empty()) home.part = c.flow.get(part).value.as<Number>().real;
  return value;
}

Value variable(Checker& c, const syntax::Name& name, Home& home) {
  Value value = read_name(c, name.id, c.b.span);
  if (!holds_objects(value)) return value;
  if (const std::optional<Variable> found = find_variable(c.frame, name.id)) {
    c.flow.identities.stamp(value);
    home = home_of_variable(c, *found, value);
  } else {
    c.flow.identities.identify(value, {Identities::kCaptured});
  }
  return value;
}

Value named(Checker& c, const syntax::Named& walrus, Home& home) {
  assign(c, *walrus.target, operand(c, *walrus.value));
  return variable(c, *walrus.target, home);
}

Value slice(Checker& c, const syntax::Slice& bounds) {
  Value result = Slice{};
  for (const syntax::Expr* bound : {bounds.lower, bounds.upper, bounds.step}) {
    const Operand given = bound != nullptr ? read_if_scalar_array(c.b, operand(c, *bound)) : Operand{None{}};
    const bool may_be_none = given.value.is<Maybe>();
    if (may_be_none && is_scalar_array(given.value.items[0]))
      unsupported(c, given.span, "a bound that is None or an array", "read the array first, as in `n[()]`");
    if (may_be_none) integer(c, {given.value.items[0], given.span}, "a bound of a slice");
    const bool stays = may_be_none || given.value.is<None>();
    result.items.push_back(stays ? given.value : Value(bound_of(c, given, "a bound of a slice")));
  }
  return result;
}

Value display(Checker& c, const syntax::Exprs& exprs, Tuple::Form form) {
  std::vector<Value> items;
  for (const syntax::Expr* item : exprs) {
    const auto* starred = item->get_if<syntax::Starred>();
    Operand given = operand(c, starred != nullptr ? *starred->value : *item);
    if (starred != nullptr) {
      for (Value& each : items_of(c, given)) items.push_back(std::move(each));
    } else {
      items.push_back(std::move(given.value));
    }
  }
  return make_tuple(c, std::move(items), form);
}

Value comprehension(Checker& c, const syntax::Comprehension& clauses) {
  using Form = syntax::Comprehension::Form;
  if (clauses.form == Form::Generator) return make_generator(c, clauses);
  if (clauses.form != Form::List)
    unsupported(c, clauses.span, syntax::describe(clauses), "use a loop that fills an array");
  const Operand generator{make_generator(c, clauses), clauses.span};
  const uint32_t start = c.flow.identities.now();
  Value list = make_tuple(c, items_of(c, generator), Tuple::Form::List);
  require_unchanged(c, generator, start, [](const Value& part) { return part.is<Tuple>(); });
  return list;
}

Value member(Checker& c, const syntax::Attribute& access, Home& home) {
  const Operand base = present(c, base_operand(c, *access.value));
  Value value = attribute(c, base, access.name.text, access.name.span);
  if (value.is<Method>()) {
    home = base.home;
  } else if (holds_changeable(value)) {
    c.flow.identities.identify(value, {Identities::kCaptured});
    home = is_property(c, base.value, access.name.text)
               ? std::move(c.returned)
               : home_of_member(c, base, {text_value(access.name.text), access.name.span});
  }
  return value;
}

Value indexed(Checker& c, const syntax::Subscript& access, Home& home) {
  Operand base = base_operand(c, *access.value);
  const Operand index = operand(c, *access.index);
  refresh(c, base.value, base.home, base.span);
  base = present(c, std::move(base));
  Value value = subscript(c, base, index);
  if (!holds_objects(value)) return value;
  if (is_field(base.value)) {
    for_identities(value, [&](Identity& identity) { identity = *own_identity(base.value); });
  }
  const bool by_method = !literal_text(index.value) && find_method(c, base.value, "__getitem__");
  home = by_method ? std::move(c.returned) : home_of_member(c, base, index);
  return value;
}

[[noreturn]] void refuse(Checker& c, const syntax::Expr& expr) {
  const char* fix = expr.is<syntax::Dict>()  ? "use a tuple or an array as a table, or a `@cp.struct` for named fields"
                    : expr.is<syntax::Set>() ? "use a tuple: `x in (1, 2, 3)`"
                                             : "use plain functions and loops";
  unsupported(c, expr.span, syntax::describe(expr), fix);
}

Value dispatch(Checker& c, const syntax::Expr& expr, Home& home) {
  switch (expr.kind) {
    case ExprKind::Name: return variable(c, expr.as<syntax::Name>(), home);
    case ExprKind::Constant: return literal(c, expr.as<syntax::Constant>());
    case ExprKind::FString: return evaluate_fstring(c, expr.as<syntax::FString>());
    case ExprKind::Unary: return unary_expression(c, expr.as<syntax::Unary>());
    case ExprKind::Binary: return binary_expression(c, expr.as<syntax::Binary>(), home);
    case ExprKind::BoolOp:
      return short_circuit(c, expr.as<syntax::BoolOp>().is_and, expr.as<syntax::BoolOp>().values, false).value;
    case ExprKind::Compare:
      return comparison(c, expr.as<syntax::Compare>(), 0, operand(c, *expr.as<syntax::Compare>().operands[0]));
    case ExprKind::Conditional: return conditional(c, expr.as<syntax::Conditional>(), home);
    case ExprKind::Named: return named(c, expr.as<syntax::Named>(), home);
    case ExprKind::Lambda: return make_closure(c, expr);
    case ExprKind::Call: return evaluate_call(c, expr.as<syntax::Call>(), home);
    case ExprKind::Attribute: return member(c, expr.as<syntax::Attribute>(), home);
    case ExprKind::Subscript: return indexed(c, expr.as<syntax::Subscript>(), home);
    case ExprKind::Slice: return slice(c, expr.as<syntax::Slice>());
    case ExprKind::Tuple: return display(c, expr.as<syntax::Tuple>().items, Tuple::Form::Tuple);
    case ExprKind::List: return display(c, expr.as<syntax::List>().items, Tuple::Form::List);
    case ExprKind::Comprehension: return comprehension(c, expr.as<syntax::Comprehension>());
    case ExprKind::Starred:
    case ExprKind::Set:
    case ExprKind::Dict:
    case ExprKind::Await:
    case ExprKind::Yield: break;
  }
  refuse(c, expr);
}

struct Size {
  size_t items = 0;
  size_t text_bytes = 0;
};

void require_small(Checker& c, const Value& value, int depth, Size& size) {
  if (++size.items > limits::kTupleItems || depth > limits::kTupleDepth) {
    c.b.exceed(Problem::ValueTooLarge,
               fmt::format("this value is too large: a tuple or an f-string can hold {} items in all, nested {} deep",
                           limits::kTupleItems, limits::kTupleDepth),
               "keep so much data in an array");
  }
  if (const auto* text = value.get_if<Text>()) {
    for (const Text::Piece& piece : text->pieces) size.text_bytes += piece.text.size();
  }
  if (size.text_bytes > limits::kStringBytes) {
    c.b.exceed(Problem::ValueTooLarge,
               fmt::format("this text is too large: the limit is {} MiB", limits::kStringBytes >> 20U),
               "print it in pieces, or from Python");
  }
  c.b.spend(Work::Data, own_weight(value));
  for (const Value& item : value.items) require_small(c, item, depth + 1, size);
}

Operand current_operand(Checker& c, const syntax::Expr& expr, Parts parts) {
  const Override at(c.b.span, expr.span);
  c.step();
  Operand result{{}, expr.span, &expr};
  result.value = dispatch(c, expr, result.home);
  c.b.require_reachable();
  c.b.shallow(result.value);
  if (!result.value.is<Number>()) {
    Size size;
    require_small(c, result.value, 0, size);
    c.flow.identities.note_view(result.value);
  }
  if (holds_objects(result.value)) {
    c.flow.identities.identify(result.value);
    require_current(c, result.value, expr.span, parts);
  }
  if (c.noted != nullptr && c.noted->contains(&expr)) c.noted->at(&expr) = result.value;
  return result;
}

}  // namespace

Operand operand(Checker& c, const syntax::Expr& expr) { return current_operand(c, expr, Parts::All); }

Operand base_operand(Checker& c, const syntax::Expr& expr) { return current_operand(c, expr, Parts::Outermost); }

Value evaluate(Checker& c, const syntax::Expr& expr) { return operand(c, expr).value; }

ir::Expr condition(Checker& c, const syntax::Expr& expr) {
  const Override at(c.b.span, expr.span);
  const auto* joined = expr.get_if<syntax::BoolOp>();
  if (joined == nullptr) return truth_of(c, operand(c, expr));
  return short_circuit(c, joined->is_and, joined->values, true).value.as<Number>().real;
}

Value choose(Checker& c, ir::Expr test, Flow::Arm then, Flow::Arm otherwise) {
  Value value = c.flow.branch(test, then, otherwise, kAnywhere).value;
  c.b.require_reachable();
  refuse_conflict(c, value, c.b.span, "this expression");
  return value;
}

Value either(Checker& c, ir::Expr test, Binding then, Binding otherwise) {
  return choose(
      c, test, [&] { return std::move(then); }, [&] { return std::move(otherwise); });
}

Value make_tuple(Checker& c, std::vector<Value> items, Tuple::Form form) {
  for (Value& item : items) c.b.shallow(item);
  return {Tuple{form}, std::move(items)};
}

Value make_closure(Checker& c, const syntax::Node& definition) {
  Value closure = Closure{&definition, c.frame};
  for (const syntax::Parameter& parameter : parameters_of(definition)) {
    closure.items.push_back(parameter.default_value != nullptr ? evaluate(c, *parameter.default_value) : Value());
  }
  return closure;
}

void unsupported(Checker& c, Span span, std::string_view what, std::string fix) {
  c.b.fail(Problem::Unsupported, span, fmt::format("{} is unsupported in a kernel", what), std::move(fix));
}

}  // namespace cudapy::check
