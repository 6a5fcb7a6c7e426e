#pragma once

#include <optional>
#include <variant>

#include "compiler/passes/unroll_loops.h"
#include "compiler/schedule/apply/recount_threads.h"
#include "compiler/schedule/summary.h"

namespace cudapy::opt {

/// Unrolls and tidies until no short loop is left. Says whether there were any.
bool unroll_short(Context& context, ir::Block& body, Unrolling unrolling);

/// The kernel's main path, in each `Reading`. The passes that prepare for one run on a copy of the kernel.
class Readings {
 public:
  Readings(Context& context, const ThreadCounts& counts);

  /// As they are, or as they would be under another `reorder` than the kernel's.
  Summaries summaries(bool reorder) const;
  /// The report so far, with what the passes for that reading did.
  const Report& report_of(Reading reading) const { return found_for(reading).report; }
  /// Why there is no path once short loops are written out; otherwise null.
  const Refusal* refusal() const { return std::get_if<Refusal>(&found_for(Reading::Unrolled).path); }
  /// There is a path only because longer inner loops are written out too.
  bool unrolls_inner() const { return wider_.has_value(); }

 private:
  struct Found {
    std::variant<MainPath, Refusal> path;
    std::optional<SweptNest> swept;
    Report report;
    bool is_unrolled = false;
    bool is_merged = false;
  };

  Found find(Unrolling unrolling);
  const Found& found_for(Reading reading) const;

  Context& context_;
  ThreadCounts counts_;
  Found unrolled_;
  std::optional<Found> wider_;
  std::optional<Found> nested_;
};

}  // namespace cudapy::opt
