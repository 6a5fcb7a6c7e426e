// Where a record that is held by value lives, so that `v.shift(1).shift(2)` and `corner(box).x = 1` reach it as they do
// in Python. See `Home`.

#include <algorithm>
#include <map>

#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/records/records.h"
#include "compiler/check/statements/statements.h"

namespace cudapy::check {
namespace {

using ir::Expr;

/// The numbers of one variable's parts. Every byte of a record may be a few parts, one for each level of nesting.
constexpr int64_t kPartsPerVariable = int64_t{1} << 24;
/// So far below zero that adding an offset, or itself, leaves it there.
constexpr int64_t kNowhere = -(int64_t{1} << 61);

int64_t first_part(Variable variable) { return variable.var() * kPartsPerVariable; }

int64_t count_parts(const Value& value) {
  int64_t count = 1;
  for (const Value& item : if_present(value).items) count += count_parts(item);
  return count;
}

bool have_one_type(const Value& x, const Value& y) {
  if (x.is<Struct>() && y.is<Struct>()) return x.as<Struct>().element == y.as<Struct>().element;
  if (x.is<Number>() && y.is<Number>()) return x.as<Number>().width == y.as<Number>().width;
  return is_field(x) && is_field(y) && x.items.size() == y.items.size() &&
         (x.items.empty() || have_one_type(x.items[0], y.items[0]));
}

// The parts of the variables' values at which a record may be.
class Candidates {
 public:
  struct Candidate {
    Value* part;
    /// The array field that it is in, which is one object; or else the part itself.
    Value* owner;
    Expr is_there;
  };

  Candidates(Checker& c, const Home& home, const Value& record) : c_(c), home_(home), record_(record) {
    for (const Variable variable : home.variables) values.push_back(c.flow.get(variable.var()).value);
    for (size_t i = 0; i < values.size(); ++i) {
      c.b.spend(Work::Data, weight(values[i]));
      next_ = first_part(home.variables[i]);
      search(if_present(values[i]), nullptr);
    }
  }

  /// Copies of those of the home's variables.
  std::vector<Value> values;
  std::vector<Candidate> found;

 private:
  void search(Value& part, Value* field) {
    if (field == nullptr && is_field(part)) field = &part;
    if (!have_one_type(part, record_)) {
      ++next_;
      for (Value& item : part.items) search(if_present(item), field);
      return;
    }
    const Expr is_there = c_.b.pool.equal(home_.part, c_.b.integer(next_));
    next_ += count_parts(part);
    const std::optional<int64_t> known = ir::as_integer(is_there);
    if (known ? *known != 0 : overlap(own_identity(part)->objects, own_identity(record_)->objects))
      found.push_back({&part, field != nullptr ? field : &part, is_there});
  }

  Checker& c_;
  const Home& home_;
  const Value& record_;
  int64_t next_ = 0;
};

Expr item_offset(Checker& c, const Value& whole, size_t item) {
  int64_t offset = 1;
  for (size_t i = 0; i < item; ++i) offset += count_parts(whole.items[i]);
  return c.b.integer(offset);
}

// The offset of the item that an index selects from a tuple or an array field, unless that is a slice.
Expr indexed_offset(Checker& c, const Value& tuple, const Operand& index) {
  // Reading the item has checked the index.
  const Override unchecked(c.b.checked, false);
  Expr offset = c.b.integer(0);
  const Value* whole = &tuple;
  for (const Value& each : index.value.is<Tuple>() ? index.value.items : std::vector{index.value}) {
    if (!whole->is<Tuple>() || !is_integral(each)) return nullptr;
    const Expr position = tuple_position(c, *whole, {each, index.span});
    const std::optional<int64_t> known = ir::as_integer(position);
    const int64_t parts = count_parts(whole->items[0]);
    const auto is_as_large = [&](const Value& item) { return count_parts(item) == parts; };
    if (!known && !std::all_of(whole->items.begin(), whole->items.end(), is_as_large)) return nullptr;
    const Expr within = known ? item_offset(c, *whole, *known)
                              : c.b.pool.add(c.b.integer(1), c.b.pool.mul(position, c.b.integer(parts)));
    offset = c.b.shallow(c.b.pool.add(offset, within));
    whole = whole->items.data();
  }
  return offset;
}

// The offset in `base` of what a name or an index selects, or null if that is no part of it.
Expr offset_in(Checker& c, const Value& base, const Operand& index) {
  if (base.is<Tuple>()) return indexed_offset(c, base, index);
  if (!base.is<Struct>()) return nullptr;
  const Element& element = base.as<Struct>().element;
  const std::optional<std::string> name = literal_text(index.value);
  const std::vector<Field>& fields = element.record->fields;
  if (name && std::none_of(fields.begin(), fields.end(), [&](const Field& field) { return field.name == *name; }))
    return nullptr;
  return item_offset(c, base, selected_field(c, element, index));
}

uint32_t read_at(const Value& value) {
  uint32_t time = UINT32_MAX;
  any_part(value, [&](const Value& part) {
    const Identity* identity = own_identity(part);
    if (identity != nullptr && !identity->objects.empty()) time = std::min(time, identity->as_of);
    return false;
  });
  return time;
}

// For a copy that is about to take whatever changes were made through `place`.
void excuse(Value& copy, const Value& place) {
  const Objects objects = objects_in(place);
  const uint32_t since = read_at(place);
  for_identities(copy, [&](Identity& identity) {
    if (identity.missed > since && overlap(identity.objects, objects)) identity.missed = 0;
  });
}

// A candidate that is not chosen misses nothing, unless it may share an object with the one that is.
void excuse_unshared(const std::vector<Candidates::Candidate>& found, const Operand& place) {
  std::vector<Value*> owners;
  for (const Candidates::Candidate& each : found) {
    if (owners.empty() || owners.back() != each.owner) owners.push_back(each.owner);
  }
  std::map<uint32_t, int> holders;
  for (const uint32_t object : place.home.unplaced) ++holders[object];
  for (const Value* owner : owners) {
    for (const uint32_t object : objects_in(*owner)) ++holders[object];
  }
  for (Value* owner : owners) {
    const Objects objects = objects_in(*owner);
    if (std::all_of(objects.begin(), objects.end(), [&](uint32_t object) { return holders[object] == 1; }))
      excuse(*owner, place.value);
  }
}

// Where `test` holds, `part` was `before`, and becomes `after`. It gains only the objects that the change has brought.
void replace_if(Checker& c, Expr test, Value& part, Value after, const Value& before) {
  if (!ir::as_integer(test)) {
    for_identities(after, before, [](Identity& identity, const Value& was) {
      const Identity* old = own_identity(was);
      if (old != nullptr && old->objects == identity.objects) identity.objects.clear();
    });
  }
  part = either(c, test, {std::move(after)}, {part});
}

void change_variable(Checker& c, Variable variable, Value value, const Value* excused) {
  const std::optional<Var> original = original_of(variable);
  Value pair = original ? c.flow.get(*original).value : Value();
  const Value before = original ? c.flow.get(variable.var()).value : Value();
  set_variable(c, variable, c.b.span, std::move(value));
  if (!original) return;
  const Expr is_callers = pair.items[0].as<Number>().real;
  if (excused != nullptr && ir::as_integer(is_callers) != 0) excuse(pair, *excused);
  replace_if(c, is_callers, pair.items[1], if_present(c.flow.get(variable.var()).value), before);
  c.flow.set(*original, {std::move(pair)});
}

}  // namespace

Var Variable::var() const { return frame->base + symbol; }

const Value& if_present(const Value& value) { return value.is<Maybe>() ? if_present(value.items[0]) : value; }

Value& if_present(Value& value) { return value.is<Maybe>() ? if_present(value.items[0]) : value; }

bool is_changeable(const Value& value) { return if_present(value).is<Struct>() || is_field(if_present(value)); }

bool holds_changeable(const Value& value) {
  return any_part(value, [](const Value& part) { return is_changeable(part); });
}

Expr part_or_nowhere(Checker& c, const Home& home) { return home.part != nullptr ? home.part : c.b.integer(kNowhere); }

void add_alternative(Home& home, const Operand& other) {
  for (const Variable variable : other.home.variables) {
    if (std::find(home.variables.begin(), home.variables.end(), variable) == home.variables.end())
      home.variables.push_back(variable);
  }
  unite(home.unplaced, other.home.part != nullptr ? other.home.unplaced : objects_in(other.value));
}

Home home_of_variable(Checker& c, Variable variable, const Value& value) {
  const bool has_parts = if_present(value).is<Struct>() || if_present(value).is<Tuple>();
  return has_parts && holds_changeable(value) ? Home{c.b.integer(first_part(variable)), {variable}} : Home{};
}

Home home_of_member(Checker& c, const Operand& base, const Operand& index) {
  const Expr offset = base.home.part != nullptr ? offset_in(c, if_present(base.value), index) : nullptr;
  if (offset == nullptr) return {};
  Home home = base.home;
  home.part = c.b.shallow(c.b.pool.add(home.part, offset));
  return home;
}

void add_part_of(Checker& c, Home& home, const Operand& whole, Expr offset) {
  if (ir::as_integer(offset).value_or(0) < 0) return;
  add_alternative(home, whole);
  if (whole.home.part == nullptr) return;
  const Expr part = c.b.pool.make(ir::Op::Max, {part_or_nowhere(c, home), c.b.pool.add(whole.home.part, offset)});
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

Objects objects_apart_from(Checker& c, const Operand& record, const std::vector<Variable>& parameters) {
  if (record.home.part == nullptr) return objects_in(record.value);
  Objects apart = record.home.unplaced;
  for (const Variable variable : record.home.variables) {
    Objects objects = objects_in(c.flow.get(variable.var()).value);
    const std::optional<Var> original = original_of(variable);
    if (std::find(parameters.begin(), parameters.end(), variable) != parameters.end()) {
      const Value& callers = c.flow.get(original.value_or(variable.var())).value;
      const Objects placed = find_stale(callers) == nullptr ? objects_in(callers) : Objects{};
      std::erase_if(objects, [&](uint32_t each) { return overlap({each}, placed); });
    }
    unite(apart, objects);
  }
  return apart;
}

void forget_if_assigned(Checker& c, Home& home, const Value& record) {
  const uint32_t since = read_at(record);
  const auto is_assigned = [&](Variable each) { return c.flow.identities.assigned_since(each.var(), since); };
  if (std::any_of(home.variables.begin(), home.variables.end(), is_assigned)) home = {};
}

void refresh(Checker& c, Value& record, Home& home, Span span) {
  if (!holds_objects(record)) return;
  const Identities& identities = c.flow.identities;
  forget_if_assigned(c, home, record);
  const uint32_t since = read_at(record);
  if (is_changeable(record) && home.part != nullptr && identities.changed_since(objects_in(record), since) &&
      !identities.changed_since(home.unplaced, since)) {
    Value& present = if_present(record);
    const Value before = present;
    const Candidates candidates(c, home, before);
    for (const Candidates::Candidate& each : candidates.found)
      present = either(c, each.is_there, {*each.part}, {present});
    identities.stamp(present);
  }
  require_current(c, record, span, Parts::Outermost);
}

void write_back(Checker& c, const Operand& place, const Value& record) {
  Candidates candidates(c, place.home, record);
  const bool is_current = find_stale(record) == nullptr;
  if (is_current) excuse_unshared(candidates.found, place);
  for (const Candidates::Candidate& each : candidates.found)
    replace_if(c, each.is_there, *each.part, record, place.value);
  for (size_t i = 0; i < candidates.values.size(); ++i) {
    c.flow.identities.stamp(candidates.values[i]);
    const bool is_alone = is_current && candidates.found.size() == 1 && place.home.unplaced.empty();
    change_variable(c, place.home.variables[i], std::move(candidates.values[i]), is_alone ? &place.value : nullptr);
  }
}

}  // namespace cudapy::check
