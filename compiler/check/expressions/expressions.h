#pragma once

// What an expression evaluates to: names, operators, attributes, subscripts and strings.

#include "compiler/check/checker.h"

namespace cudapy::check {

// names.cpp
std::optional<Variable> find_variable(Frame* frame, std::string_view name);
/// Nothing if no such name is defined.
std::optional<Value> find_name(Checker& c, std::string_view name, Span span);
Value read_name(Checker& c, std::string_view name, Span span);
Value from_host(Checker& c, const HostValue& value, Span span);
std::optional<Value> host_attribute(Checker& c, Handle object, std::string_view name, Span span);
/// Fails if `value` is a Conflict. `subject` is what holds it: "`x`".
void refuse_conflict(Checker& c, const Value& value, Span span, std::string_view subject);

// expressions.cpp
Value evaluate(Checker& c, const syntax::Expr& expr);
Operand operand(Checker& c, const syntax::Expr& expr);
/// Of what an attribute or an index selects from. Only the part that is selected need be current.
Operand base_operand(Checker& c, const syntax::Expr& expr);

ir::Expr condition(Checker& c, const syntax::Expr& expr);
/// A conditional expression. Its value is never a Conflict.
Value choose(Checker& c, ir::Expr test, Flow::Arm then, Flow::Arm otherwise);
/// The same, between values that have already been computed.
Value either(Checker& c, ir::Expr test, Binding then, Binding otherwise);
Value make_tuple(Checker& c, std::vector<Value> items, Tuple::Form form = Tuple::Form::Tuple);
Value make_closure(Checker& c, const syntax::Node& definition);
[[noreturn]] void unsupported(Checker& c, Span span, std::string_view what, std::string fix);

// operators.cpp
/// Checks at run time that a value that may be None is not.
Operand present(Checker& c, Operand given);
/// `role` completes "... must be a number": "an argument of `math.sin`".
Number number(Checker& c, const Operand& given, std::string_view role);
Number real_number(Checker& c, const Operand& given, std::string_view role);
Number integer(Checker& c, const Operand& given, std::string_view role);
/// Of a range or a slice. Under Numba's rules it may be a whole float, as `math.floor` gives there.
Number bound_of(Checker& c, const Operand& given, std::string_view role);
int64_t constant(Checker& c, const Operand& given, std::string_view role);
ir::Expr truth_of(Checker& c, const Operand& given);
ir::Expr is_none(Checker& c, const Value& value);
/// Calls a record's method, or the one for `op=`. Nothing if it has none.
std::optional<Value> try_method(Checker& c, const Operand& self, std::string_view name, std::vector<Operand> others);
std::optional<Value> try_in_place(Checker& c, syntax::BinaryOp op, const Operand& self, const Operand& amount);
/// See `Tuple::is_mixed`.
void refuse_mixed(Checker& c, const Operand& given);
Value apply_unary(Checker& c, syntax::UnaryOp op, const Operand& x);
Value apply_binary(Checker& c, syntax::BinaryOp op, const Operand& x, const Operand& y);
ir::Expr apply_comparison(Checker& c, syntax::CompareOp op, const Operand& x, const Operand& y);

// attributes.cpp
Value attribute(Checker& c, const Operand& base, std::string_view name, Span span);
/// A method of a record's class, bound to it.
std::optional<Value> find_method(Checker& c, const Value& record, std::string_view name);
bool is_property(Checker& c, const Value& record, std::string_view name);
/// The number of a record's field.
size_t field_number(Checker& c, const Element& element, std::string_view name, Span span);

// enums.cpp
/// A tuple, if `value` is an enumeration.
std::optional<Value> members_of_enum(Checker& c, const Value& value);
/// `Phase(1)`.
Value find_enum_member(Checker& c, const Value& members, const Operand& wanted);
Value attribute_of_choice(Checker& c, const EnumChoice& member, std::string_view name, Span span);
/// Null unless one of the two is a member of an enumeration, and the answer to `is` is known from that.
ir::Expr same_enum_member(Checker& c, const Value& x, const Value& y);

// subscripts.cpp
/// The index in its array of the item of a Flat at a position that is in range.
Value index_of_flat(Checker& c, const Value& flat, ir::Expr position);
/// Turns `a.flat[k]` into `a[i, j]`, and leaves any other base alone.
void unflatten(Checker& c, Operand& base, Operand& index);
/// The number of the field that a name or a number in brackets selects.
size_t selected_field(Checker& c, const Element& element, const Operand& index);
[[noreturn]] void refuse_subscript(Checker& c, const Operand& base);
/// The view, maybe of one element, that an index selects from an Array or a Ragged.
Value select_view(Checker& c, const Operand& base, const Operand& index);
Value subscript(Checker& c, const Operand& base, const Operand& index);
ir::Expr tuple_position(Checker& c, const Value& tuple, const Operand& index);
/// The position is in range.
Value tuple_item(Checker& c, const Operand& tuple, ir::Expr position);

// text.cpp
[[noreturn]] void refuse_named_escape(Checker& c, Span span);
Value evaluate_fstring(Checker& c, const syntax::FString& fstring);
/// Appends `str(given)` to a Text.
void append_text(Checker& c, Value& text, const Operand& given);
/// Calls `emit` with the message of a Text: once, in a branch of its own, for each way in which its words can go.
void report_text(Checker& c, const Value& text, FunctionRef<void(Message)> emit);

}  // namespace cudapy::check
