#pragma once

#include "compiler/passes/context.h"

namespace cudapy::opt {

/// Puts constants in place of the slots and indices that the launch's facts fix, merges identical views into one, and
/// records in the context's givens what is known of the rest.
void bind_facts(Context& context);

/// Computes every array's strides from its extents, as for a C-contiguous one.
void bind_contiguous_strides(ir::Module& module);

/// Lists the arrays that the back end may take to be reached through no other pointer.
void restrict_pointers(Context& context, bool shares_stores);

}  // namespace cudapy::opt
