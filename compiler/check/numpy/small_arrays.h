#pragma once

// A small array is a view of a local array of its own, so that indexing and aliasing need no rules of their own. Two
// things keep it out of memory. Where paths meet, its elements are copied and not its address (see `Gathered`), which
// `check_array_copies` proves harmless. Then `keep_in_registers` makes Values of the elements.

#include <optional>
#include <span>
#include <vector>

#include "compiler/check/values/builder.h"
#include "compiler/check/values/value.h"

namespace cudapy::check {

struct Checker;
using Shape = std::vector<int64_t>;
using Extents = std::vector<ir::Expr>;

// types.cpp: NumPy's rules.

inline bool is_inexact(Scalar type) { return is_float(type) || is_complex(type); }
Scalar common_scalar(Scalar x, Scalar y);
/// Of Numbers, Arrays and Lazies. Python's numbers take the type that they meet.
Scalar common_scalar(std::span<const Value> values);
/// Of one of those, by itself.
Scalar scalar_of(const Value& value);
/// Whether an in-place operation may store the one type as the other.
bool is_same_kind(Scalar from, Scalar to);
/// `x` as an element of that type, wrapped or rounded. It raises nothing.
Number wrapped_to(Builder& b, const Number& x, Scalar type);
/// The same, but it raises for a float that is out of range, and for one of Python's ints that is.
Number fitted_to(Builder& b, const Number& x, Scalar type);

// extents.cpp

Extents extents_of(const Array& array);
int64_t count_of(const Shape& shape);
/// As Python prints a tuple, with `n` for what is not known.
std::string shape_text(const Extents& extents);
/// Nothing unless they are constants, and few enough for a small array.
std::optional<Shape> small_shape(const Extents& extents);
/// Has the kernel specialised on those extents of its inputs that these come from. May throw Retry.
void want_extents(Builder& b, const Extents& extents);
/// The extent of an input: a constant, if the kernel is specialised on it.
ir::Expr input_extent(Builder& b, uint32_t slot);
/// Whether it is known not to be 1, and so cannot be broadcast.
bool is_never_one(const Builder& b, ir::Expr extent);
/// Of a range whose ends are a short, constant distance apart.
std::optional<int64_t> constant_length(const Builder& b, ir::Expr start, ir::Expr stop, ir::Expr step);
/// Notes the length that a Slice has unless it is cut short, if that is a constant.
void note_width(Builder& b, ir::Expr count, const Value& slice, ir::Expr step);
/// That length, checked; or else `extent`.
ir::Expr full_width(Builder& b, ir::Expr extent);

// small_arrays.cpp

/// The numbers of an array, in C order.
struct Elements {
  Scalar type = Scalar::Float64;
  Shape shape;
  std::vector<Number> items;
};

/// In C order.
void for_positions(Builder& b, const Shape& shape, FunctionRef<void(const Extents& position)> visit);
Extents as_extents(Builder& b, const Shape& shape);
/// The view at a position along its first axes.
Array view_at(Builder& b, Array array, const Extents& position);
/// As NumPy's number, even from a list.
Number read_element(Builder& b, const Array& place);
/// Whether it is a view of a small array.
bool is_small(const Builder& b, const Value& value);
/// A small array that nothing else refers to.
bool is_temporary(const Builder& b, const Value& value);
/// The items must have the type already.
Array new_small_array(Builder& b, const Elements& elements);
/// Says that a variable, or with no name a function's result, holds the small arrays in `value`.
void name_small_arrays(Builder& b, const Value& value, std::string_view name);

/// Whether the two meet as a Gathered, if they meet at all.
bool meet_by_copy(const Builder& b, const Value& x, const Value& y);
/// That Gathered, with `hole(type)` for each leaf.
std::optional<Value> gathered_shape(Builder& b, const Value& x, const Value& y, FunctionRef<ir::Expr(ir::Type)> hole);
/// Appends the leaves that `value` has for such a shape.
void gather_leaves(Builder& b, const Value& value, const Gathered& shape, std::vector<ir::Expr>& leaves);
/// Makes a new small array of each Gathered within values that have just met.
void rebuild_small_arrays(Builder& b, std::span<Value* const> values);

// array_copies.cpp: a Gathered and a Lazy each stand for something that may change behind their backs. They carry a
// tag, which follows them through the IR, and marks there say what happens to them.

/// No real pointer has this type.
constexpr ir::Type kTag = ir::pointer_to(Scalar::Complex128);

enum class ArrayMark : uint8_t {
  Made,        ///< Of a small array.
  Copied,      ///< Of the pointer that a Gathered is read through. It gives the tag.
  Rebuilding,  ///< The stores from here to the next mark fill new arrays, and so change nothing.
  Rebuilt,     ///< Of pairs: a small array, and the tag that it comes from.
  Deferred,    ///< Of the pointers and tags within a new Lazy. It gives the tag.
  Viewed,      ///< Of a small array, and the tag of the Lazy of which Python has it as a view.
  Computed,    ///< Of the tags of Lazies that are read.
  Replaced,    ///< Of the tag of a Lazy that Python changes in place.
};

ir::Expr mark_array(Builder& b, ArrayMark mark, std::vector<ir::Expr> operands);
/// Fails, or throws Retry, wherever one could be told from what Python has. Where only the launch can tell, it emits
/// checks, which must open the kernel. Then it removes all tags and marks.
void check_array_copies(Checker& c, const std::vector<Value>& inputs);

// registers.cpp

/// Replaces each small array that is only indexed by constants with Values.
void keep_in_registers(Builder& b);

}  // namespace cudapy::check
