#include "compiler/check/flow/shapes.h"

#include <algorithm>
#include <iterator>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/arrays/views.h"
#include "compiler/check/numbers/integers.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/layouts.h"
#include "compiler/check/numpy/small_arrays.h"
#include "compiler/check/staging/staging.h"
#include "compiler/support/limits.h"

namespace cudapy::check {
namespace {

using ir::Expr;

bool may_be_absent(const Value& value, bool or_unbound) {
  if (const auto* maybe = value.get_if<Maybe>()) return maybe->or_unbound == or_unbound;
  return or_unbound ? value.is<Unbound>() : value.is<None>();
}

struct Presence {
  Expr flag;
  /// Null if it is never present.
  const Value* value;
};

Presence presence(ir::Pool& pool, const Value& value, bool or_unbound) {
  if (!may_be_absent(value, or_unbound)) return {pool.boolean(true), &value};
  if (value.is<Maybe>()) return {value.as<Maybe>().present, value.items.data()};
  return {pool.boolean(false), nullptr};
}

bool lacks_result(const Value& value) { return value.is<None>() && value.as<None>().implicit; }

bool is_outcome(const Value& value) { return value.is<Tuple>() && value.as<Tuple>().form == Tuple::Form::Outcome; }

std::vector<Expr> own_leaves(Value value) {
  std::vector<Expr> leaves;
  for_own_leaves(value, [&](Expr& leaf) { leaves.push_back(leaf); });
  return leaves;
}

Value without_items(const Value& value) {
  Value result;
  result.data = value.data;
  return result;
}

// Gives an array the leaf that it may lack, if `other` has it.
void match_leaves(ir::Pool& pool, Array& array, const Array& other) {
  if (array.has_numpys_strides == nullptr && other.has_numpys_strides != nullptr)
    array.has_numpys_strides = pool.boolean(true);
}

// Makes two values agree in what need not keep them apart.
void reconcile(ir::Pool& pool, Value& x, Value& y) {
  if (x.is<Array>()) {
    auto& first = x.as<Array>();
    auto& second = y.as<Array>();
    first.constant = second.constant = first.constant || second.constant;
    first.alignment_bytes = second.alignment_bytes = std::min(first.alignment_bytes, second.alignment_bytes);
    reconcile_lists(first.storage, second.storage);
    match_leaves(pool, first, second);
    match_leaves(pool, second, first);
  } else if (x.is<Ragged>()) {
    reconcile_lists(x.as<Ragged>().storage, y.as<Ragged>().storage);
  } else if (x.is<Struct>()) {
    x.as<Struct>().detached = y.as<Struct>().detached = x.as<Struct>().detached || y.as<Struct>().detached;
  } else if (x.is<Tuple>() && x.as<Tuple>() != y.as<Tuple>()) {
    auto& first = x.as<Tuple>();
    auto& second = y.as<Tuple>();
    first = second = {.is_mixed = first.is_mixed || second.is_mixed || first.form != second.form};
  }
}

}  // namespace

Expr Shapes::hole(ir::Type type) {
  const auto found = std::find_if(holes_.begin(), holes_.end(), [&](Expr e) { return e->type == type; });
  return found != holes_.end() ? *found : holes_.emplace_back(b_.pool.value(type, std::string(kHoleName)));
}

Number Shapes::join_numbers(const Number& x, const Number& y) {
  if (x == y) return x;
  const Grade grade = join_grades(b_, x, y);
  const bool complex = x.is_complex() || y.is_complex();
  Number result = grade == Grade::Int || grade == Grade::UInt64 ? common_integer(x, y) : make_number(grade, nullptr);
  result.real = hole(type_of(grade));
  if (complex) result = make_number(grade, result.real, result.real);
  if (grade == Grade::Bool) result.from_array = x.from_array || y.from_array;
  if (x.grade != y.grade || x.is_complex() != y.is_complex() || x.is_unsigned != y.is_unsigned) return result;
  if (x.width == y.width) result.width = x.width;
  if (x.big == y.big) result.big = x.big;
  result.enumeration = x.enumeration == y.enumeration ? x.enumeration : nullptr;
  result.real = join_leaves(x.real, y.real);
  if (complex) result.imag = join_leaves(x.imag, y.imag);
  return result;
}

std::optional<Value> Shapes::join_maybes(const Value& x, const Value& y, bool or_unbound) {
  const Presence first = presence(b_.pool, x, or_unbound);
  const Presence second = presence(b_.pool, y, or_unbound);
  if (first.value == nullptr && second.value == nullptr) return lacks_result(x) ? x : y;
  std::optional<Value> inner = first.value == nullptr    ? *second.value
                               : second.value == nullptr ? *first.value
                                                         : join(*first.value, *second.value);
  if (!inner) return std::nullopt;
  return Value(Maybe{or_unbound, join_leaves(first.flag, second.flag)}, {std::move(*inner)});
}

Value Shapes::detached_shape(const Element& element, const std::vector<int64_t>& extents, size_t axis) {
  b_.spend(Work::Data, axis < extents.size() ? extents[axis] : 1);
  if (axis < extents.size()) {
    return {Tuple{Tuple::Form::Field}, std::vector<Value>(extents[axis], detached_shape(element, extents, axis + 1))};
  }
  if (element.record == nullptr) {
    const Expr leaf = hole(type_of(grade_of(element.scalar)));
    Number number{grade_of(element.scalar), element.scalar, leaf, is_complex(element.scalar) ? leaf : nullptr};
    number.wraps = element.scalar == Scalar::Int64;
    number.from_array = number.is_integral();
    return number;
  }
  Value result = Struct{element, true};
  for (const Field& field : element.record->fields) result.items.push_back(detached_shape(field.element, field.shape));
  return result;
}

// Of two values of one kind, without their items.
std::optional<Value> Shapes::join_alike(Value x, Value y) {
  reconcile(b_.pool, x, y);
  const std::vector<Expr> first = own_leaves(x);
  const std::vector<Expr> second = own_leaves(y);
  const auto same_type = [](Expr p, Expr q) { return p->type == q->type; };
  if (!std::equal(first.begin(), first.end(), second.begin(), second.end(), same_type)) return std::nullopt;
  for (Value* side : {&x, &y}) {
    size_t next = 0;
    for_own_leaves(*side, [&](Expr& leaf) {
      leaf = join_leaves(first[next], second[next]);
      ++next;
    });
  }
  return x == y ? std::optional(std::move(x)) : std::nullopt;
}

std::optional<Value> Shapes::join(const Value& x, const Value& y) {
  b_.spend(Work::Data, own_weight(x) + own_weight(y));
  if (x.is<Number>() && y.is<Number>()) return join_numbers(x.as<Number>(), y.as<Number>());
  if (x.is<Conflict>() || y.is<Conflict>()) return x.is<Conflict>() ? x : y;
  for (const bool or_unbound : {true, false}) {
    if (may_be_absent(x, or_unbound) || may_be_absent(y, or_unbound)) return join_maybes(x, y, or_unbound);
  }
  if (const auto first = b_.as_word(x), second = b_.as_word(y); first && second && x != y) {
    Word word{{}, join_leaves(first->number, second->number)};
    std::set_union(first->choices.begin(), first->choices.end(), second->choices.begin(), second->choices.end(),
                   std::back_inserter(word.choices));
    return word;
  }
  if (const auto first = as_enum_choice(b_.pool, x), second = as_enum_choice(b_.pool, y); first && second && x != y) {
    EnumChoice member{{}, join_leaves(first->handle, second->handle)};
    std::set_union(first->choices.begin(), first->choices.end(), second->choices.begin(), second->choices.end(),
                   std::back_inserter(member.choices),
                   [](const Object& p, const Object& q) { return p.handle < q.handle; });
    return member;
  }
  if (meet_by_copy(b_, x, y)) return gathered_shape(b_, x, y, [&](ir::Type type) { return hole(type); });
  if (is_scalar_array(x) && (y.is<Number>() || (is_scalar_array(y) && x.as<Array>().element != y.as<Array>().element)))
    return join(y, detached_shape(x.as<Array>().element));
  if (x.is<Number>() && is_scalar_array(y)) return join(y, x);
  if (y.is<Struct>() && record_reference(x) != nullptr) return join(y, x);
  if (const Array* element = record_reference(y); element != nullptr && x.is<Struct>()) {
    if (size_bytes(element->element) > limits::kRecordValueBytes) return std::nullopt;
    return join(x, detached_shape(element->element));
  }
  if (x.data.index() != y.data.index() || x.items.size() != y.items.size()) return std::nullopt;
  std::optional<Value> result = join_alike(without_items(x), without_items(y));
  for (size_t i = 0; result && i < x.items.size(); ++i) {
    std::optional<Value> item = join(x.items[i], y.items[i]);
    if (!item) return std::nullopt;
    result->items.push_back(std::move(*item));
  }
  return result;
}

Binding Shapes::join(const Binding& x, const Binding& y) {
  std::optional<Value> joined = join(x.value, y.value);
  if (!joined && is_outcome(x.value) && is_outcome(y.value)) {
    // Results that conflict may go unused, while the records still go back.
    Binding outcome = x;
    for (size_t i = 0; i < x.value.items.size(); ++i)
      outcome.value.items[i] = join(Binding{x.value.items[i], x.origin}, Binding{y.value.items[i], y.origin}).value;
    return outcome;
  }
  if (!joined) {
    // Two tuples are told apart by the first items that differ.
    const Value* first = &x.value;
    const Value* second = &y.value;
    std::string within;
    while (first->is<Tuple>() && second->is<Tuple>() && first->items.size() == second->items.size()) {
      size_t i = 0;
      while (join(first->items[i], second->items[i])) ++i;
      first = &first->items[i];
      second = &second->items[i];
      within += "a tuple that holds ";
    }
    const auto side = [&](const Value& value, Span origin) { return Conflict::Side{within + describe(value), origin}; };
    return {Conflict{std::make_shared<const std::pair<Conflict::Side, Conflict::Side>>(side(*first, x.origin),
                                                                                       side(*second, y.origin))},
            x.origin};
  }
  // The origin that is kept is the one that explains the type.
  const auto grade = [](const Value& value) { return value.is<Number>() ? value.as<Number>().grade : Grade::Bool; };
  const bool second_explains = x.value.is<Unbound>() || x.value.is<None>() || grade(y.value) > grade(x.value);
  return {std::move(*joined), second_explains ? y.origin : x.origin};
}

void Shapes::punch(Value& shape, FunctionRef<bool(Expr)> test) {
  for_leaves(shape, [&](Expr& leaf) {
    if (!is_hole(leaf) && test(leaf)) leaf = hole(leaf->type);
  });
}

void Shapes::punch_newer(Value& shape, uint32_t time) {
  punch(shape, [&](Expr leaf) { return b_.age(leaf) > time; });
}

void Shapes::punch_numbers(Value& shape, bool bools_too) {
  if (shape.is<Number>() && (bools_too || shape.as<Number>().grade != Grade::Bool)) {
    shape.as<Number>().was_negative = !shape.as<Number>().wraps && shape.as<Number>().is_negative_constant();
    punch(shape, [](Expr /*leaf*/) { return true; });
  }
  for (Value& item : shape.items) punch_numbers(item, bools_too);
}

void Shapes::gather_small_arrays(Value& shape) {
  for (Value& item : shape.items) gather_small_arrays(item);
  if (!is_small(b_, shape)) return;
  if (std::optional<Value> gathered = gathered_shape(b_, shape, shape, [&](ir::Type type) { return hole(type); }))
    shape = std::move(*gathered);
}

void Shapes::collect(const Value& value, const Value& shape, std::vector<Expr>& leaves) {
  b_.spend(Work::Data, own_weight(shape));
  if (const auto* wanted = shape.get_if<Number>()) {
    const Number given = value.is<Array>() ? read(b_, value.as<Array>()).as<Number>() : value.as<Number>();
    if (wanted->grade == Grade::Int || wanted->grade == Grade::UInt64) {
      if (is_hole(wanted->real)) leaves.push_back(joined_integer(b_, given, *wanted));
      return;
    }
    const Number number = convert(b_, given, wanted->grade, wanted->is_complex());
    if (is_hole(wanted->real)) leaves.push_back(number.real);
    if (wanted->is_complex() && is_hole(wanted->imag)) leaves.push_back(number.imag);
  } else if (const auto* maybe = shape.get_if<Maybe>()) {
    const Presence given = presence(b_.pool, value, maybe->or_unbound);
    if (is_hole(maybe->present)) leaves.push_back(given.flag);
    if (given.value != nullptr) return collect(*given.value, shape.items[0], leaves);
    fill(shape.items[0], [&](ir::Type type) { return leaves.emplace_back(b_.pool.zero(type)); });
  } else if (shape.is<Gathered>()) {
    gather_leaves(b_, value, shape.as<Gathered>(), leaves);
    if (is_hole(shape.items.back().as<Number>().real)) leaves.push_back(is_in_c_order(b_, value));
  } else if (shape.is<Word>()) {
    if (is_hole(shape.as<Word>().number)) leaves.push_back(b_.as_word(value).value().number);
  } else if (shape.is<EnumChoice>()) {
    if (is_hole(shape.as<EnumChoice>().handle)) leaves.push_back(as_enum_choice(b_.pool, value).value().handle);
  } else if (shape.is<Struct>() && value.is<Array>()) {
    collect(snapshot(b_, value.as<Array>()), shape, leaves);
  } else if (!shape.is<Conflict>()) {
    const std::vector<Expr> places = own_leaves(without_items(shape));
    Value own = without_items(value);
    if (own.is<Array>()) match_leaves(b_.pool, own.as<Array>(), shape.as<Array>());
    const std::vector<Expr> given = own_leaves(std::move(own));
    for (size_t i = 0; i < places.size(); ++i) {
      if (is_hole(places[i])) leaves.push_back(given[i]);
    }
    for (size_t i = 0; i < shape.items.size(); ++i) collect(value.items[i], shape.items[i], leaves);
  }
}

Value Shapes::fill(Value shape, FunctionRef<Expr(ir::Type)> next) const {
  for_leaves(shape, [&](Expr& leaf) {
    if (is_hole(leaf)) leaf = next(leaf->type);
  });
  return shape;
}

Value Shapes::fill_new(Value shape, std::string_view name, std::vector<Expr>& made) const {
  return fill(std::move(shape),
              [&](ir::Type type) { return made.emplace_back(b_.pool.value(type, std::string(name))); });
}

}  // namespace cudapy::check
