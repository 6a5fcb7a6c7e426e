#pragma once

// What the checker knows of a Python value: its kind and type, fixed at compile time, around IR expressions (its
// leaves) for whatever is known only at run time.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/check/host.h"
#include "compiler/check/values/override.h"
#include "compiler/ir/expr.h"
#include "compiler/ir/pool.h"
#include "compiler/support/big_int.h"

namespace cudapy::check {

struct Frame;
struct Value;
/// A variable's number in the Flow.
using Var = uint32_t;

/// The types in which numbers compute, in the order in which they join.
enum class Grade : uint8_t { Bool, Int, UInt64, PyFloat, Float32, Float64 };

/// What a variable holds before its first assignment.
struct Unbound {
  bool operator==(const Unbound&) const = default;
};

struct None {
  /// The function that gave it ended without a result.
  bool implicit = false;

  bool operator==(const None&) const = default;
};

struct Ellipsis {
  bool operator==(const Ellipsis&) const = default;
};

struct Number {
  Grade grade = Grade::Int;
  /// What it was loaded, cast or declared as. Arithmetic forgets this.
  Scalar width = Scalar::Int64;
  ir::Expr real = nullptr;
  /// Null unless the number is complex.
  ir::Expr imag = nullptr;
  /// An int64 of NumPy's, which wraps. Other ints are Python's: see integers.h.
  bool wraps = false;
  /// One of Python's ints whose bits stand for a value from 0 to 2**64 - 1.
  bool is_unsigned = false;
  /// On some path it is a negative constant, so it stays signed where it meets one that `is_unsigned`.
  bool was_negative = false;
  /// An integer or bool that NumPy would hold, so that dividing it by 0 raises nothing.
  bool from_array = false;
  /// A constant that neither an int64 nor a uint64 holds. The builder owns it.
  const BigInt* big = nullptr;
  /// See `host::Number`.
  const void* enumeration = nullptr;

  bool is_negative_constant() const {
    return was_negative || (grade == Grade::Int && !is_unsigned && ir::as_integer(real).value_or(0) < 0);
  }
  bool is_complex() const { return imag != nullptr; }
  /// Bools too.
  bool is_integral() const { return grade <= Grade::UInt64; }
  bool operator==(const Number&) const = default;
};

/// A string. It has an item for each piece that has a field: a Number, a Word or a Maybe.
struct Text {
  struct Piece {
    std::string text;
    bool has_field = false;
    char conversion = 0;
    std::string spec;

    bool operator==(const Piece&) const = default;
  };

  std::vector<Piece> pieces;

  bool operator==(const Text&) const = default;
};

/// One of several literal strings, chosen at run time.
struct Word {
  /// Sorted.
  std::vector<std::string> choices;
  /// See `Builder::word_number`.
  ir::Expr number = nullptr;

  bool operator==(const Word&) const = default;
};

/// Sorted numbers, each of which stands for one of Python's objects, or for several.
using Objects = std::vector<uint32_t>;

/// What a copy of a record, an array field or a list stands for. See identities.h.
struct Identity {
  Objects objects;
  /// When it was made, or read from its variable.
  uint32_t as_of = 0;
  /// When a change was made that it lacks, or 0.
  uint32_t missed = 0;

  /// It is no part of a value's shape, so `Shapes::join` drops it: see `Identities::add`.
  bool operator==(const Identity& /*other*/) const { return true; }
};

struct Tuple {
  /// A Field is an array inside a Struct. An Outcome is a function's result, then the records that it hands back,
  /// then for each of them the offset of the part that the result is (see `Home`), or a negative number, and last an
  /// empty tuple with the objects that the result may be otherwise.
  enum class Form : uint8_t { Tuple, List, Field, Outcome };

  Form form = Form::Tuple;
  /// Of a named tuple.
  std::vector<std::string> names;
  Identity identity;
  /// It has another form on some path, so whatever depends on the form is refused.
  bool is_mixed = false;

  bool operator==(const Tuple&) const = default;
};

/// A record held by value. Its items are its fields.
struct Struct {
  Element element;
  /// On some path it was an array's element, which a store to its fields would no longer reach.
  bool detached = false;
  Identity identity;

  bool operator==(const Struct&) const = default;
};

/// A view of memory. With no axes it is one element: that is how a record in an array is held.
struct Array {
  struct Axis {
    ir::Expr extent = nullptr;
    ir::Expr stride = nullptr;

    bool operator==(const Axis&) const = default;
  };

  Element element;
  /// The offset and the strides count what this points to: bytes for records and their fields, floats for complex.
  ir::Expr pointer = nullptr;
  ir::Expr offset = nullptr;
  std::vector<Axis> axes;
  /// Divides the address of every element that is reached through bytes.
  int alignment_bytes = 8;
  bool constant = false;
  host::Storage storage;
  /// Whether NumPy's view has these strides too: see layouts.h. Null, and no leaf, if that is certain.
  ir::Expr has_numpys_strides = nullptr;

  int rank() const { return static_cast<int>(axes.size()); }
  bool operator==(const Array&) const = default;
};

/// Rows `first`, `first + step`, ... of an array of arrays.
struct Ragged {
  Element element;
  ir::Expr data = nullptr;
  /// For each level from this one down, where its rows start in the next.
  std::vector<ir::Expr> offsets;
  ir::Expr first = nullptr;
  ir::Expr step = nullptr;
  ir::Expr count = nullptr;
  host::Storage storage;
  /// It would be an Array, but for its `row_table`.
  bool rectangular = false;

  bool operator==(const Ragged&) const = default;
};

/// An array that has no memory: each element is computed where it is needed. Its first item is an Array that has its
/// type and extents and nothing else. The others are its operands, whose first axes are the same as its own.
struct Lazy {
  enum class Kind : uint8_t {
    Mapped,     ///< NumPy's `function` of the operands' elements.
    Converted,  ///< Its one operand.
    Reduced,    ///< The reduction `function`, over its operand's further axes.
    Taken,      ///< The second operand, at the first along its last axis.
    Counted,    ///< The offset in its first item.
    Old,        ///< Its one operand, which is being updated. No variable holds this.
  };

  Kind kind = Kind::Mapped;
  std::string function;
  /// Which result of a function that has two.
  uint8_t result = 0;
  /// See `ArrayMark`.
  ir::Expr tag = nullptr;

  bool operator==(const Lazy&) const = default;
};

/// A small array while paths meet, and only then. Its items are its elements.
struct Gathered {
  Scalar type = Scalar::Float64;
  std::vector<int64_t> shape;
  ir::Expr tag = nullptr;

  bool operator==(const Gathered&) const = default;
};

/// Items: start, stop and step, all ints.
struct Range {
  bool operator==(const Range&) const = default;
};

/// Items: start, stop and step, each an int, None, or a Maybe of an int.
struct Slice {
  bool operator==(const Slice&) const = default;
};

/// Its items are what it runs over; an Enumerate's second item is its start.
struct Iterator {
  enum class Kind : uint8_t { Enumerate, Zip, Reversed, Generator };

  Kind kind = Kind::Zip;
  /// Unassigned until something runs over the iterator.
  Var spent = 0;
  const syntax::Comprehension* generator = nullptr;
  Frame* frame = nullptr;
  /// Of a Zip that reads a stored list: its items have this shape, with the later sources' numbers in the holes.
  std::shared_ptr<const Value> shape;

  bool operator==(const Iterator&) const = default;
};

/// Its one item if `present` holds; otherwise None, or unassigned.
struct Maybe {
  bool or_unbound = false;
  ir::Expr present = nullptr;

  bool operator==(const Maybe&) const = default;
};

/// Two values that reach one place and have no join. Using it is the error.
struct Conflict {
  struct Side {
    std::string description;
    Span origin;
  };

  std::shared_ptr<const std::pair<Side, Side>> sides;

  bool operator==(const Conflict& /*other*/) const { return true; }
};

/// One of the host's functions or, if `library` is set, of library.py.
struct Function {
  Handle handle = 0;
  const syntax::FunctionDef* library = nullptr;

  bool operator==(const Function&) const = default;
};

/// A nested `def` or `lambda`. It has an item for each parameter: the default, or Unbound.
struct Closure {
  const syntax::Node* definition = nullptr;
  Frame* frame = nullptr;

  bool operator==(const Closure&) const = default;
};

/// Items: a function, and its first argument.
struct Method {
  bool operator==(const Method&) const = default;
};

/// A function or namespace of the table of builtins.
struct Builtin {
  std::string name;

  bool operator==(const Builtin&) const = default;
};

struct Type {
  DataType type;

  bool operator==(const Type&) const = default;
};

/// An exception class or, with a Text as its item, an exception.
struct Exception {
  std::string base;
  std::optional<Handle> host_class;

  bool operator==(const Exception&) const = default;
};

struct Object {
  Handle handle = 0;
  std::string description;
  bool is_member = false;

  bool operator==(const Object&) const = default;
};

/// One of several members of enumerations, chosen at run time.
struct EnumChoice {
  /// Sorted by handle.
  std::vector<Object> choices;
  /// That of the chosen one.
  ir::Expr handle = nullptr;

  bool operator==(const EnumChoice&) const = default;
};

/// `a.flat`. Its item is the array.
struct Flat {
  bool operator==(const Flat&) const = default;
};

struct Value {
  using Data = std::variant<Unbound, None, Ellipsis, Number, Text, Word, Tuple, Struct, Array, Ragged, Range, Slice,
                            Iterator, Maybe, Conflict, Function, Closure, Method, Builtin, Type, Exception, Object,
                            Lazy, Gathered, EnumChoice, Flat>;

  Data data;
  std::vector<Value> items;

  Value() = default;
  template <class T>
  requires(!std::is_same_v<T, Value> && std::is_constructible_v<Data, T>)
      Value(T kind, std::vector<Value> parts = {})  // NOLINT(google-explicit-constructor)
      : data(std::move(kind)), items(std::move(parts)) {}

  template <class T>
  bool is() const {
    return std::holds_alternative<T>(data);
  }
  template <class T>
  const T& as() const {
    return std::get<T>(data);
  }
  template <class T>
  T& as() {
    return std::get<T>(data);
  }
  template <class T>
  const T* get_if() const {
    return std::get_if<T>(&data);
  }
  bool operator==(const Value& other) const;
};

struct Variable {
  Frame* frame = nullptr;
  uint32_t symbol = 0;

  Var var() const;
  bool operator==(const Variable&) const = default;
};

/// Where a change to a Struct, or to an array field of one, must go.
struct Home {
  /// An int64 that numbers a part of one of `variables`, or is negative if on this path no variable holds the record.
  /// The parts of a value are counted outer before inner. Null if there are no `variables`.
  ir::Expr part = nullptr;
  std::vector<Variable> variables;
  /// The objects that it may be, or hold, on the paths where `part` is negative.
  Objects unplaced;
};

/// A value, and where the user wrote it.
struct Operand {
  Value value;
  Span span;
  /// May be null.
  const syntax::Expr* node = nullptr;
  /// Of a Method, that of its record.
  Home home;
};

Value text_value(std::string text);
/// The characters of a string that has no fields.
std::optional<std::string> literal_text(const Value& value);
/// The value of an integer or bool that is known now.
std::optional<int64_t> constant_integer(const Value& value);
/// The record in an array that `value` refers to, or null.
const Array* record_reference(const Value& value);
/// The type of a Struct, or of the record that `value` refers to; or null.
const Element* record_element(const Value& value);
/// Of an Array, a Ragged, a Lazy or a Type.
const Element& element_of(const Value& value);
/// A Text or a Word.
bool is_string(const Value& value);
/// An integer or a bool.
bool is_integral(const Value& value);
/// An Array with axes, or a Ragged.
bool is_array(const Value& value);

/// Nothing unless `value` is an EnumChoice or a member of an enumeration.
std::optional<EnumChoice> as_enum_choice(ir::Pool& pool, const Value& value);

/// Visits the leaves of `value` itself, not those of its items.
void for_own_leaves(Value& value, FunctionRef<void(ir::Expr&)> visit);
void for_leaves(Value& value, FunctionRef<void(ir::Expr&)> visit);
/// Whether `test` holds of `value` or of an item, at any depth.
bool any_part(const Value& value, FunctionRef<bool(const Value&)> test);
/// Whether it holds a closure or an iterator, and so depends on the frame that made it.
bool has_frame(const Value& value);

/// In the user's terms, with an article: "an int", "a 2-dimensional float32 array".
std::string describe(const Value& value);
/// "`x` is an int".
std::string what_is(const Operand& given);
std::string with_article(std::string_view noun);
/// "1 item", "2 items".
std::string counted(size_t count, std::string_view noun);
/// The text of `span` in backticks if it is short, else `otherwise`.
std::string quoted(Span span, std::string_view otherwise = "this");

}  // namespace cudapy::check
