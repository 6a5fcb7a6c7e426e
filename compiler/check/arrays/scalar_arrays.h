#pragma once

// An array of no dimensions reads as a number wherever one is needed, and at that moment. It stays an array in a
// variable, so that `out[()] = v` and atomics can reach it.

#include <string_view>

#include "compiler/check/values/builder.h"

namespace cudapy::check {

struct Arguments;
struct Checker;

bool is_scalar_array(const Value& value);
/// Any other operand is given back as it is.
Operand read_if_scalar_array(Builder& b, Operand given);
/// For the arguments of a builtin, but for the one that it takes as a place.
void read_scalar_arrays(Builder& b, std::string_view builtin, Arguments& arguments);

/// `t += v` binds a new number to `t`. Fails if `t` is such a parameter, and the update may be meant for the caller.
void refuse_lost_update(Checker& c, const Operand& target, Span statement);

/// For a kernel's parameter that is declared as a number.
Value read_as_declared(Checker& c, const Operand& array, const DataType& type);

}  // namespace cudapy::check
