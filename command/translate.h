#pragma once

#include <string>

#include "command/arguments.h"
#include "compiler/ir/module.h"
#include "compiler/support/source.h"

namespace cudapy::command {

/// The command's output. Adds the rendered warnings to `warnings`, also when it throws.
std::string translate(SourceFile file, const Arguments& arguments, std::string& warnings);

/// Optimises a kernel for the launch that `--launch` describes, verifying each pass. Gives the IR after each run of the
/// pass of `--emit ir:PASS`, or for `--emit passes` a line for each that ran. Throws UsageError for an unknown name.
std::string show_passes(ir::Module checked, const Arguments& arguments);

}  // namespace cudapy::command
