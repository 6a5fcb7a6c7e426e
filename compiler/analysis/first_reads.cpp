#include "compiler/analysis/first_reads.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "compiler/analysis/addresses.h"
#include "compiler/ir/evaluate.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

/// Statements, operations and bytes, over all the threads.
constexpr int64_t kMostRehearsalSteps = 1 << 21;

bool points_into(Expr e, Expr array) {
  const auto is_derived = [&](Expr operand) { return points_into(operand, array); };
  return e->type.is_pointer() && (e == array || std::ranges::any_of(e->operands, is_derived));
}

size_t count_pointers(const std::vector<Expr>& exprs, Expr array) {
  return std::ranges::count_if(exprs, [&](Expr e) { return points_into(e, array); });
}

// One thread's way through some code, with the bytes of one array that it has surely written.
class Rehearsal {
 public:
  using Bytes = std::vector<int64_t>;
  using Thread = std::array<int64_t, 3>;

  explicit Rehearsal(const FixedArray& array) : array_(array), is_written_(array.size_bytes + 1) {}

  bool reads_unwritten() const { return failed_; }

  void run_local(const Block& block, size_t first, bool used_elsewhere) {
    const bool completes = run(std::span(block.statements).subspan(first), block.yields);
    failed_ = failed_ || (used_elsewhere && (completes || !jumps_.empty()));
  }

  /// Gives what the thread has written by its first barrier or its end.
  Bytes run_to_barrier(const Block& kernel, const Thread& thread) {
    arrived_.reset();
    run_thread(kernel, thread);
    return arrived_.value_or(Bytes());
  }

  /// `by_block` says which bytes are written once the first barrier is passed.
  void run_to_end(const Block& kernel, const Thread& thread, const std::vector<bool>& by_block) {
    by_block_ = &by_block;
    run_thread(kernel, thread);
  }

 private:
  using Known = std::optional<uint64_t>;

  struct Summary {
    size_t uses = 0;
    bool matters = false;
  };

  void run_thread(const Block& kernel, const Thread& thread) {
    if (!thread_) all_uses_ = count_uses(kernel.statements, array_.pointer);
    thread_ = thread;
    if (run(kernel)) arrive();
    take_back(0);
  }

  bool spend(int64_t steps) {
    steps_ += steps;
    failed_ = failed_ || steps_ > kMostRehearsalSteps;
    return !failed_;
  }

  Known value_of(Expr e) {
    if (!spend(1) || !(e->type.is_integer() || e->type.is_bool())) return std::nullopt;
    if (e->op == Op::Constant) return e->payload;
    if (e->op == Op::Special && e->special() == Special::ThreadIndex && thread_) return (*thread_)[e->axis()];
    if (e->operands.empty()) return values_.contains(e) ? values_[e] : std::nullopt;
    const Known first = value_of((*e)[0]);
    if (!first) return std::nullopt;
    if (e->op == Op::Select) return value_of((*e)[*first != 0 ? 1 : 2]);
    if (e->op == Op::Convert) return wrap_to(e->type, *first);
    const Known second = e->operands.size() > 1 ? value_of((*e)[1]) : first;
    if (e->op == Op::Axis) {
      const Known stride = value_of((*e)[2]);
      return second && stride ? Known(*first + *second * *stride) : std::nullopt;
    }
    const Known result = second ? compute(e->op, (*e)[0]->type, *first, *second) : std::nullopt;
    return result ? Known(wrap_to(e->type, *result)) : std::nullopt;
  }

  std::vector<Known> values_of(std::span<const Expr> exprs) {
    std::vector<Known> all;
    for (const Expr e : exprs) all.push_back(value_of(e));
    return all;
  }

  // Those that have no value become unknown.
  void define(std::span<const Expr> names, const std::vector<Known>& values = {}) {
    for (size_t i = 0; i < names.size(); ++i) values_[names[i]] = i < values.size() ? values[i] : std::nullopt;
  }

  // Whether it is the same for all the threads of a block, all the time.
  bool is_uniform(Expr e) {
    if (!spend(1)) return false;
    if (e->op == Op::Value) return lets_.contains(e) && is_uniform(lets_[e]);
    if (e->op != Op::Special) return std::ranges::all_of(e->operands, [&](Expr x) { return is_uniform(x); });
    return e->special() == Special::BlockIndex || e->special() == Special::GridDim || e->special() == Special::GridSize;
  }

  const Summary& summary_of(const Block& block) {
    const auto [entry, added] = summaries_.try_emplace(&block);
    if (added) {
      spend(static_cast<int64_t>(count_statements(block)));
      const size_t uses = count_uses(block.statements, array_.pointer) + count_pointers(block.yields, array_.pointer);
      entry->second = {uses, uses > 0 || jumps_out(block) || contains(block, &Effects::meets_block)};
    }
    return entry->second;
  }

  // A block that all threads enter or none, and that has every use of the array, may be taken to run.
  bool is_as_good_as_entered(const Block& block, std::span<const Expr> deciders) {
    return thread_ && summary_of(block).uses == all_uses_ &&
           std::ranges::all_of(deciders, [&](Expr e) { return is_uniform(e); });
  }

  void write(int64_t byte) {
    if (is_written_[byte]) return;
    is_written_[byte] = true;
    trail_.push_back(byte);
  }

  // Undoes the writes since the trail had this length, and gives them sorted.
  Bytes take_back(size_t mark) {
    Bytes bytes(trail_.begin() + static_cast<ptrdiff_t>(mark), trail_.end());
    spend(std::ssize(bytes));
    for (const int64_t byte : bytes) is_written_[byte] = false;
    trail_.resize(mark);
    std::sort(bytes.begin(), bytes.end());
    return bytes;
  }

  static Bytes common(const Bytes& x, const Bytes& y) {
    Bytes both;
    std::set_intersection(x.begin(), x.end(), y.begin(), y.end(), std::back_inserter(both));
    return both;
  }

  bool is_past_barrier() const { return is_written_[array_.size_bytes]; }
  bool is_full() const { return std::ssize(trail_) == array_.size_bytes + (is_past_barrier() ? 1 : 0); }

  void arrive() {
    if (!thread_ || !spend(std::ssize(trail_))) return;
    Bytes bytes = trail_;
    std::sort(bytes.begin(), bytes.end());
    arrived_ = arrived_ ? common(*arrived_, bytes) : std::move(bytes);
  }

  // In bytes from the start of the array. Nothing unless that is known, and all of the access lies inside.
  std::optional<int64_t> offset_of(const Stmt& access, int64_t size) {
    uint64_t offset = 0;
    for (const auto& [index, unit_bytes] : offsets_of(access)) {
      const Known count = value_of(index);
      if (!count) return std::nullopt;
      offset += *count * unit_bytes;
    }
    const auto first = static_cast<int64_t>(offset);
    return first >= 0 && first <= array_.size_bytes - size ? std::optional(first) : std::nullopt;
  }

  void access(const Stmt& stmt) {
    const bool stores = stmt.kind == Kind::Store;
    const int64_t size = Access(stmt).bytes();
    const std::optional<int64_t> first = offset_of(stmt, size);
    failed_ = failed_ || (!first && !stores);
    for (int64_t i = 0; first && i < size; ++i) {
      const int64_t byte = *first + i;
      if (stores) write(byte);
      failed_ = failed_ || !(is_written_[byte] || (is_past_barrier() && (*by_block_)[byte]));
    }
  }

  // Each of these says whether the path goes on. It need not, once all is written.
  bool run(const Block& block) { return run(block.statements, block.yields); }

  bool run(std::span<const Stmt> statements, const std::vector<Expr>& yields) {
    for (const Stmt& stmt : statements) {
      if (!spend(1) || !run(stmt)) return false;
      if (is_full()) return arrive(), false;
    }
    failed_ = failed_ || count_pointers(yields, array_.pointer) > 0;
    return !failed_;
  }

  bool run(const Stmt& stmt) {
    if (is_access(stmt) && Access(stmt).root() == array_.pointer) {
      access(stmt);
    } else if (count_pointers(stmt.operands, array_.pointer) > 0) {
      failed_ = true;
    }
    define(stmt.results);
    if (effects_of(stmt).meets_block && thread_) {
      if (by_block_ == nullptr) return arrive(), false;
      write(array_.size_bytes);
    }
    switch (stmt.kind) {
      case Kind::Let:
        lets_[Let(stmt).name()] = Let(stmt).value();
        define(stmt.results, {value_of(Let(stmt).value())});
        return true;
      case Kind::If: return run_branch(stmt);
      case Kind::Scope: return run_to_label(stmt, stmt.results);
      case Kind::For: return run_counted(stmt);
      case Kind::Loop: return run_any_iteration(stmt), false;
      case Kind::Exit:
      case Kind::Continue: return jumps_.insert(stmt.label), false;
      case Kind::Return: return arrive(), false;
      default: return stmt.kind != Kind::Fail;
    }
  }

  bool run_branch(const Stmt& branch) {
    Known test = value_of(Branch(branch).condition());
    if (!test && is_as_good_as_entered(branch.blocks[0], branch.operands)) test = 1;
    if (!test && is_as_good_as_entered(branch.blocks[1], branch.operands)) test = 0;
    if (test) {
      const Block& arm = branch.blocks[*test != 0 ? 0 : 1];
      if (!run(arm)) return false;
      return define(branch.results, values_of(arm.yields)), true;
    }
    const size_t mark = trail_.size();
    std::optional<Bytes> written;
    for (const Block& arm : branch.blocks) {
      const bool completes = !summary_of(arm).matters || run(arm);
      Bytes bytes = take_back(mark);
      if (completes) written = written ? common(*written, bytes) : std::move(bytes);
    }
    for (const int64_t byte : written.value_or(Bytes())) write(byte);
    return written.has_value();
  }

  // Runs the block of a scope or a loop, whose yields go to `targets`. What a jump to its end may skip counts for
  // nothing.
  bool run_to_label(const Stmt& stmt, std::span<const Expr> targets) {
    const size_t mark = trail_.size();
    const bool completes = run(stmt.blocks[0]);
    if (jumps_.erase(stmt.label) != 0) return take_back(mark), define(targets), true;
    if (completes) define(targets, values_of(stmt.blocks[0].yields));
    return completes;
  }

  void run_any_iteration(const Stmt& loop) {
    const size_t mark = trail_.size();
    define(loop.params);
    run_to_label(loop, {});
    take_back(mark);
  }

  bool run_counted(const Stmt& loop) {
    if (!summary_of(loop.blocks[0]).matters) return true;
    const std::span<const Expr> range = ForLoop(loop).range();
    const std::span<const Expr> carried = ForLoop(loop).carried();
    const std::vector<Known> bounds = values_of(range);
    define(carried, values_of(ForLoop(loop).initial()));
    const auto is_small = [](Known x) { return x && wrap_to(kInt32, *x) == *x; };
    if (!std::ranges::all_of(bounds, is_small)) {
      values_[ForLoop(loop).counter()] = bounds[0];
      if (is_as_good_as_entered(loop.blocks[0], range) && !run_to_label(loop, {})) return false;
      return run_any_iteration(loop), true;
    }
    const auto bound = [&](size_t which) { return static_cast<int64_t>(bounds[which].value_or(0)); };
    for (int64_t k = bound(0); bound(2) > 0 ? k < bound(1) : k > bound(1); k += bound(2)) {
      values_[ForLoop(loop).counter()] = k;
      if (!spend(1) || !run_to_label(loop, carried)) return false;
    }
    return define(loop.results, values_of(carried)), true;
  }

  FixedArray array_;
  /// One more than the array has: the last stands for having passed a barrier.
  std::vector<bool> is_written_;
  Bytes trail_;
  NodeMap<Known> values_;
  ExprMap lets_;
  /// The labels that some path has jumped to, and that have not been reached yet.
  std::set<Label> jumps_;
  std::unordered_map<const Block*, Summary> summaries_;
  int64_t steps_ = 0;
  bool failed_ = false;

  // For a shared array.
  std::optional<Thread> thread_;
  size_t all_uses_ = 0;
  std::optional<Bytes> arrived_;
  const std::vector<bool>* by_block_ = nullptr;
};

}  // namespace

size_t count_uses(std::span<const Stmt> statements, Expr array) {
  size_t count = 0;
  for (const Stmt& stmt : statements) {
    count += count_pointers(stmt.operands, array);
    for (const Block& inner : stmt.blocks)
      count += count_uses(inner.statements, array) + count_pointers(inner.yields, array);
  }
  return count;
}

bool is_written_first(const FixedArray& local, const Block& block, size_t first, bool used_elsewhere) {
  Rehearsal rehearsal(local);
  rehearsal.run_local(block, first, used_elsewhere);
  return !rehearsal.reads_unwritten();
}

bool is_written_first(const FixedArray& shared, const Block& kernel, const std::array<uint16_t, 3>& block) {
  const int64_t threads = int64_t{block[0]} * block[1] * block[2];
  const auto thread = [&](int64_t k) -> Rehearsal::Thread {
    return {k % block[0], k / block[0] % block[1], k / block[0] / block[1]};
  };
  Rehearsal rehearsal(shared);
  std::vector<bool> by_block(shared.size_bytes);
  for (int64_t k = 0; k < threads && !rehearsal.reads_unwritten(); ++k) {
    for (const int64_t byte : rehearsal.run_to_barrier(kernel, thread(k))) by_block[byte] = true;
  }
  const bool is_filled = std::ranges::find(by_block, false) == by_block.end();
  for (int64_t k = 0; k < threads && !is_filled && !rehearsal.reads_unwritten(); ++k)
    rehearsal.run_to_end(kernel, thread(k), by_block);
  return threads > 0 && !rehearsal.reads_unwritten();
}

}  // namespace cudapy::opt
