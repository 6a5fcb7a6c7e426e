// Where a record that is held by value lives, so that `v.shift(1).shift(2)` and `corner(box).x = 1` reach it as they do
// in Python. See `Home`.

#include <fmt/core.h>

#include <algorithm>

#include "compiler/check/checker.h"
#include "compiler/check/numbers.h"
#include "compiler/support/limits.h"

namespace cudapy::check {
namespace {

using ir::Expr;

/// The numbers of one variable's parts. Every byte of a record may be a few parts, one for each level of nesting.
constexpr int64_t kPartsPerVariable = int64_t{1} << 24;
/// So far below zero that adding an offset, or itself, leaves it there.
constexpr int64_t kNowhere = -(int64_t{1} << 61);

template <class AnyValue>
AnyValue& if_present(AnyValue& value) {
  return value.template is<Maybe>() ? if_present(value.items[0]) : value;
}

int64_t first_part(Variable variable) { return variable.var() * kPartsPerVariable; }

int64_t count_parts(const Value& value) {
  int64_t count = 1;
  for (const Value& item : value.items) count += count_parts(item);
  return count;
}

bool have_one_type(const Value& x, const Value& y) {
  if (x.is<Struct>() && y.is<Struct>()) return x.as<Struct>().element == y.as<Struct>().element;
  if (x.is<Number>() && y.is<Number>()) return x.as<Number>().width == y.as<Number>().width;
  return x.is<Tuple>() && y.is<Tuple>() && x.items.size() == y.items.size() &&
         (x.items.empty() || have_one_type(x.items[0], y.items[0]));
}

// The parts of a variable's value at which a record may be, each with the condition on which it is there.
class Candidates {
 public:
  using Visit = FunctionRef<void(Value& part, Expr is_there)>;

  Candidates(Checker& c, const Home& home, const Value& record, Visit visit)
      : c_(c), home_(home), record_(record), visit_(visit) {}

  /// Gives the variable's value, with the changes that the visits made.
  Value in(Variable variable) {
    Value value = c_.flow.get(variable.var()).value;
    c_.b.spend(Work::Data, weight(value));
    next_ = first_part(variable);
    search(if_present(value));
    return value;
  }

 private:
  void search(Value& part) {
    if (part.is<Number>() || !have_one_type(part, record_)) {
      ++next_;
      for (Value& item : part.items) search(item);
      return;
    }
    const Expr is_there = c_.b.pool.equal(home_.part, c_.b.integer(next_));
    next_ += count_parts(part);
    if (ir::as_integer(is_there) != 0) visit_(part, is_there);
  }

  Checker& c_;
  const Home& home_;
  const Value& record_;
  Visit visit_;
  int64_t next_ = 0;
};

Value either(Checker& c, Expr test, const Value& then, const Value& otherwise) {
  return choose(
      c, test, [&] { return Binding{then}; }, [&] { return Binding{otherwise}; });
}

void add_variables(std::vector<Variable>& all, const std::vector<Variable>& more) {
  for (const Variable variable : more) {
    if (std::find(all.begin(), all.end(), variable) == all.end()) all.push_back(variable);
  }
}

// The offset of the item that an index selects from an array field, unless that is a slice.
Expr item_offset(Checker& c, const Value& field, const Operand& index) {
  // Reading the item has checked the index.
  const Override unchecked(c.b.checked, false);
  Expr offset = c.b.integer(0);
  const Value* items = &field;
  for (const Value& each : index.value.is<Tuple>() ? index.value.items : std::vector{index.value}) {
    if (!items->is<Tuple>() || each.is<Slice>()) return nullptr;
    const Expr position = tuple_position(c, *items, {each, index.span});
    items = items->items.data();
    offset = c.b.shallow(
        c.b.pool.add(c.b.pool.add(offset, c.b.integer(1)), c.b.pool.mul(position, c.b.integer(count_parts(*items)))));
  }
  return offset;
}

Expr field_offset(Checker& c, const Value& record, size_t field) {
  int64_t offset = 1;
  for (size_t i = 0; i < field; ++i) offset += count_parts(record.items[i]);
  return c.b.integer(offset);
}

// The offset in `base` of what a name or an index selects, or null if that is no part of it.
Expr offset_in(Checker& c, const Value& base, const Operand& index) {
  if (!is_changeable(base)) return nullptr;
  if (base.is<Tuple>()) return item_offset(c, base, index);
  const Element& element = base.as<Struct>().element;
  const std::optional<std::string> name = literal_text(index.value);
  const std::vector<Field>& fields = element.record->fields;
  if (name && std::none_of(fields.begin(), fields.end(), [&](const Field& field) { return field.name == *name; }))
    return nullptr;
  return field_offset(c, base, selected_field(c, element, index));
}

// `current`, with the numbers by which `after` differs from `before`.
Value with_changes(Value current, const Value& before, const Value& after) {
  if (after.is<Number>()) return after == before ? current : after;
  for (size_t i = 0; i < current.items.size(); ++i)
    current.items[i] = with_changes(std::move(current.items[i]), before.items[i], after.items[i]);
  return current;
}

}  // namespace

Var Variable::var() const { return frame->base + symbol; }

bool is_changeable(const Value& value) {
  const Value& inner = if_present(value);
  return inner.is<Struct>() || (inner.is<Tuple>() && inner.as<Tuple>().form == Tuple::Form::Field);
}

bool holds_changeable(const Value& value) {
  return any_part(value, [](const Value& part) { return is_changeable(part); });
}

Expr part_or_nowhere(Checker& c, const Home& home) { return home.part != nullptr ? home.part : c.b.integer(kNowhere); }

void add_alternative(Home& home, const Home& other) {
  add_variables(home.variables, other.variables);
  add_variables(home.copied_from, other.copied_from);
  // A tuple's item that has come so far is only a copy, but an outside record is still not to be changed.
  if (other.fixed != nullptr && other.copied_from.empty()) home.fixed = other.fixed;
}

void add_copied(Home& home, const Home& original) {
  add_variables(home.copied_from, original.variables);
  add_variables(home.copied_from, original.copied_from);
}

Home copy_of(const Home& original) {
  Home home;
  add_copied(home, original);
  return home;
}

Home home_of_name(Checker& c, const syntax::Name& name, const Value& value) {
  if (!holds_changeable(value)) return {};
  const std::optional<Variable> variable = find_variable(c.frame, name.id);
  if (!variable) return {.fixed = &name};
  warn_if_diverged(c, *variable);
  if (is_changeable(value)) return {c.b.integer(first_part(*variable)), {*variable}};
  Home home{.copied_from = {*variable}};
  if (const Frame::Copy* copy = copy_in(*variable)) add_variables(home.copied_from, copy->originals);
  return home;
}

Home home_of_member(Checker& c, const syntax::Expr& node, const Operand& base, const Operand& index) {
  const Expr offset = offset_in(c, if_present(base.value), index);
  Home home = offset != nullptr ? base.home : copy_of(base.home);
  if (offset == nullptr) home.fixed = &node;
  if (home.part != nullptr) home.part = c.b.shallow(c.b.pool.add(home.part, offset));
  return home;
}

void add_part_of(Checker& c, Home& home, const Home& whole, Expr offset) {
  if (ir::as_integer(offset).value_or(0) < 0) return;
  add_alternative(home, whole);
  if (whole.part == nullptr) return;
  const Expr part = c.b.pool.make(ir::Op::Max, {part_or_nowhere(c, home), c.b.pool.add(whole.part, offset)});
  home.part = c.b.shallow(part);
}

Expr offset_in_callers_record(Checker& c, const Home& home, Variable parameter) {
  ir::Pool& pool = c.b.pool;
  const Expr nowhere = c.b.integer(kNowhere);
  if (std::find(home.variables.begin(), home.variables.end(), parameter) == home.variables.end()) return nowhere;
  const Expr offset = pool.sub(home.part, c.b.integer(first_part(parameter)));
  Expr inside = pool.make(ir::Op::InBounds, {offset, c.b.integer(kPartsPerVariable)});
  if (const std::optional<Var> original = original_of(parameter))
    inside = pool.both(inside, c.flow.get(*original).value.items[0].as<Number>().real);
  return c.b.shallow(pool.select(inside, offset, nowhere));
}

bool surely_overlap(const Operand& x, const Operand& y) {
  if (x.home.part == nullptr || y.home.part == nullptr) return false;
  const int64_t first = ir::as_integer(x.home.part).value_or(kNowhere);
  const int64_t second = ir::as_integer(y.home.part).value_or(kNowhere);
  return std::min(first, second) >= 0 && first < second + count_parts(y.value) && second < first + count_parts(x.value);
}

void refresh(Checker& c, Value& record, const Home& home, size_t since) {
  if (c.record_changes == since || !is_changeable(record)) return;
  Value& present = if_present(record);
  const auto read = [&](Value& part, Expr is_there) { present = either(c, is_there, part, present); };
  for (const Variable variable : home.variables) Candidates(c, home, present, read).in(variable);
}

void write_back(Checker& c, const Operand& place, const Value& record, Change change) {
  if (record.is<Struct>() && record.as<Struct>().detached) {
    c.b.fail(place.span,
             fmt::format(
                 "{} is an element of an array on one path and a record of its own on another, so it cannot be changed",
                 quoted(place.span)),
             "keep the index of the element, and change the array through that");
  }
  // This fails, and says why it cannot be assigned to.
  if (place.home.fixed != nullptr) assign(c, *place.home.fixed, {record, place.span});
  report_lost_change(c, place, change);
  const auto write = [&](Value& part, Expr is_there) { part = either(c, is_there, record, part); };
  for (const Variable variable : place.home.variables)
    change_record(c, variable, Candidates(c, place.home, record, write).in(variable));
}

void hand_back(Checker& c, const Operand& argument, const Value& changed, size_t since) {
  // The callee may have reached the record by another name too, whose changes are kept.
  Value current = argument.value;
  refresh(c, current, argument.home, since);
  write_back(c, argument, with_changes(std::move(current), argument.value, changed), Change::ByCall);
}

}  // namespace cudapy::check
