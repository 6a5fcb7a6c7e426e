#pragma once

#include "compiler/check/values/builder.h"

namespace cudapy::check {

/// Fails if an array of `new_local_array` is used after the same memory has become the next one.
///
/// Warns if the local arrays along some chain of calls are more than a GPU's thread can have, and fails if they are too
/// much for the CPU device as well. A recursive function counts once: its further frames are checked at run time.
void check_local_memory(Builder& b);

/// An array private to the thread, of zeros. Each time that this point is reached, it is the same memory.
ir::Expr new_local_array(Builder& b, Scalar element, int64_t count);

}  // namespace cudapy::check
