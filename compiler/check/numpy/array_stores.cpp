// Storing a formula in a view, and updating a view by one.

#include <fmt/core.h>

#include <algorithm>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/arrays/views.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/formulas.h"
#include "compiler/check/records/records.h"
#include "compiler/check/staging/staging.h"
#include "compiler/check/statements/statements.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using ir::Op;

// Checks that the formula fits, and gives it the target's extents. Those become constants where its own are.
Value fitted_source(Checker& c, Extents& target, const Operand& source) {
  Builder& b = c.b;
  Value formula = source.value;
  while (rank_of(formula) > std::ssize(target)) {
    want_extents(b, extents_of(formula));
    if (ir::as_integer(extents_of(formula)[0]) != 1) {
      b.fail(Problem::ShapeMismatch, source.span,
             fmt::format("{} has {}, but is stored in a view that has {}", quoted(source.span),
                         counted(rank_of(formula), "dimension"), target.size()),
             "index it down to the shape of the target");
    }
    for_views(formula, [&](Array& view) { view = view_at(b, view, {b.integer(0)}); });
  }
  const Extents own = extents_of(formula);
  const size_t first = target.size() - own.size();
  Extents wanted = own;
  for (size_t axis = 0; axis < target.size(); ++axis) {
    if (axis < first || ir::as_integer(own[axis - first]).value_or(1) == 1) wanted.push_back(target[axis]);
  }
  want_extents(b, wanted);
  for (size_t axis = 0; axis < own.size(); ++axis) {
    const Expr from = own[axis];
    Expr& to = target[first + axis];
    const Expr is_one = is_never_one(b, from) ? b.pool.boolean(false) : b.pool.equal(from, b.integer(1));
    const Expr fits = b.pool.either(b.pool.equal(from, to), is_one);
    if (ir::as_integer(fits) == 0) {
      b.fail(Problem::ShapeMismatch, source.span,
             fmt::format("{} items cannot be stored in {} places", *ir::as_integer(from), *ir::as_integer(to)),
             "give as many items as the target has");
    }
    b.check(fits, "ValueError", Message("could not broadcast ").add(from).add(" items into ").add(to));
    // Loops of one length can share their loads if they spell it alike.
    if (is_never_one(b, from) && (ir::as_integer(from) || !ir::as_integer(to))) to = from;
  }
  return broadcast_to(b, small_shape(target) ? std::move(formula) : detached(c, formula), target);
}

// Whether a loop that writes `target` forwards has always read an element of `source` before it changes.
Expr stays_ahead(Checker& c, const Array& target, const Array& source) {
  Builder& b = c.b;
  ir::Pool& pool = b.pool;
  const Expr apart = pool.logical_not(may_overlap(c, target, source));
  if (source.rank() != target.rank() || size_bytes(source.element) != size_bytes(target.element)) return apart;
  const auto step_bytes = [&](const Array& view, int axis) {
    return pool.mul(view.axes[axis].stride, b.integer(size_bytes(view.pointer->type.scalar)));
  };
  Expr in_step = pool.boolean(true);
  for (int axis = 0; axis < target.rank(); ++axis) {
    const Expr is_single = pool.less_equal(target.axes[axis].extent, b.integer(1));
    const Expr same = pool.equal(step_bytes(target, axis), step_bytes(source, axis));
    in_step = b.shallow(pool.both(in_step, pool.either(same, is_single)));
  }
  const Expr lead = source.pointer == target.pointer ? pool.mul(pool.sub(source.offset, target.offset),
                                                                b.integer(size_bytes(target.pointer->type.scalar)))
                                                     : pool.sub(address_of(b, source), address_of(b, target));
  Expr is_safe = pool.equal(lead, b.integer(0));
  if (target.rank() == 1 && ir::root_of(source.pointer) == ir::root_of(target.pointer)) {
    // A later part of the same row; or another column, whose elements lie between the target's.
    const Expr step = step_bytes(target, 0);
    const Expr size = pool.make(Op::Abs, {step});
    const Expr within = pool.make(Op::FloorMod, {lead, size});
    const Expr item = b.integer(size_bytes(target.element));
    is_safe = pool.either(is_safe, pool.equal(pool.less(lead, b.integer(0)), pool.less(step, b.integer(0))));
    is_safe =
        pool.either(is_safe, pool.both(pool.less_equal(item, within), pool.less_equal(within, pool.sub(size, item))));
  }
  return pool.either(apart, b.shallow(pool.both(in_step, is_safe)));
}

void require_no_temporary(Checker& c, const Array& target, const Value& formula, std::vector<Array>& seen) {
  const auto* source = formula.get_if<Array>();
  // Only a pinned array can be reached through another pointer.
  const bool is_apart = is_small(c.b, formula) && !c.b.small_arrays.at(source->pointer).is_pinned;
  if (source != nullptr && !is_apart && *source != target && std::ranges::find(seen, *source) == seen.end()) {
    seen.push_back(*source);
    c.b.check(stays_ahead(c, target, *source), "ValueError",
              "this expression overlaps the view that it is stored in, and is too long for a temporary; store it in "
              "another array first");
  }
  for (size_t i = 1; i < formula.items.size(); ++i) require_no_temporary(c, target, formula.items[i], seen);
}

// Where the formula reads other elements of the small array that holds `target`, it reads a copy of that instead.
void read_from_copy(Checker& c, const Array& target, Value& formula) {
  Builder& b = c.b;
  const Expr pointer = ir::root_of(target.pointer);
  const auto overlaps = [&](const Value& part) {
    return part.is<Array>() && part.as<Array>().pointer == pointer && part.as<Array>() != target;
  };
  if (!b.small_arrays.contains(pointer) || !any_part(formula, overlaps)) return;
  const Array whole =
      contiguous_view(b, {pointer->type.scalar}, pointer, {b.integer(b.small_arrays.at(pointer).units)});
  Elements elements{pointer->type.scalar, {b.small_arrays.at(pointer).units}};
  for_positions(b, elements.shape, [&](const Extents& position) {
    elements.items.push_back(read_element(b, view_at(b, whole, position)));
  });
  const Expr copy = new_small_array(b, elements).pointer;
  for_views(formula, [&](Array& view) {
    if (view.pointer == pointer) view.pointer = copy;
  });
}

const Value& unconverted(const Value& formula) {
  return formula.is<Lazy>() && formula.as<Lazy>().kind == Lazy::Kind::Converted ? unconverted(formula.items[1])
                                                                                : formula;
}

// The one instruction that makes an update, if there is one.
std::optional<Update::Direct> direct_update(Checker& c, const Value& whole, const Extents& position) {
  const Value& formula = unconverted(whole);
  const std::string& function = formula.as<Lazy>().function;
  const std::optional<ir::AtomicOp> op = function == "add"           ? std::optional(ir::AtomicOp::Add)
                                         : function == "subtract"    ? std::optional(ir::AtomicOp::Sub)
                                         : function == "bitwise_and" ? std::optional(ir::AtomicOp::And)
                                         : function == "bitwise_or"  ? std::optional(ir::AtomicOp::Or)
                                         : function == "bitwise_xor" ? std::optional(ir::AtomicOp::Xor)
                                                                     : std::nullopt;
  for (size_t side = 1; op && side <= (op == ir::AtomicOp::Sub ? 1U : 2U); ++side) {
    const Value& old = unconverted(formula.items[side]);
    const Value& amount = formula.items[3 - side];
    if (old.is<Lazy>() && old.as<Lazy>().kind == Lazy::Kind::Old && !reads_old(amount))
      return Update::Direct{*op, element_in(c, amount, position)};
  }
  return std::nullopt;
}

class ElementWriter {
 public:
  ElementWriter(Checker& c, const Value& formula, Span span, Expr is_own)
      : c_(c), formula_(formula), span_(span), is_own_(is_own), is_update_(reads_old(formula)) {}

  void write(const Array& place, const Extents& position, const Number& value) const {
    Builder& b = c_.b;
    const Operand result{value, span_};
    const auto plainly = [&](const Operand& given) { store(c_, {place, span_}, given); };
    if (!is_update_ || b.is_local(place.pointer)) return plainly(result);
    branch_on_meeting(c_, plainly, result, [&] {
      b.when(b.pool.logical_not(is_own_), [&] { plainly(result); });
      b.when(is_own_, [&] {
        const auto next = [&](const Value& seen) -> Value {
          const Number old = wrapped_to(b, seen.as<Number>(), place.element.scalar);
          return element_in(c_, formula_, position, &old);
        };
        update_atomically(c_, place, {next, direct_update(c_, formula_, position)});
      });
    });
  }

  // As in NumPy, the last of the picks that are one element is the one that counts.
  void write_picked(const Places& places) const {
    Builder& b = c_.b;
    const std::vector<Array>& picked = *places.picked;
    std::vector<Number> values;
    for_positions(b, places.shape,
                  [&](const Extents& position) { values.push_back(element_in(c_, formula_, position)); });
    size_t next = 0;
    for_positions(b, places.shape, [&](const Extents& position) {
      const size_t own = next++;
      Expr is_last = b.pool.boolean(true);
      for (size_t later = own + 1; is_update_ && later < picked.size(); ++later) {
        if (places.within[own] != places.within[later]) continue;
        is_last =
            b.shallow(b.pool.both(is_last, b.pool.make(Op::NotEqual, {picked[own].offset, picked[later].offset})));
      }
      b.when(is_last, [&] { write(picked[own], position, values[own]); });
    });
  }

  void write_view(const Array& view, const Extents& extents, const Value& mask) const {
    Builder& b = c_.b;
    const auto is_chosen = [&](const Extents& position) {
      return mask.is<Unbound>() ? b.pool.boolean(true) : element_in(c_, mask, position).real;
    };
    if (const std::optional<Shape> shape = small_shape(extents)) {
      // Reading everything first makes overlap harmless.
      std::vector<std::pair<Expr, Number>> values;
      for_positions(b, *shape, [&](const Extents& position) {
        const Expr chosen = is_chosen(position);
        values.emplace_back(chosen, element_in(c_, formula_, position));
      });
      size_t next = 0;
      return for_positions(b, *shape, [&](const Extents& position) {
        const std::pair<Expr, Number>& each = values[next++];
        b.when(each.first, [&] { write(view_at(b, view, position), position, each.second); });
      });
    }
    std::vector<Array> seen;
    require_no_temporary(c_, view, formula_, seen);
    require_no_temporary(c_, view, mask, seen);
    run_over(c_, extents, {}, [&](const Extents& position, const Running& /*none*/) {
      b.when(is_chosen(position),
             [&] { write(view_at(b, view, position), position, element_in(c_, formula_, position)); });
      return Running();
    });
  }

 private:
  Checker& c_;
  const Value& formula_;
  Span span_;
  Expr is_own_;
  bool is_update_;
};

void require_fits_mask(Checker& c, const Places& places, const Operand& given) {
  if (places.mask.is<Unbound>() || rank_of(given.value) <= places.view.rank() - rank_of(places.mask)) return;
  c.b.fail(Problem::NeedsTemporary, given.span, "what a mask selects has a size that is not known",
           "give one value for all that it selects, or write `a[:] = np.where(mask, b, a)`");
}

Value current_elements(Checker& c, const Places& places) {
  if (!places.picked) return as_formula(c, {places.view, c.b.span});
  Elements elements{places.view.element.scalar, places.shape};
  for (const Array& place : *places.picked) elements.items.push_back(read_element(c.b, place));
  return small_array(c, elements);
}

}  // namespace

bool involves_formula(const Builder& b, const Array& target, const Value& source) {
  if (target.element.record != nullptr || target.axes.empty()) return false;
  const auto is_formula = [&](const Value& part) {
    return part.is<Lazy>() || is_small(b, part) || (&part != &source && source.is<Tuple>() && is_array(part));
  };
  return is_small(b, target) || any_part(source, is_formula);
}

Value old_elements(Checker& c, const Places& places) {
  const Value now = current_elements(c, places);
  return make_lazy(c.b, {Lazy::Kind::Old}, scalar_of(now), extents_of(now), {now});
}

void write_elements(Checker& c, const Places& places, const Operand& given, Expr is_own) {
  Builder& b = c.b;
  require_writable(c, {places.view, b.span});
  // The numbers of a tuple are converted one by one, and not by way of their common type.
  const Scalar type = places.view.element.scalar;
  const bool converts_each = given.value.is<Tuple>() && !places.view.storage.keeps_values;
  const Operand source{converts_each ? small_array(c, elements_of(c, given, type)) : as_formula(c, given), given.span};
  if (!reads_old(source.value)) require_fits_mask(c, places, source);
  Extents extents = places.picked ? as_extents(b, places.shape) : extents_of(places.view);
  Value formula = fitted_source(c, extents, source);
  Value mask = places.mask;
  if (!mask.is<Unbound>()) {
    if (!small_shape(extents)) mask = detached(c, mask);
    while (rank_of(mask) < places.view.rank()) mask = with_new_axis(b, mask, rank_of(mask));
    mask = broadcast_to(b, std::move(mask), extents);
    note_computed(b, mask);
  }
  note_computed(b, formula);
  const ElementWriter writer(c, formula, given.span, is_own != nullptr ? is_own : b.pool.boolean(true));
  if (places.picked) return writer.write_picked(places);
  Array view = places.view;
  view.storage.list_depth = 0;
  for (size_t axis = 0; axis < extents.size(); ++axis) view.axes[axis].extent = extents[axis];
  if (!small_shape(extents)) {
    read_from_copy(c, view, formula);
    read_from_copy(c, view, mask);
  }
  writer.write_view(view, extents, mask);
}

void update_places(Checker& c, const Places& places, Span span, syntax::BinaryOp op, const Operand& given) {
  const Operand amount{as_formula(c, given), given.span};
  require_fits_mask(c, places, amount);
  const Value old = op == syntax::BinaryOp::MatMul ? current_elements(c, places) : old_elements(c, places);
  write_elements(c, places, {in_place_formula(c, op, {old, span}, amount), given.span});
}

bool update_named_array(Checker& c, const Operand& maybe, syntax::BinaryOp op, const Operand& amount) {
  if (!is_ndarray(maybe.value) || is_field(if_present(maybe.value))) return false;
  const Operand variable = present(c, maybe);
  if (const auto* view = variable.value.get_if<Array>()) {
    if (view->storage.list_depth > 0) {
      c.b.fail(Problem::ListAsArray, variable.span,
               fmt::format("{} is a list, which this operator would not update item by item", quoted(variable.span)),
               "update each item in a loop, or pass a NumPy array");
    }
    update_places(c, {*view}, variable.span, op, amount);
    return true;
  }
  // A Lazy has no memory to change, so the variable gets a new one, and other names for the old one are spent.
  Extents extents = extents_of(variable.value);
  const Value result = finish(c, fitted_source(c, extents, {in_place_formula(c, op, variable, amount), amount.span}));
  mark_array(c.b, ArrayMark::Replaced, {variable.value.as<Lazy>().tag});
  assign(c, *variable.node, {result, c.b.span});
  return true;
}

}  // namespace cudapy::check
