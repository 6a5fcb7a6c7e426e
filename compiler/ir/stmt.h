#pragma once

// Statements are structured and in single-assignment form: a Value is in scope from its statement to the end of that
// block, and whatever differs between paths leaves a branch or loop as one of its results.

#include <cstdint>
#include <vector>

#include "compiler/ir/expr.h"
#include "compiler/ir/pool.h"
#include "compiler/support/source.h"

namespace cudapy::ir {

enum class Kind : uint8_t {
  Let,       ///< results[0] = operands[0]
  Allocate,  ///< results[0] points to `index` elements private to the thread, until the end of the block.
  Load,      ///< results = pointer[index...], from operands (pointer, index).
  Store,     ///< operands: pointer, index, values...
  Atomic,    ///< operands: pointer, index, value, and last the expected value of CompareSwap. 0 or 1 results: the old.
  Sync,      ///< See `SyncOp`.
  Call,      ///< results = functions[index](operands). `label` is the number of its call site.

  Check,       ///< operands: condition, thread, values... If false, as Fail.
  Fail,        ///< operands: thread, values... Reports fault site `index`; the thread goes no further.
  CheckStack,  ///< operands: thread. As Fail, if the stack has no room for another call.
  Print,       ///< operands: thread, values... for print site `index`.
  Poll,        ///< operands: thread. Ends the thread, now or some passes later, if another has faulted.

  If,     ///< operands: condition. blocks: then, otherwise. The one that runs yields the results.
  Scope,  ///< Runs blocks[0], which yields the results unless an Exit gives them.
  /// operands: start, stop, step (not 0), initial values... params: the counter, carried values... Runs blocks[0] over
  /// Python's range; it yields the next carried values, and the last ones are the results.
  /// Proven: the step is positive or a constant, and adding it to the counter never overflows.
  For,
  Loop,  ///< operands: initial values. params: carried values. Repeats blocks[0] until a jump leaves it. No results.
  Exit,  ///< Leaves the enclosing Scope `label`, with operands as its results. `break` is this.
  Continue,  ///< Ends this pass of the enclosing For or Loop `label`, with operands as the next carried values.
  Return,    ///< operands: the function's results.
};

/// Whether the `index` of such a statement is a site.
constexpr bool has_site(Kind kind) { return kind >= Kind::Check && kind <= Kind::Print; }

/// On any integer of 32 or 64 bits. Add, Sub, Min, Max, NanMin, NanMax, Exchange and CompareSwap also take floats,
/// and narrower types where the prelude has them. Each is Numba's `cuda.atomic` function of that name.
enum class AtomicOp : uint8_t { Add, Sub, Min, Max, NanMin, NanMax, And, Or, Xor, Inc, Dec, Exchange, CompareSwap };

/// Operands and results are as in CUDA: a mask is uint32, a lane or count int32, a predicate bool, and a shuffled or
/// matched value any number of 32 or 64 bits.
enum class SyncOp : uint8_t {
  Barrier,       ///< ()
  BarrierCount,  ///< (predicate) -> count
  BarrierAnd,    ///< (predicate) -> predicate
  BarrierOr,     ///< (predicate) -> predicate
  WarpBarrier,   ///< (mask)
  Shuffle,       ///< (mask, value, lane) -> value; so too the next three.
  ShuffleUp,
  ShuffleDown,
  ShuffleXor,
  Ballot,   ///< (mask, predicate) -> mask
  VoteAny,  ///< (mask, predicate) -> predicate; so too the next two.
  VoteAll,
  VoteEqual,
  MatchAny,    ///< (mask, value) -> mask
  MatchAll,    ///< (mask, value) -> mask, which is 0 unless all are equal
  ActiveMask,  ///< () -> mask
  // From here on, a kernel does not cooperate by using them.
  FenceBlock,
  FenceDevice,
  FenceSystem,
  Sleep,    ///< (nanoseconds as uint32)
  TryLock,  ///< (address as int64) -> whether the thread now holds that address's lock
  Unlock,   ///< (address as int64)
};

struct Stmt;

struct Block {
  std::vector<Stmt> statements;
  /// What it gives on reaching its end. Empty if it never does.
  std::vector<Expr> yields;
};

/// The blocks of a statement. They may nest deeply and be dropped on any thread, so the destructor does not recurse.
struct Blocks : std::vector<Block> {
  Blocks() noexcept;
  explicit Blocks(size_t count);
  Blocks(std::initializer_list<Block> blocks);
  Blocks(const Blocks& other);
  Blocks(Blocks&& other) noexcept;
  Blocks& operator=(const Blocks& other);
  Blocks& operator=(Blocks&& other) noexcept;
  ~Blocks();
};

/// `header_of` in rewrite.cpp lists these fields in order: add a new one there too.
struct Stmt {
  Kind kind = Kind::Let;
  Span span;
  std::vector<Expr> results;
  std::vector<Expr> operands;
  std::vector<Expr> params;
  Blocks blocks;
  Label label = 0;
  /// A site, a function or a count, by kind.
  uint32_t index = 0;
  AtomicOp atomic = AtomicOp::Add;
  SyncOp sync = SyncOp::Barrier;
  /// Of a Load or Store: the address need not be a multiple of the element's size. Otherwise it is, and one of several
  /// neighbouring elements (2, 4, 8 or 16 bytes in all) is aligned to its whole size.
  bool misaligned = false;
  /// Of a Load: another thread may change it at any time, so it is read afresh.
  bool is_volatile = false;
  /// Of a For, see there. Of a Load: it is in range even if a Check before it fails.
  bool proven = false;
  /// Of an If: its condition is seldom false.
  bool likely = false;
  /// Of a For: the back end should not unroll it. It seldom makes many passes, seldom runs, or is batched already.
  bool rarely_repeats = false;
  /// Of a Store in a tile: which of its threads makes it, from 1. Otherwise 0.
  uint8_t copy = 0;
  /// Not 0 for the If of an update, whose first arm is plain and whose second is atomic; its condition means nothing.
  /// It has a bit for each of `Module::separations` that the first arm needs, or `kThreadsMeet`.
  uint32_t update = 0;
};

constexpr size_t kMostSeparations = 31;
constexpr uint32_t kThreadsMeet = uint32_t{1} << kMostSeparations;

Stmt let(Span span, Expr result, Expr value);
Stmt load(Span span, Expr result, Expr pointer, Expr index);
Stmt store(Span span, Expr pointer, Expr index, Expr value);
Stmt branch(Span span, Expr condition, Block then, Block otherwise, std::vector<Expr> results = {});
Stmt jump(Kind kind, Span span, Label label, std::vector<Expr> values = {});

inline bool is_loop(const Stmt& stmt) { return stmt.kind == Kind::For || stmt.kind == Kind::Loop; }
inline bool is_update(const Stmt& stmt) { return stmt.kind == Kind::If && stmt.update != 0; }
inline bool jumps_to_label(const Stmt& stmt) { return stmt.kind == Kind::Exit || stmt.kind == Kind::Continue; }
inline bool is_block_barrier(const Stmt& stmt) { return stmt.kind == Kind::Sync && stmt.sync <= SyncOp::BarrierOr; }
/// Whether it is a barrier or a warp operation.
inline bool cooperates(const Stmt& stmt) { return stmt.kind == Kind::Sync && stmt.sync < SyncOp::FenceBlock; }

/// False if every path through it ends in a jump, a Fail or an endless Loop. Such a statement is the last of its block.
bool completes(const Stmt& stmt);
bool completes(const Block& block);

/// Calls `visit` on each statement of `block` (const or not), outer before inner.
template <class AnyBlock, class Visit>
void walk(AnyBlock& block, const Visit& visit) {
  for (auto& stmt : block.statements) {
    visit(stmt);
    for (auto& inner : stmt.blocks) walk(inner, visit);
  }
}

/// Calls `visit` on each operand and yield in `block` (const or not), at any depth.
template <class AnyBlock, class Visit>
void walk_uses(AnyBlock& block, const Visit& visit) {
  for (auto& stmt : block.statements) {
    for (auto& operand : stmt.operands) visit(operand);
    for (auto& inner : stmt.blocks) walk_uses(inner, visit);
  }
  for (auto& yielded : block.yields) visit(yielded);
}

}  // namespace cudapy::ir
