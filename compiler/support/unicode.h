#pragma once

// UTF-8, and Unicode's database as the Python that built cudapy has it.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace cudapy {

constexpr char32_t kReplacementCharacter = 0xFFFD;

struct Utf8Character {
  char32_t code = kReplacementCharacter;
  size_t size_bytes = 1;
  bool valid = false;
};

/// The character at the front of `text`, which must not be empty. A byte that starts none is one invalid character.
Utf8Character first_character(std::string_view text);

size_t count_characters(std::string_view text);

/// The offset of the first byte that is not UTF-8, or npos.
size_t find_invalid_utf8(std::string_view text);

/// A surrogate, which UTF-8 cannot hold, becomes the replacement character.
void append_utf8(std::string& text, char32_t code);

struct CharacterTraits {
  bool in_name;     ///< Python allows it after the first letter of a name.
  uint8_t columns;  ///< On a terminal.
  uint8_t combining_class;
};

CharacterTraits character_traits(char32_t code);

/// The form NFKC of UTF-8 text whose characters are all allowed in a name.
std::string to_nfkc(std::string_view name);

}  // namespace cudapy
