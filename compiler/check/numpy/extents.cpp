// How the extents of a view come to be constants.

#include <algorithm>
#include <map>

#include "compiler/check/numpy/small_arrays.h"
#include "compiler/support/limits.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using ir::Op;

/// How many operations are followed back from an extent or a bound.
constexpr int kMostFollowed = 256;

std::optional<Retry::Extent> extent_in_slot(const Builder& b, uint64_t slot) {
  for (const ir::Input& input : b.module.inputs) {
    for (int axis = 0; input.type.kind == DataType::Kind::Array && axis < input.type.rank; ++axis) {
      if (input.extent_slot(axis) == slot) return Retry::Extent{input, axis};
    }
  }
  return std::nullopt;
}

// False if `e` depends on anything but the extents of inputs.
bool find_extents(const Builder& b, Expr e, std::vector<Retry::Extent>& found, int& steps) {
  if (++steps > kMostFollowed) return false;
  if (const auto named = b.named_integers.find(e); named != b.named_integers.end())
    return find_extents(b, named->second, found, steps);
  if (e->op == Op::Slot) {
    const std::optional<Retry::Extent> extent = extent_in_slot(b, e->payload);
    if (extent && !b.choices.extents.contains(static_cast<uint32_t>(e->payload))) found.push_back(*extent);
    return extent.has_value();
  }
  if (e->operands.empty()) return e->op == Op::Constant;
  return std::ranges::all_of(e->operands, [&](Expr each) { return find_extents(b, each, found, steps); });
}

// Adds `factor * e` to a sum of multiples, which wraps. The constant term is under null.
void add_multiple(const Builder& b, Expr e, uint64_t factor, std::map<Expr, uint64_t>& sum, int& steps) {
  const bool follows = ++steps <= kMostFollowed && e->type == ir::kInt64;
  if (const auto named = b.named_integers.find(e); follows && named != b.named_integers.end()) {
    add_multiple(b, named->second, factor, sum, steps);
  } else if (follows && (e->op == Op::Add || e->op == Op::Sub)) {
    add_multiple(b, (*e)[0], factor, sum, steps);
    add_multiple(b, (*e)[1], e->op == Op::Add ? factor : -factor, sum, steps);
  } else if (follows && e->op == Op::Mul && (*e)[1]->op == Op::Constant) {
    add_multiple(b, (*e)[0], factor * (*e)[1]->payload, sum, steps);
  } else if (e->op == Op::Constant) {
    sum[nullptr] += factor * e->payload;
  } else {
    sum[e] += factor;
  }
}

}  // namespace

Extents extents_of(const Array& array) {
  Extents extents;
  for (const Array::Axis& axis : array.axes) extents.push_back(axis.extent);
  return extents;
}

int64_t count_of(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

std::string shape_text(const Extents& extents) {
  std::string text;
  for (const Expr extent : extents) {
    const std::optional<int64_t> known = ir::as_integer(extent);
    text += (text.empty() ? "" : ", ") + (known ? std::to_string(*known) : "n");
  }
  return "(" + text + (extents.size() == 1 ? ",)" : ")");
}

std::optional<Shape> small_shape(const Extents& extents) {
  Shape shape;
  int64_t count = 1;
  for (const Expr extent : extents) {
    const int64_t known = ir::as_integer(extent).value_or(-1);
    if (known < 0 || known > limits::kSmallArrayElements) return std::nullopt;
    count *= std::max<int64_t>(known, 1);
    if (count > limits::kSmallArrayElements) return std::nullopt;
    shape.push_back(known);
  }
  return shape;
}

void want_extents(Builder& b, const Extents& extents) {
  ++b.array_operations;
  std::vector<Retry::Extent> wanted;
  for (const Expr extent : extents) {
    const size_t before = wanted.size();
    int steps = 0;
    if (!find_extents(b, extent, wanted, steps)) wanted.resize(before);
  }
  if (!wanted.empty()) throw Retry{b.choices, std::move(wanted)};
}

Expr input_extent(Builder& b, uint32_t slot) {
  const auto known = b.choices.extents.find(slot);
  const bool is_constant = known != b.choices.extents.end() && known->second && *known->second <= limits::kSmallExtent;
  return is_constant ? b.integer(*known->second) : b.pool.slot(slot, ir::kInt64);
}

bool is_never_one(const Builder& b, Expr extent) {
  if (extent->op != Op::Slot) return ir::as_integer(extent).value_or(1) != 1;
  const auto known = b.choices.extents.find(static_cast<uint32_t>(extent->payload));
  return known != b.choices.extents.end() && known->second;
}

std::optional<int64_t> constant_length(const Builder& b, Expr start, Expr stop, Expr step) {
  const int64_t stride = ir::as_integer(step).value_or(0);
  if (stride == 0 || stride == INT64_MIN) return std::nullopt;
  const std::optional<int64_t> first = ir::as_integer(start);
  const std::optional<int64_t> last = ir::as_integer(stop);
  if (int64_t apart = 0; first && last && __builtin_sub_overflow(*last, *first, &apart)) return std::nullopt;
  std::map<Expr, uint64_t> sum;
  int steps = 0;
  add_multiple(b, stride > 0 ? stop : start, 1, sum, steps);
  add_multiple(b, stride > 0 ? start : stop, UINT64_MAX, sum, steps);
  const auto distance = static_cast<int64_t>(std::exchange(sum[nullptr], 0));
  if (distance <= 0 || std::ranges::any_of(sum, [](const auto& term) { return term.second != 0; })) return std::nullopt;
  const int64_t width = (distance - 1) / std::abs(stride) + 1;
  return width <= limits::kSmallArrayElements ? std::optional(width) : std::nullopt;
}

void note_width(Builder& b, Expr count, const Value& slice, Expr step) {
  const Value& start = slice.items[0];
  const Value& stop = slice.items[1];
  // `a[:3]` starts at 0, and `a[-3:]` ends there.
  const bool has_one_end = (start.is<None>() && constant_integer(stop)) || (stop.is<None>() && constant_integer(start));
  const bool has_both = start.is<Number>() && stop.is<Number>();
  if (count->op != Op::Value || !(has_both || (has_one_end && ir::as_integer(step) > 0))) return;
  const auto end = [&](const Value& bound) {
    return bound.is<None>() ? b.integer(0) : b.pool.convert(bound.as<Number>().real, ir::kInt64);
  };
  if (const std::optional<int64_t> width = constant_length(b, end(start), end(stop), step))
    b.slice_widths[count] = *width;
}

Expr full_width(Builder& b, Expr extent) {
  const auto known = b.slice_widths.find(extent);
  if (known == b.slice_widths.end()) return extent;
  const Expr width = b.integer(known->second);
  b.check(b.pool.equal(extent, width), "ValueError",
          Message("a slice that makes a small array must lie inside its array, but this one has ")
              .add(extent)
              .add(" of its " + counted(known->second, "element")));
  return width;
}

}  // namespace cudapy::check
