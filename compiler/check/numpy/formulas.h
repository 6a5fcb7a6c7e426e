#pragma once

// NumPy on whole arrays. Each operation first makes a formula: a Number, an Array, or a Lazy of those. `finish` then
// computes a small one into a small array, and leaves any other for the reduction or the store that it ends in.

#include <optional>
#include <string_view>
#include <vector>

#include "compiler/check/calls/binder.h"
#include "compiler/check/checker.h"
#include "compiler/check/numpy/small_arrays.h"

namespace cudapy::check {

// formulas.cpp

/// An array of numbers with axes: a view, a Lazy, or an array field of a record.
bool is_ndarray(const Value& value);
/// That, or what `np.array` would make one of.
bool is_array_like(const Value& value);
/// As `np.asarray`, but that a number stays one.
Value as_formula(Checker& c, const Operand& given);
/// As `np.array`, of nested tuples, lists and arrays.
Elements elements_of(Checker& c, const Operand& given, std::optional<Scalar> type = std::nullopt);
/// A new small array; or a number, if there are no axes.
Value small_array(Checker& c, const Elements& elements);
/// A view of a copy of an array field, as such a field again. It goes stale when that one is changed.
Value as_field(Checker& c, const Value& view, const Value& field);
Extents extents_of(const Value& formula);
int rank_of(const Value& formula);
Value make_lazy(Builder& b, Lazy kind, Scalar type, const Extents& extents, std::vector<Value> operands);
Value converted(Builder& b, Value formula, Scalar type);
/// Changes the first axes of every view in a formula.
void for_views(Value& formula, FunctionRef<void(Array&)> change);
/// Its axis `i` becomes the one that was `order[i]`.
Value with_axes(Value formula, const std::vector<int>& order);
Value with_new_axis(Builder& b, Value formula, int axis);
/// The same elements as they are now, in a small array if they are few. Otherwise `formula` itself.
Value detached(Checker& c, const Value& formula);
/// Checks that they fit, and gives them all the extents that this returns.
Extents broadcast_together(Checker& c, std::vector<Value>& formulas);
Value broadcast_to(Builder& b, Value formula, const Extents& extents);
/// Fails, or checks, that two extents are equal. `what` begins the message.
void require_equal(Checker& c, ir::Expr x, ir::Expr y, std::string_view what);
bool reads_old(const Value& formula);
/// `old` stands for the element that is being updated, if it is not null.
Number element_in(Checker& c, const Value& formula, const Extents& position, const Number* old = nullptr);
/// To be called before its elements are asked for.
void note_computed(Builder& b, const Value& formula);
Value finish(Checker& c, Value formula);
/// For a formula that NumPy has as a view of `whole`.
Value finish_view(Checker& c, Value formula, const Value& whole);
[[noreturn]] void refuse_long_array(Checker& c, const Operand& given, std::string_view need);

using Running = std::vector<Number>;
/// Loops over all positions, in C order, with values that each iteration hands to the next.
Running run_over(Checker& c, const Extents& extents, Running start,
                 FunctionRef<Running(const Extents& position, Running so_far)> step);

// layouts.cpp: a small array is always in C order, while NumPy's results follow the order of their operands. Only
// `reshape` and `ravel` show that, by giving a view or a copy.

/// Whether NumPy would compute the formula into an array in C order.
ir::Expr gives_c_order(Builder& b, const Value& formula);
/// Notes that NumPy has this new array in C order only if the condition holds.
Value in_c_order_if(Builder& b, ir::Expr condition, Value array);
/// Checks that NumPy's view has the same strides, which is certain from then on.
void require_numpys_strides(Builder& b, Array& view);
/// Where that is in doubt, a copy in that shape, provided that a view would give the same answers.
std::optional<Value> reshaped_in_any_order(Checker& c, const Array& view, const Shape& shape, bool is_ravel);

// ufuncs.cpp

/// Whether `numpy.<name>` works element by element.
bool is_ufunc(std::string_view name);
/// The formula, or with several results a tuple of them.
Value ufunc_formula(Checker& c, std::string_view name, std::vector<Value> operands,
                    std::optional<Scalar> type = std::nullopt);
Value apply_ufunc(Checker& c, std::string_view name, std::vector<Value> operands);
/// Each of these gives nothing unless there are arrays, and otherwise does as NumPy does.
std::optional<Value> call_on_arrays(Checker& c, std::string_view builtin, const Arguments& arguments);
std::optional<Value> unary_on_arrays(Checker& c, syntax::UnaryOp op, const Operand& x);
std::optional<Value> binary_on_arrays(Checker& c, syntax::BinaryOp op, const Operand& x, const Operand& y);
std::optional<Value> compare_arrays(Checker& c, syntax::CompareOp op, const Operand& x, const Operand& y);
/// The formula of what `target op= amount` leaves in the target.
Value in_place_formula(Checker& c, syntax::BinaryOp op, const Operand& target, const Operand& amount);
/// Finishes a formula, or stores it in `out` if that is given.
Value into_out(Checker& c, Value formula, const Operand& out);
/// Of a `dtype=` argument. Nothing if it is None or was left out.
std::optional<Scalar> dtype_argument(Checker& c, const Operand& given);

// array_reductions.cpp

struct Reduction {
  /// "sum", "prod", "min", "max", "argmin", "argmax", "any" or "all".
  std::string_view function;
  /// Sorted.
  std::vector<int> axes;
  bool keeps_axes = false;
  std::optional<Scalar> type;
};

Value reduce(Checker& c, const Value& formula, const Reduction& how);
/// An element of a Lazy of the kind Reduced.
Number reduced_element(Checker& c, const Value& lazy, const Extents& position);
/// A constant axis, counted from the start.
int axis_argument(Checker& c, const Operand& given, int rank);
/// Those that an `axis=` argument names, sorted; all if it is None or was left out.
std::vector<int> axes_argument(Checker& c, const Operand& given, int rank);
bool flag_argument(Checker& c, const Operand& given);

// products.cpp

Value matrix_product(Checker& c, const Value& x, const Value& y);
Value dot_product(Checker& c, const Value& x, const Value& y);

// array_indexing.cpp

/// The elements that an assignment reaches.
struct Places {
  Array view;
  /// Unless it is Unbound, only those of `view` where this holds.
  Value mask;
  /// With an index of integer arrays: each element, in the C order of `shape`. Then `view` gives only the type.
  std::optional<std::vector<Array>> picked;
  Shape shape;
  /// The position of each along the axes that are not indexed by arrays. Two can be one element only if these agree.
  std::vector<Extents> within;
};

/// Whether an index has arrays or lists in it, and `base` is an array that takes those.
bool picks_elements(const Value& base, const Value& index);
Places places_of(Checker& c, const Operand& base, const Operand& index);
Value pick_elements(Checker& c, const Operand& base, const Operand& index);
Value subscript_lazy(Checker& c, const Operand& base, const Operand& index);
/// At a position that is known to be in range.
Value lazy_item(Checker& c, const Value& lazy, ir::Expr position);

// array_stores.cpp

/// Whether a store or an update needs what is here, and not only arrays/stores.cpp.
bool involves_formula(const Builder& b, const Array& target, const Value& source);
/// A formula for what the places hold before they are written.
Value old_elements(Checker& c, const Places& places);
/// Where the formula `reads_old`, each element is an update, provided that `is_own` holds.
void write_elements(Checker& c, const Places& places, const Operand& formula, ir::Expr is_own = nullptr);
void update_places(Checker& c, const Places& places, Span span, syntax::BinaryOp op, const Operand& amount);
/// `name op= amount`. False unless the variable holds an array.
bool update_named_array(Checker& c, const Operand& variable, syntax::BinaryOp op, const Operand& amount);

}  // namespace cudapy::check
