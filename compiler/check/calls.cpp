// Calls: their arguments, and what each kind of callee does with them.

#include <fmt/core.h>

#include <span>
#include <utility>

#include "compiler/check/builtins/table.h"
#include "compiler/check/checker.h"
#include "compiler/check/numbers.h"
#include "compiler/ir/library.h"
#include "compiler/support/limits.h"
#include "compiler/syntax/parser.h"

namespace cudapy::check {
namespace {

const syntax::Module& library() {
  static const std::unique_ptr<const syntax::Module> kModule =
      syntax::parse_module(SourceFile(std::string(ir::kLibraryFile),
#include "embedded/compiler/check/library.py.inc"
                                      ));
  return *kModule;
}

Arguments evaluate_arguments(Checker& c, const syntax::Call& call, size_t first = 0) {
  const size_t changes = c.record_changes;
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
  for (Operand& each : arguments.positional) refresh(c, each.value, each.node, changes);
  for (Arguments::Keyword& each : arguments.keywords) refresh(c, each.operand.value, each.operand.node, changes);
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
    }
  }
  return std::move(bound.named);
}

Value call_function(Checker& c, const Value& function, Arguments arguments) {
  Definition& definition = definition_of(c, function);
  const std::vector<Operand> operands = bind_parameters(c, function, definition, std::move(arguments));
  const Typing& typing = best_typing(c, definition, operands);
  std::vector<Value> values;
  std::vector<size_t> handed_back;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Formal& formal = definition.formals[i];
    const bool converts = typing.parameters[i] && !(operands[i].value.is<None>() && formal.optional);
    values.push_back(!converts
                         ? operands[i].value
                         : to_declared(c, operands[i], *typing.parameters[i], definition.numba,
                                       fmt::format("the parameter `{}` of `{}`", formal.name, definition.name())));
    if (values[i].is<Struct>()) handed_back.push_back(i);
  }
  Value result = invoke(c, definition, typing, values);
  const bool unused = c.discarded != nullptr && c.discarded->span == c.b.span;
  const Value& returned = handed_back.empty() ? result : result.items[0];
  if (returned.is<Conflict>() && !unused)
    refuse_conflict(c, returned, c.b.span, fmt::format("the result of `{}`", definition.name()));
  if (handed_back.empty()) return result;
  std::vector<Frame::Source> sources;
  for (size_t i = 0; i < handed_back.size(); ++i) {
    const Operand& given = operands[handed_back[i]];
    refuse_conflict(c, result.items[i + 1], given.span, "after the call, this");
    if (result.items[i + 1] != values[handed_back[i]]) write_back(c, given, result.items[i + 1]);
    const ir::Expr is_result = result.items[i + 1 + handed_back.size()].as<Number>().real;
    if (ir::as_integer(is_result) != 0 && is_place(c, given.node)) sources.push_back({is_result, given.node});
  }
  c.frame->returned_sources = std::move(sources);
  return std::move(result.items[0]);
}

Value construct(Checker& c, const Element& element, Arguments arguments) {
  if (size_bytes(element) > limits::kRecordValueBytes) {
    c.b.fail(c.b.span, fmt::format("{} record is too large to hold by value", with_article(name_of(element))),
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
  }
  return result;
}

Value call_type(Checker& c, const DataType& type, Arguments arguments) {
  if (type.kind != DataType::Kind::Value) {
    c.b.fail(c.b.span, fmt::format("the type {} cannot be called", name_of(type)),
             "make an array with `cuda.local.array(size, dtype)`");
  }
  if (type.element.record != nullptr) return construct(c, type.element, std::move(arguments));
  const std::string name = name_of(type);
  const bool complex = is_complex(type.element.scalar);
  if (complex && arguments.positional.size() == 2) {
    return cast(c.b, call_builtin(c, "builtins.complex", std::move(arguments)).as<Number>(), type);
  }
  const Operand given = bind_arguments(c.b, name, parse_formals("x?"), std::move(arguments)).named[0];
  if (given.value.is<Unbound>()) return cast(c.b, make_int(c.b.integer(0)), type);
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
  if (value.is<Builtin>()) return call_builtin(c, value.as<Builtin>().name, std::move(arguments));
  if (value.is<Type>()) return call_type(c, value.as<Type>().type, std::move(arguments));
  if (value.is<Exception>()) return make_exception(c, value.as<Exception>(), arguments);
  if (value.is<Method>()) {
    const syntax::Expr* self = receiver_of(callee);
    arguments.positional.insert(arguments.positional.begin(),
                                {value.items[1], self != nullptr ? self->span : callee.span, self});
    return call(c, {value.items[0], callee.span}, std::move(arguments));
  }
  const bool is_attribute = callee.node != nullptr && callee.node->is<syntax::Attribute>();
  c.b.fail(callee.span, fmt::format("{} is {}, which a kernel cannot call", quoted(callee.span), describe(value)),
           value.is<Object>() ? "a kernel can call plain Python functions, the builtins and `@cp.struct` classes"
           : is_attribute && arguments.positional.empty() ? "drop the parentheses"
           : value.is<Number>() ? "to multiply, write `*`; if a function is meant, a variable hides its name"
                                : "to index it, use square brackets");
}

Value evaluate_call(Checker& c, const syntax::Call& node) {
  Operand callee = operand(c, *node.function);
  Frame::Result result;
  if (can_stream_list(node, callee.value)) {
    result.value = call_with_list(c, node, callee, [&] { return evaluate_arguments(c, node, 1); });
  } else {
    const size_t changes = c.record_changes;
    Arguments arguments = evaluate_arguments(c, node);
    if (callee.value.is<Method>()) refresh(c, callee.value.items[1], receiver_of(callee), changes);
    c.frame->returned_sources.clear();
    result.value = call(c, callee, std::move(arguments));
    if (!callee.value.is<Builtin>()) result.sources = std::exchange(c.frame->returned_sources, {});
  }
  return (c.frame->results[&node] = std::move(result)).value;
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
