#pragma once

#include <string>

#include "command/arguments.h"
#include "compiler/ir/module.h"
#include "compiler/source_host/modules.h"
#include "compiler/support/source.h"

namespace cudapy::command {

struct Translation {
  std::string text;
  /// Only if the arguments ask for it.
  std::string header;
};

/// Adds the rendered warnings to `warnings`, also when it throws.
Translation translate(SourceFile file, source_host::Modules& imports, const Arguments& arguments,
                      std::string& warnings);

/// The slots of the launch that `--launch` describes. Throws UsageError.
std::vector<uint64_t> example_launch(const ir::Module& module, std::map<std::string, int64_t> given);

/// Optimises a kernel for the launch that `--launch` describes, verifying each pass. Gives the IR after each run of the
/// pass of `--emit ir:PASS`, or for `--emit passes` a line for each that ran. Throws UsageError for an unknown name.
std::string show_passes(ir::Module checked, const Arguments& arguments);

}  // namespace cudapy::command
