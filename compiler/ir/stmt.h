#pragma once

// Statements are structured and in single-assignment form: a Value is in scope from its statement to the end of that
// block, and whatever differs between paths leaves a branch or loop as one of its results. operands.h names the
// operands.

#include <cstdint>
#include <vector>

#include "compiler/ir/expr.h"
#include "compiler/ir/pool.h"
#include "compiler/support/source.h"

namespace cudapy::ir {

enum class Kind : uint8_t {
  Let,       ///< results[0] = operands[0]
  Allocate,  ///< results[0] points to `count` elements private to the thread, until the end of the block.
  Load,      ///< results = pointer[index...], from operands (pointer, index).
  Store,     ///< operands: pointer, index, values...
  Atomic,    ///< operands: pointer, index, value, and last the expected value of CompareSwap. 0 or 1 results: the old.
  Sync,      ///< See `SyncOp`.
  Call,      ///< results = functions[callee](operands)

  Check,       ///< operands: condition, thread, values... If false, as Fail.
  Fail,        ///< operands: thread, values... Reports a fault at `site`; the thread goes no further.
  CheckStack,  ///< operands: thread. As Fail, if the stack has no room for another call.
  Print,       ///< operands: thread, values... Prints the message of `site`.
  Poll,        ///< operands: thread. Ends the thread, now or some iterations later, if another has faulted.

  If,     ///< operands: condition. blocks: then, otherwise. The one that runs yields the results.
  Scope,  ///< Runs blocks[0], which yields the results unless an Exit gives them.
  /// operands: start, stop, step (not 0), initial values... params: the counter, carried values... Runs blocks[0] over
  /// Python's range; it yields the next carried values, and the last ones are the results.
  /// Proven: the step is positive or a constant, and adding it to the counter never overflows.
  For,
  Loop,  ///< operands: initial values. params: carried values. Repeats blocks[0] until a jump leaves it. No results.
  Exit,  ///< Leaves the enclosing Scope `label`, with operands as its results. `break` is this.
  Continue,  ///< Ends this iteration of the enclosing For or Loop `label`, with operands as the next carried values.
  Return,    ///< operands: the function's results.
};

/// Whether every such statement has a `site`.
constexpr bool has_site(Kind kind) { return kind >= Kind::Check && kind <= Kind::Print; }

/// On any integer of 32 or 64 bits. Add, Sub, Min, Max, NanMin, NanMax, Exchange and CompareSwap also take floats,
/// and narrower types where the prelude has them. Each is Numba's `cuda.atomic` function of that name.
enum class AtomicOp : uint8_t { Add, Sub, Min, Max, NanMin, NanMax, And, Or, Xor, Inc, Dec, Exchange, CompareSwap };

/// As in the prelude.
std::string_view name_of(AtomicOp op);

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
  /// The whole warp's product of float64 tiles: see `multiply_tiles` in the prelude. (3 factors, 4 sums) -> 4 sums
  MultiplyTiles,
  HasMatrixUnits,  ///< () -> whether that is quick
  // These call the functions of the same names in prelude/matrix.h. Leading constants are template arguments.
  CopyAhead,
  EndCopies,
  AwaitCopies,
  MultiplyNarrow,
  AwaitProducts,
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

constexpr uint32_t kNoSite = UINT32_MAX;

/// `header_of` in rewrite.cpp lists these fields in order: add a new one there too.
struct Stmt {
  Kind kind = Kind::Let;
  Span span;
  std::vector<Expr> results;
  std::vector<Expr> operands;
  std::vector<Expr> params;
  Blocks blocks;
  /// Of a Scope or a loop, and of the jumps to it.
  Label label = 0;
  /// In `Module::sites`: see `has_site`. A barrier or a warp operation may have one too.
  uint32_t site = kNoSite;
  /// Of a Call: in `Module::functions`, and in `Module::call_sites` from 1.
  uint32_t callee = 0;
  uint32_t call_site = 0;
  /// Of an Allocate. Of a Call that is `in_update`: the size of the record, in bytes.
  uint32_t count = 0;
  AtomicOp atomic = AtomicOp::Add;
  SyncOp sync = SyncOp::Barrier;
  /// Of a Load or Store: the address need not be a multiple of the element's size. Otherwise it is, and one of several
  /// neighbouring elements (2, 4, 8 or 16 bytes in all) is aligned to its whole size.
  bool misaligned = false;
  /// Of a Load: another thread may change it at any time, so it is read afresh.
  bool is_volatile = false;
  /// Of a Load: it is in range even if a Check before it fails.
  bool in_range = false;
  /// Of a For: see there.
  bool proven = false;
  /// Of a For: the back end should not unroll it. It is seldom long, seldom runs, or is batched already.
  bool no_unroll = false;
  /// Of an If: its condition is seldom false.
  bool likely = false;
  /// Of a Check: its condition, or the first half of it if it is an Or, is a cheap test that nearly always passes.
  bool has_quick_test = false;
  /// Of a Store in a tile: which of its threads makes it, from 1. Otherwise 0.
  uint8_t tile_thread = 0;
  /// Not 0 for the If of an update, whose first arm is plain and whose second is atomic; its condition means nothing.
  /// It has a bit for each of `Module::separations` that the first arm needs, or `kThreadsMeet`.
  uint32_t update = 0;
  /// Of an update's If and its plain Stores, while `find_meetings` runs: which update it is, from 1.
  uint32_t update_number = 0;
  /// Of a Let, while the checker runs: which result that may overflow it names, from 1; what it says of a list.
  uint32_t overflow_mark = 0;
  uint8_t list_mark = 0;
  /// From the checker: which statement of the source it comes from, counted from 1 as they are lowered.
  uint32_t statement = 0;
  /// Of an access: it is an update's, to its own target; see `mark_updates`. Of a Call: it computes the update of the
  /// record at its `updated_operand`.
  bool in_update = false;
  uint32_t updated_operand = 0;
  /// Of a For with `no_unroll`, which keeps the passes off it: the back end does write it all out. It takes much less
  /// time over that than over a loop that is written out already.
  bool unrolls_late = false;
};

constexpr size_t kMostSeparations = 31;
constexpr uint32_t kThreadsMeet = uint32_t{1} << kMostSeparations;

Stmt let(Span span, Expr result, Expr value);
Stmt load(Span span, Expr result, Expr pointer, Expr index);
Stmt store(Span span, Expr pointer, Expr index, Expr value);
Stmt atomic(Span span, AtomicOp op, Expr pointer, Expr index, std::vector<Expr> values, std::vector<Expr> results = {});
Stmt sync(Span span, SyncOp op, std::vector<Expr> operands = {}, std::vector<Expr> results = {});
Stmt allocate(Span span, Expr pointer, uint32_t count);
/// The Check that fails as `failure` does unless `condition` holds, and the Fail of a Check.
Stmt check(Expr condition, Stmt failure);
Stmt failure_of(Stmt check);
Stmt scope(Span span, Label label, Block body, std::vector<Expr> results = {});
/// It carries nothing yet.
Stmt for_loop(Span span, Label label, Expr counter, Expr start, Expr stop, Expr step, Block body);
Stmt branch(Span span, Expr condition, Block then, Block otherwise, std::vector<Expr> results = {});
Stmt jump(Kind kind, Span span, Label label, std::vector<Expr> values = {});

inline bool is_loop(const Stmt& stmt) { return stmt.kind == Kind::For || stmt.kind == Kind::Loop; }
inline bool is_update(const Stmt& stmt) { return stmt.kind == Kind::If && stmt.update != 0; }
inline bool jumps_to_label(const Stmt& stmt) { return stmt.kind == Kind::Exit || stmt.kind == Kind::Continue; }
inline bool is_access(const Stmt& stmt) { return stmt.kind >= Kind::Load && stmt.kind <= Kind::Atomic; }

/// What a statement itself does, apart from its blocks and its callee.
struct Effects {
  bool reads = false;
  bool writes = false;
  bool faults = false;
  /// Each implies the one before: it is a Sync; it waits for other threads; it also orders their memory, as votes and
  /// shuffles do not; those threads are the whole block.
  bool synchronises = false;
  bool cooperates = false;
  bool is_barrier = false;
  bool meets_block = false;
  /// What another thread has written may show in its result, or after it.
  bool sees_others = false;
  /// It can go if nothing uses its results.
  bool is_removable = false;
};

Effects effects_of(const Stmt& stmt);

/// After it, any writable memory may hold what another thread or a helper put there.
inline bool is_memory_barrier(const Stmt& stmt) { return stmt.kind == Kind::Call || effects_of(stmt).sees_others; }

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
