#include "compiler/check/local_memory.h"

#include <fmt/core.h>

#include <algorithm>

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

bool has_barriers(const ir::Module& module) {
  return std::any_of(module.functions.begin(), module.functions.end(),
                     [](const ir::Function& function) { return ir::contains(function.body, ir::cooperates); });
}

}  // namespace

void check_local_memory(Builder& b) {
  const auto message = [](const Excess& excess) {
    return fmt::format("with this array, the local arrays take {} bytes, and a thread on a GPU can have {}",
                       excess.bytes, limits::kLocalArrayBytes);
  };
  const std::optional<Excess> on_gpu = find_excess(b.module, limits::kLocalArrayBytes);
  if (!on_gpu) return;
  const int64_t most_on_cpu = has_barriers(b.module) ? limits::kCpuFiberArrayBytes : limits::kCpuLocalArrayBytes;
  if (const std::optional<Excess> on_cpu = find_excess(b.module, most_on_cpu))
    throw CompileError({on_cpu->array, message(*on_cpu), kFix});
  b.warn(on_gpu->array, message(*on_gpu), kFix);
}

}  // namespace cudapy::check
