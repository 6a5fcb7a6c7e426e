#pragma once

#include <string>

#include "command/arguments.h"
#include "compiler/support/source.h"

namespace cudapy::command {

/// The command's output. Adds the rendered warnings to `warnings`, also when it throws.
std::string translate(SourceFile file, const Arguments& arguments, std::string& warnings);

}  // namespace cudapy::command
