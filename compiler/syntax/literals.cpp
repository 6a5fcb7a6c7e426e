#include "compiler/syntax/literals.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "compiler/support/diagnostic.h"
#include "compiler/support/unicode.h"

namespace cudapy::syntax {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

int base_of(std::string_view number) {
  const size_t letter = number.size() < 2 ? kNowhere : std::string_view("xXoObB").find(number[1]);
  return letter == kNowhere ? 10 : std::array{16, 8, 2}[letter / 2];
}

/// For a decimal that no double holds: whether it is too large, as against too small.
bool overflows(std::string_view number) {
  const std::string_view digits = number.substr(0, number.find_first_of("eE"));
  double magnitude = static_cast<double>(std::min(digits.find('.'), digits.size())) -
                     static_cast<double>(digits.find_first_not_of("0."));
  if (digits.size() < number.size()) {
    double exponent = 0;
    for (const char c : number.substr(number.find_first_not_of("eE+-", digits.size())))
      exponent = exponent * 10 + (c - '0');
    magnitude += number[digits.size() + 1] == '-' ? -exponent : exponent;
  }
  return magnitude > 0;
}

double decimal_value(std::string_view number) {
  double value = 0;
  if (std::from_chars(number.data(), number.data() + number.size(), value).ec == std::errc()) return value;
  return overflows(number) ? std::numeric_limits<double>::infinity() : 0;
}

double huge_value(std::string_view digits, int base) {
  if (base == 10) return decimal_value(digits);
  // The leading 60 bits or more, with the last set if any later one is, round as the whole number does.
  uint64_t leading = 0;
  double scale = 1;
  for (const char& c : digits) {
    uint64_t digit = 0;
    std::from_chars(&c, &c + 1, digit, base);
    if (leading >> 60U == 0) {
      leading = leading * static_cast<uint64_t>(base) + digit;
    } else {
      leading |= digit != 0 ? 1 : 0;
      scale *= base;
    }
  }
  return static_cast<double>(leading) * scale;
}

class StringDecoder {
 public:
  StringDecoder(Span body, const StringStyle& style, std::string& value)
      : body_(body), text_(body.text()), style_(style), value_(value) {}

  bool run() {
    while (at_ < text_.size()) {
      start_ = at_;
      const char c = text_[at_++];
      if (style_.bytes && static_cast<unsigned char>(c) >= 0x80) {
        fail("a bytes literal holds only ASCII characters", "write the byte as an escape, such as `\\xe9`");
      }
      if (c == '\\' && !style_.raw && at_ < text_.size()) {
        decode_escape();
        continue;
      }
      value_ += c;
      if (style_.doubled_braces && (c == '{' || c == '}')) ++at_;
    }
    return has_named_escape_;
  }

 private:
  [[noreturn]] void fail(std::string message, std::string fix) const {
    const Span where{body_.file, body_.begin + static_cast<uint32_t>(start_), body_.begin + static_cast<uint32_t>(at_)};
    throw CompileError({Problem::Literal, where, std::move(message), std::move(fix)});
  }

  [[noreturn]] void fail_escape() const {
    fail("this escape is incomplete or names no character", "for a plain backslash, write `\\\\` or use a raw string");
  }

  void decode_escape() {
    constexpr std::string_view kLetters = "\\'\"abfnrtv";
    constexpr std::string_view kMeanings = "\\'\"\a\b\f\n\r\t\v";
    const char c = text_[at_++];
    if (const size_t index = kLetters.find(c); index != kNowhere) {
      value_ += kMeanings[index];
    } else if (c >= '0' && c <= '7') {
      --at_;
      decode_code(8, 3);
    } else if (c == 'x') {
      decode_code(16, 2);
    } else if ((c == 'u' || c == 'U') && !style_.bytes) {
      decode_code(16, c == 'u' ? 4 : 8);
    } else if (c == 'N' && !style_.bytes) {
      keep_named_escape();
    } else if (c != '\n') {
      value_ += '\\';
      --at_;
    }
  }

  void decode_code(int base, size_t size) {
    const std::string_view digits = text_.substr(at_, size);
    uint32_t code = 0;
    const auto read = static_cast<size_t>(
        std::from_chars(digits.data(), digits.data() + digits.size(), code, base).ptr - digits.data());
    at_ += read;
    if ((base == 16 && read < size) || code > 0x10FFFF) fail_escape();
    if (style_.bytes) {
      value_ += static_cast<char>(code);
    } else {
      append_utf8(value_, code);
    }
  }

  void keep_named_escape() {
    const size_t close = text_.find('}', at_);
    if (close == kNowhere || text_[at_] != '{') fail_escape();
    at_ = close + 1;
    value_ += text_.substr(start_, at_ - start_);
    has_named_escape_ = true;
  }

  Span body_;
  std::string_view text_;
  const StringStyle& style_;
  std::string& value_;
  size_t start_ = 0;
  size_t at_ = 0;
  bool has_named_escape_ = false;
};

}  // namespace

void decode_number(std::string_view text, Constant& constant) {
  std::string digits(text);
  std::erase(digits, '_');
  const int base = base_of(digits);
  if (base == 10 && digits.find_first_of(".eEjJ") != kNowhere) {
    const bool imaginary = digits.back() == 'j' || digits.back() == 'J';
    if (imaginary) digits.pop_back();
    constant.type = imaginary ? Constant::Type::Imaginary : Constant::Type::Float;
    constant.real = decimal_value(digits);
    return;
  }
  if (base != 10) digits.erase(0, 2);
  constant.type = Constant::Type::Int;
  constant.too_big =
      std::from_chars(digits.data(), digits.data() + digits.size(), constant.integer, base).ec != std::errc();
  constant.real = constant.too_big ? huge_value(digits, base) : static_cast<double>(constant.integer);
}

StringStyle style_of(std::string_view literal) {
  const std::string_view prefix = literal.substr(0, literal.find_first_of("'\""));
  const std::string_view rest = literal.substr(prefix.size());
  const uint32_t quotes = rest.starts_with("'''") || rest.starts_with(R"(""")") ? 3 : 1;
  return {.raw = prefix.find_first_of("rR") != kNowhere,
          .bytes = prefix.find_first_of("bB") != kNowhere,
          .doubled_braces = prefix.find_first_of("fF") != kNowhere,
          .opening_size = static_cast<uint32_t>(prefix.size()) + quotes,
          .closing_size = quotes};
}

bool decode_string(Span body, const StringStyle& style, std::string& value) {
  return StringDecoder(body, style, value).run();
}

}  // namespace cudapy::syntax
