#pragma once

#include <optional>
#include <string>

#include "compiler/support/source.h"

namespace cudapy::source_host {

struct ModuleText {
  SourceFile file;
  bool is_package = false;
};

/// Where the modules that a file imports come from.
class Modules {
 public:
  Modules() = default;
  Modules(const Modules&) = delete;
  Modules& operator=(const Modules&) = delete;
  virtual ~Modules() = default;

  /// Nothing if there is none. It is asked once for each name, and for a package before its modules. May
  /// throw CompileError.
  virtual std::optional<ModuleText> read(const std::string& dotted) = 0;
};

}  // namespace cudapy::source_host
