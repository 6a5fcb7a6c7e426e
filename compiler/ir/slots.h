#pragma once

// A launch is an array of 64-bit slots: the reserved ones, then those of each input. A kernel's parameters are the
// slots that it reads. A slot may be read as any narrower type, which takes its low bytes.

#include <cstdint>
#include <string>

#include "compiler/support/types.h"

namespace cudapy::ir {

constexpr uint32_t kStatusSlot = 0;       ///< The thread's cpy::Status, typed as a pointer to uint8.
constexpr uint32_t kTagSlot = 1;          ///< uint64, never 0: comes back in each fault and print.
constexpr uint32_t kStackBytesSlot = 2;   ///< The stack that a thread may use.
constexpr uint32_t kSharedBytesSlot = 3;  ///< The shared memory given at launch.
constexpr uint32_t kExtentSlot = 4;       ///< Three: the numbers of threads, after any rounding to whole blocks.
constexpr uint32_t kBlockSlot = 7;        ///< Three: the block that the user's program sees.
constexpr uint32_t kOriginSlot = 10;      ///< Three: the first block, where one grid cannot hold the whole launch.
constexpr uint32_t kStepSlot = 13;        ///< Which step of the launch this is, from 0.
constexpr uint32_t kScratchSlot = 14;     ///< Memory that the steps of one launch share, typed as a pointer to uint8.
constexpr uint32_t kFirstInputSlot = 15;

/// A value that is known only at launch: an argument, a captured array or a captured number that changes.
/// Its slots, from `slot` on, hold:
/// - a number: its bits (a complex number takes two slots, real then imaginary);
/// - a record: its bytes, 8 to a slot;
/// - an array: the address of element 0, the extents, then the strides, in whole elements and of any sign;
/// - a ragged array: the address of all the elements, their number, the number of rows, then for each level but the
///   last the address of its int64 offsets. Row i is items [offsets[i], offsets[i + 1]) of the next level.
struct Input {
  /// In the user's words: `x`, `config.TABLE`, `bounds[0]`.
  std::string name;
  DataType type;
  uint32_t slot = 0;

  uint32_t extent_slot(int axis) const { return slot + 1 + axis; }
  uint32_t stride_slot(int axis) const { return slot + 1 + type.rank + axis; }
  uint32_t ragged_size_slot() const { return slot + 1; }
  uint32_t ragged_rows_slot() const { return slot + 2; }
  uint32_t ragged_offsets_slot(int level) const { return slot + 3 + level; }
};

inline uint32_t slot_count(const DataType& type) {
  if (type.kind == DataType::Kind::Array) return 1 + 2 * type.rank;
  if (type.kind == DataType::Kind::Ragged) return 2 + type.rank;
  if (type.element.record != nullptr) return static_cast<uint32_t>((type.element.record->size_bytes + 7) / 8);
  return is_complex(type.element.scalar) ? 2 : 1;
}

}  // namespace cudapy::ir
