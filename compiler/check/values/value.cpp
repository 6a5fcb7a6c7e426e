#include "compiler/check/values/value.h"

#include <fmt/core.h>

#include <algorithm>

namespace cudapy::check {
namespace {

struct Describer {
  const Value& value;

  std::string operator()(const Unbound& /*kind*/) const { return "unassigned"; }
  std::string operator()(const None& /*kind*/) const { return "None"; }
  std::string operator()(const Ellipsis& /*kind*/) const { return "`...`"; }
  std::string operator()(const Text& /*kind*/) const { return "a string"; }
  std::string operator()(const Word& /*kind*/) const { return "a string"; }
  std::string operator()(const Range& /*kind*/) const { return "a range"; }
  std::string operator()(const Slice& /*kind*/) const { return "a slice"; }
  std::string operator()(const Conflict& /*kind*/) const { return "one of several types"; }
  std::string operator()(const Function& /*kind*/) const { return "a function"; }
  std::string operator()(const Closure& /*kind*/) const { return "a function"; }
  std::string operator()(const Method& /*kind*/) const { return "a method"; }
  std::string operator()(const Exception& /*kind*/) const { return "an exception"; }
  std::string operator()(const Object& object) const { return object.description; }
  std::string operator()(const EnumChoice& member) const { return member.choices[0].description; }
  std::string operator()(const Flat& /*kind*/) const { return "the `flat` of an array"; }
  std::string operator()(const Type& type) const { return "the type " + name_of(type.type); }
  std::string operator()(const Struct& record) const { return with_article(name_of(record.element) + " record"); }
  std::string operator()(const Ragged& rows) const { return "an array of " + name_of(rows.element) + " arrays"; }
  std::string operator()(const Builtin& builtin) const {
    return fmt::format("`{}`", builtin.name.substr(builtin.name.starts_with("builtins.") ? 9 : 0));
  }
  std::string operator()(const Iterator& iterator) const {
    return iterator.kind == Iterator::Kind::Generator ? "a generator" : "an iterator";
  }
  std::string operator()(const Maybe& maybe) const {
    return describe(value.items[0]) + (maybe.or_unbound ? "" : " or None");
  }
  std::string operator()(const Tuple& tuple) const {
    const char* noun = tuple.form == Tuple::Form::Tuple  ? "a tuple"
                       : tuple.form == Tuple::Form::List ? "a list"
                                                         : "a field";
    return fmt::format("{} of {}", noun, counted(value.items.size(), "item"));
  }
  std::string operator()(const Lazy& /*kind*/) const { return "a whole array"; }
  std::string operator()(const Gathered& array) const {
    return "a small " + std::string(name_of(array.type)) + " array";
  }

  std::string operator()(const Array& array) const {
    const std::string element = name_of(array.element);
    if (record_reference(value) != nullptr) return with_article(element + " record");
    if (array.rank() == 1) return with_article(element + " array");
    return fmt::format("a {}-dimensional {} array", array.rank(), element);
  }
  std::string operator()(const Number& number) const {
    if (number.grade == Grade::Int) return "an int";
    if (number.grade == Grade::PyFloat) return number.is_complex() ? "a complex number" : "a float";
    return with_article(name_of(number.width));
  }
};

}  // namespace

bool Value::operator==(const Value& other) const { return data == other.data && items == other.items; }

Value text_value(std::string text) { return Text{{{std::move(text)}}}; }

std::optional<std::string> literal_text(const Value& value) {
  if (!value.is<Text>() || !value.items.empty()) return std::nullopt;
  std::string text;
  for (const Text::Piece& piece : value.as<Text>().pieces) text += piece.text;
  return text;
}

std::optional<int64_t> constant_integer(const Value& value) {
  const auto* number = value.get_if<Number>();
  return number != nullptr ? ir::as_integer(number->real) : std::nullopt;
}

const Array* record_reference(const Value& value) {
  const auto* array = value.get_if<Array>();
  return array != nullptr && array->axes.empty() && array->element.record != nullptr ? array : nullptr;
}

const Element* record_element(const Value& value) {
  if (value.is<Struct>()) return &value.as<Struct>().element;
  return record_reference(value) != nullptr ? &value.as<Array>().element : nullptr;
}

const Element& element_of(const Value& value) {
  if (value.is<Lazy>()) return element_of(value.items[0]);
  if (value.is<Type>()) return value.as<Type>().type.element;
  return value.is<Ragged>() ? value.as<Ragged>().element : value.as<Array>().element;
}

bool is_string(const Value& value) { return value.is<Text>() || value.is<Word>(); }

bool is_integral(const Value& value) { return value.is<Number>() && value.as<Number>().is_integral(); }

bool is_array(const Value& value) { return value.is<Ragged>() || (value.is<Array>() && value.as<Array>().rank() > 0); }

std::optional<EnumChoice> as_enum_choice(ir::Pool& pool, const Value& value) {
  if (value.is<EnumChoice>()) return value.as<EnumChoice>();
  const auto* object = value.get_if<Object>();
  if (object == nullptr || !object->is_member) return std::nullopt;
  return EnumChoice{{*object}, pool.integer(object->handle)};
}

void for_own_leaves(Value& value, FunctionRef<void(ir::Expr&)> visit) {
  if (auto* number = std::get_if<Number>(&value.data)) {
    visit(number->real);
    if (number->is_complex()) visit(number->imag);
  } else if (auto* array = std::get_if<Array>(&value.data)) {
    visit(array->pointer);
    visit(array->offset);
    for (Array::Axis& axis : array->axes) visit(axis.extent);
    for (Array::Axis& axis : array->axes) visit(axis.stride);
    if (array->has_numpys_strides != nullptr) visit(array->has_numpys_strides);
  } else if (auto* rows = std::get_if<Ragged>(&value.data)) {
    visit(rows->data);
    for (ir::Expr& offsets : rows->offsets) visit(offsets);
    for (ir::Expr* leaf : {&rows->first, &rows->step, &rows->count}) visit(*leaf);
  } else if (auto* maybe = std::get_if<Maybe>(&value.data)) {
    visit(maybe->present);
  } else if (auto* word = std::get_if<Word>(&value.data)) {
    visit(word->number);
  } else if (auto* member = std::get_if<EnumChoice>(&value.data)) {
    visit(member->handle);
  } else if (auto* lazy = std::get_if<Lazy>(&value.data)) {
    visit(lazy->tag);
  } else if (auto* gathered = std::get_if<Gathered>(&value.data)) {
    visit(gathered->tag);
  }
}

void for_leaves(Value& value, FunctionRef<void(ir::Expr&)> visit) {
  for_own_leaves(value, visit);
  for (Value& item : value.items) for_leaves(item, visit);
}

bool any_part(const Value& value, FunctionRef<bool(const Value&)> test) {
  return test(value) ||
         std::any_of(value.items.begin(), value.items.end(), [&](const Value& item) { return any_part(item, test); });
}

bool has_frame(const Value& value) {
  return any_part(value, [](const Value& part) { return part.is<Closure>() || part.is<Iterator>(); });
}

std::string describe(const Value& value) { return std::visit(Describer{value}, value.data); }

std::string what_is(const Operand& given) { return quoted(given.span) + " is " + describe(given.value); }

std::string with_article(std::string_view noun) {
  return fmt::format("{} {}", noun.find_first_of("aeioAEIO") == 0 ? "an" : "a", noun);
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string quoted(Span span, std::string_view otherwise) {
  constexpr size_t kLongest = 40;
  const std::string_view text = span.text();
  const bool fits = !text.empty() && text.size() <= kLongest && text.find('\n') == std::string_view::npos;
  return fits ? fmt::format("`{}`", text) : std::string(otherwise);
}

}  // namespace cudapy::check
