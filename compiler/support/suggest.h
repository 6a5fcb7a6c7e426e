#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cudapy {

/// "did you mean `x`?" for the candidate that `word` most likely misspells, or "" if none is near. It serves as a
/// diagnostic's fix.
std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace cudapy
