#pragma once

#include "compiler/opt/context.h"
#include "compiler/opt/mapping.h"

namespace cudapy::opt {

struct Form {
  ir::Module lowered;
  Mapping mapping;
  /// It uses barriers or warp operations, whether or not the user's kernel does.
  bool cooperates = false;
  std::string report;
};

/// Runs the passes that all forms share, once, on the checker's output.
void prepare(ir::Module& checked);

/// The form of a prepared kernel for launches with these facts.
Form lower(ir::Module prepared, const Traits& traits, const Facts& facts, Switches switches = {});

}  // namespace cudapy::opt
