#include "compiler/check/records/identities.h"

#include <algorithm>
#include <iterator>

#include "compiler/check/flow/scopes.h"

namespace cudapy::check {
namespace {

bool is_object(const Value& value) {
  const auto* tuple = value.get_if<Tuple>();
  return value.is<Struct>() || is_field(value) || (tuple != nullptr && tuple->form == Tuple::Form::List);
}

uint32_t earlier_miss(uint32_t x, uint32_t y) { return x == 0 || y == 0 ? std::max(x, y) : std::min(x, y); }

}  // namespace

const Identity* own_identity(const Value& value) {
  if (value.is<Struct>()) return &value.as<Struct>().identity;
  return value.is<Tuple>() ? &value.as<Tuple>().identity : nullptr;
}

Identity* own_identity(Value& value) {
  if (value.is<Struct>()) return &value.as<Struct>().identity;
  return value.is<Tuple>() ? &value.as<Tuple>().identity : nullptr;
}

void for_identities(Value& value, FunctionRef<void(Identity&)> visit) {
  if (Identity* identity = own_identity(value)) visit(*identity);
  for (Value& item : value.items) for_identities(item, visit);
}

void for_identities(Value& value, const Value& other, FunctionRef<void(Identity&, const Value&)> visit) {
  if (value.is<Maybe>()) return for_identities(value.items[0], other, visit);
  if (other.is<Maybe>()) return for_identities(value, other.items[0], visit);
  if (other.is<Array>()) return for_identities(value, [&](Identity& identity) { visit(identity, other); });
  if (Identity* identity = own_identity(value)) visit(*identity, other);
  if (value.items.size() != other.items.size()) return;
  for (size_t i = 0; i < value.items.size(); ++i) for_identities(value.items[i], other.items[i], visit);
}

bool is_field(const Value& value) { return value.is<Tuple>() && value.as<Tuple>().form == Tuple::Form::Field; }

bool holds_objects(const Value& value) {
  const Identity* identity = own_identity(value);
  if (identity != nullptr && (is_object(value) || !identity->objects.empty())) return true;
  return std::any_of(value.items.begin(), value.items.end(), holds_objects);
}

Objects objects_in(const Value& value) {
  Objects all;
  any_part(value, [&](const Value& part) {
    if (const Identity* identity = own_identity(part))
      all.insert(all.end(), identity->objects.begin(), identity->objects.end());
    return false;
  });
  sort_unique(all);
  return all;
}

void forget_identities(Value& value) {
  for_identities(value, [](Identity& identity) { identity = {}; });
}

const Value* find_stale(const Value& value) {
  const Identity* identity = own_identity(value);
  if (identity != nullptr && identity->missed != 0) return &value;
  for (const Value& item : value.items) {
    if (const Value* stale = find_stale(item)) return stale;
  }
  return nullptr;
}

bool overlap(const Objects& x, const Objects& y) {
  return std::any_of(x.begin(), x.end(), [&](uint32_t each) { return std::binary_search(y.begin(), y.end(), each); });
}

void unite(Objects& objects, const Objects& more) {
  Objects all;
  std::set_union(objects.begin(), objects.end(), more.begin(), more.end(), std::back_inserter(all));
  objects = std::move(all);
}

void Identities::identify(Value& value, const Objects& objects) {
  if (is_field(value)) {
    // Its rows and records are views of one array.
    Identity whole{objects_in(value), now()};
    for_identities(value, [&](const Identity& part) {
      if (!part.objects.empty()) whole.as_of = std::min(whole.as_of, part.as_of);
      whole.missed = earlier_miss(whole.missed, part.missed);
    });
    if (whole.objects.empty()) whole.objects = objects.empty() ? Objects{new_object()} : objects;
    return for_identities(value, [&](Identity& part) { part = whole; });
  }
  if (is_object(value) && own_identity(value)->objects.empty())
    *own_identity(value) = {objects.empty() ? Objects{new_object()} : objects, now()};
  for (Value& item : value.items) identify(item, objects);
}

bool Identities::add(Value& shape, const Value& value) {
  bool learnt = false;
  for_identities(shape, value, [&](Identity& identity, const Value& part) {
    if (!part.is<Array>() && own_identity(part) == nullptr) return;
    const Identity more =
        part.is<Array>() ? Identity{{memory_at(part.as<Array>().pointer)}, now()} : *own_identity(part);
    const size_t before = identity.objects.size();
    b_.spend(Work::Data, (before + more.objects.size()) / 8);
    unite(identity.objects, more.objects);
    learnt = learnt || identity.objects.size() != before || (identity.missed == 0 && more.missed != 0);
    identity.as_of = std::max(identity.as_of, more.as_of);
    identity.missed = earlier_miss(identity.missed, more.missed);
  });
  return learnt;
}

void Identities::note_view(const Value& view) {
  for (const Value& item : view.items) note_view(item);
  const auto* array = view.get_if<Array>();
  if (array == nullptr || array->pointer->op != ir::Op::Value) return;
  const auto [entry, is_new] = renamed_pointers_.try_emplace(array->pointer, nullptr);
  const std::vector<ir::Stmt>& statements = b_.block->statements;
  for (auto stmt = statements.rbegin(); is_new && stmt != statements.rend(); ++stmt) {
    if (stmt->results.empty() || stmt->results[0]->id > array->pointer->id) continue;
    if (stmt->kind == ir::Kind::Let && ir::Let(*stmt).name() == array->pointer) entry->second = ir::Let(*stmt).value();
    return;
  }
}

uint32_t Identities::memory_at(ir::Expr pointer) {
  has_memory_ = true;
  const ir::Expr root = ir::root_of(pointer);
  const auto renamed = renamed_pointers_.find(root);
  if (renamed != renamed_pointers_.end() && renamed->second != nullptr) return memory_at(renamed->second);
  if (root->depth > 0) return kAnyMemory;
  if (b_.age(root) == Builder::kAllocated) return kLocalMemory;
  if (root->op == ir::Op::Value && std::find(parameters.begin(), parameters.end(), root) == parameters.end())
    return kAnyMemory;
  const auto place = static_cast<uint32_t>(std::find(pointers_.begin(), pointers_.end(), root) - pointers_.begin());
  if (place == pointers_.size()) pointers_.push_back(root);
  return kFirstPointer + place;
}

ir::Expr Identities::pointer_of(uint32_t object) const {
  return object >= kFirstPointer ? pointers_[object - kFirstPointer] : nullptr;
}

Objects Identities::memory_written_through(ir::Expr pointer) {
  const uint32_t memory = memory_at(pointer);
  return memory != kAnyMemory ? Objects{kAnyMemory, memory} : all_memory();
}

Objects Identities::all_memory() const {
  Objects all;
  for (uint32_t memory = kAnyMemory; memory < kFirstPointer + pointers_.size(); ++memory) all.push_back(memory);
  return all;
}

void Identities::note_change(const Objects& objects) {
  events_.push_back(b_.span);
  for (const uint32_t object : objects) changes_[object] = now();
}

void Identities::note_assignment(Var var) {
  events_.push_back(b_.span);
  assignments_[var] = now();
}

uint32_t Identities::last_change(const Objects& objects) const {
  uint32_t last = 0;
  for (const uint32_t object : objects) {
    if (const auto found = changes_.find(object); found != changes_.end()) last = std::max(last, found->second);
  }
  return last;
}

bool Identities::changed_since(const Objects& objects, uint32_t time) const { return last_change(objects) > time; }

bool Identities::assigned_since(Var var, uint32_t time) const {
  const auto found = assignments_.find(var);
  return found != assignments_.end() && found->second > time;
}

void Identities::stamp(Value& value) const {
  for_identities(value, [&](Identity& identity) { identity.as_of = now(); });
}

void Identities::catch_up(Value& value) const {
  for_identities(value, [&](Identity& identity) {
    const uint32_t last = last_change(identity.objects);
    if (identity.missed == 0 && last > identity.as_of) identity.missed = last;
  });
}

void Renaming::apply(Identities& identities, Values& values) {
  std::map<uint32_t, Holders> holders;
  for (std::pair<Var, Value>& each : values) {
    uint32_t part = 0;
    for_identities(each.second, [&](const Identity& identity) {
      for (const uint32_t object : identity.objects) {
        if (object >= first && !Identities::is_memory(object) && !std::binary_search(kept.begin(), kept.end(), object))
          holders[object].emplace_back(each.first, part);
      }
      ++part;
    });
  }
  std::map<uint32_t, uint32_t> renamed;
  for (const auto& [object, places] : holders) {
    const auto [name, added] = names_.try_emplace(places);
    if (added) name->second = identities.new_object();
    renamed[object] = name->second;
  }
  for (std::pair<Var, Value>& each : values) {
    for_identities(each.second, [&](Identity& identity) {
      for (uint32_t& object : identity.objects) {
        if (const auto found = renamed.find(object); found != renamed.end()) object = found->second;
      }
      sort_unique(identity.objects);
    });
  }
}

void Renaming::assume_alone(Identities& identities, Var var, Value& shape) {
  if (!objects_in(shape).empty()) return;
  identities.identify(shape);
  Values alone{{var, std::move(shape)}};
  apply(identities, alone);
  shape = std::move(alone[0].second);
}

}  // namespace cudapy::check
