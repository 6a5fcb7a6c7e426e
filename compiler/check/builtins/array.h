#pragma once

// What the builtins on arrays share.

#include "compiler/check/builtins/table.h"

namespace cudapy::check {

/// Fails unless the argument is an array with rows of one length.
Array array_of(Call& call, const Operand& maybe);
/// The same, for its extents alone.
Array outline_of(Call& call, const Operand& array);

void add_reduction_rows(Rows& rows);

}  // namespace cudapy::check
