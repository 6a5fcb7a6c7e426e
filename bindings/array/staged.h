#pragma once

// The two halves of `Staging`. Each gives its arrays places in one block of device memory, as offsets in bytes.

#include <string>
#include <unordered_map>
#include <vector>

#include "bindings/array/host_list.h"
#include "bindings/array/view.h"
#include "bindings/support/buffer.h"

namespace cudapy::bindings {

struct StagedArgument {
  std::string subject;
  ArrayView view;
  bool written = false;
  /// Of `view.data`.
  int64_t offset_bytes = 0;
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

class StagedArrays;

/// Lists and tuples. Arguments must outlive it.
class StagedLists {
 public:
  void add(StagedArgument& argument, PyObject* list, const DataType* declared);
  /// Hands over to `arrays` the elements of each list whose rows are NumPy views of memory that a write would share.
  void join_shared_rows(StagedArrays& arrays);
  void lay_out(BlockLayout& block);
  /// Copies nothing if `stream` is null.
  void upload(std::byte* block, runtime::Stream* stream);
  void download(const std::byte* block, runtime::Stream& stream);
  void write_back() const;

 private:
  struct Entry {
    StagedArgument* argument;
    HostList list;
    /// Its elements are staged as an array, which leaves only the offsets of a ragged one.
    bool is_joined = false;
    int64_t bytes_offset = 0;
    int64_t offsets_offset = 0;
    std::shared_ptr<RaggedRows> ragged;
    /// The written rows whose one copy is among this list's bytes.
    std::vector<const HostList::Row*> written_rows;
    std::vector<std::byte> changed;
  };
  /// Where the one copy of a written row is. Null until it has a place.
  struct Home {
    const Entry* entry = nullptr;
    int64_t offset_bytes = 0;
  };
  using Homes = std::unordered_map<PyObject*, Home>;

  static void share_rows(Entry& entry, Homes& homes);

  std::vector<Entry> entries_;
};

/// NumPy arrays and buffers. Arguments must outlive it.
class StagedArrays {
 public:
  void add(StagedArgument& argument, PyObject* object);
  /// For an argument that has its type and shape already. The elements of a ragged one are one contiguous row.
  void add_elements(StagedArgument& argument, PyObject* array);
  /// A list of `(array, written, subject)`.
  Ref listed() const;
  void lay_out(BlockLayout& block);
  void upload(std::byte* block, runtime::Stream& stream) const;
  void copy_back(const std::byte* block, runtime::Stream& stream) const;

 private:
  struct Entry {
    StagedArgument* argument;
    Ref array;
    Buffer memory;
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
  std::vector<Region> regions_;
  Ref plan_;
};

}  // namespace cudapy::bindings
