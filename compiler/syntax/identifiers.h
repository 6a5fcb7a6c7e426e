#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace cudapy::syntax {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// The size in bytes of the run of letters, digits and underscores that starts `text`. Every name that Python accepts
/// is accepted; so are the symbols of some scripts, which Python refuses.
size_t name_size(std::string_view text);

/// Python compares names in Unicode's form NFKC. This gives that form for the micro sign and other variants of Latin
/// and Greek letters, for raised, lowered, wide and mathematical letters, and for the common accents.
std::string normalize_name(std::string_view name);

}  // namespace cudapy::syntax
