#pragma once

// Tells the kernels of a file from their helpers and from the host code around them.

#include <optional>
#include <string>
#include <vector>

#include "compiler/source_host/source_host.h"

namespace cudapy::source_host {

struct KernelChoice {
  /// With none: every function that returns nothing, has all its types declared and is called by no other.
  std::vector<std::string> names;
  /// For the one named kernel, or else for the first that it suits.
  std::optional<Signature> signature;
};

/// Checks the chosen kernels, each for its declared types; there is at least one. Adds to `warnings` the kernels that
/// it passes over. Throws CompileError.
std::vector<ir::Module> check_kernels(SourceHost& host, const KernelChoice& choice, std::vector<Diagnostic>& warnings);

}  // namespace cudapy::source_host
