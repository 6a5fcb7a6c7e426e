#include "compiler/emit/context.h"

#include <algorithm>

#include "compiler/ir/rewrite.h"

namespace cudapy::emit {
namespace {

// Return addresses, alignment, and the frames of the math library and of the fault report.
constexpr int64_t kLeafCallBytes = 192;
// A frame saves at most 255 registers; the rest is room for spills.
constexpr int64_t kMaxSavedBytes = 4096;
constexpr int64_t kMaxMarginBytes = 1 << 30;
// The back end inlines without limit, so helpers that each call the last one twice would double its work each time.
constexpr size_t kMostCopiedStatements = 1000;

struct Frame {
  int64_t arrays = 0;
  int64_t saved = 0;
};

/// With all that the function may inline. `frames` has those of its callees.
Frame frame_of(const ir::Function& function, const ir::CallGraph& calls, const std::vector<Frame>& frames) {
  Frame frame;
  // Supposes that half of a function's values, at 8 bytes each, end up on the stack.
  ir::visit_nodes(function.body, [&](ir::Expr e) { frame.saved += e->op != ir::Op::Constant ? 4 : 0; });
  ir::walk(function.body, [&](const ir::Stmt& stmt) {
    Frame more;
    if (stmt.kind == ir::Kind::Allocate)
      more.arrays = int64_t{stmt.count} * size_bytes(stmt.results[0]->type.scalar) + 16;
    if (stmt.kind == ir::Kind::Call && !calls.recursive[stmt.callee]) more = frames[stmt.callee];
    frame.arrays = std::min(frame.arrays + more.arrays, kMaxMarginBytes);
    frame.saved = std::min(frame.saved + more.saved, kMaxSavedBytes);
  });
  return frame;
}

}  // namespace

bool may_wait(const ir::Stmt& stmt) { return effects_of(stmt).sees_others && !effects_of(stmt).cooperates; }

bool threads_communicate(const ir::Module& module) {
  return contains(module, [](const ir::Stmt& stmt) {
    return effects_of(stmt).is_barrier || (may_wait(stmt) && stmt.kind != ir::Kind::Poll);
  });
}

uint32_t stack_margin_bytes(const ir::Module& module, const ir::CallGraph& calls) {
  if (!calls.has_recursion()) return 0;
  // Only calls within a cycle are checked, so the way to the first of them must fit as well.
  int64_t recursive_frame = 0;
  int64_t other_frame = 0;
  std::vector<Frame> frames(module.functions.size());
  for (const uint32_t function : calls.callees_first) {
    if (function == 0) continue;
    const Frame frame = frames[function] = frame_of(module.functions[function], calls, frames);
    int64_t& largest = calls.recursive[function] ? recursive_frame : other_frame;
    largest = std::max(largest, frame.arrays + frame.saved);
  }
  return static_cast<uint32_t>(std::min(kLeafCallBytes + recursive_frame + other_frame, kMaxMarginBytes));
}

std::vector<bool> kept_out_of_line(const ir::Module& module, const ir::CallGraph& calls) {
  // A recursive function that was inlined into itself would outgrow the margin of its stack check.
  std::vector<bool> kept = calls.recursive;
  std::vector<size_t> sizes(module.functions.size());
  for (const uint32_t index : calls.callees_first) {
    const ir::Function& function = module.functions[index];
    ir::walk(function.body, [&](const ir::Stmt& stmt) {
      sizes[index] += 1 + (stmt.kind == ir::Kind::Call && !kept[stmt.callee] ? sizes[stmt.callee] : 0);
    });
    if (ir::is_slow_path(function) || (calls.callers[index] > 1 && sizes[index] > kMostCopiedStatements))
      kept[index] = true;
  }
  return kept;
}

}  // namespace cudapy::emit
