#pragma once

// Other libraries' arrays as the arguments of one launch, with no copy. Everything needs the GIL.

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "bindings/array/view.h"
#include "bindings/support/ref.h"

namespace cudapy::bindings {

class ForeignArrays {
 public:
  /// Nothing if the object has neither DLPack nor `__cuda_array_interface__`. Ask about NumPy arrays and our own first.
  /// `name` is for messages.
  std::optional<ArrayView> add(PyObject* object, std::string_view name);

  bool has_host_array() const { return on_host_; }
  /// Whether the launch must wait, since no stream that we know of could order a producer's later work after ours.
  bool must_wait() const { return on_unknown_stream_; }

  /// The stream to launch on when the user has chosen none: the producers' own where it can be, else `ours`.
  /// `has_own_arrays` says that the launch also has CudaArrays, whose other work is ordered on `ours`.
  runtime::Stream& choose_stream(runtime::Stream& ours, bool has_own_arrays) const;
  /// These bracket the launch, so that it follows the producers' pending work and precedes their later work.
  void before_launch(runtime::Stream& stream) const;
  void after_launch(runtime::Stream& stream) const;

 private:
  std::optional<ArrayView> add_by_exchange(PyObject* object);
  std::optional<ArrayView> add_by_protocol(PyObject* object, std::string_view name);
  void add_stream(runtime::Device& device, uintptr_t handle);

  std::vector<std::shared_ptr<runtime::Stream>> streams_;
  bool on_host_ = false;
  bool on_unknown_stream_ = false;
};

}  // namespace cudapy::bindings
