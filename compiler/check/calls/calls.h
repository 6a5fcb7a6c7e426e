#pragma once

// Calls, and the functions that they lead to.

#include "compiler/check/checker.h"

namespace cudapy::check {

// definitions.cpp
/// Of a Function or a Closure.
Definition& definition_of(Checker& c, const Value& function);
/// The type that a value names, if it names one.
std::optional<DataType> as_type(const Value& value);
/// Nothing for an annotation that is no type of ours, which is then only a comment.
std::optional<DataType> annotation_type(Checker& c, const syntax::Expr& annotation);
/// `holder` has the type: "the parameter `n` of `f`".
Value to_declared(Checker& c, const Operand& given, const DataType& type, bool truncate, const std::string& holder);
const Typing& best_typing(Checker& c, const Definition& definition, const std::vector<Operand>& arguments);

// calls.cpp
Value evaluate_call(Checker& c, const syntax::Call& call, Home& home);
Value call(Checker& c, const Operand& callee, Arguments arguments);
Value call_library(Checker& c, std::string_view name, std::vector<Value> arguments);
std::optional<Value> library_function(std::string_view name);

// object_calls.cpp
/// Makes a named tuple, finds a member of an enumeration, or calls one of Numba's overloads. Nothing for any other.
std::optional<Value> call_object(Checker& c, const Operand& callee, const Arguments& arguments);

// vector_types.cpp
/// Numba's `float32x3` or `float3`: a record with the fields x, y and z.
std::optional<Element> vector_type(std::string_view name);
/// If `made` is such a type, replaces each argument of such a type by its fields.
void spread_vectors(const Element& made, Arguments& arguments);

// streamed_lists.cpp
/// Whether the first argument is a list comprehension that the callee only runs over: `sum([f(x) for x in a])`.
bool can_stream_list(const syntax::Call& call, const Value& callee);
/// Makes such a call without the list, which may be of any length. `others` evaluates the remaining arguments.
Value call_with_list(Checker& c, const syntax::Call& node, const Operand& callee, FunctionRef<Arguments()> others);

// instances.cpp
/// Lowers a call of a function whose arguments are bound and converted.
Value invoke(Checker& c, Definition& definition, const Typing& typing, const std::vector<Value>& arguments);
/// Adds the variables of outer frames that the closures and generators within `value` can use.
void find_captured(Checker& c, const Value& value, std::vector<Var>& captured);
/// Of a function of the IR. That of a recursion in progress may be empty; it is then lowered once more, with its body.
const ir::Block& body_of(Checker& c, uint32_t function);
void lower_kernel(Checker& c, const Definition& definition, const Typing& typing, const std::vector<Value>& arguments);

}  // namespace cudapy::check
