#pragma once

// The working memory of one launch.

#include <cstdint>
#include <forward_list>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "bindings/array/cuda_array.h"
#include "bindings/array/foreign.h"
#include "bindings/staging/staging.h"
#include "compiler/launch/program.h"

namespace cudapy::bindings {

struct Pattern;

/// An array that a launch passes.
struct BoundArray {
  const Pattern* pattern = nullptr;
  Ref object;
  /// Null for a host array until it has been uploaded.
  const ArrayView* view = nullptr;
  /// Of a host array.
  StagedArgument* staged = nullptr;
};

struct Frame {
  /// One for each parameter.
  std::vector<Ref> arguments;
  std::vector<uint64_t> slots;
  /// The functions and objects met so far, by handle. Later guards look inside them.
  std::vector<Ref> handles;
  std::vector<BoundArray> arrays;
  /// The records among the arguments and the captured ones, where `Assumptions` asks about them.
  std::vector<Ref> records;
  std::vector<Ref> captured_records;
  launch::FormKey key;
  std::vector<void*> parameters;
  ForeignArrays foreign;
  /// Empty if nothing was staged.
  std::optional<Staging> staging;

  /// Of a CudaArray or another library's array, until `clear`; null for any other object.
  const ArrayView* device_view(PyObject* object, std::string_view name) {
    const ArrayView* own = view_of(object);
    return own != nullptr ? own : foreign_view(object, name);
  }
  /// Adds a host array to the staging area, unless an earlier attempt to match has done so.
  StagedArgument& stage(PyObject* object, const std::optional<DataType>& declared, std::string_view name,
                        Builtins numbers = Builtins::Python);
  /// The same with no declared type. Null if no array can hold the items.
  StagedArgument* try_to_stage(PyObject* sequence, std::string_view name);
  /// A host array that shares written memory with a device array, as `x` can with `cp.asarray(x)`, must not be copied.
  /// This passes it where it lies. Raises TypeError if a kernel could not use it there.
  void share_host_arrays();
  /// Another library's empty array may not tell its device. This puts such arrays with the others, and says whether
  /// any moved.
  bool move_empty_foreign_arrays();
  /// An array or list of that one record, through which a kernel can change it; it lasts until `clear`.
  PyObject* array_of_record(PyObject* record);
  bool refers_to_records() const { return !record_arrays_.empty(); }
  /// Waits, and gives the records that were read from device arrays, and written, their present values.
  void refresh_records() const;
  /// Whether a copy of one of them could be stale, since it is a device array's or may lie in one that is written.
  bool need_references(const std::vector<Ref>& some_records) const;
  /// Raises TypeError for a list of a device array's records, if their copies on the host could be told from them.
  void check_listed_records() const;

  void clear();

 private:
  const ArrayView* foreign_view(PyObject* object, std::string_view name);

  std::forward_list<std::pair<Ref, ArrayView>> foreign_views_;
  std::vector<std::pair<Ref, Ref>> record_arrays_;
};

struct ReturnFrame {
  void operator()(Frame* frame) const;
};
using BorrowedFrame = std::unique_ptr<Frame, ReturnFrame>;

/// Lends a frame that has been used before, so that a warm launch allocates nothing. Needs the GIL.
BorrowedFrame borrow_frame();

}  // namespace cudapy::bindings
