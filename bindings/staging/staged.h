#pragma once

// The two halves of `Staging`. Each gives its arrays places in one block of device memory, as offsets in bytes.

#include <string>
#include <unordered_map>
#include <vector>

#include "bindings/array/host_list.h"
#include "bindings/array/view.h"
#include "bindings/support/buffer.h"
#include "compiler/check/staging/storage.h"

namespace cudapy::bindings {

/// Where a view lies in the block.
struct ViewPlace {
  int64_t offset_bytes = 0;
  std::vector<int64_t> strides_bytes;
  /// As in `check::host::Storage`.
  bool in_bytes = false;
  bool swapped = false;
};

/// Where an innermost row of a list lies. These are the columns of `check::host::Storage::row_table`.
struct RowPlace {
  int64_t offset_bytes = 0;
  int64_t length = 0;
  int64_t stride_bytes = 0;
};

struct StagedArgument {
  /// Raises TypeError if it is written but read-only. `replaces` is as in `Host::note_replaced_items`.
  void use(bool writes, bool replaces);
  /// Sets the form of the storage, and the type of the view to match.
  void keep_as(check::host::Storage wanted);
  /// For one that is not ragged, and whose elements are evenly spaced along each axis.
  void lie_at(const ViewPlace& place, std::optional<Scalar> held_as = std::nullopt);

  /// What `Staging::add` was given; null if that failed.
  Ref object;
  std::optional<DataType> declared;
  Builtins numbers = Builtins::Python;
  std::string subject;
  /// What the kernel's code sees. The view has the type that is passed.
  DataType type;
  ArrayView view;
  check::host::Storage storage;
  bool storage_changed = false;
  /// False of one that was added only to try it against another specialisation.
  bool used = false;
  bool written = false;
  /// Of a list: how it is written. Rows or records are assigned as wholes, or numbers are stored where they are.
  bool replaced = false;
  bool changed = false;
  /// Of `view.data`.
  int64_t offset_bytes = 0;
  /// Of a list whose NumPy rows share memory: where `StagedArrays` has put each of them that is not empty.
  std::vector<ViewPlace> array_rows;
};

/// Hands out the places, each aligned like an allocation of its own.
class BlockLayout {
 public:
  int64_t reserve(size_t size_bytes) {
    return static_cast<int64_t>(std::exchange(size_bytes_, size_bytes_ + round_up(size_bytes, kAlignmentBytes)));
  }
  size_t size_bytes() const { return size_bytes_; }

 private:
  static constexpr size_t kAlignmentBytes = 256;
  size_t size_bytes_ = 0;
};

/// Lists and tuples. Arguments must outlive it.
class StagedLists {
 public:
  /// The result lasts until the next call.
  const HostList& add(StagedArgument& argument, PyObject* list);
  /// After `StagedArrays::lay_out`.
  void lay_out(BlockLayout& block);
  /// Copies nothing if `stream` is null.
  void upload(std::byte* block, runtime::Stream* stream);
  void download(const std::byte* block, runtime::Stream& stream);
  void write_back() const;

 private:
  /// A written row has one copy on the device, however often it is passed: in `[row] * 3`, or in both `m` and `m[0]`.
  struct Home {
    /// Of the numbers that are written to it.
    NumberKind kind = NumberKind::Bool;
    /// Its records are changed, not replaced.
    bool in_place = false;
    const HostList::Row* row = nullptr;
    int64_t offset_bytes = 0;
  };
  struct Entry {
    StagedArgument* argument;
    /// Its element is `held_as`, if there is one.
    HostList list;
    std::optional<Scalar> held_as;
    int64_t bytes_offset = 0;
    int64_t offsets_offset = 0;
    std::shared_ptr<RaggedRows> ragged;
    /// The written rows whose one copy is among this list's bytes.
    std::vector<Home> written_rows;
    std::vector<std::byte> changed;
  };
  using Homes = std::unordered_map<PyObject*, Home>;

  Homes find_written_rows() const;
  void require_own_rows(const Entry& replaced) const;
  void change_records() const;
  bool widen_a_shared_row(const Homes& homes);
  static void hold_as(Entry& entry, Scalar scalar);
  static std::vector<RowPlace> place_rows(Entry& entry, Homes& homes);
  static void arrange(Entry& entry, const std::vector<RowPlace>& rows, BlockLayout& block);

  std::vector<Entry> entries_;
  /// Those in use, with the most rows first.
  std::vector<Entry*> used_;
};

/// NumPy arrays and buffers, and the rows of lists that share their memory. Arguments must outlive it.
class StagedArrays {
 public:
  void add(StagedArgument& argument, PyObject* object);
  /// Takes note of any rows that are NumPy arrays.
  void add_rows(StagedArgument& argument, const HostList& list);
  void lay_out(BlockLayout& block);
  void upload(std::byte* block, runtime::Stream& stream) const;
  void copy_back(const std::byte* block, runtime::Stream& stream) const;

 private:
  struct Entry {
    StagedArgument* argument;
    /// An array, or a Python list of rows.
    Ref object;
    /// Of an array.
    std::optional<Buffer> memory;
  };
  /// Contiguous host memory that is copied as it is: an argument's own, or a packed copy.
  struct Region {
    Buffer memory;
    bool written;
    int64_t offset_bytes;
  };

  bool is_plain() const;
  void follow_plan(BlockLayout& block);

  std::vector<Entry> entries_;
  std::vector<const Entry*> used_;
  std::vector<Region> regions_;
  Ref plan_;
};

}  // namespace cudapy::bindings
