// The host's side of prints and faults: values as Python formats them.
#pragma once

#include "common/records.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <string>

namespace cudapy::host {

enum class Kind { None, Bool, Signed, Unsigned, Float, Double, ComplexFloat, ComplexDouble };

// [[fill]align][sign][z][#][0][width][grouping][.precision][type]
struct Spec {
  std::string fill = " ";
  char align = 0, sign = 0, grouping = 0, type = 0;
  bool positive_zero = false, alternate = false;
  long width = 0, precision = -1;

  explicit Spec(const char* at) {
    const auto take = [&](const char* choices) { return *at != 0 && strchr(choices, *at) ? *at++ : '\0'; };
    const auto number = [&] { return isdigit(*at) ? strtol(at, const_cast<char**>(&at), 10) : 0; };
    size_t first = *at != 0;
    while ((at[first] & 0xc0) == 0x80) ++first;
    const bool has_fill = first != 0 && at[first] != 0 && strchr("<>=^", at[first]);
    if (has_fill) fill.assign(at, first), at += first;
    align = take("<>=^");
    sign = take("+- ");
    positive_zero = take("z");
    alternate = take("#");
    if (take("0") && !has_fill) fill = "0", align = align ? align : '=';
    width = number();
    grouping = take(",_");
    if (take(".")) precision = number();
    type = *at;
  }
};

inline std::string printed(const char* format, long precision, double value) {
  std::string text(snprintf(nullptr, 0, format, int(precision), value), ' ');
  snprintf(&text[0], text.size() + 1, format, int(precision), value);
  return text;
}

// The fewest digits that read back as the same number.
inline std::string shortest(double magnitude, bool single) {
  std::string text;
  long decimals = -1;
  do text = printed("%.*e", ++decimals, magnitude);
  while (decimals < 16 && (single ? strtof(text.c_str(), nullptr) : strtod(text.c_str(), nullptr)) != magnitude);
  const long exponent = atol(text.c_str() + text.find('e') + 1);
  if (exponent < -4 || exponent >= 16) return text;
  return printed("%.*f", decimals > exponent ? decimals - exponent : 1, strtod(text.c_str(), nullptr));
}

inline std::string real_digits(double magnitude, bool single, const Spec& spec) {
  const long precision = spec.precision < 0 ? 6 : spec.precision;
  if (spec.type == '%') return printed("%.*f%%", precision, 100 * magnitude);
  if (spec.type != 0) {
    const std::string format = std::string(spec.alternate ? "%#.*" : "%.*") + (spec.type == 'n' ? 'g' : spec.type);
    return printed(format.c_str(), precision, magnitude);
  }
  if (!isfinite(magnitude)) return isnan(magnitude) ? "nan" : "inf";
  if (spec.precision < 0) return shortest(magnitude, single);
  std::string text = printed("%.*g", precision, magnitude);
  if (text.find_first_of(".e") != std::string::npos) return text;
  if (long(text.size()) < precision) return text + ".0";
  text = printed("%.*e", precision > 0 ? precision - 1 : 0, magnitude);
  const size_t exponent = text.find('e');
  const size_t last = precision > 1 ? text.find_last_not_of('0', exponent - 1) : 0;
  return text.substr(0, text[last] == '.' ? last : last + 1) + text.substr(exponent);
}

inline std::string padded(const std::string& sign, const std::string& digits, const Spec& spec, char default_align) {
  const auto fill = [&](long count) {
    std::string text;
    while (count-- > 0) text += spec.fill;
    return text;
  };
  long missing = spec.width - long(sign.size());
  for (const char byte : digits) missing -= (byte & 0xC0) != 0x80;
  const char align = spec.align ? spec.align : default_align;
  if (align == '=') return sign + fill(missing) + digits;
  const long before = align == '<' ? 0 : align == '^' ? missing / 2 : missing;
  return fill(before) + sign + digits + fill(missing - before);
}

inline std::string number_text(bool negative, const std::string& prefix, std::string digits, bool decimal,
                               const Spec& spec) {
  const std::string sign = (negative ? "-" : spec.sign == '+' ? "+" : spec.sign == ' ' ? " " : "") + prefix;
  if (spec.grouping) {
    const long size = decimal ? 3 : 4;
    long whole = decimal ? strspn(digits.c_str(), "0123456789") : digits.size();
    const bool zero_padded = whole > 0 && spec.fill == "0" && spec.align == '=';
    for (; zero_padded && long(sign.size() + digits.size()) + (whole - 1) / size < spec.width; ++whole)
      digits.insert(0, "0");
    while ((whole -= size) > 0) digits.insert(whole, 1, spec.grouping);
  }
  return padded(sign, digits, spec, '>');
}

inline std::string real_text(double value, bool single, const Spec& spec) {
  const std::string digits = real_digits(fabs(value), single, spec);
  const bool negative = signbit(value) && !isnan(value) && !(spec.positive_zero && atof(digits.c_str()) == 0);
  return number_text(negative, "", digits, true, spec);
}

inline std::string utf8_of(cpy::Word code) {
  if (code > 0x10FFFF) code = 0xFFFD;
  const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  std::string text(1, char((more == 0 ? 0 : 0xFF80 >> more) | code >> 6 * more));
  for (int i = more - 1; i >= 0; --i) text += char(0x80 | (code >> 6 * i & 0x3F));
  return text;
}

inline std::string integer_text(bool negative, cpy::Word magnitude, const Spec& spec) {
  if (spec.type != 0 && strchr("eEfFgG%", spec.type))
    return real_text(negative ? -double(magnitude) : magnitude, false, spec);
  if (spec.type == 'c') return padded("", utf8_of(magnitude), spec, '>');
  const cpy::Word base = spec.type == 'b' ? 2 : spec.type == 'o' ? 8 : tolower(spec.type) == 'x' ? 16 : 10;
  std::string digits;
  do digits.insert(0, 1, (spec.type == 'X' ? "0123456789ABCDEF" : "0123456789abcdef")[magnitude % base]);
  while (magnitude /= base);
  return number_text(negative, spec.alternate && base != 10 ? std::string{'0', spec.type} : "", digits, base == 10,
                     spec);
}

inline std::string complex_text(double real, double imaginary, bool single, const Spec& spec) {
  Spec each = spec;
  each.width = 0;
  const auto part = [&](double value) {
    const std::string text = real_text(value, single, each);
    const bool whole = spec.type == 0 && text.size() > 2 && text.compare(text.size() - 2, 2, ".0") == 0;
    return whole ? text.substr(0, text.size() - 2) : text;
  };
  if (spec.type == 0 && real == 0 && !signbit(real)) return padded("", part(imaginary) + "j", spec, '>');
  std::string text = part(real);
  each.sign = '+';
  text += part(imaginary) + "j";
  return padded("", spec.type == 0 ? "(" + text + ")" : text, spec, '>');
}

inline double as_double(cpy::Word word) {
  double value;
  memcpy(&value, &word, sizeof value);
  return value;
}

// Moves `words` past the value.
inline std::string value_text(Kind kind, const char* format, const cpy::Word*& words) {
  const Spec spec(format);
  const cpy::Word word = *words++;
  if (kind == Kind::Bool && *format == 0) return word ? "True" : "False";
  if (kind == Kind::Signed && (long long)word < 0) return integer_text(true, 0 - word, spec);
  if (kind <= Kind::Unsigned) return integer_text(false, word, spec);
  if (kind <= Kind::Double) return real_text(as_double(word), kind == Kind::Float, spec);
  return complex_text(as_double(word), as_double(*words++), kind == Kind::ComplexFloat, spec);
}

// `as_string` is for !s, !r and !a.
inline std::string formatted(Kind kind, bool as_string, const char* format, const cpy::Word* words) {
  if (!as_string) return value_text(kind, format, words);
  const Spec spec(format);
  return padded("", value_text(kind, "", words).substr(0, spec.precision), spec, '<');
}

}  // namespace cudapy::host
