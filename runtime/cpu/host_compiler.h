// Builds a kernel's text into a shared library, with the host's C++ compiler.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "runtime/module.h"
#include "runtime/stream.h"

namespace cudapy::runtime {

// The library's bytes, from the cache if they are there. cpu/entry.h says what goes into it.
std::string build_host_library(std::string_view text, std::span<const std::string> kernels,
                               const BuildOptions& options);

// The owner holds a dlopen handle.
Owner load_host_library(std::string_view bytes);

}  // namespace cudapy::runtime
