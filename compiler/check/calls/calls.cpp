// Calls: their arguments, and what each kind of callee does with them.

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/builtins/table.h"
#include "compiler/check/calls/calls.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/formulas.h"
#include "compiler/check/records/records.h"
#include "compiler/check/statements/statements.h"
#include "compiler/ir/module.h"
#include "compiler/support/limits.h"
#include "compiler/syntax/parser.h"

namespace cudapy::check {
namespace {

const syntax::Module& library() {
  static const std::unique_ptr<const syntax::Module> kModule =
      syntax::parse_module(SourceFile(std::string(ir::kLibraryFile),
#include "embedded/compiler/check/builtins/library.py.inc"
                                      ));
  return *kModule;
}

Arguments evaluate_arguments(Checker& c, const syntax::Call& call, size_t first = 0) {
  Arguments arguments;
  for (const syntax::Expr* expr : std::span(call.arguments).subspan(first)) {
    if (const auto* starred = expr->get_if<syntax::Starred>()) {
      for (Value& item : items_of(c, operand(c, *starred->value)))
        arguments.positional.push_back({std::move(item), expr->span});
    } else {
      arguments.positional.push_back(operand(c, *expr));
    }
  }
  for (const syntax::Keyword& keyword : call.keywords) {
    if (keyword.name.text.empty())
      unsupported(c, keyword.value->span, "`**` in a call", "pass each keyword argument by name");
    arguments.keywords.push_back({keyword.name.text, keyword.name.span, operand(c, *keyword.value)});
  }
  // A later argument may have changed a record that an earlier one refers to.
  const auto bring_up_to_date = [&](Operand& each) {
    refresh(c, each.value, each.home, each.span);
    require_current(c, each.value, each.span);
  };
  for (Operand& each : arguments.positional) bring_up_to_date(each);
  for (Arguments::Keyword& each : arguments.keywords) bring_up_to_date(each.operand);
  return arguments;
}

// The `v` of `v.method`, or null.
const syntax::Expr* receiver_of(const Operand& callee) {
  const auto* access = callee.node != nullptr ? callee.node->get_if<syntax::Attribute>() : nullptr;
  return access != nullptr ? access->value : nullptr;
}

Operand default_argument(Checker& c, const Value& function, const Definition& definition, size_t index) {
  const syntax::Parameter& parameter = parameters_of(*definition.node)[index];
  const Span span = parameter.default_value->span;
  if (function.is<Closure>()) return {function.items[index], span};
  const std::optional<HostValue> known = definition.owner.library == nullptr
                                             ? c.host.default_value(definition.owner.handle, parameter.name.text)
                                             : std::nullopt;
  if (known) return {from_host(c, *known, span), span};
  const Override frame(c.frame, &c.frames.emplace_back(Frame{&kNoNames, 0, nullptr, definition.owner}));
  return operand(c, *parameter.default_value);
}

std::vector<Operand> bind_parameters(Checker& c, const Value& function, const Definition& definition,
                                     Arguments arguments) {
  if (definition.receiver) {
    arguments.positional.insert(arguments.positional.begin(), {from_host(c, *definition.receiver, c.b.span), c.b.span});
    c.flow.identities.identify(arguments.positional[0].value, {Identities::kCaptured});
  }
  BoundArguments bound =
      bind_arguments(c.b, definition.name(), definition.formals, std::move(arguments),
                     {{definition.name_span(), fmt::format("`{}` is defined here", definition.name())}});
  for (size_t i = 0; i < bound.named.size(); ++i) {
    if (definition.formals[i].kind == syntax::Parameter::Kind::VarPositional) {
      bound.named[i] = {Tuple{}, c.b.span};
      for (Operand& extra : bound.rest) bound.named[i].value.items.push_back(std::move(extra.value));
    } else if (bound.named[i].value.is<Unbound>()) {
      bound.named[i] = default_argument(c, function, definition, i);
      c.flow.identities.identify(bound.named[i].value, {Identities::kCaptured});
    }
  }
  return std::move(bound.named);
}

// Gives the arguments at `positions` the changes that an Outcome has for them. Returns the home of its result.
Home take_back(Checker& c, std::vector<Operand>& arguments, const std::vector<size_t>& positions, const Value& outcome,
               uint32_t since) {
  Home home;
  for (size_t i = 0; i < positions.size(); ++i) {
    Operand& given = arguments[positions[i]];
    const Value& record = outcome.items[1 + i];
    refuse_conflict(c, record, given.span, "after the call, this");
    forget_if_assigned(c, given.home, given.value);
    add_part_of(c, home, given, outcome.items[1 + positions.size() + i].as<Number>().real);
    // A nested function may have changed it in its home, and not through the parameter.
    const bool is_behind = find_stale(record) != nullptr && record == given.value;
    if (!is_behind && c.flow.identities.changed_since(objects_in(given.value), since)) write_back(c, given, record);
  }
  if (home.part != nullptr) unite(home.unplaced, objects_in(outcome.items.back()));
  return home;
}

Value call_function(Checker& c, const Value& function, Arguments arguments) {
  Definition& definition = definition_of(c, function);
  std::vector<Operand> operands = bind_parameters(c, function, definition, std::move(arguments));
  const Typing& typing = best_typing(c, definition, operands);
  std::vector<Value> values;
  std::vector<size_t> handed_back;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Formal& formal = definition.formals[i];
    Value& value = operands[i].value;
    c.flow.identities.identify(value);
    require_current(c, value, operands[i].span);
    if (typing.parameters[i] && !(value.is<None>() && formal.optional)) {
      value = to_declared(c, operands[i], *typing.parameters[i], definition.numba,
                          fmt::format("the parameter `{}` of `{}`", formal.name, definition.name()));
    }
    if (value.is<Struct>()) {
      handed_back.push_back(i);
      // So that a field which is left alone comes back as the same leaf.
      for_leaves(value, [&](ir::Expr& leaf) { leaf = c.b.let(leaf, formal.name); });
    }
    values.push_back(value);
  }
  const uint32_t start = c.flow.identities.now();
  const size_t first_statement = c.b.block->statements.size();
  Value outcome = invoke(c, definition, typing, values);
  note_stores(c, first_statement);
  const auto copies_memory = [](const Value& record) {
    const Objects& objects = own_identity(record)->objects;
    return std::any_of(objects.begin(), objects.end(), Identities::is_memory);
  };
  for (const Operand& each : operands) require_unchanged(c, each, start, copies_memory);
  c.flow.identities.stamp(outcome);
  const bool unused = c.discarded != nullptr && c.discarded->span == c.b.span;
  Value& result = handed_back.empty() ? outcome : outcome.items[0];
  if (result.is<Conflict>() && !unused)
    refuse_conflict(c, result, c.b.span, fmt::format("the result of `{}`", definition.name()));
  name_small_arrays(c.b, result, {});
  c.returned = take_back(c, operands, handed_back, outcome, start);
  return std::move(result);
}

// The builtin is the plain operator, which would leave its first operand as it is.
void refuse_in_place_function(Checker& c, std::string_view name, const Arguments& arguments) {
  if (arguments.positional.empty() || (name != "operator.iadd" && name != "operator.isub" && name != "operator.imul"))
    return;
  const Value& target = if_present(arguments.positional[0].value);
  const bool is_mutable = is_ndarray(target) || (target.is<Tuple>() && target.as<Tuple>().form != Tuple::Form::Tuple);
  if (is_mutable || find_method(c, target, fmt::format("__{}__", name.substr(name.find('.') + 1))))
    unsupported(c, c.b.span, fmt::format("`{}` of {}", name, describe(target)), "write the operator, as in `a += b`");
}

Value call_builtin_on(Checker& c, const std::string& name, Arguments arguments) {
  refuse_in_place_function(c, name, arguments);
  std::vector<Operand> held;
  for (const Operand& each : arguments.positional) {
    if (holds_objects(each.value)) held.push_back(each);
  }
  const uint32_t start = c.flow.identities.now();
  Value result = call_builtin(c, name, std::move(arguments));
  // A generator or a key may have changed what the builtin was running over.
  for (const Operand& each : held)
    require_unchanged(c, each, start, [](const Value& part) { return part.is<Tuple>(); });
  if (name == "builtins._value") forget_identities(result);
  c.returned = {};
  return result;
}

Value construct(Checker& c, const Element& element, Arguments arguments) {
  if (size_bytes(element) > limits::kRecordValueBytes) {
    c.b.fail(Problem::RecordTooLarge, c.b.span,
             fmt::format("{} record is too large to hold by value", with_article(name_of(element))),
             "keep it in an array");
  }
  const Record& record = *element.record;
  std::vector<Formal> formals;
  std::vector<std::optional<HostValue>> defaults;
  for (const Field& field : record.fields) {
    std::optional<HostValue> preset =
        record.host_class ? c.host.attribute(*record.host_class, field.name) : std::nullopt;
    if (preset && !std::holds_alternative<host::Number>(*preset) && !std::holds_alternative<host::Tuple>(*preset))
      preset.reset();
    formals.push_back({field.name, syntax::Parameter::Kind::Normal, preset.has_value()});
    defaults.push_back(std::move(preset));
  }
  BoundArguments bound = bind_arguments(c.b, record.name, formals, std::move(arguments));
  Value result = Struct{element};
  for (size_t i = 0; i < formals.size(); ++i) {
    if (bound.named[i].value.is<Unbound>()) bound.named[i] = {from_host(c, *defaults[i], c.b.span), c.b.span};
    result.items.push_back(field_value(c, record.fields[i], bound.named[i]));
    if (!is_temporary(c.b, bound.named[i].value)) c.flow.identities.add(result.items.back(), bound.named[i].value);
  }
  return result;
}

Value call_type(Checker& c, const DataType& type, Arguments arguments) {
  if (type.kind != DataType::Kind::Value) {
    c.b.fail(Problem::NotCallable, c.b.span, fmt::format("the type {} cannot be called", name_of(type)),
             "make an array with `cuda.local.array(size, dtype)`");
  }
  spread_vectors(type.element, arguments);
  if (type.element.record != nullptr) return construct(c, type.element, std::move(arguments));
  const std::string name = name_of(type);
  const bool complex = is_complex(type.element.scalar);
  if (complex && arguments.positional.size() == 2) {
    return cast(c.b, call_builtin(c, "builtins.complex", std::move(arguments)).as<Number>(), type);
  }
  const Operand given = bind_arguments(c.b, name, parse_formals("x?"), std::move(arguments)).named[0];
  if (given.value.is<Unbound>()) return cast(c.b, make_int(c.b.integer(0)), type);
  if (is_array_like(given.value) && !type.python)
    return call_builtin(c, "numpy.asarray", {{given, {Type{type}, c.b.span}}});
  return cast(
      c.b,
      given.value.is<Text>() ? number_in_text(c, given) : number(c, given, fmt::format("the argument of `{}`", name)),
      type);
}

Value make_exception(Checker& c, const Exception& type, const Arguments& arguments) {
  if (!arguments.keywords.empty())
    unsupported(c, arguments.keywords[0].name_span, "a keyword argument of an exception", "pass only the message");
  Value all = Tuple{};
  for (const Operand& each : arguments.positional) all.items.push_back(each.value);
  Value text = Text{};
  if (!all.items.empty())
    append_text(c, text, all.items.size() == 1 ? arguments.positional[0] : Operand{all, c.b.span});
  return {type, {std::move(text)}};
}

}  // namespace

Value call(Checker& c, const Operand& callee, Arguments arguments) {
  const Value& value = callee.value;
  if (value.is<Maybe>()) return call(c, present(c, callee), std::move(arguments));
  if (value.is<Function>() || value.is<Closure>()) return call_function(c, value, std::move(arguments));
  if (value.is<Builtin>()) return call_builtin_on(c, value.as<Builtin>().name, std::move(arguments));
  if (value.is<Type>()) return call_type(c, value.as<Type>().type, std::move(arguments));
  if (value.is<Exception>()) return make_exception(c, value.as<Exception>(), arguments);
  if (value.is<Method>()) {
    const syntax::Expr* self = receiver_of(callee);
    arguments.positional.insert(arguments.positional.begin(),
                                {value.items[1], self != nullptr ? self->span : callee.span, self, callee.home});
    return call(c, {value.items[0], callee.span}, std::move(arguments));
  }
  if (std::optional<Value> result = call_object(c, callee, arguments)) return std::move(*result);
  const bool is_attribute = callee.node != nullptr && callee.node->is<syntax::Attribute>();
  c.b.fail(Problem::NotCallable, callee.span, what_is(callee) + ", which a kernel cannot call",
           value.is<Object>() ? "a kernel can call plain Python functions, the builtins and `@cp.struct` classes"
           : is_attribute && arguments.positional.empty() ? "drop the parentheses"
           : value.is<Number>() ? "to multiply, write `*`; if a function is meant, a variable hides its name"
                                : "to index it, use square brackets");
}

Value evaluate_call(Checker& c, const syntax::Call& node, Home& home) {
  Operand callee = operand(c, *node.function);
  if (can_stream_list(node, callee.value))
    return call_with_list(c, node, callee, [&] { return evaluate_arguments(c, node, 1); });
  Arguments arguments = evaluate_arguments(c, node);
  if (callee.value.is<Method>()) refresh(c, callee.value.items[1], callee.home, callee.span);
  c.returned = {};
  Value result = call(c, callee, std::move(arguments));
  if (holds_changeable(result)) home = std::move(c.returned);
  return result;
}

std::optional<Value> library_function(std::string_view name) {
  for (const syntax::Stmt* stmt : library().body) {
    const auto* def = stmt->get_if<syntax::FunctionDef>();
    if (def != nullptr && def->name.text == name) return Function{0, def};
  }
  return std::nullopt;
}

Value call_library(Checker& c, std::string_view name, std::vector<Value> values) {
  Arguments arguments;
  for (Value& value : values) arguments.positional.push_back({std::move(value), c.b.span});
  return call_function(c, library_function(name).value(), std::move(arguments));
}

}  // namespace cudapy::check
