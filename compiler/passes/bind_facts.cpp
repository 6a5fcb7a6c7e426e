#include "compiler/passes/bind_facts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "compiler/analysis/data_flow.h"
#include "compiler/ir/evaluate.h"
#include "compiler/ir/operands.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr int64_t kMaxSharedBytes = 1 << 20;
constexpr int64_t kLongestBoundedTable = 4096;

Wide largest_size(Sizes sizes) {
  return (Wide{1} << (sizes == Sizes::Below2To30 ? 30 : sizes == Sizes::Below2To48 ? 48 : 63)) - 1;
}

class Binder {
 public:
  explicit Binder(Context& context)
      : context_(context),
        pool_(context.pool),
        launch_(context.facts.launch),
        ranges_(context.givens.ranges),
        largest_(largest_size(launch_.sizes)) {}

  void run() {
    for (int axis = 0; axis < 3; ++axis) bound_axis(axis);
    ranges_[pool_.special(Special::Lane)] = {0, 31};
    ranges_[slot(kSharedBytesSlot)] = {0, kMaxSharedBytes};
    for (const Input& input : context_.module.inputs) bound_sizes(input);
    for (const auto& integer : context_.facts.integers) bound_integer(integer);
    for (const auto& array : context_.facts.arrays) bind_layout(array);
    ExprMap done;
    const auto rule = [this](Expr e) { return e->operands.empty() ? bound(e) : e; };
    for (Function& function : context_.module.functions) {
      walk_uses(function.body, [&](Expr& e) { e = transform(pool_, e, done, rule); });
      walk(function.body, [this](const Stmt& stmt) { bound_table_entry(stmt); });
    }
  }

 private:
  Expr slot(uint32_t index) { return pool_.slot(index, kInt64); }

  Expr bound(Expr leaf) {
    const auto same = leaf->op == Op::Slot ? merged_.find(leaf->payload) : merged_.end();
    if (same != merged_.end()) leaf = pool_.slot(same->second, leaf->type);
    const auto found = ranges_.find(leaf);
    if (found == ranges_.end() || !found->second.is_point()) return leaf;
    return pool_.integer(static_cast<int64_t>(found->second.low), leaf->type);
  }

  void bound_table_entry(const Stmt& load) {
    if (load.kind != Kind::Load || Access(load).pointer()->op != Op::Address ||
        !is_signed(load.results[0]->type.scalar))
      return;
    const Type type = load.results[0]->type;
    const Global& table = context_.module.globals[Access(load).pointer()->payload];
    if (table.space != Global::Space::Constant || table.element != type.scalar || table.count > kLongestBoundedTable)
      return;
    std::optional<Range> entries;
    for (int64_t i = 0; i < table.count; ++i) {
      uint64_t bits = 0;
      std::memcpy(&bits, table.bytes.data() + i * size_bytes(type.scalar), size_bytes(type.scalar));
      const Wide entry = static_cast<int64_t>(wrap_to(type, bits));
      entries = hull(entries.value_or(Range{entry, entry}), {entry, entry});
    }
    if (entries) ranges_[load.results[0]] = *entries;
  }

  void bound_axis(int axis) {
    const Wide threads = axis >= launch_.rank ? 1 : launch_.short_axes ? UINT16_MAX : largest_;
    const Wide block = launch_.block[axis];
    const Range dim = block != 0 ? Range{block, block} : Range{1, kMaxBlockThreads};
    const auto give = [&](Special which, Range range) { ranges_[pool_.special(which, axis)] = range; };
    give(Special::GlobalIndex, {0, threads - 1});
    give(Special::GridSize, {1, threads});
    give(Special::ThreadIndex, {0, std::min(dim.high, threads) - 1});
    give(Special::BlockIndex, {0, (threads - 1) / dim.low});
    give(Special::BlockDim, dim);
    give(Special::GridDim, {1, threads});
    ranges_[slot(kExtentSlot + axis)] = {1, threads};
  }

  void bound_sizes(const Input& input) {
    if (input.type.kind == DataType::Kind::Ragged) ranges_[slot(input.ragged_rows_slot())] = {0, largest_};
    if (input.type.kind != DataType::Kind::Array) return;
    for (int axis = 0; axis < input.type.rank; ++axis) {
      ranges_[slot(input.extent_slot(axis))] = {0, largest_};
      ranges_[slot(input.stride_slot(axis))] = {-largest_, largest_};
    }
  }

  void bound_integer(const Facts::Integer& integer) {
    if (integer.size == IntegerFacts::Size::Any) return;
    const Wide largest = integer.term_bits != 0                     ? (Wide{1} << integer.term_bits) - 1
                         : launch_.short_axes && integer.index_term ? UINT16_MAX
                                                                    : largest_size(Sizes::Below2To30);
    const Wide least = integer.size == IntegerFacts::Size::SmallAndLong ? IntegerFacts::kLong : 0;
    ranges_[integer.slot] = {integer.size == IntegerFacts::Size::Small ? -largest : least, largest};
    if (integer.exact != 0) ranges_[integer.slot] = {integer.exact, integer.exact};
    context_.givens.multiples[integer.slot] = integer.multiple;
  }

  void bind_layout(const Facts::Array& array) {
    const Input& input = *array.input;
    if (array.same_as != 0) {
      const Input& first = *context_.facts.arrays[array.same_as - 1].input;
      for (uint32_t part = 0; part < slot_count(input.type); ++part) merged_[input.slot + part] = first.slot + part;
      context_.report.say({}, fmt::format("`{}` is the same array as `{}`", input.name, first.name));
    }
    if (input.type.kind != DataType::Kind::Array) return;
    const int rank = input.type.rank;
    const int64_t alignment = array.alignment_bytes;
    for (int back = 0; back < rank; ++back) {
      const Expr stride = slot(input.stride_slot(rank - 1 - back));
      if (back < ArrayFacts::kKnownAxes && array.strides[back] != ArrayFacts::kUnknown) {
        ranges_[stride] = {array.strides[back], array.strides[back]};
      }
      context_.givens.multiples[stride] = alignment / std::gcd(alignment, size_bytes(input.type.element));
    }
    if (array.channels != 0) ranges_[slot(input.extent_slot(rank - 1))] = {array.channels, array.channels};
  }

  Context& context_;
  Pool& pool_;
  const LaunchFacts& launch_;
  NodeMap<Range>& ranges_;
  Wide largest_;
  std::unordered_map<uint64_t, uint32_t> merged_;
};

/// The arrays among which some pointer is chosen as the kernel runs, unless it only chooses among read-only ones.
/// NVRTC 13 moves a load through such a pointer ahead of a store to the same element through the restricted one.
std::vector<const Facts::Array*> arrays_behind_chosen_pointers(const Context& context) {
  const DataFlow flow(context.module);
  const auto is_read_only = [](const Facts::Array* array) { return array != nullptr && !array->written; };
  std::vector<const Facts::Array*> found;
  ExprSet seen;
  walk_functions(context.module, [&](const Stmt& stmt) {
    if (!is_access(stmt) || !seen.insert(Access(stmt).root())) return;
    std::vector<const Facts::Array*> choices;
    for (const Expr root : flow.roots({Access(stmt).root()})) choices.push_back(context.facts.array_at(root));
    if (choices.size() > 1 && !std::ranges::all_of(choices, is_read_only))
      found.insert(found.end(), choices.begin(), choices.end());
  });
  return found;
}

}  // namespace

void bind_facts(Context& context) { Binder(context).run(); }

void bind_contiguous_strides(Module& module) {
  Pool& pool = *module.pool;
  Substitution substitution(pool);
  for (const Input& input : module.inputs) {
    if (input.type.kind != DataType::Kind::Array) continue;
    Expr stride = pool.integer(1);
    for (int axis = input.type.rank - 1; axis >= 0; --axis) {
      substitution.bind(pool.slot(input.stride_slot(axis), kInt64), stride);
      stride = pool.make(Op::Mul, {stride, pool.slot(input.extent_slot(axis), kInt64)}, true);
    }
  }
  for (Function& function : module.functions) substitution.apply(function.body);
}

void restrict_pointers(Context& context, bool shares_stores) {
  // A back end may move accesses through a restricted pointer across a barrier, a fence or the taking of a lock.
  const bool synchronises =
      shares_stores || context.traits.cooperates || context.traits.has_fences || !context.traits.updated.empty();
  const auto chosen = arrays_behind_chosen_pointers(context);
  for (const auto& array : context.facts.arrays) {
    const bool is_chosen = std::ranges::count(chosen, &array) != 0;
    if (array.overlaps == 0 && array.same_as == 0 && !is_chosen && !(array.written && synchronises)) {
      context.module.restricted_slots.push_back(array.input->slot);
    } else if (array.overlaps != 0 && array.written) {
      context.report.say({}, fmt::format("declined to reorder loads and stores: `{}` overlaps `{}`", array.input->name,
                                         context.facts.arrays[array.overlaps - 1].input->name));
    }
  }
}

}  // namespace cudapy::opt
