#pragma once

// How the user's threads and loops lie on real threads. Without `reorder`, no choice here changes a bit of any result.
// Counts are powers of two unless noted.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "compiler/schedule/mapping.h"

namespace cudapy::opt {

constexpr int64_t kWarp = 32;
/// Of one load or store.
constexpr int64_t kWidestBytes = 16;
/// What any GPU from sm_75 on gives a block without being asked.
constexpr int64_t kSharedBytes = 48 << 10;

/// "unshared": real threads share no loop, and `Chooser` lays them out.
struct Unshared {};

/// "threads": each real thread runs a tile of the user's. All is by real axis; axis 0 runs along the warp.
struct TilePlan {
  /// The user's axis.
  std::array<int, 3> axis = {0, 1, 2};
  /// Real threads to a block.
  Extents lanes = {1, 1, 1};
  /// The user's threads to a real one.
  Extents tile = {1, 1, 1};
  /// Along axis 0 a tile's threads are `lanes[0]` apart, so that narrow accesses of a warp fall side by side.
  /// Otherwise they are neighbours, so that their accesses merge.
  bool spread = false;

  int64_t copies() const { return tile[0] * tile[1] * tile[2]; }
  int64_t block_threads() const { return lanes[0] * lanes[1] * lanes[2]; }
  int64_t spacing(int real) const { return real == 0 && spread ? lanes[0] : 1; }
};

/// "tiles", for a loop whose loads each ignore a thread index: a block takes a tile of the user's threads, and loads
/// each value once for a whole row or column of it. Arrays are by side: rows, then columns.
struct StagedTiles {
  std::array<int64_t, 2> lanes = {16, 16};
  /// The user's threads to a real one.
  std::array<int64_t, 2> each = {8, 8};
  /// The iterations that are staged at a time, and how many of those are written out.
  int64_t depth = 16;
  int64_t unroll = 16;
  /// Any number: see `Module::resident_blocks`.
  int64_t resident = 2;
  /// "matrix": where the device has float64 matrix units, they take four iterations at a time.
  bool on_matrix_units = false;
  /// "stages": if not 1, shared memory holds this many times `depth` iterations, and a term that is just a load is
  /// copied there without passing through a register.
  int64_t stages = 1;

  int64_t block_threads() const { return lanes[0] * lanes[1]; }
  int64_t covered(int side) const { return lanes[side] * each[side]; }
};

/// "narrow", for such a loop that adds up products of 16-bit floats or of bytes, which the matrix units do.
struct NarrowTiles {
  static constexpr int64_t kGroupThreads = 128;
  static constexpr int64_t kSlabRows = 64;

  /// Of four warps. Each has `slabs` slabs of the tile, across all its columns.
  int64_t groups = 2;
  int64_t slabs = 1;
  int64_t columns = 256;
  /// Any number from 2.
  int64_t stages = 4;
  int64_t resident = 1;
  /// "hopper": a whole group makes one instruction, where otherwise each warp does.
  bool by_groups = false;

  int64_t block_threads() const { return groups * kGroupThreads; }
  int64_t covered(int side) const { return side == 0 ? groups * slabs * kSlabRows : columns; }
};

/// "rows", for loops that each thread has to itself: several lanes serve one of the user's threads, its row. From the
/// lowest, the digits of a real thread's number are `near`, `rows` and `far`.
struct SharedRows {
  int64_t near = 8;
  int64_t rows = 4;
  int64_t far = 1;
  /// The iterations that a lane takes at a time.
  int64_t each = 8;
  int64_t resident = 1;
  /// "copies": the neighbouring rows that each lane serves.
  int64_t copies = 1;
  /// "long": if not 1, rows that are far longer than a chunk are left to a whole warp, and this is its `each`.
  int64_t each_of_long = 1;
  /// "whole": one chunk holds all of every loop, so a row's elements stay in registers from one loop to the next.
  bool is_whole = false;

  int64_t block_threads() const { return near * rows * far; }
  int64_t lanes() const { return near * far; }
  int64_t chunk() const { return lanes() * each; }
};

/// "windows", for a loop that reads at the sum of its counter and a thread index: each real thread takes neighbours
/// along that axis, which use the same values in turn.
struct Windows {
  int64_t warps = 4;
  /// A multiple of 4. An odd one keeps wide loads from shared memory free of conflicts.
  int64_t each = 12;
  /// The iterations that are staged at a time, and how many of those are written out.
  int64_t depth = 64;
  int64_t unroll = 16;
  int64_t resident = 4;

  int64_t block_threads() const { return warps * kWarp; }
};

/// "patches", for a small window: each real thread runs a patch of the user's, with the loop written out for each.
/// Guards become conditions, so the edges of a small image cost no more than its middle.
struct Patches {
  /// Along the axis of the stores, and along the next.
  int64_t across = 4;
  int64_t down = 2;
  int64_t threads = 128;
  int64_t resident = 4;

  int64_t block_threads() const { return threads; }
};

/// How a schedule sees the kernel's loops. All but the first have their names as words.
enum class Reading : uint8_t {
  Unrolled,  ///< Short loops are written out.
  Nested,    ///< They are not, so that a nest counts as one loop.
  Swept,     ///< The iterations of an outer loop are the columns of a table: see `SweptNest`.
  Prefaced,  ///< Earlier loops run once for each row or column of a table: see `with_preface`.
  Chained,   ///< Each of a table's loops starts from the results of the one before: see `as_chain`.
};
constexpr std::array<std::string_view, 5> kReadings = {"", "nested", "swept", "prefaced", "chained"};

struct Schedule {
  std::variant<Unshared, TilePlan, StagedTiles, NarrowTiles, SharedRows, Windows, Patches> layout;
  /// "parts": each loop is cut into this many, for different blocks. A later step puts their results together.
  int64_t parts = 1;
  Reading reading = Reading::Unrolled;

  template <class Layout>
  const Layout* as() const {
    return std::get_if<Layout>(&layout);
  }
};

/// One line: the layout's word, its numbers in the order above, and then the other words that apply.
std::string to_text(const Schedule& schedule);
/// Of such lines with semicolons between them. Throws std::invalid_argument for anything else.
std::vector<Schedule> parse_schedules(std::string_view text);

}  // namespace cudapy::opt
