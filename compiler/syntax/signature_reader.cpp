#include "compiler/syntax/signature_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "compiler/support/diagnostic.h"
#include "compiler/support/limits.h"
#include "compiler/support/suggest.h"
#include "compiler/support/unicode.h"
#include "compiler/syntax/identifiers.h"

namespace cudapy::syntax {
namespace {

using Alias = std::pair<std::string_view, Scalar>;

constexpr auto kCAliases = std::to_array<Alias>(
    {{"int", Scalar::Int32}, {"float", Scalar::Float32}, {"double", Scalar::Float64}, {"bool_", Scalar::Bool}});

constexpr auto kNumbaAliases = std::to_array<Alias>({
    {"boolean", Scalar::Bool},     {"bool_", Scalar::Bool},         {"b1", Scalar::Bool},
    {"i1", Scalar::Int8},          {"i2", Scalar::Int16},           {"i4", Scalar::Int32},
    {"i8", Scalar::Int64},         {"u1", Scalar::UInt8},           {"u2", Scalar::UInt16},
    {"u4", Scalar::UInt32},        {"u8", Scalar::UInt64},          {"f2", Scalar::Float16},
    {"f4", Scalar::Float32},       {"f8", Scalar::Float64},         {"c8", Scalar::Complex64},
    {"c16", Scalar::Complex128},   {"complex", Scalar::Complex128}, {"char", Scalar::Int8},
    {"uchar", Scalar::UInt8},      {"byte", Scalar::UInt8},         {"short", Scalar::Int16},
    {"ushort", Scalar::UInt16},    {"intc", Scalar::Int32},         {"uintc", Scalar::UInt32},
    {"int", Scalar::Int64},        {"int_", Scalar::Int64},         {"intp", Scalar::Int64},
    {"long_", Scalar::Int64},      {"longlong", Scalar::Int64},     {"ssize_t", Scalar::Int64},
    {"uint", Scalar::UInt64},      {"uintp", Scalar::UInt64},       {"ulong", Scalar::UInt64},
    {"ulonglong", Scalar::UInt64}, {"size_t", Scalar::UInt64},      {"float_", Scalar::Float32},
    {"float", Scalar::Float64},    {"double", Scalar::Float64},
});

/// Words of C and Python that signatures do not have.
constexpr auto kForeignWords = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"char", "write `int8` or `uint8`"},
    {"short", "write `int16`"},
    {"long", "write `int64`"},
    {"unsigned", "write `uint32`, or another sized name"},
    {"size_t", "write `uint64`"},
    {"half", "write `float16`"},
    {"complex", "write `complex64` or `complex128`"},
    {"const", "leave `const` out: an array that is never written is read-only"},
    {"None", "write `void`"},
});

std::span<const Alias> aliases_of(SignatureStyle style) {
  if (style == SignatureStyle::Numba) return kNumbaAliases;
  return kCAliases;
}

std::string suggest_type(std::string_view word, SignatureStyle style) {
  for (const auto& [foreign, fix] : kForeignWords) {
    if (word == foreign) return std::string(fix);
  }
  std::vector<std::string> names = {"void"};
  for (const Alias& alias : aliases_of(style)) names.emplace_back(alias.first);
  for (int scalar = 0; scalar <= static_cast<int>(Scalar::Complex128); ++scalar) {
    names.emplace_back(name_of(static_cast<Scalar>(scalar)));
  }
  return did_you_mean(word, names);
}

}  // namespace

std::optional<DataType> type_named(std::string_view name, SignatureStyle style) {
  if (name == "void" || (style == SignatureStyle::Numba && name == "none")) return DataType{};
  std::optional<Scalar> scalar = scalar_named(name);
  for (const Alias& alias : aliases_of(style)) {
    if (alias.first == name) scalar = alias.second;
  }
  if (!scalar) return std::nullopt;
  return DataType{DataType::Kind::Value, {*scalar}};
}

bool resembles_type(std::string_view word) {
  return type_named(word, SignatureStyle::C) || !suggest_type(word, SignatureStyle::C).empty();
}

SignatureReader::SignatureReader(std::span<const Span> pieces, SignatureStyle style)
    : later_pieces_(pieces), style_(style) {
  enter_next_piece();
  previous_end_ = at_;
}

void SignatureReader::enter_next_piece() {
  piece_ = later_pieces_.front();
  later_pieces_ = later_pieces_.subspan(1);
  at_ = piece_.begin;
  while (rest().starts_with('#')) ++at_;
  skip_spaces();
}

void SignatureReader::skip_spaces() {
  // Python lets a comment hold the spaces that web pages put in pasted code.
  constexpr std::u32string_view kSpaces = U" \t\f\n\u00A0\u2002\u2003\u2009\u200B\u202F\u3000";
  while (!rest().empty()) {
    const Utf8Character next = first_character(rest());
    if (kSpaces.find(next.code) == std::u32string_view::npos) break;
    at_ += static_cast<uint32_t>(next.size_bytes);
  }
  if (rest().starts_with('#')) at_ = piece_.end;
}

void SignatureReader::skip_to_text() {
  while (rest().empty() && !later_pieces_.empty()) enter_next_piece();
}

Span SignatureReader::take(size_t size) {
  const uint32_t begin = at_;
  previous_end_ = at_ += static_cast<uint32_t>(size);
  skip_spaces();
  return span_from(begin);
}

Span SignatureReader::word() {
  const size_t size = name_size(rest());
  return size > 0 && !is_digit(rest()[0]) ? take(size) : Span{piece_.file, at_, at_};
}

bool SignatureReader::accept(std::string_view symbol) {
  if (!rest().starts_with(symbol)) return false;
  take(symbol.size());
  return true;
}

bool SignatureReader::accept_later(std::string_view symbol) {
  skip_to_text();
  return accept(symbol);
}

void SignatureReader::fail_expected(std::string_view what) const {
  const auto size = static_cast<uint32_t>(std::max<size_t>(name_size(rest()), 1));
  throw CompileError({Problem::MalformedSignature,
                      rest().empty() ? span_from(previous_end_) : Span{piece_.file, at_, at_ + size},
                      fmt::format("malformed signature: expected {}", what),
                      style_ == SignatureStyle::C ? "a signature looks like `void (int n, float* x, double[:, :] m)`"
                                                  : "a signature looks like `void(int32, float32[:], float64[:, :])`"});
}

SignatureComment SignatureReader::signature() {
  SignatureComment result;
  const uint32_t begin = at_;
  const bool numba = style_ == SignatureStyle::Numba;
  if (numba && rest().find('(') == std::string_view::npos) {
    // Numba evaluates the text, so a tuple of types needs no parentheses.
    do {
      parameter(result);
    } while (accept(",") && !rest().empty());
  } else {
    if (!numba || !rest().starts_with('(')) result.signature.result = type();
    result.result_span = span_from(begin);
    if (!accept_later("(")) fail_expected("`(`");
    parameters(result);
  }
  result.span = span_from(begin);
  accept(";");
  if (!rest().empty()) fail_expected("nothing after the parameters");
  return result;
}

void SignatureReader::parameters(SignatureComment& into) {
  while (!accept_later(")")) {
    if (into.parameters.empty()) {
      // C's way to say that there are none.
      SignatureReader ahead = *this;
      if (ahead.word().text() == "void" && ahead.accept(")")) {
        *this = ahead;
        return;
      }
    }
    parameter(into);
    if (!accept_later(",") && !rest().starts_with(')')) fail_expected("`,` or `)`");
  }
}

void SignatureReader::parameter(SignatureComment& into) {
  const uint32_t begin = at_;
  const DataType parameter_type = type();
  if (parameter_type.kind == DataType::Kind::Void) {
    throw CompileError({Problem::MalformedSignature, span_from(begin), "a parameter cannot be `void`",
                        "give its type, such as `int` or `float*`"});
  }
  skip_to_text();
  std::string name = normalize_name(word().text());
  into.signature.parameters.push_back(parameter_type);
  into.parameters.push_back({span_from(begin), std::move(name)});
}

DataType SignatureReader::type() {
  Span name = word();
  while (style_ == SignatureStyle::Numba && accept(".")) name = word();
  if (name.text().empty()) fail_expected("a type");
  std::optional<DataType> result = type_named(name.text(), style_);
  if (!result) {
    const std::string fix = suggest_type(name.text(), style_);
    throw CompileError({Problem::UnknownType, name, fmt::format("unknown type `{}` in the signature", name.text()),
                        fix.empty() ? "use `bool`, `int`, `float`, `double`, or a sized name such as `uint8`" : fix});
  }
  const bool is_void = result->kind == DataType::Kind::Void;
  while (accept("*")) ++result->rank;
  const bool ragged = result->rank > 1;
  if (result->rank == 0 && accept("[")) result->rank = dimensions();
  if (result->rank == 0) return *result;
  if (is_void)
    throw CompileError({Problem::MalformedSignature, span_from(name.begin), "an array cannot hold `void`",
                        "give the type of its elements"});
  if (result->rank > limits::kRank) {
    throw CompileError({Problem::TooManyDimensions, span_from(name.begin),
                        fmt::format("too many dimensions: the limit is {}", limits::kRank), "merge some of them"});
  }
  result->kind = ragged ? DataType::Kind::Ragged : DataType::Kind::Array;
  return *result;
}

int SignatureReader::dimensions() {
  int rank = 0;
  do {
    if (!accept_later(":")) fail_expected("`:`, one for each dimension");
    if (accept(":")) accept("1");
    ++rank;
  } while (accept_later(","));
  if (!accept("]")) fail_expected("`,` or `]`");
  return rank;
}

Signature parse_signature(std::string_view text, SignatureStyle style) {
  const SourceFile file("<signature>", text);
  const Span whole{&file, 0, static_cast<uint32_t>(file.text().size())};
  try {
    return SignatureReader({&whole, 1}, style).signature().signature;
  } catch (CompileError& error) {
    error.forget_spans();
    throw;
  }
}

}  // namespace cudapy::syntax
