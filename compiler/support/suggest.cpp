#include "compiler/support/suggest.h"

#include <algorithm>

namespace cudapy {
namespace {

constexpr size_t kLongestWord = 64;
constexpr size_t kEditCost = 2;
constexpr size_t kCaseCost = 1;

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

size_t replacement_cost(char a, char b) {
  if (a == b) return 0;
  return lower(a) == lower(b) ? kCaseCost : kEditCost;
}

/// The edit distance, in which swapping two neighbours is one edit.
size_t distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = (i + j) * kEditCost;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + kEditCost, cost[i][j - 1] + kEditCost,
                             cost[i - 1][j - 1] + replacement_cost(a[i - 1], b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + kEditCost);
      }
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace

std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates) {
  if (word.size() > kLongestWord) return "";
  const std::string* best = nullptr;
  size_t best_distance = 0;
  for (const std::string& candidate : candidates) {
    if (candidate == word || candidate.size() > kLongestWord) continue;
    const size_t allowed = std::max(kCaseCost, std::max(word.size(), candidate.size()) * kEditCost / 3);
    const size_t found = distance(word, candidate);
    if (found > allowed) continue;
    // Ties go by spelling, so the answer does not depend on the order of the candidates.
    if (best == nullptr || found < best_distance || (found == best_distance && candidate < *best)) {
      best = &candidate;
      best_distance = found;
    }
  }
  return best != nullptr ? "did you mean `" + *best + "`?" : "";
}

}  // namespace cudapy
