#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/arrays/pointer_tracer.h"
#include "compiler/ir/call_graph.h"
#include "compiler/support/limits.h"

namespace cudapy::check {
namespace {

constexpr const char* kFix =
    "those of the helpers that it calls count, and so does each iteration of a loop over a tuple: use one array again, "
    "or pass an array with a row for each thread as an argument";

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
      if (stmt.kind == ir::Kind::Call) bytes = std::max(bytes, totals[stmt.callee]);
    });
    for (const ir::Stmt& stmt : body.statements) {
      if (stmt.kind != ir::Kind::Allocate) continue;
      bytes += int64_t{stmt.count} * size_bytes(stmt.results[0]->type.scalar);
      if (bytes > most_bytes) return Excess{stmt.span, bytes};
    }
    totals[function] = bytes;
  }
  return std::nullopt;
}

// Follows a function's pointers into local arrays, to find one that is used after its array has been made anew.
// A part is the number of an array's Value, and whether that array is gone.
class ReuseFinder final : PointerTracer<std::pair<uint32_t, bool>> {
 public:
  void check(const ir::Block& body) {
    for (const ir::Stmt& stmt : body.statements) {
      if (stmt.kind == ir::Kind::Allocate) made_at_[stmt.results[0]->id] = stmt.span;
    }
    State state(std::in_place);
    if (!made_at_.empty() && ir::contains(body, ir::is_loop)) trace(body, state);
  }

 private:
  std::optional<std::pair<uint32_t, bool>> origin(ir::Expr pointer) const override {
    return made_at_.contains(pointer->id) ? std::optional(std::pair(pointer->id, false)) : std::nullopt;
  }

  bool visit(const ir::Stmt& stmt, State& state) override {
    if (const std::optional<uint32_t> array = zeroed_by(stmt)) {
      for (auto& [value, parts] : *state) {
        if (parts.contains({*array, false})) parts.insert({*array, true});
      }
      return true;
    }
    if (!ir::is_access(stmt) && stmt.kind != ir::Kind::Call) return false;
    Parts used;
    for (Parts& parts : parts_of(stmt.operands, state)) used.merge(parts);
    for (const auto& [array, is_gone] : used) {
      if (!is_gone) continue;
      throw CompileError({Problem::LocalArrayReused,
                          made_at_.at(array),
                          "this array is made anew while the one from an earlier iteration of the loop is still in use",
                          "make two arrays before the loop, and swap them: `old, new = new, old`",
                          {{stmt.span, "the earlier one is used here"}}});
    }
    for (const ir::Expr result : stmt.results) {
      if (result->type.is_pointer()) define(state, {&result, 1}, {used});
    }
    return true;
  }

  // The array, if this is the loop that `new_local_array` made for it.
  std::optional<uint32_t> zeroed_by(const ir::Stmt& loop) const {
    if (loop.kind != ir::Kind::For) return std::nullopt;
    const std::vector<ir::Stmt>& body = loop.blocks[0].statements;
    if (body.size() != 1 || body[0].kind != ir::Kind::Store) return std::nullopt;
    const auto found = made_at_.find(ir::Access(body[0]).pointer()->id);
    return found != made_at_.end() && found->second == loop.span ? std::optional(found->first) : std::nullopt;
  }

  std::map<uint32_t, Span> made_at_;
};

bool cooperates(const ir::Module& module) {
  const auto is_shared = [](const ir::Global& global) { return global.space != ir::Global::Space::Constant; };
  const auto waits = [](const ir::Function& function) { return ir::contains(function.body, &ir::Effects::cooperates); };
  return std::any_of(module.globals.begin(), module.globals.end(), is_shared) ||
         std::any_of(module.functions.begin(), module.functions.end(), waits);
}

}  // namespace

ir::Expr new_local_array(Builder& b, Scalar element, int64_t count) {
  const ir::Expr array = b.allocate(element, count, "local");
  b.repeat(b.integer(count), [&](ir::Expr k) { b.emit(ir::store({}, array, k, b.pool.zero({element}))); });
  return array;
}

void check_local_memory(Builder& b) {
  for (const ir::Function& function : b.module.functions) ReuseFinder().check(function.body);
  const auto message = [](const Excess& excess) {
    return fmt::format("with this array, the local arrays take {} bytes, and a thread on a GPU can have {}",
                       excess.bytes, limits::kLocalArrayBytes);
  };
  const std::optional<Excess> on_gpu = find_excess(b.module, limits::kLocalArrayBytes);
  if (!on_gpu) return;
  const int64_t most_on_cpu = cooperates(b.module) ? limits::kCpuFiberArrayBytes : limits::kCpuLocalArrayBytes;
  if (const std::optional<Excess> on_cpu = find_excess(b.module, most_on_cpu))
    throw CompileError({Problem::LocalArraysTooLarge, on_cpu->array, message(*on_cpu), kFix});
  b.warn(Problem::LocalArraysTooLargeForGpu, on_gpu->array, message(*on_gpu), kFix);
}

}  // namespace cudapy::check
