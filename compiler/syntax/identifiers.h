#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace cudapy::syntax {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// The size in bytes of the run of characters that starts `text` and that Python allows in a name.
size_t name_size(std::string_view text);

/// Python compares names in Unicode's form NFKC.
std::string normalize_name(std::string_view name);

}  // namespace cudapy::syntax
