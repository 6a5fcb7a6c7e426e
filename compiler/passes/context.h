#pragma once

#include "compiler/analysis/facts.h"
#include "compiler/analysis/knowledge.h"
#include "compiler/analysis/traits.h"
#include "compiler/ir/module.h"
#include "compiler/passes/report.h"
#include "compiler/passes/runner.h"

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

  /// The user's name for the array that `root` points to, in backticks.
  std::string name_of(ir::Expr root) const;
};

/// Appends a value that is known to lie in `range`, whatever its expression suggests.
ir::Expr define_within(Context& context, ir::Block& block, const std::string& name, ir::Expr e, const Range& range);

}  // namespace cudapy::opt
