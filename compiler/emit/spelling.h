#pragma once

// How types, literals and operators are written in C++.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/emit/prelude.h"
#include "compiler/ir/expr.h"

namespace cudapy::emit {

/// From the tightest to the loosest.
enum class Precedence : uint8_t { Primary, Unary, Product, Sum, Bits, Comparison, And, Or, Conditional };

/// A C++ expression.
struct Text {
  std::string code;
  Precedence precedence = Precedence::Primary;

  /// In parentheses if it binds more loosely than `loosest`.
  std::string within(Precedence loosest) const { return precedence > loosest ? "(" + code + ")" : code; }
};

Text binary(const Text& left, std::string_view symbol, Precedence precedence, const Text& right);
Text call(std::string_view function, const std::vector<Text>& arguments);
std::string join(const std::vector<std::string>& items, std::string_view separator = ", ");

std::string type_name(ir::Type type, Prelude& prelude);
/// The type that memory holds. A bool is a byte there, since NumPy allows any nonzero one for true.
std::string element_name(Scalar scalar, Prelude& prelude);
constexpr bool is_half(Scalar scalar) { return scalar == Scalar::Float16 || scalar == Scalar::BFloat16; }

/// A Constant, exactly and of exactly its type.
Text literal(ir::Expr constant, Prelude& prelude);
/// With the meaning of Op::Convert.
Text convert(const Text& value, Scalar from, Scalar to, Prelude& prelude);
/// Any bytes as a string literal of printable ASCII.
std::string quoted(std::string_view text);

}  // namespace cudapy::emit
