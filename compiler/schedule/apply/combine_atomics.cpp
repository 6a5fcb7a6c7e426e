#include "compiler/schedule/apply/combine_atomics.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "compiler/analysis/addresses.h"
#include "compiler/ir/evaluate.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/control_flow.h"
#include "compiler/schedule/tile_plan.h"

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr size_t kMostTotals = 8;
constexpr ptrdiff_t kMostSharedArrays = 2;
// With fewer than 2^30 threads, each may add this much to a 32-bit count.
constexpr int64_t kLargestCount = 4;

// Subtractions add up too.
AtomicOp combining_op(const Stmt& atomic) { return atomic.atomic == AtomicOp::Sub ? AtomicOp::Add : atomic.atomic; }

std::optional<Op> operation_of(AtomicOp op) {
  switch (op) {
    case AtomicOp::Add: return Op::Add;
    case AtomicOp::Sub: return Op::Sub;
    case AtomicOp::Min: return Op::Min;
    case AtomicOp::Max: return Op::Max;
    case AtomicOp::And: return Op::And;
    case AtomicOp::Or: return Op::Or;
    case AtomicOp::Xor: return Op::Xor;
    default: return std::nullopt;
  }
}

bool only_counts(const std::vector<const Stmt*>& atomics, const Block& body) {
  int64_t sum = 0;
  for (const Stmt* atomic : atomics) {
    const int64_t amount = as_integer(Access(*atomic).value()).value_or(-1);
    if (atomic->atomic != AtomicOp::Add || amount < 0 || amount > kLargestCount) return false;
    sum += amount;
  }
  const auto repeats_atomic = [](const Stmt& stmt) { return is_loop(stmt) && contains(stmt.blocks[0], Kind::Atomic); };
  return sum <= kLargestCount && !contains(body, repeats_atomic);
}

}  // namespace

AtomicCombiner::AtomicCombiner(Context& context, const Block& body)
    : context_(context), pool_(context.pool), span_(context.module.kernel().span) {
  if (!contains(body, Kind::Atomic)) return;
  const Addresses addresses(context.module, context.facts, body);
  std::map<uint64_t, std::vector<const Stmt*>> by_slot;
  bool traceable = !contains(body, Kind::Call);
  walk(body, [&](const Stmt& stmt) {
    if (!is_access(stmt)) return;
    const Expr root = Access(stmt).root();
    traceable &= addresses.is_known(root);
    if (root->op == Op::Slot) by_slot[root->payload].push_back(&stmt);
  });
  if (!traceable) return;
  for (const auto& [slot, accesses] : by_slot) consider(accesses, body);
  bool after_atomic = false;
  find_late_faults(body, after_atomic);
}

void AtomicCombiner::consider(const std::vector<const Stmt*>& accesses, const Block& body) {
  const auto all = [&](const auto& test) { return std::ranges::all_of(accesses, test); };
  const auto atomic = std::ranges::find(accesses, Kind::Atomic, &Stmt::kind);
  if (atomic == accesses.end()) return;
  const Stmt& first = **atomic;
  const Expr target = Access(first).pointer();
  const Facts::Array* array = context_.facts.array_at(target);
  const std::string name = context_.name_of(root_of(target));
  const auto decline = [&](const std::string& reason) {
    context_.report.say(first.span, "declined to combine atomics on " + name + ": " + reason);
  };
  const Type type{target->type.scalar};
  if (!all([](const Stmt* stmt) { return stmt->kind == Kind::Atomic; })) return decline("it is also loaded or stored");
  if (!all([](const Stmt* stmt) { return stmt->results.empty(); })) return decline("their results are used");
  if (array == nullptr || array->overlaps != 0) return decline("it shares memory with another array, or holds structs");
  if (type.bits() < 32 ||
      !all([&](const Stmt* stmt) { return Access(*stmt).pointer() == target && operation_of(stmt->atomic); })) {
    return decline("this operation, on this type, does not add up");
  }

  std::vector<Total> totals;
  const bool one_op = all([&](const Stmt* stmt) { return combining_op(*stmt) == combining_op(first); });
  const bool fixed_cells = all([&](const Stmt* stmt) {
    return one_op ? is_evaluable(Access(*stmt).index()) : Access(*stmt).index()->op == Op::Constant;
  });
  if (fixed_cells) {
    for (const Stmt* stmt : accesses) {
      const auto same = std::ranges::find(totals, Access(*stmt).index(), &Total::cell);
      if (same != totals.end() && same->op != combining_op(*stmt)) return decline("one cell sees different operations");
      if (same == totals.end()) totals.push_back({array, target, Access(*stmt).index(), combining_op(*stmt), type});
    }
  } else {
    const auto shared_arrays = std::ranges::count(totals_, Expr{}, &Total::cell);
    if (!one_op) return decline("it sees different operations");
    if (is_complex(array->input->type.element.scalar)) return decline("its elements are complex");
    if (!array->few_cells) return decline("it is not contiguous, or too large for shared memory");
    if (shared_arrays == kMostSharedArrays) return decline("other arrays have taken the shared memory for that");
    const bool counts =
        type.bits() == 64 && context_.facts.launch.sizes == Sizes::Below2To30 && only_counts(accesses, body);
    totals.push_back({array, target, nullptr, combining_op(first), counts ? kUInt32 : type});
  }
  if (totals_.size() + totals.size() > kMostTotals) return decline("there are too many cells");
  totals_.insert(totals_.end(), totals.begin(), totals.end());
  context_.report.say(first.span, "atomics on " + name + " add up in " +
                                      (fixed_cells ? "registers and the warp" : "shared memory") + " first");
}

const AtomicCombiner::Total* AtomicCombiner::total_for(const Stmt& stmt) const {
  for (const Total& total : totals_) {
    if (stmt.kind == Kind::Atomic && Access(stmt).pointer() == total.target &&
        (total.cell == nullptr || total.cell == Access(stmt).index()))
      return &total;
  }
  return nullptr;
}

void AtomicCombiner::find_late_faults(const Block& block, bool& after_atomic) {
  for (const Stmt& stmt : block.statements) {
    if (after_atomic && effects_of(stmt).faults) late_faults_.insert(stmt.site);
    after_atomic |= total_for(stmt) != nullptr;
    if (is_loop(stmt)) after_atomic |= contains(stmt.blocks[0], Kind::Atomic);
    for (const Block& inner : stmt.blocks) find_late_faults(inner, after_atomic);
  }
}

Expr AtomicCombiner::identity_of(const Total& total) {
  const Type type = total.type;
  if (total.op == AtomicOp::And) return pool_.integer(-1, type);
  if (total.op == AtomicOp::Add && type.is_float()) return pool_.real(-0.0, type);
  if (total.op != AtomicOp::Min && total.op != AtomicOp::Max) return pool_.zero(type);
  const bool highest = total.op == AtomicOp::Min;
  if (type.is_float()) return pool_.real(std::numeric_limits<double>::infinity() * (highest ? 1 : -1), type);
  return pool_.integer(static_cast<int64_t>(highest ? Range::of(type).high : Range::of(type).low), type);
}

Expr AtomicCombiner::append_load(Expr pointer, Expr index, Block& out) {
  return out.statements.emplace_back(load(span_, pool_.value({pointer->type.scalar}), pointer, index)).results[0];
}

Expr AtomicCombiner::append_sync(SyncOp op, std::vector<Expr> operands, Type result, Block& out) {
  operands.insert(operands.begin(), pool_.integer(-1, kUInt32));
  return out.statements.emplace_back(sync(span_, op, std::move(operands), {pool_.value(result)})).results[0];
}

Stmt AtomicCombiner::for_each_cell(const Total& total, Expr cell, Expr start, int64_t step, Block body) {
  Expr size = pool_.integer(1);
  const Input& input = *total.array->input;
  for (int axis = 0; axis < input.type.rank; ++axis)
    size = pool_.mul(size, pool_.slot(input.extent_slot(axis), kInt64));
  Stmt loop = for_loop(span_, pool_.label(), cell, start, size, pool_.integer(step), std::move(body));
  loop.no_unroll = true;
  return loop;
}

// A cell that no thread updated is left alone: it need not even exist.
void AtomicCombiner::append_flush(const Total& total, Expr index, Expr value, Expr condition, Block& out) {
  const Stmt flush = atomic(span_, total.op, total.target, index, {pool_.convert(value, {total.target->type.scalar})});
  // By bits, since a total of 0 changes a cell that holds -0.
  const auto bits = [&](Expr e) {
    return e->type.is_float() ? pool_.bitcast(e, e->type == kFloat32 ? kInt32 : kInt64) : e;
  };
  const Expr is_updated = pool_.make(Op::NotEqual, {bits(value), bits(identity_of(total))});
  out.statements.push_back(branch(span_, pool_.both(condition, is_updated), {{flush}}, {}));
}

void AtomicCombiner::append_drain(Block& out) {
  for (const Total& total : totals_) {
    if (total.cell != nullptr) {
      append_flush(total, total.cell, append_load(total.storage, pool_.integer(0), out), pool_.boolean(true), out);
      continue;
    }
    const Expr cell = pool_.value(kInt64, "cell");
    const Expr taken = pool_.value(total.type);
    Block body{{atomic(span_, AtomicOp::Exchange, total.storage, cell, {identity_of(total)}, {taken})}};
    append_flush(total, cell, taken, pool_.boolean(true), body);
    out.statements.push_back(for_each_cell(total, cell, pool_.integer(0), 1, std::move(body)));
  }
}

void AtomicCombiner::append_update(const Total& total, Stmt atomic, Block& out) {
  if (total.cell == nullptr) {
    Access(atomic).pointer() = total.storage;
    Access(atomic).value() = pool_.convert(Access(atomic).value(), total.type);
    out.statements.push_back(std::move(atomic));
    return;
  }
  const Expr before = append_load(total.storage, pool_.integer(0), out);
  out.statements.push_back(store(atomic.span, total.storage, pool_.integer(0),
                                 pool_.make(operation_of(atomic.atomic).value(), {before, Access(atomic).value()})));
}

void AtomicCombiner::redirect(Block& block) {
  for (Stmt& stmt : std::exchange(block.statements, {})) {
    for (Block& inner : stmt.blocks) redirect(inner);
    if (const Total* total = total_for(stmt)) {
      append_update(*total, std::move(stmt), block);
      continue;
    }
    if (stmt.kind == Kind::Fail && late_faults_.contains(stmt.site)) append_drain(block);
    if (stmt.kind == Kind::Check && late_faults_.contains(stmt.site)) {
      Block failing;
      append_drain(failing);
      failing.statements.push_back(failure_of(stmt));
      stmt = branch(stmt.span, pool_.logical_not(Check(stmt).condition()), std::move(failing), {});
    }
    block.statements.push_back(std::move(stmt));
  }
}

void AtomicCombiner::append_warp_flush(const Total& total, Block& out) {
  const Expr lane = pool_.make(Op::And, {pool_.special(Special::RealThreadIndex), pool_.integer(kWarp - 1, kInt32)});
  const Expr whole =
      pool_.equal(append_sync(SyncOp::Ballot, {pool_.boolean(true)}, kUInt32, out), pool_.integer(-1, kUInt32));
  const Expr own = append_load(total.storage, pool_.integer(0), out);
  Expr value = own;
  for (int64_t distance = kWarp / 2; distance > 0; distance /= 2) {
    const Expr theirs = append_sync(SyncOp::ShuffleXor, {value, pool_.integer(distance, kInt32)}, total.type, out);
    value = pool_.make(operation_of(total.op).value(), {value, theirs});
  }
  // A thread that has faulted is gone, and what a shuffle reads from it is arbitrary. The rest then flush their own.
  append_flush(total, total.cell, pool_.select(whole, value, own),
               pool_.either(pool_.logical_not(whole), pool_.equal(lane, pool_.zero(kInt32))), out);
}

void AtomicCombiner::apply(int64_t block_threads) {
  const Expr thread = pool_.convert(pool_.special(Special::RealThreadIndex), kInt64);
  Block before;
  Block after;
  bool uses_shared = false;
  for (Total& total : totals_) {
    if (total.cell != nullptr) {
      total.storage = pool_.value(pointer_to(total.type.scalar), "total");
      before.statements.push_back(allocate(span_, total.storage, 1));
      before.statements.push_back(store(span_, total.storage, pool_.integer(0), identity_of(total)));
      append_warp_flush(total, after);
      continue;
    }
    auto& globals = context_.module.globals;
    total.storage = pool_.address(static_cast<uint32_t>(globals.size()), total.type.scalar);
    globals.push_back({total.array->input->name, Global::Space::Shared, total.type.scalar,
                       ArrayFacts::kFewBytes / size_bytes(total.target->type.scalar)});
    const Expr cleared = pool_.value(kInt64, "cell");
    before.statements.push_back(for_each_cell(total, cleared, thread, block_threads,
                                              {{store(span_, total.storage, cleared, identity_of(total))}}));
    const Expr cell = pool_.value(kInt64, "cell");
    Block flush;
    append_flush(total, cell, append_load(total.storage, cell, flush), pool_.boolean(true), flush);
    after.statements.push_back(for_each_cell(total, cell, thread, block_threads, std::move(flush)));
    uses_shared = true;
  }
  Block& body = context_.module.kernel().body;
  if (!late_faults_.empty()) group_checks(pool_, body);
  redirect(body);
  const Stmt barrier = sync(span_, SyncOp::Barrier);
  if (uses_shared) before.statements.push_back(barrier);
  splice(before, std::move(body));
  if (uses_shared) before.statements.push_back(barrier);
  splice(before, std::move(after));
  body = std::move(before);
}

}  // namespace cudapy::opt
