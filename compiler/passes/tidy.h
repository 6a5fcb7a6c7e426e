#pragma once

#include "compiler/passes/context.h"

namespace cudapy::opt {

/// The passes that clean up a body and make different spellings of it alike. They are run after each larger rewrite.
void tidy(Context& context, ir::Block& body);

}  // namespace cudapy::opt
