// Numba's vector types.

#include <fmt/core.h>

#include <array>

#include "compiler/check/calls/calls.h"

namespace cudapy::check {
namespace {

constexpr std::string_view kVectorFields = "xyzw";
constexpr std::array<std::pair<std::string_view, Scalar>, 12> kVectorParts = {{
    {"char", Scalar::Int8},
    {"short", Scalar::Int16},
    {"int", Scalar::Int32},
    {"long", Scalar::Int64},
    {"longlong", Scalar::Int64},
    {"uchar", Scalar::UInt8},
    {"ushort", Scalar::UInt16},
    {"uint", Scalar::UInt32},
    {"ulong", Scalar::UInt64},
    {"ulonglong", Scalar::UInt64},
    {"float", Scalar::Float32},
    {"double", Scalar::Float64},
}};

bool is_vector_type(const Element& element) {
  return element.record != nullptr && !element.record->host_class && vector_type(element.record->name);
}

}  // namespace

std::optional<Element> vector_type(std::string_view name) {
  if (name.empty() || name.back() < '1' || name.back() > '4') return std::nullopt;
  const std::string_view stem = name.substr(0, name.size() - 1);
  for (const auto& [c_name, part] : kVectorParts) {
    const std::string own_stem = fmt::format("{}x", name_of(part));
    if (stem != c_name && stem != own_stem) continue;
    Record record{own_stem + name.back()};
    for (const char field : kVectorFields.substr(0, name.back() - '0')) {
      record.fields.push_back({std::string(1, field), {part}, record.size_bytes, {}, Field::Annotation::Sized});
      record.size_bytes += size_bytes(part);
    }
    return Element{.record = std::make_shared<const Record>(std::move(record))};
  }
  return std::nullopt;
}

void spread_vectors(const Element& made, Arguments& arguments) {
  if (!is_vector_type(made)) return;
  for (Operand& given : std::exchange(arguments.positional, {})) {
    if (given.value.is<Struct>() && is_vector_type(given.value.as<Struct>().element)) {
      for (Value& field : given.value.items) arguments.positional.push_back({std::move(field), given.span});
    } else {
      arguments.positional.push_back(std::move(given));
    }
  }
}

}  // namespace cudapy::check
