#include "compiler/schedule/apply/table_block.h"

#include "compiler/schedule/apply/in_order.h"
#include "compiler/schedule/apply/map_threads.h"

namespace cudapy::opt {

using namespace ir;

TableBlock::TableBlock(Draft& draft, const MainPath& path, const Reuse& reuse, std::array<int64_t, 2> covered,
                       Partials* partials)
    : draft_(draft),
      pool_(draft.pool),
      path_(path),
      reuse_(reuse),
      covered_(covered),
      partials_(partials),
      parts_(partials != nullptr ? partials->parts() : 1),
      batch_(draft, path) {
  Context& context = draft_.context;
  const int64_t most = most_positions(context.facts.launch, path_).value_or(0);
  const Expr layer = draft_.name_up_to(most * parts_, real_block_index(context, 2), "layer");
  part_ = draft_.digit(layer, 1, parts_);
  if (!reuse_.batch.empty())
    batch_.place(reuse_.batch,
                 draft_.name_up_to(most, pool_.make(Op::FloorDiv, {layer, draft_.number(parts_)}), "batch"));
  for (const int side : {0, 1}) {
    const Expr block = draft_.name_up_to(most / covered_[side], real_block_index(context, 1 - side), "block");
    first_[side] = draft_.times(block, covered_[side]);
  }
}

// A null place is that of the side's first thread, for what does not depend on the side.
PathThread TableBlock::placed(const std::array<Expr, 2>& places) {
  PathThread thread = batch_;
  for (const int side : {0, 1}) {
    if (places[side] != nullptr) thread.place(reuse_.sides[side].axes, pool_.add(first_[side], places[side]));
  }
  thread.settle();
  for (const auto& [name, unused, side, array] : kept_) {
    const Expr value = draft_.load(array, places[side] != nullptr ? places[side] : draft_.number(0), 1)[0];
    thread.bind(name, pool_.convert(value, name->type));
  }
  return thread;
}

PathThread TableBlock::thread_at(Expr row, Expr column) { return placed({row, column}); }

PathThread TableBlock::thread_along(int side, Expr place) {
  return placed({side == 0 ? place : nullptr, side == 0 ? nullptr : place});
}

Expr TableBlock::any(Expr condition) {
  // The back end knows of a vote, and not of a barrier, that the warp agrees on it.
  return draft_.sync(SyncOp::VoteAny, {draft_.whole_warp(), draft_.sync(SyncOp::BarrierOr, {condition}, kBool)}, kBool);
}

// Each loop runs whole. What belongs to the other side is then left unused, and goes.
void TableBlock::run_preface_along(int side, Expr place, Expr is_needed, const std::vector<Kept>& kept) {
  constexpr int64_t kLoadedAtOnce = 16;
  PathThread thread = thread_along(side, place);
  for (const Phase& phase : path_.preface) {
    const Expr count = pool_.select(is_needed, thread(phase.iterations), draft_.number(0));
    thread.bind(phase.results,
                run_in_order(draft_, thread, phase, {draft_.number(0), count}, thread(phase.initial), kLoadedAtOnce));
  }
  for (const Kept& each : kept) {
    if (each.side == side)
      draft_.store(each.array, place, {pool_.convert(thread(each.value), as_word(each.name->type))});
  }
}

void TableBlock::run_preface(Expr is_needed, int64_t block_threads) {
  std::vector<Kept> kept;
  for (const auto& [name, value] : path_.prefaced) {
    const int side = (path_.sources_of(name) & reuse_.sides[1].mask) != 0 ? 1 : 0;
    kept.push_back({name, value, side, draft_.shared_array("preface", as_word(name->type), covered_[side])});
  }
  if (kept.empty()) return;
  for (const int side : {0, 1}) {
    draft_.loop(draft_.real_thread(block_threads), draft_.number(covered_[side]), block_threads, Draft::Unroll::Never,
                {}, [&](Expr place, const Exprs& none) {
                  run_preface_along(side, place, is_needed, kept);
                  return none;
                });
  }
  draft_.barrier();
  kept_ = std::move(kept);
}

Partials::Stretch TableBlock::iterations(const Phase& phase, Expr is_needed, int64_t granule) {
  const Expr zero = draft_.number(0);
  Partials::Stretch all{zero, thread_along(0, zero)(phase.iterations)};
  if (phase.slants_with >= 0) {
    // The limits are linear, so those of the tile's first and last threads enclose the rest.
    const int side = reuse_.sides[0].axes[0] == phase.slants_with ? 0 : 1;
    const auto extreme = [&](Op op, Expr limit) {
      const Expr found = pool_.make(
          op, {thread_along(side, zero)(limit), thread_along(side, draft_.number(covered_[side] - 1))(limit)});
      return pool_.make(Op::Min, {pool_.make(Op::Max, {found, zero}), draft_.number(kLongestLoop)});
    };
    const Expr granules = pool_.make(Op::FloorDiv, {extreme(Op::Min, phase.start), draft_.number(granule)});
    all.first = draft_.times(draft_.name_up_to(kLongestLoop / granule, granules, "first"), granule);
    all.count = pool_.sub(extreme(Op::Max, phase.stop), all.first);
  }
  const int64_t multiple = draft_.context.givens.multiple_of(all.count);
  all.count =
      draft_.name_up_to(kLongestLoop, pool_.select(is_needed, pool_.make(Op::Max, {all.count, zero}), zero), "count");
  if (all.count->op != Op::Constant) draft_.context.givens.multiples[all.count] = multiple;
  if (partials_ == nullptr) return all;
  const Partials::Stretch own = partials_->stretch_of(part_, all.count, granule);
  return {pool_.add(all.first, own.first), own.count};
}

Mapping TableBlock::mapping(int64_t block_threads) {
  const auto blocks = [&](int side) {
    if (side == 1 && path_.swept_axis >= 0) return draft_.number(1);
    return draft_.ceil_div(count_along(pool_, path_, reuse_.sides[side].axes), covered_[side]);
  };
  return draft_.grid_of(block_threads,
                        {blocks(1), blocks(0), draft_.times(count_along(pool_, path_, reuse_.batch), parts_)});
}

}  // namespace cudapy::opt
