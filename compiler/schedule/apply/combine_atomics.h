#pragma once

#include <unordered_set>

#include "compiler/passes/context.h"

namespace cudapy::opt {

/// Atomics whose results are unused, on an array that the kernel touches in no other way, add up on the way: in a
/// register for a fixed cell, in shared memory for a small array. Each block applies its totals when it ends, and a
/// thread that faults after an atomic of its own applies them first, so that its update is kept.
class AtomicCombiner {
 public:
  /// Decides from one thread's body.
  AtomicCombiner(Context& context, const ir::Block& body);

  bool has_work() const { return !totals_.empty(); }
  /// Rewrites the whole kernel, which must have no Return, and blocks of `block_threads` in one dimension.
  void apply(int64_t block_threads);

 private:
  struct Total {
    const Facts::Array* array = nullptr;
    ir::Expr target = nullptr;
    /// The fixed cell; null where the total is a copy of the whole array in shared memory.
    ir::Expr cell = nullptr;
    ir::AtomicOp op = ir::AtomicOp::Add;
    /// What it is held as: the array's type, or uint32 for counts, which shared memory adds faster.
    ir::Type type;
    ir::Expr storage = nullptr;
  };

  void consider(const std::vector<const ir::Stmt*>& accesses, const ir::Block& body);
  const Total* total_for(const ir::Stmt& stmt) const;
  void find_late_faults(const ir::Block& block, bool& after_atomic);
  void redirect(ir::Block& block);
  void append_update(const Total& total, ir::Stmt atomic, ir::Block& out);
  void append_flush(const Total& total, ir::Expr index, ir::Expr value, ir::Expr condition, ir::Block& out);
  void append_drain(ir::Block& out);
  void append_warp_flush(const Total& total, ir::Block& out);
  ir::Stmt for_each_cell(const Total& total, ir::Expr cell, ir::Expr start, int64_t step, ir::Block body);
  ir::Expr identity_of(const Total& total);
  ir::Expr append_load(ir::Expr pointer, ir::Expr index, ir::Block& out);
  ir::Expr append_sync(ir::SyncOp op, std::vector<ir::Expr> operands, ir::Type result, ir::Block& out);

  Context& context_;
  ir::Pool& pool_;
  Span span_;
  std::vector<Total> totals_;
  /// The sites that can fault after a combined atomic of the same thread.
  std::unordered_set<uint32_t> late_faults_;
};

/// Where the `copies` threads of a tile each add a float to an element that data choose, neighbours that choose the
/// same one share an atomic. They often do, since lists of edges and of sparse entries tend to be sorted.
void join_atomics(Context& context, ir::Block& tile, size_t copies);

}  // namespace cudapy::opt
