#pragma once

// Unicode's database, as the Python that built cudapy has it.

#include <cstdint>
#include <string>
#include <string_view>

namespace cudapy {

struct CharacterTraits {
  bool in_name;     ///< Python allows it after the first letter of a name.
  uint8_t columns;  ///< On a terminal.
  uint8_t combining_class;
};

CharacterTraits character_traits(char32_t code);

/// The form NFKC of UTF-8 text whose characters are all allowed in a name.
std::string to_nfkc(std::string_view name);

}  // namespace cudapy
