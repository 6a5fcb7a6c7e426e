#include "compiler/check/local_memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "compiler/ir/call_graph.h"
#include "compiler/support/limits.h"

namespace cudapy::check {
namespace {

constexpr const char* kFix =
    "those of the helpers that it calls count, and so does each pass of a loop over a tuple: use one array again, or "
    "pass an array with a row for each thread as an argument";

struct Excess {
  Span array;
  int64_t bytes = 0;
};

// The first array that takes some chain of calls past `most_bytes`.
std::optional<Excess> find_excess(const ir::Module& module, int64_t most_bytes) {
  // Of each function, with the hungriest chain below it.
  std::vector<int64_t> totals(module.functions.size());
  for (const uint32_t function : ir::call_graph_of(module).callees_first) {
    const ir::Block& body = module.functions[function].body;
    int64_t bytes = 0;
    ir::walk(body, [&](const ir::Stmt& stmt) {
      if (stmt.kind == ir::Kind::Call) bytes = std::max(bytes, totals[stmt.index]);
    });
    for (const ir::Stmt& stmt : body.statements) {
      if (stmt.kind != ir::Kind::Allocate) continue;
      bytes += int64_t{stmt.index} * size_bytes(stmt.results[0]->type.scalar);
      if (bytes > most_bytes) return Excess{stmt.span, bytes};
    }
    totals[function] = bytes;
  }
  return std::nullopt;
}

// Whether `body` uses `old` once it has begun to use `renewed`.
bool uses_after(const ir::Block& body, ir::Expr old, ir::Expr renewed) {
  bool has_begun = false;
  bool found = false;
  ir::walk(body, [&](const ir::Stmt& stmt) {
    if (stmt.kind == ir::Kind::Continue || stmt.kind == ir::Kind::Exit) return;
    for (const ir::Expr operand : stmt.operands) has_begun = has_begun || ir::root_of(operand) == renewed;
    for (const ir::Expr operand : stmt.operands) found = found || (has_begun && ir::root_of(operand) == old);
  });
  return found;
}

bool cooperates(const ir::Module& module) {
  const auto is_shared = [](const ir::Global& global) { return global.space != ir::Global::Space::Constant; };
  const auto waits = [](const ir::Function& function) { return ir::contains(function.body, ir::cooperates); };
  return std::any_of(module.globals.begin(), module.globals.end(), is_shared) ||
         std::any_of(module.functions.begin(), module.functions.end(), waits);
}

}  // namespace

void warn_of_reused_arrays(Builder& b, const ir::Stmt& loop, size_t first_allocation) {
  const std::vector<ir::Expr>& next = loop.blocks[0].yields;
  for (const ir::Stmt& array : std::span(*b.allocations).subspan(first_allocation)) {
    for (size_t i = 0; i < next.size(); ++i) {
      const ir::Expr carried = loop.params[loop.params.size() - next.size() + i];
      if (ir::root_of(next[i]) != array.results[0] || !uses_after(loop.blocks[0], carried, array.results[0])) continue;
      b.warn(array.span,
             "each pass of the loop gets the same memory for this array, so it overwrites the one that is kept from "
             "the pass before",
             "make two arrays before the loop, and swap them: `old, new = new, old`");
    }
  }
}

void check_local_memory(Builder& b) {
  const auto message = [](const Excess& excess) {
    return fmt::format("with this array, the local arrays take {} bytes, and a thread on a GPU can have {}",
                       excess.bytes, limits::kLocalArrayBytes);
  };
  const std::optional<Excess> on_gpu = find_excess(b.module, limits::kLocalArrayBytes);
  if (!on_gpu) return;
  const int64_t most_on_cpu = cooperates(b.module) ? limits::kCpuFiberArrayBytes : limits::kCpuLocalArrayBytes;
  if (const std::optional<Excess> on_cpu = find_excess(b.module, most_on_cpu))
    throw CompileError({on_cpu->array, message(*on_cpu), kFix});
  b.warn(on_gpu->array, message(*on_gpu), kFix);
}

}  // namespace cudapy::check
