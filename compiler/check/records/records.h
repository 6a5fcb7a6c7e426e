#pragma once

// Records and lists that are held by value, and yet change as Python's objects do. See identities.h.

#include "compiler/check/checker.h"

namespace cudapy::check {

// homes.cpp
/// What a Maybe holds, or else the value itself.
const Value& if_present(const Value& value);
Value& if_present(Value& value);
/// A Struct or an array field of one, or a Maybe of either.
bool is_changeable(const Value& value);
bool holds_changeable(const Value& value);
Home home_of_variable(Checker& c, Variable variable, const Value& value);
/// Of what `index` selects from `base`. The index of an attribute is its name.
Home home_of_member(Checker& c, const Operand& base, const Operand& index);
/// The record may also be `other`. The caller sees to `part`.
void add_alternative(Home& home, const Operand& other);
/// The record is at `offset` within `whole`, unless that is negative.
void add_part_of(Checker& c, Home& home, const Operand& whole, ir::Expr offset);
ir::Expr part_or_nowhere(Checker& c, const Home& home);
/// Negative unless `home` is within the record that the caller passed for `parameter`.
ir::Expr offset_in_callers_record(Checker& c, const Home& home, Variable parameter);
/// The objects that `record` may be or hold where that offset is negative for all of `parameters`.
Objects objects_apart_from(Checker& c, const Operand& record, const std::vector<Variable>& parameters);
/// A variable that was assigned after `record` was read from it is its home no longer.
void forget_if_assigned(Checker& c, Home& home, const Value& record);
/// Reads a record from its home again, if it has changed since it was read. Fails if that does not make it current.
void refresh(Checker& c, Value& record, Home& home, Span span);
/// Gives the home of `place` the record that it has become. This follows `change_objects`.
void write_back(Checker& c, const Operand& place, const Value& record);

// stale_copies.cpp
enum class Parts : uint8_t { Outermost, All };
/// Fails if a record or list has missed a change.
void require_current(Checker& c, Value& value, Span span, Parts parts = Parts::All);
/// Fails if a part of `held` that matters has been changed after the time `since`.
void require_unchanged(Checker& c, const Operand& held, uint32_t since, FunctionRef<bool(const Value&)> matters);
/// In Python a list argument now holds these very objects, and would show later changes. So they count as from outside.
void give_to_list(Checker& c, const Objects& objects);
/// Makes every copy of some objects of `changed` stale. Fails if a kernel cannot change them.
void change_objects(Checker& c, const Operand& changed, const Objects& objects);
/// Makes stale the copies of the memory that the current block writes from this statement on.
void note_stores(Checker& c, size_t first_statement);
/// If a copy was used after a store to another array, emits checks that no array of records shares memory with another
/// that is written. They must open the finished kernel, whose arguments are `inputs`.
void require_records_apart(Checker& c, std::vector<Value> inputs);

}  // namespace cudapy::check
