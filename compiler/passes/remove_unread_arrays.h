#pragma once

#include "compiler/ir/stmt.h"

namespace cudapy::opt {

/// Removes a local array that is only stored to, as one is once `share_loads` has served all its loads.
void remove_unread_arrays(ir::Block& body);

}  // namespace cudapy::opt
