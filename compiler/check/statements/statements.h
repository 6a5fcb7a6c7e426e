#pragma once

// What a statement does: branches, assignments, and running over items.

#include "compiler/check/checker.h"

namespace cudapy::check {

struct Places;

// statements.cpp
void lower_block(Checker& c, const syntax::Block& block);
/// Leaves the current function.
void give_result(Checker& c, Operand result);

// assignment.cpp
void assign(Checker& c, const syntax::Expr& target, Operand value);
/// Gives `visit` the view that an attribute or subscript selects, if it is in memory; or else what an index of
/// arrays picks; and the way to assign to it.
using Assigner = FunctionRef<void(const Operand& value)>;
void with_target(Checker& c, const syntax::Expr& target,
                 FunctionRef<void(const std::optional<Value>& view, const Places* picked, Assigner assign)> visit);
void assign_name(Checker& c, std::string_view name, Span span, const Operand& value);
void assign_augmented(Checker& c, const syntax::AugAssign& stmt);
/// Of `n /= k` on ints, where it looks like a slip from Python 2.
void warn_of_true_division(Checker& c, Span span);
/// See `Frame::originals`.
std::optional<Var> original_of(Variable variable);
/// Neither converts the value, nor minds `Frame::originals`.
void set_variable(Checker& c, Variable variable, Span span, Value value);

// list_items.cpp

void assign_list_item(Checker& c, const Operand& list, const Operand& index, const Operand& value);

// iteration.cpp
using LoopBody = FunctionRef<void(Value item, const Target& next)>;
/// `plan` is without its range.
void iterate(Checker& c, const Operand& iterable, const LoopPlan& plan, LoopBody body);
/// Replaces `initial` by `step` of it and each item in turn.
Value fold(Checker& c, const Operand& iterable, Value initial, FunctionRef<Value(Value so_far, Value item)> step);
/// Stops at the first item that passes the test.
ir::Expr any_item(Checker& c, const Operand& iterable, FunctionRef<ir::Expr(Value item)> test);
/// Null for a generator, and for what is not iterable.
ir::Expr length_of(Checker& c, const Value& sequence);
Value item_at(Checker& c, const Operand& sequence, ir::Expr position);
/// All the items. Their number must be known now, or be `expected`, which is then checked.
std::vector<Value> items_of(Checker& c, const Operand& iterable, std::optional<size_t> expected = std::nullopt);
Operand require_iterable(Checker& c, const Operand& given);
Value make_iterator(Checker& c, Iterator::Kind kind, std::vector<Value> sources);
Value make_generator(Checker& c, const syntax::Comprehension& comprehension);

}  // namespace cudapy::check
