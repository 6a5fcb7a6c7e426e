// Indexing by arrays, and the views of a Lazy.

#include <fmt/core.h>

#include <algorithm>

#include "compiler/check/arrays/views.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/formulas.h"
#include "compiler/support/limits.h"

namespace cudapy::check {
namespace {

std::vector<Value> parts_of_index(const Value& index) {
  const bool is_several = index.is<Tuple>() && index.as<Tuple>().form == Tuple::Form::Tuple;
  return is_several ? index.items : std::vector{index};
}

// With slices for `...`, so that the index says nothing of any axes after the first `rank`.
std::vector<Value> spelt_out(Checker& c, const Operand& index, int rank) {
  std::vector<Value> parts = parts_of_index(index.value);
  const auto taken =
      std::ranges::count_if(parts, [](const Value& part) { return !part.is<Ellipsis>() && !part.is<None>(); });
  if (taken > rank) {
    c.b.fail(Problem::TooManyIndices, index.span,
             fmt::format("this array has {}, but {} indices were given", counted(rank, "dimension"), taken),
             "give one index for each dimension");
  }
  const auto dots = std::ranges::find_if(parts, [](const Value& part) { return part.is<Ellipsis>(); });
  if (dots != parts.end()) parts.insert(parts.erase(dots), rank - taken, Value(Slice{}, {None{}, None{}, None{}}));
  return parts;
}

Value integer_indices(Checker& c, const Value& part, Span span) {
  Value indices = as_formula(c, {part, span});
  if (is_integer(scalar_of(indices))) return indices;
  if (scalar_of(indices) == Scalar::Bool) {
    c.b.fail(Problem::NeedsTemporary, span, "what a mask selects has a size that is not known",
             "use `np.where(mask, a, 0)`; a mask by itself can be assigned to, as in `a[mask] = 0`");
  }
  c.b.fail(Problem::WrongOperand, span, "an array of indices must hold integers", "convert it with `.astype(int)`");
}

/// What an index with integer arrays selects.
struct Picks {
  /// For each position in those arrays, the index with numbers in their place.
  std::vector<Value> indices;
  Shape shape;
  /// Where their axes go among the others.
  size_t first_axis = 0;
};

Picks find_picks(Checker& c, const Operand& index, int rank) {
  std::vector<Value> parts = spelt_out(c, index, rank);
  std::vector<size_t> advanced;
  std::vector<Value> arrays;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].is<Slice>() || parts[i].is<None>()) continue;
    advanced.push_back(i);
    arrays.push_back(integer_indices(c, parts[i], index.span));
    if (!arrays.back().is<Number>()) arrays.back() = small_array(c, elements_of(c, {arrays.back(), index.span}));
  }
  const std::optional<Shape> shape = small_shape(broadcast_together(c, arrays));
  if (!shape) refuse_long_array(c, index, "an array of indices must be small");
  // A `...` between them keeps them apart, even where it stands for no axis.
  const std::vector<Value> written = parts_of_index(index.value);
  const auto dots = static_cast<size_t>(std::ranges::find_if(written, &Value::is<Ellipsis>) - written.begin());
  const bool are_adjacent =
      advanced.back() - advanced.front() + 1 == advanced.size() && (dots <= advanced.front() || dots > advanced.back());
  Picks picks{{}, *shape, are_adjacent ? advanced.front() : 0};
  for_positions(c.b, *shape, [&](const Extents& position) {
    for (size_t i = 0; i < advanced.size(); ++i) parts[advanced[i]] = element_in(c, arrays[i], position);
    picks.indices.emplace_back(Tuple{}, parts);
  });
  if (picks.indices.empty()) unsupported(c, index.span, "an empty array of indices", "leave it out");
  return picks;
}

Value lazy_view(Checker& c, const Operand& base, const Operand& index) {
  const Operand spelt{{Tuple{}, spelt_out(c, index, rank_of(base.value))}, index.span};
  Value result = base.value;
  // The first view checks the index for them all.
  const Override restore(c.b.checked, c.b.checked);
  for_views(result, [&](Array& view) {
    view = select_view(c, {view, base.span}, spelt).as<Array>();
    c.b.checked = false;
  });
  return result;
}

// Each element of the result is `visit(view, position)`.
Shape for_picked(Checker& c, const Operand& base, const Operand& index,
                 FunctionRef<void(const Value& view, const Extents& position)> visit) {
  const Picks picks = find_picks(c, index, rank_of(base.value));
  std::vector<Value> views;
  Extents rest;
  for (const Value& each : picks.indices) {
    const Operand one{each, index.span};
    views.push_back(base.value.is<Lazy>() ? lazy_view(c, base, one) : select_view(c, base, one));
    rest = extents_of(views.back());
    want_extents(c.b, rest);
    for (ir::Expr& extent : rest) extent = full_width(c.b, extent);
  }
  const auto first = static_cast<ptrdiff_t>(picks.first_axis);
  const Extents picked = as_extents(c.b, picks.shape);
  rest.insert(rest.begin() + first, picked.begin(), picked.end());
  const std::optional<Shape> shape = small_shape(rest);
  if (!shape || shape->size() > limits::kRank)
    refuse_long_array(c, {{}, c.b.span}, "indexing by an array makes a copy");
  for_positions(c.b, *shape, [&](Extents position) {
    int64_t which = 0;
    for (size_t axis = 0; axis < picked.size(); ++axis)
      which = which * picks.shape[axis] + ir::as_integer(position[picks.first_axis + axis]).value();
    position.erase(position.begin() + first, position.begin() + first + std::ssize(picked));
    visit(views[which], position);
  });
  return *shape;
}

// `x[columns]`, for any number of columns.
std::optional<Value> take_lazily(Checker& c, const Operand& base, const Operand& index) {
  if (!base.value.is<Array>() || rank_of(base.value) != 1 || !(index.value.is<Array>() || index.value.is<Lazy>()))
    return std::nullopt;
  const Value indices = integer_indices(c, index.value, index.span);
  const Extents extents = extents_of(indices);
  Array rows = base.value.as<Array>();
  for (size_t axis = extents.size(); axis-- > 0;) rows.axes.insert(rows.axes.begin(), {extents[axis], c.b.integer(0)});
  return finish(c, make_lazy(c.b, {Lazy::Kind::Taken}, rows.element.scalar, extents, {indices, rows}));
}

}  // namespace

bool picks_elements(const Value& base, const Value& index) {
  if (!base.is<Lazy>() && (!base.is<Array>() || !is_ndarray(base) || base.as<Array>().storage.list_depth > 0))
    return false;
  return index.is<Tuple>() && index.as<Tuple>().form == Tuple::Form::Tuple
             ? std::ranges::any_of(index.items, is_array_like)
             : is_array_like(index);
}

Places places_of(Checker& c, const Operand& base, const Operand& index) {
  Places places{base.value.as<Array>()};
  if (is_ndarray(index.value) && !index.value.is<Tuple>() && !index.value.is<Maybe>() &&
      scalar_of(index.value) == Scalar::Bool) {
    places.mask = as_formula(c, index);
    const Extents extents = extents_of(places.mask);
    want_extents(c.b, extents);
    want_extents(c.b, extents_of(places.view));
    if (std::ssize(extents) > places.view.rank())
      c.b.fail(Problem::TooManyIndices, index.span, "this mask has more dimensions than its array",
               "index the mask first");
    for (size_t axis = 0; axis < extents.size(); ++axis)
      require_equal(c, extents[axis], places.view.axes[axis].extent, "a mask and its array differ in an extent");
    return places;
  }
  places.picked.emplace();
  places.shape = for_picked(c, base, index, [&](const Value& view, const Extents& position) {
    places.picked->push_back(view_at(c.b, view.as<Array>(), position));
    places.within.push_back(position);
  });
  return places;
}

Value pick_elements(Checker& c, const Operand& base, const Operand& index) {
  if (std::optional<Value> taken = take_lazily(c, base, index)) return std::move(*taken);
  note_computed(c.b, base.value);
  Elements elements{scalar_of(base.value)};
  elements.shape = for_picked(c, base, index, [&](const Value& view, const Extents& position) {
    elements.items.push_back(element_in(c, view, position));
  });
  // NumPy puts the picked axes first in memory.
  const bool picks_first = is_array_like(parts_of_index(index.value).front());
  return in_c_order_if(c.b, picks_first ? gives_c_order(c.b, base.value) : c.b.pool.boolean(false),
                       small_array(c, elements));
}

Value subscript_lazy(Checker& c, const Operand& base, const Operand& index) {
  return finish_view(c, lazy_view(c, base, index), base.value);
}

Value lazy_item(Checker& c, const Value& lazy, ir::Expr position) {
  Value item = lazy;
  for_views(item, [&](Array& view) { view = view_at(c.b, view, {position}); });
  return finish_view(c, std::move(item), lazy);
}

}  // namespace cudapy::check
