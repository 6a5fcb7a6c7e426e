#pragma once

// Tells the package's gradients of all work on watched memory but launches, before it is queued. That may raise.

#include "bindings/array/view.h"
#include "bindings/device/watches.h"
#include "bindings/support/ref.h"

namespace cudapy::bindings {

enum class Use : uint8_t {
  Allocation,
  Overwrite,  ///< With bytes from the host.
  Download,
  Escape,  ///< Its address goes to code that may read or write it unseen.
};

void report_watched_use(Use use, const ArrayView& view, PyObject* stream);
void report_watched_copy(const ArrayView& to, const ArrayView& from, PyObject* stream);
void report_watched_fill(const ArrayView& to, int64_t byte, PyObject* stream);

/// `stream` is as the user gave it.
inline void report_use(Use use, const ArrayView& view, PyObject* stream = Py_None) {
  if (watcher_count != 0) report_watched_use(use, view, stream);
}

/// The bytes between which an array's elements lie. For a ragged view they are those of the whole array.
ByteRange span_of(const ArrayView& view);

}  // namespace cudapy::bindings
