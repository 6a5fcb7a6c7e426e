// Calls of the host's objects that are not functions. `Host::attribute` has what is asked of them.

#include <fmt/core.h>

#include "compiler/check/calls/calls.h"
#include "compiler/check/expressions/expressions.h"

namespace cudapy::check {
namespace {

Value make_named_tuple(Checker& c, const Operand& callee, const Value& fields, const Arguments& arguments) {
  std::vector<std::string> names;
  for (const Value& name : fields.items[0].items) names.push_back(literal_text(name).value());
  const std::vector<Value>& defaults = fields.items[1].items;
  const size_t required = names.size() - defaults.size();
  std::vector<Formal> formals;
  for (const std::string& name : names)
    formals.push_back({name, syntax::Parameter::Kind::Normal, formals.size() >= required});
  std::vector<Value> items;
  for (Operand& given : bind_arguments(c.b, callee.span.text(), formals, arguments).named)
    items.push_back(given.value.is<Unbound>() ? defaults[items.size() - required] : std::move(given.value));
  Value result = make_tuple(c, std::move(items));
  result.as<Tuple>().names = std::move(names);
  return result;
}

// Empty for what Numba would not know by the same type.
std::string spell_for_overload(const Value& value) {
  if (value.is<None>()) return "None";
  if (value.is<Function>() || value.is<Closure>()) return "('pyobject', 0)";
  if (value.is<Number>()) return fmt::format("('{}', 0)", name_of(value.as<Number>().width));
  if (const auto* array = value.get_if<Array>(); array != nullptr && array->element.record == nullptr)
    return fmt::format("('{}', {})", name_of(array->element), array->rank());
  if (!value.is<Tuple>() || value.as<Tuple>().form != Tuple::Form::Tuple) return "";
  std::string items;
  for (const Value& item : value.items) {
    const std::string spelt = spell_for_overload(item);
    if (spelt.empty()) return "";
    items += spelt + ",";
  }
  return "[" + items + "]";
}

std::optional<Value> choose_overload(Checker& c, Handle object, const Arguments& arguments) {
  Value positional = Tuple{};
  for (const Operand& given : arguments.positional) positional.items.push_back(given.value);
  const std::string types = spell_for_overload(positional);
  if (types.empty()) return std::nullopt;
  std::string keywords;
  for (const Arguments::Keyword& given : arguments.keywords) {
    const std::string type = spell_for_overload(given.operand.value);
    if (type.empty()) return std::nullopt;
    keywords += fmt::format("'{}': {},", given.name, type);
  }
  return host_attribute(c, object, fmt::format("({}, {{{}}})", types, keywords), c.b.span);
}

}  // namespace

std::optional<Value> call_object(Checker& c, const Operand& callee, const Arguments& arguments) {
  const auto* object = callee.value.get_if<Object>();
  if (object == nullptr) return std::nullopt;
  if (const std::optional<Value> fields = host_attribute(c, object->handle, "(fields)", callee.span))
    return make_named_tuple(c, callee, *fields, arguments);
  if (const std::optional<Value> members = members_of_enum(c, callee.value)) {
    const BoundArguments bound = bind_arguments(c.b, callee.span.text(), parse_formals("value"), arguments);
    return find_enum_member(c, *members, bound.named[0]);
  }
  const std::optional<Value> function = choose_overload(c, object->handle, arguments);
  return function ? std::optional(call(c, {*function, callee.span}, arguments)) : std::nullopt;
}

}  // namespace cudapy::check
