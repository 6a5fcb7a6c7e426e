#pragma once

#include <string>

#include "compiler/cli/arguments.h"
#include "compiler/support/source.h"

namespace cudapy::cli {

/// The command's output. Adds the rendered warnings to `warnings`, also when it throws.
std::string translate(SourceFile file, const Arguments& arguments, std::string& warnings);

}  // namespace cudapy::cli
