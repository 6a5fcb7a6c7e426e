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
#include "bindings/array/staging.h"
#include "compiler/launch/program.h"

namespace cudapy::bindings {

struct Pattern;

/// An array that a launch passes.
struct BoundArray {
  const Pattern* pattern = nullptr;
  Ref object;
  /// Null for a host array until it has been uploaded.
  const ArrayView* view = nullptr;
  /// A host array's index in the staging area.
  std::optional<size_t> staged;
};

struct Frame {
  /// One for each parameter.
  std::vector<Ref> arguments;
  std::vector<uint64_t> slots;
  /// The functions and objects met so far, by handle. Later guards look inside them.
  std::vector<Ref> handles;
  std::vector<BoundArray> arrays;
  launch::VariantKey key;
  std::vector<void*> parameters;
  ForeignArrays foreign;

  /// Of a CudaArray or another library's array, until `clear`; null for any other object.
  const ArrayView* device_view(PyObject* object, std::string_view name) {
    const ArrayView* own = view_of(object);
    return own != nullptr ? own : foreign_view(object, name);
  }
  /// Adds a host array to the staging area, unless an earlier attempt to match has done so.
  size_t stage(PyObject* object, const std::optional<DataType>& declared, std::string_view name);
  /// Of an object that was staged as that type. It is ordinary until the staging area is laid out.
  check::host::Storage storage_of(PyObject* object, const DataType& type) const;
  /// Null if nothing was staged.
  Staging* staging() { return staging_ ? &*staging_ : nullptr; }
  void clear();

 private:
  struct Staged {
    Ref object;
    std::optional<DataType> declared;
    size_t index;
  };

  const ArrayView* foreign_view(PyObject* object, std::string_view name);

  std::forward_list<std::pair<Ref, ArrayView>> foreign_views_;
  std::optional<Staging> staging_;
  std::vector<Staged> staged_;
};

/// Lends a frame that has been used before, so that a warm launch allocates nothing. Needs the GIL.
class BorrowedFrame {
 public:
  BorrowedFrame();
  BorrowedFrame(const BorrowedFrame&) = delete;
  BorrowedFrame& operator=(const BorrowedFrame&) = delete;
  ~BorrowedFrame();

  Frame& operator*() const { return *frame_; }
  Frame* operator->() const { return frame_.get(); }

 private:
  std::unique_ptr<Frame> frame_;
};

}  // namespace cudapy::bindings
