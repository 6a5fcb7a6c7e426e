#pragma once

#include "bindings/array/view.h"

namespace cudapy::bindings {

/// Queues `to[...] = from` for views of one shape, element and device, with any strides; where they overlap, as if
/// `from` were read first. The caller has told both allocations of the stream. Needs the GIL.
void copy_view(const ArrayView& to, const ArrayView& from, runtime::Stream& stream);

/// A C-contiguous copy in fresh memory.
ArrayView contiguous_copy(const ArrayView& from, runtime::Stream& stream);

}  // namespace cudapy::bindings
