#pragma once

// How the real threads of a block share the work of the user's loops. Every number is a power of two, and no choice of
// them changes a bit of any result.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

namespace cudapy::opt {

/// What any GPU from sm_75 on gives a block without being asked.
constexpr int64_t kSharedBytes = 48 << 10;

/// For a loop whose loads each ignore a thread index: a block takes a tile of the user's threads, and loads each value
/// once for a whole row or column of it. Arrays are by side: rows, then columns.
struct StagedTiles {
  std::array<int64_t, 2> lanes = {16, 16};
  /// The user's threads to a real one.
  std::array<int64_t, 2> each = {8, 8};
  /// The iterations that are staged at a time, and how many of those are written out.
  int64_t depth = 16;
  int64_t unroll = 16;
  /// See `Module::resident_blocks`.
  int64_t resident = 2;
  /// Where the device has float64 matrix units, they take four iterations at a time.
  bool on_matrix_units = false;

  int64_t block_threads() const { return lanes[0] * lanes[1]; }
  int64_t covered(int side) const { return lanes[side] * each[side]; }
};

/// For loops that each thread has to itself: several lanes serve one of the user's threads, its row. From the lowest,
/// the digits of a real thread's number are `near`, `rows` and `far`.
struct SharedRows {
  int64_t near = 8;
  int64_t rows = 4;
  int64_t far = 1;
  /// The iterations that a lane takes at a time.
  int64_t each = 8;
  int64_t resident = 1;

  int64_t block_threads() const { return near * rows * far; }
  int64_t lanes() const { return near * far; }
  int64_t chunk() const { return lanes() * each; }
};

using Schedule = std::variant<StagedTiles, SharedRows>;

/// One line: "tiles", "matrix" or "rows", and then the numbers in the order above.
std::string to_text(const Schedule& schedule);
/// Throws std::invalid_argument unless `text` is such a line.
Schedule parse_schedule(std::string_view text);

}  // namespace cudapy::opt
