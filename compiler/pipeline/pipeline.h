#pragma once

#include "compiler/passes/context.h"
#include "compiler/schedule/mapping.h"

namespace cudapy::opt {

struct Lowered {
  ir::Module module;
  Mapping mapping;
  /// It uses barriers or warp operations, whether or not the user's kernel does.
  bool cooperates = false;
  std::string report;
  /// See `launch::Form`.
  bool is_for_one_architecture = false;
  std::vector<std::string> schedules;
};

/// Runs the passes that all forms share, once, on the checker's output.
void prepare(ir::Module& checked, const Switches& switches = {});

/// The form of a prepared kernel for launches with these facts.
Lowered lower(ir::Module prepared, const Traits& traits, const Facts& facts, const Switches& switches = {});

/// The plain form, for the emitter's `for_reading`. It serves any launch whose sizes are below 2^48.
ir::Module lower_for_reading(ir::Module prepared, const Traits& traits);

/// The passes that clean up a body and make different spellings of it alike. They follow each larger rewrite.
void tidy(Context& context, ir::Block& body);

}  // namespace cudapy::opt
