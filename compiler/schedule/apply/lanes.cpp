#include "compiler/schedule/apply/lanes.h"

#include "compiler/schedule/terms.h"

namespace cudapy::opt {

using namespace ir;

Lanes::Lanes(Draft& draft, const SharedRows& rows) : draft_(draft), pool_(draft.pool), rows_(rows) {
  const Expr thread = draft_.real_thread(rows_.block_threads());
  row = draft_.digit(thread, rows_.near, rows_.rows);
  far_ = draft_.digit(thread, rows_.near * rows_.rows, rows_.far);
  lane = draft_.name_up_to(rows_.lanes() - 1,
                           pool_.add(draft_.digit(thread, 1, rows_.near), draft_.times(far_, rows_.near)), "lane");
  is_first = pool_.equal(lane, draft_.number(0));
}

void Lanes::meet() { rows_.far > 1 ? draft_.barrier() : draft_.warp_barrier(); }

Expr Lanes::from_other_lane(Expr value, int64_t distance) {
  const Type word = as_word(value->type);
  const Exprs operands = {draft_.whole_warp(), pool_.convert(value, word), pool_.integer(distance, kInt32)};
  return pool_.convert(draft_.sync(SyncOp::ShuffleXor, operands, word), value->type);
}

// Each value goes to a new shared array.
Exprs Lanes::publish(const Exprs& values, int64_t count, Expr index, Expr when) {
  Exprs arrays;
  for (const Expr value : values) arrays.push_back(draft_.shared_array("told", as_word(value->type), count));
  draft_.when(when, [&] {
    for (size_t i = 0; i < values.size(); ++i)
      draft_.store(arrays[i], index, {pool_.convert(values[i], as_word(values[i]->type))});
  });
  meet();
  return arrays;
}

Exprs Lanes::look_up(const Exprs& arrays, Exprs like, Expr index) {
  for (size_t i = 0; i < like.size(); ++i) like[i] = pool_.convert(draft_.load(arrays[i], index, 1)[0], like[i]->type);
  return like;
}

Exprs Lanes::tell_others(const Exprs& values) {
  return look_up(publish(values, rows_.rows, row, is_first), values, row);
}

Exprs Lanes::merge_all(Exprs own, FunctionRef<Exprs(const Exprs&, const Exprs&)> merge) {
  if (own.empty()) return own;
  for (int64_t distance = 1; distance < rows_.near; distance *= 2) {
    Exprs theirs;
    for (const Expr value : own) theirs.push_back(from_other_lane(value, distance));
    own = draft_.name(merge(own, theirs));
  }
  if (rows_.far == 1) return own;
  const auto index_of = [&](Expr far) { return pool_.add(draft_.times(far, rows_.rows), row); };
  const Expr speaks = pool_.equal(draft_.digit(lane, 1, rows_.near), draft_.number(0));
  const Exprs arrays = publish(own, rows_.far * rows_.rows, index_of(far_), speaks);
  return draft_.loop(draft_.number(1), draft_.number(rows_.far), 1, Draft::Unroll::Freely, look_up(arrays, own, row),
                     [&](Expr far, const Exprs& all) { return merge(all, look_up(arrays, own, index_of(far))); });
}

}  // namespace cudapy::opt
