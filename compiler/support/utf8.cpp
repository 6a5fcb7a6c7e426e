#include "compiler/support/utf8.h"

#include <array>

namespace cudapy {
namespace {

/// The smallest code that needs 1, 2, 3 and 4 bytes, then the first that does not exist.
constexpr std::array<char32_t, 5> kFirstCode = {0, 0x80, 0x800, 0x10000, 0x110000};

bool is_encodable(char32_t code) { return code < kFirstCode[4] && (code < 0xD800 || code > 0xDFFF); }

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

}  // namespace cudapy
