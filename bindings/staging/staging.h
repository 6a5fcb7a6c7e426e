#pragma once

// The host arrays of one launch, on their way to the device and back. In order:
//   1. `add` each, which gives its type;  2. `use` those that the kernel takes;  3. `lay_out`;
//   4. `upload` (or `pretend`), then read each `view`;  5. after a launch that ended with no fault, `copy_back`.
// The host's data changes only in step 5, on either device. Everything needs the GIL.

#include <cstddef>
#include <memory>
#include <string_view>

#include "bindings/array/elements.h"
#include "bindings/array/view.h"
#include "bindings/support/ref.h"
#include "compiler/check/staging/storage.h"

namespace cudapy::bindings {

/// Whether the object is a list, a NumPy array or a buffer other than a NumPy scalar. `add` also takes a tuple.
bool is_host_array(PyObject* object);

class Staging {
 public:
  Staging();
  ~Staging();

  /// Returns the array's index, which counts up from 0. `name` is for messages. A list or tuple takes the element of
  /// `declared`, if given, or raises TypeError or OverflowError; if empty it takes the rank too, and it is Ragged only
  /// where its rows differ in length. An array keeps its own type. The caller compares `type` with `declared`.
  /// With no declared type, a list is judged as `numbers` says.
  size_t add(PyObject* object, const DataType* declared, std::string_view name, Builtins numbers = Builtins::Python);
  const DataType& type(size_t index) const;

  /// Raises TypeError if the array is written but read-only. `replaced` is as in `Host::note_replaced_items`.
  void use(size_t index, bool written, bool replaced);
  /// Undoes `use`.
  void leave_out(size_t index);

  /// Arrays that share memory on the host will share it on the device, if one is written. Returns true if that changed
  /// the `storage` of any: the kernel must then be specialised for it, and steps 2 and 3 repeated.
  bool lay_out();
  const check::host::Storage& storage(size_t index) const;

  /// Copies the arrays to the stream's device.
  void upload(runtime::Stream& stream);
  /// Gives the arrays made-up addresses and no allocation, for `inspect`.
  void pretend();
  const ArrayView& view(size_t index) const;

  /// Of the written arrays. Waits for the stream, but does not look for faults.
  void copy_back(runtime::Stream& stream);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cudapy::bindings
