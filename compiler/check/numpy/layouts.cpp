// Where NumPy's order in memory may differ from that of a small array.

#include "compiler/check/numpy/layouts.h"

#include <algorithm>
#include <utility>

#include "compiler/check/arrays/views.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/formulas.h"

namespace cudapy::check {

using ir::Expr;

namespace {

// A store to a copy of such a view is noticed, and the paths then meet by their addresses and strides.
bool outlives_thread(const Array& view) {
  return view.pointer->op == ir::Op::Slot || view.pointer->op == ir::Op::Address;
}

bool may_order_axes(const Array& view) {
  const auto has_say = [](const Array::Axis& axis) {
    return ir::as_integer(axis.extent) != 1 && ir::as_integer(axis.stride) != 0;
  };
  return std::ranges::count_if(view.axes, has_say) > 1;
}

}  // namespace

Expr gives_c_order(Builder& b, const Value& formula) {
  ir::Pool& pool = b.pool;
  const int rank = rank_of(formula);
  Expr in_order = pool.boolean(true);
  if (rank < 2) return in_order;
  std::vector<Array> views;
  Value whole = formula;
  for_views(whole, [&](Array& view) { views.push_back(view); });
  for (const Array& view : views) {
    const Expr own = may_order_axes(view) ? view.has_numpys_strides : nullptr;
    if (own != nullptr && own != in_order) in_order = b.shallow(pool.both(in_order, own));
  }
  // Two axes change places if an operand has them so, and none has them the other way. A stride of 0 has no say.
  const auto step = [&](const Array::Axis& axis) {
    return ir::as_integer(axis.extent) == 1 ? b.integer(0) : pool.make(ir::Op::Abs, {axis.stride});
  };
  for (int inner = 1; inner < rank; ++inner) {
    for (int outer = 0; outer < inner; ++outer) {
      Expr is_kept = pool.boolean(false);
      Expr is_turned = pool.boolean(false);
      for (const Array& view : views) {
        const Expr first = step(view.axes[outer]);
        const Expr second = step(view.axes[inner]);
        const Expr has_say = pool.both(pool.less(b.integer(0), first), pool.less(b.integer(0), second));
        is_kept = b.shallow(pool.either(is_kept, pool.both(has_say, pool.less_equal(second, first))));
        is_turned = b.shallow(pool.either(is_turned, pool.both(has_say, pool.less(first, second))));
      }
      in_order = b.shallow(pool.both(in_order, pool.either(is_kept, pool.logical_not(is_turned))));
    }
  }
  return in_order;
}

Value in_c_order_if(Builder& b, Expr condition, Value array) {
  if (is_small(b, array) && rank_of(array) > 1)
    array.as<Array>().has_numpys_strides = ir::as_integer(condition) == 1 ? nullptr : condition;
  return array;
}

bool is_surely_in_c_order(const Value& value) {
  if (value.is<Gathered>()) return ir::as_integer(value.items.back().as<Number>().real) == 1;
  const auto* array = value.get_if<Array>();
  if (array == nullptr || array->rank() < (outlives_thread(*array) ? 2 : 1)) return true;
  if (array->has_numpys_strides != nullptr) return false;
  int64_t packed = item_units(*array);
  for (size_t axis = array->axes.size(); axis-- > 0;) {
    const std::optional<int64_t> extent = ir::as_integer(array->axes[axis].extent);
    if (extent != 1 && ir::as_integer(array->axes[axis].stride) != packed) return false;
    if (!extent || __builtin_mul_overflow(packed, *extent, &packed)) return false;
  }
  return true;
}

Expr is_in_c_order(Builder& b, const Value& value) {
  if (is_surely_in_c_order(value)) return b.pool.boolean(true);
  const auto& array = value.as<Array>();
  if (outlives_thread(array)) return gives_c_order(b, value);
  Expr in_order = array.has_numpys_strides != nullptr ? array.has_numpys_strides : b.pool.boolean(true);
  Expr packed = b.integer(item_units(array));
  for (size_t axis = array.axes.size(); axis-- > 0;) {
    const Array::Axis& each = array.axes[axis];
    if (ir::as_integer(each.extent) != 1)
      in_order = b.shallow(b.pool.both(in_order, b.pool.equal(each.stride, packed)));
    packed = b.shallow(b.pool.mul(packed, each.extent));
  }
  return in_order;
}

void require_numpys_strides(Builder& b, Array& view) {
  if (view.has_numpys_strides == nullptr) return;
  const Override always(b.checked, true);
  b.check(std::exchange(view.has_numpys_strides, nullptr), "ValueError",
          "this array comes from one that is not in C order, or has gaps, so NumPy may reshape it to a view or to a "
          "copy, and a store would tell which; take a `.copy()` where the array is made");
}

// The copy is of the kind that is made where paths meet. If a store tells it from the original, this call gets pinned.
std::optional<Value> reshaped_in_any_order(Checker& c, const Array& view, const Shape& shape, bool is_ravel) {
  Builder& b = c.b;
  if (view.has_numpys_strides == nullptr || shape.empty() || b.choices.pinned.contains(identity_of(b.span)))
    return std::nullopt;
  const Expr tag = mark_array(b, ArrayMark::Copied, {view.pointer});
  const Elements elements = elements_of(c, {view, b.span});
  Value copy(Gathered{elements.type, shape, tag}, {elements.items.begin(), elements.items.end()});
  copy.items.emplace_back(make_bool(is_ravel ? b.pool.boolean(true) : is_in_c_order(b, view)));
  rebuild_small_arrays(b, std::array{&copy});
  copy.as<Array>().constant = view.constant;
  b.small_arrays.at(copy.as<Array>().pointer).site = identity_of(b.span);
  return copy;
}

}  // namespace cudapy::check
