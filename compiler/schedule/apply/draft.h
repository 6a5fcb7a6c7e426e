#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "common/function_ref.h"
#include "compiler/analysis/main_path.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/context.h"
#include "compiler/schedule/schedule.h"

namespace cudapy::opt {

using Exprs = std::vector<ir::Expr>;

/// `values`, cut into `count` lists of one length; and the reverse.
std::vector<Exprs> in_groups(const Exprs& values, size_t count);
Exprs joined(const std::vector<Exprs>& groups);

/// What a schedule that takes shared memory at launch leaves for the step that puts its parts together.
constexpr int64_t kSharedBytesOfLastStep = 2048;

/// Writes a kernel statement by statement. Each method appends to the innermost open block.
class Draft {
 public:
  Draft(Context& owner, Span span) : context(owner), pool(owner.pool), span_(span) {}

  ir::Block finish() { return std::move(open_[0].block); }
  void append(ir::Block block) { splice(open_.back().block, std::move(block)); }
  void append(ir::Stmt stmt) { open_.back().block.statements.push_back(std::move(stmt)); }

  ir::Expr name(ir::Expr e, const std::string& name = {});
  Exprs name(Exprs exprs);
  /// Their conjunction, named often enough to stay shallow.
  ir::Expr name_all_of(const Exprs& conditions);
  /// `e`, which is known to lie from 0 to `most`.
  ir::Expr name_up_to(int64_t most, ir::Expr e, const std::string& name);

  // Of int64s.
  ir::Expr number(int64_t value) { return pool.integer(value); }
  ir::Expr plus(ir::Expr e, int64_t value) { return pool.add(e, number(value)); }
  ir::Expr times(ir::Expr e, int64_t value) { return pool.mul(e, number(value)); }
  /// `e // below % base`, for powers of two.
  ir::Expr digit(ir::Expr e, int64_t below, int64_t base);

  ir::Expr ceil_div(ir::Expr e, int64_t divisor) {
    return pool.make(ir::Op::FloorDiv, {plus(e, divisor - 1), number(divisor)});
  }

  /// This one's number in a block of that many.
  ir::Expr real_thread(int64_t block_threads);
  Mapping grid_of(int64_t block_threads, const std::array<ir::Expr, 3>& blocks) const;

  /// Gives what `then` does if `condition` holds, and else `otherwise`.
  Exprs choose(ir::Expr condition, FunctionRef<Exprs()> then, Exprs otherwise);
  void when(ir::Expr condition, FunctionRef<void()> then);
  void when(ir::Expr condition, FunctionRef<void()> then, FunctionRef<void()> otherwise);
  /// Makes the loads of `compute` here, if `condition` holds. What it gives is computed where it is used.
  Exprs load_ahead(ir::Expr condition, FunctionRef<Exprs()> compute);

  enum class Unroll : uint8_t { Never, Freely, Wholly };
  Exprs loop(ir::Expr start, ir::Expr stop, int64_t step, Unroll unroll, Exprs initial,
             FunctionRef<Exprs(ir::Expr counter, Exprs carried)> body);

  /// A loop that carries nothing.
  void repeat(int64_t count, FunctionRef<void(ir::Expr counter)> body);

  ir::Expr local_array(const std::string& name, ir::Type type, int64_t count);
  ir::Expr shared_array(const std::string& name, ir::Type type, int64_t count);
  /// The same, from memory that is asked for at launch, of which there is more.
  ir::Expr shared_at_launch(ir::Type type, int64_t count);
  /// Neighbouring elements, by the widest accesses. `index` must be a multiple of their number.
  Exprs load(ir::Expr pointer, ir::Expr index, int64_t count);
  void store(ir::Expr pointer, ir::Expr index, const Exprs& values);
  void call(ir::SyncOp op, Exprs operands) { append(ir::sync(span_, op, std::move(operands))); }
  void barrier() { call(ir::SyncOp::Barrier, {}); }
  ir::Expr whole_warp() { return pool.integer(-1, ir::kUInt32); }
  void warp_barrier() { call(ir::SyncOp::WarpBarrier, {whole_warp()}); }
  ir::Expr sync(ir::SyncOp op, Exprs operands, ir::Type result);

  /// The element of `cell`'s array at `offset`. If that is out of range, or not `wanted`, it is some other element.
  ir::Expr read(const Cell& cell, ir::Expr offset, ir::Expr wanted);
  /// Where `read` would find it: in the `width` elements from `index` of `pointer`, which one access can load.
  struct Located {
    ir::Expr pointer;
    ir::Expr index;
    int64_t width;
    int64_t within;
  };
  Located locate(const Cell& cell, ir::Expr offset, ir::Expr wanted);
  /// Likewise the address of `count` elements, of an array that has no gaps.
  ir::Expr address_of(const Cell& cell, ir::Expr offset, int64_t count);
  /// Until this is called, `read` loads no element twice.
  void forget_loads_of_written_arrays();

  Context& context;
  ir::Pool& pool;

 private:
  struct Open {
    ir::Block block;
    /// By the ids of pointer and index.
    std::map<std::pair<uint32_t, uint32_t>, Exprs> loaded;
    std::vector<std::pair<uint32_t, uint32_t>> of_written_arrays;
  };

  ir::Block nested(FunctionRef<Exprs()> write);
  Exprs results_like(const Exprs& values);
  /// The offsets that an array spans.
  struct Reach {
    ir::Expr lowest;
    ir::Expr count;
  };
  Reach reach_of(const Cell& cell);
  ir::Expr as_unsigned(ir::Expr e);
  ir::Expr clamped(const Polynomial& place, ir::Expr last, ir::Expr wanted);

  Span span_;
  std::vector<Open> open_{1};
  Polynomials polynomials_;
  ir::Expr memory_at_launch_ = nullptr;
  int64_t bytes_at_launch_ = 0;
};

/// Computes the expressions of a path for one of the user's threads, which need not be on it or in the launch.
class PathThread {
 public:
  PathThread(Draft& draft, const MainPath& path);

  /// Makes this the thread at `position` along these axes, the fastest first.
  void place(const std::vector<int>& axes, ir::Expr position);
  /// To be called once it is placed. It is at 0 along the other axes.
  void settle();
  /// Makes this the same of the user's threads as one of another path. Its own has no split axes.
  void place_as(const PathThread& other);
  /// Each of these is true unless it is past the launch's end.
  const Exprs& inside() const { return inside_; }
  /// Among all the user's threads.
  ir::Expr position() const;

  /// Nothing that contains `from` may have been computed.
  void bind(ir::Expr from, ir::Expr to);
  void bind(const Exprs& from, const Exprs& to);
  /// Appends the loads that it needs.
  ir::Expr operator()(ir::Expr e);
  Exprs operator()(Exprs exprs);
  /// What turns `block`, which is in the path's terms, into this thread's.
  ir::Substitution& prepare(const ir::Block& block);
  /// Appends the kernel's own body.
  void run_as_written();

  /// If not null, a thread for which this is false keeps its loads to one address.
  ir::Expr wanted = nullptr;

 private:
  Draft* draft_;
  const MainPath* path_;
  ir::Substitution values_;
  ir::ExprSet seen_;
  /// By the path's axes.
  Exprs places_;
  std::array<ir::Expr, 3> indices_{};
  Exprs inside_;
};

/// The number of threads along these axes together.
ir::Expr count_along(ir::Pool& pool, const MainPath& path, const std::vector<int>& axes);
ir::Expr all_of(ir::Pool& pool, const Exprs& conditions);
ir::Block block_of(const std::vector<Write>& writes);

/// The most that `count_along` can be, if that leaves room in 32 bits.
std::optional<int64_t> most_positions(const LaunchFacts& launch, const MainPath& path);

}  // namespace cudapy::opt
