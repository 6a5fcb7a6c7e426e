#pragma once

#include "compiler/analysis/facts.h"
#include "compiler/analysis/knowledge.h"
#include "compiler/analysis/traits.h"
#include "compiler/ir/module.h"
#include "compiler/passes/runner.h"

namespace cudapy::opt {

/// What the optimiser did and declined, in the user's words.
class Report {
 public:
  /// The first line.
  void set_summary(std::string text) { summary_ = std::move(text); }
  /// About a line, or the whole kernel if `span` has no file. Saying a thing again adds nothing.
  void say(Span span, std::string text);
  std::string text() const;

 private:
  struct Remark {
    int line;
    const SourceFile* file;
    std::string text;
  };

  std::string summary_;
  std::vector<Remark> remarks_;
};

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
