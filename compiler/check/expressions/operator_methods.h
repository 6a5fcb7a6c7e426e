// The methods by which a struct defines operators, in the order of the syntax's enumerations.

#pragma once

#include <array>
#include <string_view>

namespace cudapy::check {

constexpr std::array<std::string_view, 3> kUnaryMethods = {"__pos__", "__neg__", "__invert__"};
/// Without the underscores, since each has a reflected and an in-place form too.
constexpr std::array<std::string_view, 13> kBinaryMethods = {
    "add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift", "and", "or", "xor"};
constexpr std::array<std::string_view, 6> kComparisonMethods = {"__eq__", "__ne__", "__lt__",
                                                                "__le__", "__gt__", "__ge__"};
/// What the right operand is asked if the left has no such method.
constexpr std::array<std::string_view, 6> kReflectedComparisons = {"__eq__", "__ne__", "__gt__",
                                                                   "__ge__", "__lt__", "__le__"};

}  // namespace cudapy::check
