#pragma once

#include "compiler/ir/module.h"
#include "compiler/opt/analysis/knowledge.h"
#include "compiler/opt/facts.h"
#include "compiler/opt/report.h"
#include "compiler/opt/switches.h"
#include "compiler/opt/traits.h"

namespace cudapy::opt {

/// What the passes share while they make one form of a kernel.
struct Context {
  ir::Module& module;
  ir::Pool& pool;
  const Traits& traits;
  Facts facts;
  Switches switches;
  Givens givens;
  Report report;

  bool runs(Pass pass) const { return switches.is_on(pass); }
  /// The user's name for the array that `root` points to, in backticks.
  std::string name_of(ir::Expr root) const;
};

}  // namespace cudapy::opt
