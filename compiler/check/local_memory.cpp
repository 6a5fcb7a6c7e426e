#include "compiler/check/local_memory.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/support/limits.h"

namespace cudapy::check {
namespace {

// Of a function and the hungriest chain of calls below it. `known` has the answers so far.
int64_t local_bytes(const ir::Module& module, uint32_t function, std::vector<std::optional<int64_t>>& known) {
  if (known[function]) return *known[function];
  known[function] = 0;
  const ir::Block& body = module.functions[function].body;
  int64_t bytes = 0;
  ir::walk(body, [&](const ir::Stmt& stmt) {
    if (stmt.kind == ir::Kind::Call) bytes = std::max(bytes, local_bytes(module, stmt.index, known));
  });
  for (const ir::Stmt& stmt : body.statements) {
    if (stmt.kind != ir::Kind::Allocate) continue;
    bytes += int64_t{stmt.index} * size_bytes(stmt.results[0]->type.scalar);
    if (bytes <= limits::kLocalArrayBytes) continue;
    throw CompileError({stmt.span,
                        fmt::format("with this array, the local arrays take {} bytes, and a thread can have {}", bytes,
                                    limits::kLocalArrayBytes),
                        "those of the helpers that it calls count, and so does each pass of a loop over a tuple: use "
                        "one array again, or pass an array with a row for each thread as an argument"});
  }
  return *(known[function] = bytes);
}

}  // namespace

void require_local_arrays_fit(const ir::Module& module) {
  std::vector<std::optional<int64_t>> known(module.functions.size());
  local_bytes(module, 0, known);
}

}  // namespace cudapy::check
