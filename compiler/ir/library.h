#pragma once

// Some builtins are written in the kernel language, in compiler/check/builtins/library.py.

#include <string_view>

#include "compiler/ir/module.h"

namespace cudapy::ir {

/// The file that their spans are in.
constexpr std::string_view kLibraryFile = "<cudapy>";

/// Whether it is one of those that give no result. They are long and seldom run, so inlining them only costs time.
inline bool is_slow_path(const Function& function) {
  return function.results.empty() && function.span.file != nullptr && function.span.file->name() == kLibraryFile;
}

}  // namespace cudapy::ir
