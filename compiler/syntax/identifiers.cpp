#include "compiler/syntax/identifiers.h"

#include <algorithm>

#include "compiler/support/unicode.h"

namespace cudapy::syntax {

size_t name_size(std::string_view text) {
  size_t size = 0;
  while (size < text.size()) {
    const char c = text[size];
    if (is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
      ++size;
      continue;
    }
    const Utf8Character next = first_character(text.substr(size));
    if (next.code < 0x80 || !character_traits(next.code).in_name) break;
    size += next.size_bytes;
  }
  return size;
}

std::string normalize_name(std::string_view name) {
  const bool ascii = std::ranges::all_of(name, [](unsigned char c) { return c < 0x80; });
  return ascii ? std::string(name) : to_nfkc(name);
}

}  // namespace cudapy::syntax
