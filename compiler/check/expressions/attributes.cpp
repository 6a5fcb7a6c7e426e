// Attributes: fields, methods, and the members of modules and objects.

#include <fmt/core.h>

#include <algorithm>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/arrays/views.h"
#include "compiler/check/builtins/table.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numpy/formulas.h"
#include "compiler/check/records/records.h"
#include "compiler/support/suggest.h"

namespace cudapy::check {
namespace {

std::vector<std::string> field_names(Checker& c, const Element& element) {
  c.b.spend(Work::Data, element.record->fields.size() / 4);
  std::vector<std::string> names;
  for (const Field& field : element.record->fields) names.push_back(field.name);
  return names;
}

std::optional<size_t> position_of(const std::vector<std::string>& names, std::string_view name) {
  const auto found = std::find(names.begin(), names.end(), name);
  return found != names.end() ? std::optional<size_t>(found - names.begin()) : std::nullopt;
}

std::string fix_among(std::string_view name, const std::vector<std::string>& names) {
  constexpr size_t kMostListed = 20;
  std::string fix = did_you_mean(name, names);
  if (!fix.empty() || names.size() > kMostListed) return fix;
  for (const std::string& each : names) fix += fmt::format("{}`{}`", fix.empty() ? "it has " : ", ", each);
  return fix;
}

Value field_of(Checker& c, const Value& record, size_t number) {
  if (record.is<Struct>()) return record.items[number];
  const auto& array = record.as<Array>();
  return read(c.b, field_view(c.b, array, array.element.record->fields[number]));
}

// The prefix of the rows of the table that are its attributes.
std::string_view family_of(const Value& value) {
  if (value.is<Number>()) return "number";
  if (is_array(value) || value.is<Lazy>()) return "array";
  return value.is<Type>() ? "dtype" : "";
}

// Within a class, Python reads `self.__x` as `self._Class__x`. Null unless just one class has such a name.
const std::string* mangled_among(std::string_view name, const std::vector<std::string>& names) {
  if (!name.starts_with("__") || name.ends_with("__")) return nullptr;
  const auto is_mangled = [&](const std::string& each) {
    return each.starts_with('_') && !each.starts_with("__") && each.ends_with(name);
  };
  const auto found = std::find_if(names.begin(), names.end(), is_mangled);
  return std::count_if(found, names.end(), is_mangled) == 1 ? &*found : nullptr;
}

}  // namespace

std::optional<Value> find_method(Checker& c, const Value& record, std::string_view name) {
  const Element* element = record_element(record);
  if (element == nullptr || !element->record->host_class) return std::nullopt;
  // Every class inherits comparisons from `object`, which are nothing that a kernel can call.
  const std::optional<HostValue> found = c.host.attribute(*element->record->host_class, name);
  if (!found || !std::holds_alternative<host::Function>(*found)) return std::nullopt;
  Value function = from_host(c, *found, c.b.span);
  // A class method is already bound to its class, and a static one is bound to nothing.
  if (c.host.source(function.as<Function>().handle).receiver ||
      c.host.method_kind(*element->record->host_class, name) == MethodKind::Static)
    return function;
  return Value(Method{}, {std::move(function), record});
}

bool is_property(Checker& c, const Value& record, std::string_view name) {
  const Element* element = record_element(record);
  return element != nullptr && element->record->host_class &&
         c.host.method_kind(*element->record->host_class, name) == MethodKind::Property;
}

size_t field_number(Checker& c, const Element& element, std::string_view name, Span span) {
  const std::vector<std::string> names = field_names(c, element);
  const std::optional<size_t> number = position_of(names, name);
  if (!number)
    c.b.fail(Problem::UnknownAttribute, span,
             fmt::format("{} record has no field `{}`", with_article(name_of(element)), name), fix_among(name, names));
  return *number;
}

Value attribute(Checker& c, const Operand& given, std::string_view name, Span span) {
  const Operand base = read_if_scalar_array(c.b, present(c, given));
  const Value& value = base.value;
  if (const auto* builtin = value.get_if<Builtin>())
    return builtin_value(c, fmt::format("{}.{}", builtin->name, name), span);
  if (value.is<EnumChoice>()) return attribute_of_choice(c, value.as<EnumChoice>(), name, span);
  if (value.is<Number>() && value.as<Number>().enumeration != nullptr && name == "value") {
    Number plain = value.as<Number>();
    plain.enumeration = nullptr;
    return plain;
  }
  if (is_field(value) && is_ndarray(value)) {
    if (name == "fill" || name == "sort" || name == "view" || name == "real" || name == "imag")
      unsupported(c, span, fmt::format("`{}` of an array field that is in no array", name),
                  "assign to the field instead");
    Value member = attribute(c, {as_formula(c, base), base.span}, name, span);
    if (member.is<Method>()) member.items[1] = value;
    return as_field(c, member, value);
  }
  const std::string_view family = family_of(value);
  std::vector<std::string> names;
  std::optional<Handle> object = value.is<Object>() ? std::optional(value.as<Object>().handle) : std::nullopt;
  if (!family.empty()) {
    if (std::optional<Value> member = builtin_member(c, family, base, name)) return std::move(*member);
    names = members_of(family);
  }
  const Element* element = value.is<Array>() ? &value.as<Array>().element : record_element(value);
  if (element != nullptr && element->record != nullptr) {
    names = field_names(c, *element);
    if (const std::optional<size_t> number = position_of(names, name)) return field_of(c, value, *number);
    if (std::optional<Value> method = find_method(c, value, name))
      return is_property(c, value, name) ? try_method(c, base, name, {}).value() : std::move(*method);
    if (name == "copy" && !is_array(value)) return {Method{}, {Builtin{"builtins._value"}, value}};
    if (!is_array(value)) object = element->record->host_class;
  } else if (value.is<Type>() && value.as<Type>().type.element.record != nullptr) {
    object = value.as<Type>().type.element.record->host_class;
  } else if (value.is<Tuple>()) {
    names = value.as<Tuple>().names;
    if (const std::optional<size_t> number = position_of(names, name)) return value.items[*number];
    if (value.as<Tuple>().form == Tuple::Form::List) {
      unsupported(c, span, fmt::format("the list method `{}`", name),
                  "a list keeps its length here: use `np.zeros(size)` and a count");
    }
  } else if (value.is<Text>()) {
    unsupported(c, span, fmt::format("the string method `{}`", name), "use an f-string: `f\"{x:.2f}\"`");
  }
  if (object) {
    if (std::optional<Value> member = host_attribute(c, *object, name, span)) return std::move(*member);
    for (std::string& each : c.host.names(*object)) {
      if (!each.starts_with("__") && !position_of(names, each)) names.push_back(std::move(each));
    }
  }
  if (const std::string* hidden = mangled_among(name, names)) return attribute(c, base, *hidden, span);
  c.b.fail(
      Problem::UnknownAttribute, span,
      fmt::format("{}, which has no attribute `{}`{}", what_is(base), name, object ? "" : " in a kernel"),
      is_array(value) && name == "length" ? fmt::format("write `len({})`", base.span.text()) : fix_among(name, names));
}

}  // namespace cudapy::check
