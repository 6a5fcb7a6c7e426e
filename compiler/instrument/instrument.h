#pragma once

// Makes of a prepared kernel one that also finds its own mistakes as it runs: races, and operations that make a NaN.

#include <compare>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "compiler/ir/module.h"

namespace cudapy::instrument {

enum class Races : uint8_t {
  None,
  /// For the CPU device, where each host thread keeps the shadows of its block. The launch has nothing to provide.
  InSharedMemory,
  All,
};

struct Request {
  Races races = Races::None;
  bool nans = false;
  /// The first slot that the kernel leaves free.
  uint32_t free_slot = 0;
  /// For the first slot of each array that shares memory with a written one, or is one: the number of that memory.
  std::map<uint32_t, uint32_t> memories;
  /// Neither is exceeded by the launch. The first is a multiple of 32.
  int64_t block_threads = 0;
  int64_t shared_bytes = 0;

  auto operator<=>(const Request&) const = default;
};

/// The zeroed 64-bit words that a launch must provide.
struct Shadows {
  struct OfMemory {
    uint32_t memory = 0;
    /// Its cells are this long, and aligned.
    int64_t cell_bytes = 0;
    int64_t words_per_cell = 0;
    /// From here on: the address of its first cell, the number of its cells, and the address of their words.
    uint32_t slot = 0;
  };

  std::vector<OfMemory> memories;
  /// For each block, at the address in `Request::free_slot`.
  int64_t words_per_block = 0;
  uint32_t slot_count = 0;
};

/// The exception of the site at which a race in one array is reported, whose function is "shared" or "global".
/// Its values are the sites of the two accesses, the other thread's three indices, and the element's offset from
/// element 0; then, unless they are too many, the array's extents and strides. The message of an access's site has two
/// parts: what it does, and the array's name.
constexpr std::string_view kRaceError = "RaceError";

/// Keeps the numbers of the module's sites, and every bit that it computes.
Shadows instrument(ir::Module& prepared, const Request& request);

}  // namespace cudapy::instrument
