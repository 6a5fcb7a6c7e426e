#include "compiler/schedule/apply/table_block.h"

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

PathThread TableBlock::thread_at(Expr row, Expr column) {
  PathThread thread = batch_;
  thread.place(reuse_.sides[0].axes, pool_.add(first_[0], row));
  thread.place(reuse_.sides[1].axes, pool_.add(first_[1], column));
  thread.settle();
  return thread;
}

PathThread TableBlock::thread_along(int side, Expr place) {
  PathThread thread = batch_;
  thread.place(reuse_.sides[side].axes, pool_.add(first_[side], place));
  thread.settle();
  return thread;
}

Partials::Stretch TableBlock::iterations(Expr is_needed, int64_t granule) {
  const Expr zero = draft_.number(0);
  Expr any = draft_.sync(SyncOp::BarrierOr, {is_needed}, kBool);
  // The back end knows of a vote, and not of a barrier, that the warp agrees on it.
  any = draft_.sync(SyncOp::VoteAny, {draft_.whole_warp(), any}, kBool);
  const Phase& phase = path_.phases[0];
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
  all.count = draft_.name_up_to(kLongestLoop, pool_.select(any, pool_.make(Op::Max, {all.count, zero}), zero), "count");
  if (partials_ == nullptr) return all;
  const Partials::Stretch own = partials_->stretch_of(part_, all.count, granule);
  return {pool_.add(all.first, own.first), own.count};
}

Mapping TableBlock::mapping(int64_t block_threads) {
  const auto blocks = [&](int side) {
    return draft_.ceil_div(count_along(pool_, path_, reuse_.sides[side].axes), covered_[side]);
  };
  return draft_.grid_of(block_threads,
                        {blocks(1), blocks(0), draft_.times(count_along(pool_, path_, reuse_.batch), parts_)});
}

}  // namespace cudapy::opt
