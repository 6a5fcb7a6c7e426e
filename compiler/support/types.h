#pragma once

// The types that users can name: of elements, of parameters, and of the values that a launch passes.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cudapy {

enum class Scalar : uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Complex64,
  Complex128,
};

constexpr bool is_signed(Scalar s) { return s >= Scalar::Int8 && s <= Scalar::Int64; }
constexpr bool is_unsigned(Scalar s) { return s >= Scalar::UInt8 && s <= Scalar::UInt64; }
constexpr bool is_integer(Scalar s) { return is_signed(s) || is_unsigned(s); }
constexpr bool is_float(Scalar s) { return s >= Scalar::Float16 && s <= Scalar::Float64; }
constexpr bool is_complex(Scalar s) { return s >= Scalar::Complex64; }
int size_bytes(Scalar scalar);
/// NumPy's name: "bool", "int32", "bfloat16".
std::string_view name_of(Scalar scalar);
std::optional<Scalar> scalar_named(std::string_view name);
/// Also by the other names that NumPy and cudapy have for it: "short", "bool_", "Float".
std::optional<Scalar> scalar_or_alias_named(std::string_view name);

struct Record;

/// What an array holds: a number, or a record if `record` is set.
struct Element {
  Scalar scalar = Scalar::UInt8;
  std::shared_ptr<const Record> record;

  bool operator==(const Element& other) const;
};

struct Field {
  /// In a `@cp.struct`. It decides what an int64 field holds in a record outside any array.
  enum class Annotation : uint8_t { None, Sized, Int };

  std::string name;
  Element element;
  int64_t offset_bytes = 0;
  /// The extents of a field that is a C-contiguous array; empty otherwise.
  std::vector<int64_t> shape;
  Annotation annotation = Annotation::None;

  bool operator==(const Field&) const = default;
};

/// A NumPy structured type. Fields may be packed, and so misaligned.
struct Record {
  std::string name;
  std::vector<Field> fields;
  int64_t size_bytes = 0;
  /// The host's handle of the `@cp.struct` class that holds the methods, if there is one.
  std::optional<uint32_t> host_class;

  bool operator==(const Record&) const = default;
};

int64_t size_bytes(const Element& element);
std::string name_of(const Element& element);
/// Equal, but perhaps for a record's name, class and annotations.
bool same_layout(const Element& first, const Element& second);

/// The type of a parameter, or of a value that a launch passes.
struct DataType {
  enum class Kind : uint8_t {
    Void,
    Value,   ///< One number or record.
    Array,   ///< `rank` dimensions, any strides. `t*` has rank 1.
    Ragged,  ///< `t**` has rank 2. As a declared type it also accepts an Array of that rank.
  };

  Kind kind = Kind::Void;
  Element element;
  int rank = 0;
  /// Python's own int, float or complex, held in 64 bits. The last two take the type of a float that they meet.
  bool python = false;

  bool operator==(const DataType&) const = default;
};

/// As a user would write it in a signature: "float32", "int32[:, :]", "float32**".
std::string name_of(const DataType& type);

struct Signature {
  /// Absent where it is to be inferred, as in Numba's "(int32, float32[:])".
  std::optional<DataType> result;
  std::vector<DataType> parameters;

  bool operator==(const Signature&) const = default;
};

}  // namespace cudapy
