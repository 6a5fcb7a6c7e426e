#pragma once

#include "compiler/gradient/activity.h"
#include "compiler/gradient/log.h"

namespace cudapy::gradient {

/// The kernel with the stores that fill a settled log. A thread whose log is too short does all its work even so.
ir::Module logging_kernel(const NormalForm& form, const Memories& memories, const Activity& activity,
                          const Slots& slots, const Log& log);

}  // namespace cudapy::gradient
