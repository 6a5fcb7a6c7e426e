#pragma once

// What the policy of schedules knows of a launch's sizes.

#include <algorithm>
#include <bit>
#include <vector>

#include "compiler/schedule/candidates.h"

namespace cudapy::opt {

inline int64_t power_of_two(int bits) { return int64_t{1} << std::max(bits, 0); }

inline int64_t power_below(int64_t limit) {
  return static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(limit, 1)));
}

inline int64_t power_above(int64_t limit) {
  return static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max<int64_t>(limit, 1)));
}

/// The most parts that leave each `least` iterations, up to as many as make `wanted` of `given`.
inline int64_t parts_for(int64_t given, int64_t wanted, int64_t length, int64_t least) {
  constexpr int64_t kMostParts = 4096;
  return power_below(std::min({wanted / std::max<int64_t>(given, 1), length / least, kMostParts}));
}

// The policy for each kind of schedule. Each appends its candidates, the likeliest first.
void add_tiles(const Summary& summary, const Facts& facts, std::vector<Schedule>& to);
void add_sweeps(const Summary& summary, const Facts& facts, Candidates& to);
void add_narrow_tiles(const Summary& summary, const Facts& facts, std::vector<Schedule>& to);
void add_rows(const Summary& summary, const Context& context, Candidates& to);

}  // namespace cudapy::opt
