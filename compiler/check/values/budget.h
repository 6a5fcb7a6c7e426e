#pragma once

// What the checker may spend on one kernel, and how large it may leave it: a fixed allowance, and more in proportion to
// the source. Code that is merely long always fits, and a few lines that multiply themselves are soon stopped.

#include <array>
#include <cstdint>
#include <optional>

#include "compiler/check/values/value.h"
#include "compiler/ir/module.h"

namespace cudapy::check {

/// What work goes into. A refusal names the one that took most.
enum class Work : uint8_t {
  Code,      ///< Expressions and statements, of which inlining and unrolling make copies.
  Data,      ///< Copying and joining tuples, records and strings.
  Paths,     ///< Carrying variables to where paths meet.
  Types,     ///< Lowering a loop again and again until its types settle.
  Messages,  ///< A message for each way in which the strings of a print can go.
};

class Budget {
 public:
  // In steps, each of which takes about as long as copying one item of a tuple.
  static constexpr size_t kNodeSteps = 4;
  static constexpr size_t kStatementSteps = 6;
  static constexpr size_t kPathSteps = 12;
  static constexpr size_t kErrorSteps = 500;

  /// Where it is set, all work counts as this.
  std::optional<Work> purpose;

  /// The functions that the kernel is so far known to use have this many expressions and statements.
  void admit(size_t syntax_nodes) { syntax_nodes_ = syntax_nodes; }
  /// False once the budget is gone.
  bool spend(Work work, size_t steps);
  /// Why it is gone.
  Diagnostic overrun(Span at) const;
  /// Nothing unless the module is too large for the later stages.
  std::optional<Diagnostic> oversize(const ir::Module& module) const;

 private:
  size_t most_steps() const;

  size_t syntax_nodes_ = 0;
  size_t steps_ = 0;
  std::array<size_t, static_cast<size_t>(Work::Messages) + 1> steps_by_work_{};
};

/// The steps that a copy of `value` takes: without its items, and with them.
size_t own_weight(const Value& value);
size_t weight(const Value& value);

}  // namespace cudapy::check
