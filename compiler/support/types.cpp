#include "compiler/support/types.h"

#include <algorithm>
#include <array>
#include <utility>

#include "compiler/support/diagnostic.h"

namespace cudapy {
namespace {

// Both are in the order of the enumeration.
constexpr auto kScalarNames =
    std::to_array<std::string_view>({"bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
                                     "float16", "bfloat16", "float32", "float64", "complex64", "complex128"});
constexpr std::array<int, kScalarNames.size()> kScalarBytes = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};

constexpr std::array<std::pair<std::string_view, Scalar>, 22> kTypeAliases = {{
    {"bool_", Scalar::Bool},         {"boolean", Scalar::Bool},   {"Bool", Scalar::Bool},
    {"Int", Scalar::Int32},          {"Float", Scalar::Float32},  {"Double", Scalar::Float64},
    {"double", Scalar::Float64},     {"single", Scalar::Float32}, {"half", Scalar::Float16},
    {"byte", Scalar::Int8},          {"ubyte", Scalar::UInt8},    {"short", Scalar::Int16},
    {"ushort", Scalar::UInt16},      {"intc", Scalar::Int32},     {"uintc", Scalar::UInt32},
    {"intp", Scalar::Int64},         {"uintp", Scalar::UInt64},   {"int_", Scalar::Int64},
    {"uint", Scalar::UInt64},        {"longlong", Scalar::Int64}, {"csingle", Scalar::Complex64},
    {"cdouble", Scalar::Complex128},
}};

}  // namespace

int size_bytes(Scalar scalar) { return kScalarBytes[static_cast<size_t>(scalar)]; }

std::string_view name_of(Scalar scalar) { return kScalarNames[static_cast<size_t>(scalar)]; }

std::optional<Scalar> scalar_named(std::string_view name) {
  for (size_t i = 0; i < kScalarNames.size(); ++i) {
    if (kScalarNames[i] == name) return static_cast<Scalar>(i);
  }
  return std::nullopt;
}

std::optional<Scalar> scalar_or_alias_named(std::string_view name) {
  for (const auto& [alias, scalar] : kTypeAliases) {
    if (alias == name) return scalar;
  }
  return scalar_named(name);
}

bool Element::operator==(const Element& other) const {
  if (record == nullptr || other.record == nullptr) return record == other.record && scalar == other.scalar;
  return record == other.record || *record == *other.record;
}

bool same_layout(const Element& first, const Element& second) {
  if (first.record == nullptr || second.record == nullptr) return first == second;
  const auto same_field = [](const Field& a, const Field& b) {
    return a.name == b.name && a.offset_bytes == b.offset_bytes && a.shape == b.shape &&
           same_layout(a.element, b.element);
  };
  const Record& ours = *first.record;
  const Record& theirs = *second.record;
  return ours.size_bytes == theirs.size_bytes &&
         std::equal(ours.fields.begin(), ours.fields.end(), theirs.fields.begin(), theirs.fields.end(), same_field);
}

int64_t size_bytes(const Element& element) {
  return element.record != nullptr ? element.record->size_bytes : size_bytes(element.scalar);
}

std::string name_of(const Element& element) {
  return element.record != nullptr ? element.record->name : std::string(name_of(element.scalar));
}

std::string name_of(const DataType& type) {
  std::string name = name_of(type.element);
  switch (type.kind) {
    case DataType::Kind::Void: return "void";
    case DataType::Kind::Value: return type.python ? name.substr(0, name.find_first_of("0123456789")) : name;
    case DataType::Kind::Ragged: return name + std::string(type.rank, '*');
    case DataType::Kind::Array:
      if (type.rank == 0) return name + "[()]";
      name += "[:";
      for (int axis = 1; axis < type.rank; ++axis) name += ", :";
      return name + "]";
  }
  throw InternalError("unknown kind of type");
}

}  // namespace cudapy
