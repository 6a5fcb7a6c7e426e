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
  const Expr all = pool_.make(Op::Max, {thread_along(0, zero)(path_.phases[0].iterations), zero});
  const Expr count = draft_.name_up_to(kLongestLoop, pool_.select(any, all, zero), "count");
  return partials_ != nullptr ? partials_->stretch_of(part_, count, granule) : Partials::Stretch{zero, count};
}

Mapping TableBlock::mapping(int64_t block_threads) {
  const auto blocks = [&](int side) {
    return draft_.ceil_div(count_along(pool_, path_, reuse_.sides[side].axes), covered_[side]);
  };
  return draft_.grid_of(block_threads,
                        {blocks(1), blocks(0), draft_.times(count_along(pool_, path_, reuse_.batch), parts_)});
}

}  // namespace cudapy::opt
