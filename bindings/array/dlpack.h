#pragma once

// Between DLPack's tensors and our views. Ordering the streams is the caller's business.

#include "bindings/array/dlpack_abi.h"
#include "bindings/array/view.h"

namespace cudapy::bindings {

/// The memory lives as long as `owner`. Raises TypeError for a device or an element type that we lack.
ArrayView view_of_tensor(const dlpack::Tensor& tensor, runtime::Owner owner);
/// Takes ownership, even if it throws.
ArrayView view_of_tensor(dlpack::Versioned* managed);

}  // namespace cudapy::bindings
