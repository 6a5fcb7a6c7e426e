#include "compiler/support/unicode.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "compiler/support/utf8.h"

namespace cudapy {
namespace {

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
    const auto* row = std::partition_point(std::begin(kDecompositions), std::end(kDecompositions),
                                           [&](const Decomposition& each) { return each.code < next.code; });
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

CharacterTraits character_traits(char32_t code) {
  const Run* run =
      std::partition_point(kRuns + 1, std::end(kRuns), [&](const Run& each) { return each.first <= code; }) - 1;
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
