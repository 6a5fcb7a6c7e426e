#pragma once

// Python shares a record or a list among all its names, where a kernel gives each a copy. So every copy knows which of
// Python's objects it may stand for (see `Identity`). A change to an object makes all its copies stale, but for the one
// that took the change, and a stale copy cannot be used.

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "compiler/check/values/builder.h"

namespace cudapy::check {

/// Null unless it is a Struct or a Tuple.
const Identity* own_identity(const Value& value);
Identity* own_identity(Value& value);
void for_identities(Value& value, FunctionRef<void(Identity&)> visit);
/// The same, with the part of `other` that is in each one's place. Either may be a Maybe where the other is not.
void for_identities(Value& value, const Value& other, FunctionRef<void(Identity&, const Value& part)> visit);
bool is_field(const Value& value);
bool holds_objects(const Value& value);
Objects objects_in(const Value& value);
void forget_identities(Value& value);
/// A part that has missed a change, or null.
const Value* find_stale(const Value& value);

bool overlap(const Objects& x, const Objects& y);
void unite(Objects& objects, const Objects& more);

class Identities {
 public:
  /// Stands for every record that the kernel captures.
  static constexpr uint32_t kCaptured = 0;

  /// Memory that is not known. Every store to an array changes it.
  static constexpr uint32_t kAnyMemory = 1U << 31U;
  /// Marks a copy of memory that has outlasted a store to another array, which at launch may be the same memory.
  static constexpr uint32_t kPastAStore = kAnyMemory + 2;

  explicit Identities(Builder& b) : b_(b) {}

  /// No expression that is under way holds an object from this number on, so a statement may rename those.
  uint32_t first_unheld = 0;
  /// Of the current function of the IR.
  std::vector<ir::Expr> parameters;
  /// On any path. It tells a caller what became of the objects of a function's arguments.
  Objects given_to_lists;
  /// The first use of a copy that has outlasted such a store.
  std::optional<Span> use_past_a_store;

  uint32_t next_object() const { return next_; }
  uint32_t new_object() { return next_++; }
  /// Gives each record and list in `value` that has no identity a new object, or else `objects`.
  void identify(Value& value, const Objects& objects = {});
  /// Lets `shape` stand for the objects of `value` too. Says whether it learnt anything.
  bool add(Value& shape, const Value& value);

  /// Of a copy of something in memory, the object is that memory.
  static bool is_memory(uint32_t object) { return object >= kAnyMemory; }
  bool has_memory() const { return has_memory_; }
  /// For a view that has just been made. An item of a list has a pointer of its own, which only renames the list's.
  void note_view(const Value& view);
  uint32_t memory_at(ir::Expr pointer);
  /// Null unless the object is the memory of one pointer.
  ir::Expr pointer_of(uint32_t object) const;
  Objects memory_written_through(ir::Expr pointer);
  Objects all_memory() const;

  /// Counts the events: changes, and assignments that take a record from a variable.
  uint32_t now() const { return static_cast<uint32_t>(events_.size()); }
  Span span_of(uint32_t event) const { return events_[event - 1]; }
  void note_change(const Objects& objects);
  void note_assignment(Var var);
  /// 0 if there was none.
  uint32_t last_change(const Objects& objects) const;
  bool changed_since(const Objects& objects, uint32_t time) const;
  bool assigned_since(Var var, uint32_t time) const;
  /// For a value that is known to have every change that it is not marked as missing.
  void stamp(Value& value) const;
  /// Marks the changes that a value has missed while no variable held it.
  void catch_up(Value& value) const;

 private:
  static constexpr uint32_t kLocalMemory = kAnyMemory + 1;
  static constexpr uint32_t kFirstPointer = kAnyMemory + 3;

  Builder& b_;
  uint32_t next_ = kCaptured + 1;
  bool has_memory_ = false;
  std::vector<ir::Expr> pointers_;
  std::unordered_map<ir::Expr, ir::Expr> renamed_pointers_;
  std::vector<Span> events_;
  std::unordered_map<uint32_t, uint32_t> changes_;
  std::unordered_map<Var, uint32_t> assignments_;
};

/// Where paths meet, an object is named after the places that hold it. So two records that are swapped on one path stay
/// apart, as do those that two iterations of a loop make, and a loop comes to a fixed point.
class Renaming {
 public:
  using Values = std::vector<std::pair<Var, Value>>;

  /// The objects before `first`, and those in `kept`, keep their numbers: something else holds them too.
  uint32_t first = 0;
  Objects kept;

  /// To what one path brings.
  void apply(Identities& identities, Values& values);
  /// If `shape` has no objects yet, gives it the names that they get where no other variable holds them.
  void assume_alone(Identities& identities, Var var, Value& shape);

 private:
  using Holders = std::vector<std::pair<Var, uint32_t>>;

  std::map<Holders, uint32_t> names_;
};

}  // namespace cudapy::check
