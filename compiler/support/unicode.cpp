#include "compiler/support/unicode.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

namespace cudapy {
namespace {

/// The smallest code that needs 1, 2, 3 and 4 bytes, then the first that does not exist.
constexpr std::array<char32_t, 5> kFirstCode = {0, 0x80, 0x800, 0x10000, 0x110000};

bool is_encodable(char32_t code) { return code < kFirstCode[4] && (code < 0xD800 || code > 0xDFFF); }

// The rows of the tables, which cmake/unicode_tables.py writes in order of their codes.
struct Run {
  char32_t first;
  bool in_name;
  uint8_t columns, combining_class;
};
struct Decomposition {
  char32_t code, part;
};
struct Composition {
  char32_t first, second, composed;
};
#include "embedded/unicode_tables.inc"

int class_of(char32_t code) { return character_traits(code).combining_class; }

std::u32string decompose(std::string_view name) {
  std::u32string codes;
  while (!name.empty()) {
    const Utf8Character next = first_character(name);
    name.remove_prefix(next.size_bytes);
    const auto* row = std::ranges::lower_bound(kDecompositions, next.code, {}, &Decomposition::code);
    const size_t size = codes.size();
    for (; row != std::end(kDecompositions) && row->code == next.code; ++row) codes += row->part;
    if (codes.size() == size) codes += next.code;
  }
  for (auto marks = codes.begin(); marks != codes.end();) {
    const auto end = std::find_if(marks + 1, codes.end(), [](char32_t code) { return class_of(code) == 0; });
    std::stable_sort(marks, end, [](char32_t a, char32_t b) { return class_of(a) < class_of(b); });
    marks = end;
  }
  return codes;
}

/// Joins `mark` to `letter`, if one character stands for both.
bool compose(char32_t& letter, char32_t mark) {
  const auto* row = std::partition_point(std::begin(kCompositions), std::end(kCompositions), [&](const auto& each) {
    return std::pair(each.first, each.second) < std::pair(letter, mark);
  });
  if (row == std::end(kCompositions) || row->first != letter || row->second != mark) return false;
  letter = row->composed;
  return true;
}

}  // namespace

Utf8Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1, true};
  if (lead < 0xC0 || lead >= 0xF8) return {};
  size_t size = 2;
  if (lead >= 0xE0) size = lead >= 0xF0 ? 4 : 3;
  if (text.size() < size) return {};
  char32_t code = lead & (0x7FU >> size);
  for (size_t i = 1; i < size; ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    if ((byte & 0xC0U) != 0x80) return {};
    code = code << 6U | (byte & 0x3FU);
  }
  if (code < kFirstCode[size - 1] || !is_encodable(code)) return {};
  return {code, size, true};
}

size_t count_characters(std::string_view text) {
  size_t count = 0;
  for (; !text.empty(); ++count) text.remove_prefix(first_character(text).size_bytes);
  return count;
}

size_t find_invalid_utf8(std::string_view text) {
  for (size_t offset = 0; offset < text.size(); ++offset) {
    if (static_cast<unsigned char>(text[offset]) < 0x80) continue;
    const Utf8Character character = first_character(text.substr(offset));
    if (!character.valid) return offset;
    offset += character.size_bytes - 1;
  }
  return std::string_view::npos;
}

void append_utf8(std::string& text, char32_t code) {
  if (!is_encodable(code)) code = kReplacementCharacter;
  unsigned trailing = 0;
  while (code >= kFirstCode[trailing + 1]) ++trailing;
  const unsigned marker = trailing == 0 ? 0 : 0xFF80U >> trailing;
  text += static_cast<char>(marker | code >> (6 * trailing));
  while (trailing-- > 0) text += static_cast<char>(0x80U | (code >> (6 * trailing) & 0x3FU));
}

CharacterTraits character_traits(char32_t code) {
  const Run* run = std::ranges::upper_bound(kRuns + 1, std::end(kRuns), code, {}, &Run::first) - 1;
  return {run->in_name, run->columns, run->combining_class};
}

std::string to_nfkc(std::string_view name) {
  std::u32string codes;
  size_t letter = 0;
  for (const char32_t code : decompose(name)) {
    const bool reaches = !codes.empty() && (letter + 1 == codes.size() || class_of(codes.back()) < class_of(code));
    if (reaches && compose(codes[letter], code)) continue;
    if (class_of(code) == 0) letter = codes.size();
    codes += code;
  }
  std::string text;
  for (const char32_t code : codes) append_utf8(text, code);
  return text;
}

}  // namespace cudapy
