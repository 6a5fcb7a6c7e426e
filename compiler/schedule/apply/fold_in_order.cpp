// The part of RowLoop in which the lanes leave their terms in shared memory, and the first folds them in order.

#include <algorithm>
#include <bit>

#include "compiler/schedule/apply/row_loop.h"

namespace cudapy::opt {
namespace {

// The bytes of terms that the folding lane loads ahead of their use.
constexpr int64_t kFoldedAtOnce = 128;

}  // namespace

using namespace ir;

// All that meet must make as many chunks as the longest of their rows.
Expr RowLoop::common_end() {
  if (layout_.far > 1) return end_where(draft_.sync(SyncOp::BarrierOr, {rows_.on_path[0]}, kBool));
  Expr end = pool_.convert(end_, kInt32);
  for (int64_t distance = layout_.near; distance < kWarp; distance *= 2)
    end = pool_.make(Op::Max, {end, rows_.lanes.from_other_lane(end, distance)});
  if ((path_.sources_of(phase_.iterations) & kWrittenArray) != 0) {
    for (int64_t distance = 1; distance < layout_.near; distance *= 2)
      end = pool_.make(Op::Max, {end, rows_.lanes.from_other_lane(end, distance)});
  }
  return draft_.name_up_to(kLongestLoop + kRowRun, pool_.convert(end, kInt64), "common_end");
}

void RowLoop::find_buffers() {
  for (const Term& term : fold_.terms) buffers_.push_back(term.name);
  buffers_.insert(buffers_.end(), fold_.steps.begin() + std::ssize(phase_.next), fold_.steps.end());
  std::map<Scalar, size_t> used;
  for (Expr& value : buffers_) {
    const Type type = as_word(value->type);
    Exprs& buffers = rows_.buffers[type.scalar];
    if (used[type.scalar] == buffers.size())
      buffers.push_back(draft_.shared_array("terms", type, layout_.rows * row_pitch(layout_)));
    value = buffers[used[type.scalar]++];
  }
}

Expr RowLoop::in_buffer(Expr in_chunk) {
  return pool_.add(draft_.times(rows_.lanes.row, row_pitch(layout_)), in_chunk);
}

// By term, and then by iteration.
Exprs RowLoop::terms_of(std::vector<Iteration>& iterations) {
  Exprs terms;
  for (const Term& term : fold_.terms) {
    for (Iteration& iteration : iterations) terms.push_back(iteration.thread(term.value));
  }
  return terms;
}

void RowLoop::put_terms(const std::vector<Iteration>& iterations, const Exprs& terms) {
  for (auto first = terms.begin(); first != terms.end(); first += run_) {
    const auto at = first - terms.begin();
    draft_.store(buffers_[at / layout_.each], in_buffer(iterations[at % layout_.each].in_chunk), {first, first + run_});
  }
}

Exprs RowLoop::fold_in_order() {
  Lanes& lanes = rows_.lanes;
  const Expr zero = draft_.number(0);
  find_buffers();
  const auto fold = [&](Expr chunk, Expr when, const Exprs& before) {
    Exprs after = draft_.choose(
        pool_.both(lanes.is_first, when), [&] { return fold_chunk(chunk, before); }, before);
    lanes.meet();
    if (!phase_.writes.empty()) draft_.when(when, [&] { write_chunk(chunk); });
    return after;
  };
  const Exprs initial = rows_.threads[0](phase_.initial);
  if (layout_.is_whole) {
    std::vector<Iteration> all = iterations_of(zero, 0);
    const Exprs terms = terms_of(all);
    if (&phase_ != path_.phases.data()) lanes.meet();
    put_terms(all, terms);
    lanes.meet();
    return fold(zero, pool_.boolean(true), initial);
  }
  // The next chunk is loaded while this one is folded, so the first turn only loads.
  const Expr chunks = draft_.name(draft_.ceil_div(common_end(), layout_.chunk()), "chunks");
  return draft_.loop(zero, draft_.plus(chunks, 1), 1, Draft::Unroll::Never, initial, [&](Expr ahead, Exprs values) {
    const Expr has_more = pool_.less(ahead, chunks);
    std::vector<Iteration> coming = iterations_of(ahead, 0);
    lanes.meet();
    const Exprs terms = draft_.load_ahead(has_more, [&] { return terms_of(coming); });
    values = fold(draft_.plus(ahead, -1), pool_.less(zero, ahead), values);
    draft_.when(has_more, [&] { put_terms(coming, terms); });
    return values;
  });
}

void RowLoop::write_chunk(Expr chunk) {
  std::vector<Iteration> iterations = iterations_of(chunk, 0);
  std::vector<Write> writes = writes_of(iterations, 0);
  const size_t count = phase_.writes.size();
  size_t next_buffer = fold_.terms.size();
  for (size_t number = 0; number < count; ++number) {
    if (writes[number].value != nullptr) continue;
    for (size_t first = 0; first < iterations.size(); first += run_) {
      const Exprs values = draft_.load(buffers_[next_buffer], in_buffer(iterations[first].in_chunk), run_);
      for (size_t i = 0; i < values.size(); ++i)
        writes[(first + i) * count + number].value = pool_.convert(values[i], phase_.writes[number].value->type);
    }
    ++next_buffer;
  }
  store_all(std::move(writes));
}

Exprs RowLoop::fold_chunk(Expr chunk, Exprs values) {
  const Expr start = draft_.times(chunk, layout_.chunk());
  const auto clamped = [&](Expr e, Expr most) {
    return draft_.name(pool_.make(Op::Min, {pool_.make(Op::Max, {e, draft_.number(0)}), most}));
  };
  const Expr stop = clamped(pool_.sub(end_, start), draft_.number(layout_.chunk()));
  Expr next = draft_.number(0);
  const auto fold_until = [&](Expr limit, int64_t count) {
    values = draft_.loop(next, limit, count, Draft::Unroll::Never, values,
                         [&](Expr first, const Exprs& now) { return fold_steps(start, first, count, now); });
    next = limit;
  };
  if (skipped_ > 0) {
    next = clamped(pool_.sub(draft_.number(skipped_), start), stop);
    fold_until(clamped(pool_.sub(draft_.number(kRowRun), start), stop), 1);
  }
  const auto widest =
      static_cast<int64_t>(std::bit_floor<uint64_t>(kFoldedAtOnce / std::max<int64_t>(fold_.bytes, kRowRun)));
  for (int64_t count = std::clamp(widest, kRowRun, layout_.chunk()); count > 0;
       count = count > kRowRun ? kRowRun : count / kRowRun) {
    const Expr whole = pool_.make(Op::And, {pool_.sub(stop, next), draft_.number(-count)});
    fold_until(draft_.name_up_to(layout_.chunk(), pool_.add(next, whole), "limit"), count);
  }
  return values;
}

Exprs RowLoop::fold_steps(Expr start, Expr first, int64_t count, Exprs values) {
  std::vector<Exprs> held(buffers_.size());
  for (size_t i = 0; i < fold_.terms.size(); ++i) held[i] = draft_.load(buffers_[i], in_buffer(first), count);
  for (int64_t step = 0; step < count; ++step) {
    PathThread thread = rows_.threads[0];
    thread.bind(phase_.counter, draft_.plus(pool_.add(start, first), step - skipped_));
    thread.bind(phase_.carried, values);
    for (size_t i = 0; i < fold_.terms.size(); ++i) thread.bind(fold_.terms[i].name, held[i][step]);
    for (size_t i = 0; i < fold_.steps.size(); ++i) {
      const Expr value = thread(fold_.steps[i]);
      if (i < values.size()) {
        values[i] = draft_.name(value, phase_.carried[i]->name);
      } else {
        held[fold_.terms.size() + i - values.size()].push_back(pool_.convert(value, as_word(value->type)));
      }
    }
  }
  for (size_t i = fold_.terms.size(); i < buffers_.size(); ++i) draft_.store(buffers_[i], in_buffer(first), held[i]);
  return values;
}

}  // namespace cudapy::opt
