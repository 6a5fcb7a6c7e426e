#pragma once

// The host arrays of one launch, on their way to the device and back. In order:
//   1. `add` each, which gives its type;  2. `use` those that the kernel takes;  3. `lay_out`;
//   4. `upload` (or `pretend`), then read each `view`;  5. after a launch that ended with no fault, `copy_back`.
// The host's data changes only in step 5, on either device. Everything needs the GIL.

#include <cstddef>
#include <deque>
#include <memory>
#include <string_view>

#include "bindings/staging/staged.h"

namespace cudapy::bindings {

/// Whether the object is a list, a NumPy array or a buffer other than a NumPy scalar. `add` also takes a tuple.
bool is_host_array(PyObject* object);

class Staging {
 public:
  /// The result lasts as long as this object, and is the same for the same request. `name` is for messages. A list or
  /// tuple takes the element of `declared`, if given, or raises TypeError or OverflowError; if empty it takes the rank
  /// too, and it is Ragged only where its rows differ in length. An array keeps its own type. The caller compares
  /// `type` with `declared`. With no declared type, a list is judged as `numbers` says.
  StagedArgument& add(PyObject* object, const std::optional<DataType>& declared, std::string_view name,
                      Builtins numbers);

  /// Arrays that share memory on the host will share it on the device, if one is written. Returns true if that changed
  /// the `storage` of any: the kernel must then be specialised for it, and steps 2 and 3 repeated.
  bool lay_out();

  /// Copies the arrays to the stream's device.
  void upload(runtime::Stream& stream);
  /// Gives the arrays made-up addresses and no allocation, for `inspect`.
  void pretend();

  /// Of the written arrays. Waits for the stream, but does not look for faults.
  void copy_back(runtime::Stream& stream);

 private:
  void place_at(std::byte* base, runtime::Stream* stream);

  std::deque<StagedArgument> arguments_;
  StagedLists lists_;
  StagedArrays arrays_;
  BlockLayout layout_;
  std::shared_ptr<runtime::Allocation> block_;
};

}  // namespace cudapy::bindings
