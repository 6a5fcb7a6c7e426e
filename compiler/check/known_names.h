#pragma once

// What some of Python's names stand for, both in a kernel and in a file that is read without being run.

#include <optional>
#include <string_view>

#include "compiler/support/types.h"

namespace cudapy::check {

/// The type that `builtins.bool`, `builtins.int`, `builtins.float` or `builtins.complex` names.
std::optional<DataType> python_type_named(std::string_view dotted);
/// The value of `pi`, `inf` and the like, in whichever of `math`, `cmath` and `numpy` has it.
std::optional<double> real_constant_named(std::string_view name);

}  // namespace cudapy::check
