#pragma once

// What is known of the modules that a file may import.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/check/host.h"

namespace cudapy::source_host {

/// The Type or Builtin that a dotted name means, or nothing for a module that is not known.
std::optional<check::HostValue> library_value(std::string dotted);

/// The names of `from module import *` that a kernel could use.
std::vector<std::string> exported_names(std::string_view module);

}  // namespace cudapy::source_host
