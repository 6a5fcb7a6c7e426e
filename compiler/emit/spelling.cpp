#include "compiler/emit/spelling.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <limits>

#include "compiler/support/diagnostic.h"

namespace cudapy::emit {
namespace {

std::string scalar_name(Scalar scalar, Prelude& prelude) {
  if (scalar == Scalar::Bool) return "bool";
  if (scalar == Scalar::Float32) return "float";
  if (scalar == Scalar::Float64) return "double";
  if (is_integer(scalar)) return fmt::format("{}{}", is_signed(scalar) ? 'i' : 'u', 8 * size_bytes(scalar));
  if (!is_half(scalar)) throw InternalError("a complex number reached the emitter");
  prelude.need(Part::Half);
  return fmt::format("cpy::{}", name_of(scalar));
}

Text signed_literal(std::string digits) {
  const Precedence precedence = digits.front() == '-' ? Precedence::Unary : Precedence::Primary;
  return {std::move(digits), precedence};
}

Text integer_literal(int64_t value, Scalar scalar, Prelude& prelude) {
  if (size_bytes(scalar) < 4) return {fmt::format("{}({})", scalar_name(scalar, prelude), value)};
  const bool wide = size_bytes(scalar) == 8;
  const std::string_view suffix = wide ? "ll" : "";
  if (is_unsigned(scalar)) return {fmt::format("{}u{}", static_cast<uint64_t>(value), suffix)};
  // The lowest value has no literal: its magnitude does not fit the type.
  if (value == (wide ? std::numeric_limits<int64_t>::min() : std::numeric_limits<int32_t>::min())) {
    return {fmt::format("({}{} - 1)", value + 1, suffix)};
  }
  return signed_literal(fmt::format("{}{}", value, suffix));
}

Text real_literal(double value, bool single) {
  const auto narrow = static_cast<float>(value);
  if (!std::isfinite(value)) {
    if (single) return {fmt::format("__uint_as_float({:#x}u)", std::bit_cast<uint32_t>(narrow))};
    return {fmt::format("__longlong_as_double(i64({:#x}ull))", std::bit_cast<uint64_t>(value))};
  }
  std::string digits = single ? fmt::format("{}", narrow) : fmt::format("{}", value);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return signed_literal(single ? digits + "f" : digits);
}

}  // namespace

Text binary(const Text& left, std::string_view symbol, Precedence precedence, const Text& right) {
  // Few readers know how bit operators and comparisons rank among themselves, so those always get parentheses.
  auto tighter = static_cast<Precedence>(static_cast<int>(precedence) - 1);
  if (precedence == Precedence::Bits) tighter = Precedence::Unary;
  if (precedence == Precedence::Comparison) tighter = Precedence::Sum;
  if (precedence == Precedence::Or) tighter = Precedence::Comparison;
  const bool chains = precedence != Precedence::Bits && precedence != Precedence::Comparison;
  const std::string first = chains && left.precedence == precedence ? left.code : left.within(tighter);
  return {fmt::format("{} {} {}", first, symbol, right.within(tighter)), precedence};
}

Text call(std::string_view function, const std::vector<Text>& arguments) {
  std::string code = std::string(function) + "(";
  for (const Text& argument : arguments) {
    if (&argument != &arguments.front()) code += ", ";
    code += argument.code;
  }
  return {code + ")"};
}

std::string join(const std::vector<std::string>& items, std::string_view separator) {
  std::string result;
  for (const std::string& item : items) {
    if (&item != &items.front()) result += separator;
    result += item;
  }
  return result;
}

std::string type_name(ir::Type type, Prelude& prelude) {
  if (type.is_pointer()) return element_name(type.scalar, prelude) + "*";
  if (type.is_number()) return scalar_name(type.scalar, prelude);
  prelude.need(Part::Thread);
  return "cpy::Thread";
}

std::string element_name(Scalar scalar, Prelude& prelude) {
  return scalar_name(scalar == Scalar::Bool ? Scalar::UInt8 : scalar, prelude);
}

Text literal(ir::Expr constant, Prelude& prelude) {
  const ir::Type type = constant->type;
  if (type.is_pointer()) return {fmt::format("({}){}", type_name(type, prelude), constant->payload), Precedence::Unary};
  if (!type.is_number()) return {type_name(type, prelude) + "{}"};
  if (type.is_bool()) return {constant->payload != 0 ? "true" : "false"};
  if (type.is_integer()) return integer_literal(static_cast<int64_t>(constant->payload), type.scalar, prelude);
  const Text real = real_literal(std::bit_cast<double>(constant->payload), type == ir::kFloat32);
  return is_half(type.scalar) ? convert(real, Scalar::Float64, type.scalar, prelude) : real;
}

Text convert(const Text& value, Scalar from, Scalar to, Prelude& prelude) {
  if (from == to) return value;
  if (is_half(from)) {
    prelude.need(Part::Half);
    return convert(call("cpy::to_float", {value}), Scalar::Float32, to, prelude);
  }
  if (to == Scalar::Bool) return binary(value, "!=", Precedence::Comparison, {"0"});
  if (is_half(to)) {
    prelude.need(Part::Half);
    const std::string round = fmt::format("cpy::to_{}", name_of(to));
    if (is_float(from)) return call(round, {value});
    if (size_bytes(from) == 8) return call(round, {call("cpy::sticky_double", {value})});
    return call(round, {call(size_bytes(from) == 4 ? "double" : "float", {value})});
  }
  if (is_float(from) && is_integer(to)) {
    prelude.need(Part::Floats);
    return call(fmt::format("cpy::truncate<{}>", scalar_name(to, prelude)), {value});
  }
  return call(scalar_name(to, prelude), {value});
}

std::string quoted(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\') {
      result += {'\\', c};
    } else if (c == '\n') {
      result += "\\n";
    } else if (byte < 0x20 || byte >= 0x7f || c == '?') {  // Question marks could form trigraphs.
      result += fmt::format("\\{:03o}", byte);
    } else {
      result += c;
    }
  }
  return result + '"';
}

}  // namespace cudapy::emit
