#pragma once

// Where an array's elements are in a device's memory.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "compiler/support/limits.h"
#include "compiler/support/types.h"
#include "runtime/device.h"

namespace cudapy::bindings {

class Buffer;

/// The rows of a ragged array, shared by its views. Row i of a level is items [offsets[i], offsets[i + 1]) of the next.
struct RaggedRows {
  std::vector<std::vector<int64_t>> offsets;
  /// The same on the device, in the allocation that holds the elements.
  std::vector<const std::byte*> device_offsets;
  int64_t element_count = 0;
};

struct ArrayView {
  /// Of kind Array or Ragged.
  DataType type;
  /// Element 0, at a multiple of `alignment_bytes`. Of a ragged array, the first of all its elements.
  std::byte* data = nullptr;
  /// A ragged array has only `shape[0]`.
  std::array<int64_t, limits::kRank> shape{};
  /// In elements, of any sign.
  std::array<int64_t, limits::kRank> strides{};
  bool read_only = false;
  /// Imported from a DLPack capsule, which does not name the producer's stream.
  bool from_capsule = false;
  std::shared_ptr<runtime::Allocation> allocation;
  /// A ragged view has the last `type.rank - 1` levels of `rows`, and starts at `first_row` of the first of them.
  std::shared_ptr<const RaggedRows> rows;
  int64_t first_row = 0;

  runtime::Device& device() const { return allocation->device(); }
  bool is_ragged() const { return type.kind == DataType::Kind::Ragged; }
  std::span<const int64_t> extents() const { return {shape.data(), is_ragged() ? 1 : static_cast<size_t>(type.rank)}; }
  size_t first_level() const { return rows->offsets.size() + 1 - type.rank; }

  /// Fills in the `ir::slot_count(type)` slots of an input.
  void write_slots(uint64_t* slots) const {
    slots[0] = reinterpret_cast<uint64_t>(data);
    if (!is_ragged()) {
      std::copy_n(shape.data(), type.rank, slots + 1);
      std::copy_n(strides.data(), type.rank, slots + 1 + type.rank);
      return;
    }
    slots[1] = rows->element_count;
    slots[2] = shape[0];
    for (int level = 0; level + 1 < type.rank; ++level) {
      slots[3 + level] = reinterpret_cast<uint64_t>(rows->device_offsets[first_level() + level]);
    }
    slots[3] += first_row * sizeof(int64_t);
  }
};

/// A C-contiguous view with no memory yet. Raises ValueError for a negative extent or too many of them, and
/// MemoryError for a size that no memory could hold.
ArrayView contiguous_view(const Element& element, std::span<const int64_t> shape);
/// Gives such a view fresh memory, not zeroed.
void allocate(ArrayView& view, runtime::Stream& stream);

/// Gives a view of another library's memory an allocation that holds `owner`. Checks its alignment.
void adopt(ArrayView& view, runtime::Device& device, runtime::Owner owner);
/// Raises TypeError if the view's address does not suit its element.
void check_alignment(const ArrayView& view);

/// The bytes that the offsets of a ragged array take on the device.
size_t offsets_size_bytes(const RaggedRows& rows);
/// Sets `device_offsets` to consecutive places from `at` on, and copies the offsets there unless `stream` is null.
void place_offsets(RaggedRows& rows, std::byte* at, runtime::Stream* stream);
/// A ragged array with fresh memory, whose elements are not set.
ArrayView allocate_ragged(const Element& element, std::vector<std::vector<int64_t>> offsets, runtime::Stream& stream);
/// All the elements of a ragged view, in one dimension.
ArrayView flat_elements(const ArrayView& ragged);

constexpr size_t round_up(size_t value, size_t step) { return (value + step - 1) / step * step; }

// These are not for ragged views.
int64_t element_count(const ArrayView& view);
int64_t size_bytes(const ArrayView& view);
bool is_contiguous(const ArrayView& view);

/// The addresses that a view's elements lie between.
struct ByteRange {
  std::byte* begin;
  std::byte* end;

  size_t size() const { return end - begin; }
  bool overlaps(const ByteRange& other) const { return begin < other.end && other.begin < end; }
};
ByteRange byte_range(const ArrayView& view);
ByteRange byte_range(const Buffer& memory);

/// What a kernel needs of an element's address: a number's size; for a record, what all its elements can share.
int64_t alignment_bytes(const Element& element);

}  // namespace cudapy::bindings
