#pragma once

// Reads the facts of a launch from its slots. This runs at every launch, from Python and in a standalone file, which
// holds a copy of the text. So both files are C++17, and take only plain data from other headers.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "compiler/analysis/facts.h"

namespace cudapy::launch {

enum class Optimize : uint8_t { Auto, Off, Always };

/// What a form is tuned for. Under `Optimize::Always`, the CPU device runs the form that a GPU would.
enum class DeviceKind : uint8_t { Gpu, Cpu };

/// An array that the kernel reads or writes.
struct ArrayUse {
  uint32_t slot;
  uint32_t slots;
  /// The slots of its first extent and its first stride; for a ragged one, of its numbers of elements and of rows.
  uint32_t extents;
  uint32_t strides;
  int rank;
  bool is_ragged;
  /// Equal for arrays of one type.
  uint32_t type_number;
  int64_t element_bytes;
  /// How many of the units that the kernel indexes by make an element.
  uint64_t units;
  bool written;
  bool updated;
  bool contestable;
  /// A bit for each separation that names it.
  uint32_t separations;
};

struct IntegerSlot {
  uint32_t slot;
  bool is_wide;
  bool has_sign;
};

struct IntegerUse {
  IntegerSlot place;
  bool index_term;
  bool divisor;
  bool limits_loop;
  bool is_loop_extent;
  bool is_window_size;
};

/// What `classify` needs to know of a kernel.
struct Outline {
  std::vector<ArrayUse> arrays;
  /// Extents and strides of arrays that the kernel only measures.
  std::vector<uint32_t> other_sizes;
  std::vector<IntegerUse> integers;
  std::vector<IntegerSlot> loop_limits;
  /// By axis: the slot of an array's extent that guards its index, or else that of its number of threads.
  std::array<uint32_t, 3> guards;
  uint64_t largest_constant_limit;
  /// The separations that name an array.
  uint32_t of_arrays;
  bool reorder;
  bool has_open_limits;
  bool cooperates;
  bool has_loops;
  bool has_nested_loops;
  bool has_atomics;
};

/// Takes the next part of a key.
template <class Part>
Part read_part(const uint8_t*& next) {
  Part part;
  std::memcpy(&part, next, sizeof part);
  next += sizeof part;
  return part;
}

/// Alignments too small to be of use count as 1, which keeps forms few.
uint8_t useful_alignment(uint64_t bits);

/// Writes the key of a launch: the separations that fail, as 32 bits; its `LaunchFacts`; the `ArrayFacts` of each array
/// and the `IntegerFacts` of each integer. Under `Optimize::Off` it has only the first. `failed` has a bit for each
/// separation whose condition is false.
void classify(const Outline& outline, const uint64_t* slots, uint32_t failed, Optimize optimize, DeviceKind device,
              uint8_t* key);
size_t key_bytes(const Outline& outline, Optimize optimize);

}  // namespace cudapy::launch
