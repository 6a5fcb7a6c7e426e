#include "compiler/schedule/apply/row_loop.h"

#include <algorithm>
#include <utility>

namespace cudapy::opt {
namespace {

constexpr int kHeaviestGuarded = 8;

}  // namespace

using namespace ir;

RowLoop::RowLoop(Rows& rows, const Phase& phase, const Fold& fold)
    : rows_(rows),
      draft_(rows.draft),
      pool_(draft_.pool),
      path_(rows.path),
      layout_(rows.layout),
      phase_(phase),
      fold_(fold) {
  choose_runs();
  Expr runs = pool_.boolean(false);
  for (const Expr on_path : rows_.on_path) runs = pool_.either(runs, on_path);
  end_ = end_where(runs);
}

// A lane takes neighbouring iterations where that makes wide accesses. Otherwise neighbouring lanes do.
void RowLoop::choose_runs() {
  std::vector<Cell> cells = cells_of(path_, phase_);
  std::erase_if(cells, [&](const Cell& cell) { return !is_along(cell, phase_.inner); });
  const auto is_wide = [&](const Cell& cell) {
    const Polynomial start = Polynomials()(cell.offset).replace(phase_.counter, 0).without_constant();
    return cell.array->whole_windows && cell.array->alignment_bytes > size_bytes(cell.pointer->type.scalar) &&
           step_of(cell, phase_.counter).value_or(0) % kRowRun != 0 && draft_.context.givens.multiple_of(start) > 1;
  };
  const bool in_runs = layout_.near == 1 || (cells.empty() ? fold_.in_order : std::ranges::any_of(cells, is_wide));
  run_ = in_runs ? std::min(kRowRun, layout_.each) : 1;
  skipped_ = in_runs || layout_.is_whole ? phase_.misalignment : 0;
}

Expr RowLoop::end_where(Expr runs) {
  const Expr count = pool_.make(Op::Max, {rows_.threads[0](phase_.iterations), draft_.number(0)});
  return draft_.name_up_to(kLongestLoop + kRowRun, pool_.select(runs, draft_.plus(count, skipped_), draft_.number(0)),
                           "end");
}

std::vector<RowLoop::Iteration> RowLoop::iterations_of(Expr chunk, size_t copy, Expr only_run) {
  PathThread& own = rows_.threads[copy];
  // Short rows would otherwise load most of a chunk in vain. Loops of one length must spell that alike, to share loads.
  const Expr loaded_end = layout_.is_whole ? own(Polynomials()(draft_.plus(phase_.iterations, skipped_)).to_expr(pool_))
                          : is_ragged(path_) ? end_
                                             : nullptr;
  std::vector<Iteration> iterations;
  for (int64_t i = 0; i < (only_run != nullptr ? run_ : layout_.each); ++i) {
    const Expr earlier = draft_.times(only_run != nullptr ? only_run : draft_.number(i / run_), layout_.lanes());
    const Expr in_chunk = draft_.plus(draft_.times(pool_.add(rows_.lanes.lane, earlier), run_), i % run_);
    const Expr place = pool_.add(draft_.times(chunk, layout_.chunk()), in_chunk);
    Expr is_real = pool_.less(place, end_);
    if (i / run_ * layout_.lanes() * run_ + i % run_ < skipped_)
      is_real = pool_.both(is_real, pool_.less_equal(draft_.number(skipped_), place));
    Iteration& iteration = iterations.emplace_back(Iteration{own, in_chunk, is_real});
    iteration.thread.bind(phase_.counter, draft_.plus(place, -skipped_));
    if (loaded_end != nullptr) iteration.thread.wanted = pool_.less(draft_.plus(place, -(i % run_)), loaded_end);
  }
  return iterations;
}

// By iteration. The value of one that is folded is left null.
std::vector<Write> RowLoop::writes_of(std::vector<Iteration>& iterations, size_t copy) {
  std::vector<Write> writes;
  for (Iteration& iteration : iterations) {
    const Expr runs = layout_.copies > 1 ? pool_.both(rows_.on_path[copy], iteration.is_real) : iteration.is_real;
    for (Write write : phase_.writes) {
      write.when = pool_.both(runs, iteration.thread(write.when));
      write.cell.offset = iteration.thread(write.cell.offset);
      write.value = is_folded(path_, write) ? nullptr : iteration.thread(write.value);
      writes.push_back(write);
    }
  }
  return writes;
}

// A run that is stored whole has its stores in one block, where they can be merged.
void RowLoop::store_all(std::vector<Write> writes) {
  const auto in_run = static_cast<ptrdiff_t>(run_ * std::ssize(phase_.writes));
  for (auto first = writes.begin(); first != writes.end(); first += in_run) {
    std::vector<Write> run(first, first + in_run);
    Exprs conditions;
    for (Write& write : run) write.value = draft_.name(write.value);
    const Block guarded = block_of(run);
    for (Write& write : run) append_conjuncts(std::exchange(write.when, pool_.boolean(true)), conditions);
    if (run_ == 1) {
      draft_.append(guarded);
      continue;
    }
    draft_.when(
        all_of(pool_, conditions), [&] { draft_.append(block_of(run)); }, [&] { draft_.append(guarded); });
  }
}

Exprs RowLoop::run_chunk(std::vector<Iteration>& iterations, Exprs outcome) {
  for (Iteration& iteration : iterations) {
    PathThread& thread = iteration.thread;
    thread.bind(phase_.carried, outcome);
    const auto replace = [&](size_t at, Expr when, Expr value) {
      outcome[at] = draft_.name(pool_.select(when, value, outcome[at]), outcome[at]->name);
    };
    for (const Total& total : fold_.totals) replace(total.member, iteration.is_real, thread(phase_.next[total.member]));
    size_t place = phase_.carried.size();
    for (const Selection& selection : fold_.selections) {
      const Expr wins = draft_.name(pool_.both(iteration.is_real, thread(selection.wins)), "wins");
      for (size_t i = 0; i < selection.members.size(); ++i)
        replace(selection.members[i], wins, thread(selection.offered[i]));
      replace(place++, wins, pool_.convert(thread(phase_.counter), kInt32));
    }
  }
  return outcome;
}

std::vector<Exprs> RowLoop::run_apart(Partials* partials, Expr part) {
  const Expr zero = draft_.number(0);
  const Expr is_first = pool_.both(rows_.lanes.is_first, pool_.equal(part, zero));
  std::vector<Exprs> outcomes;
  for (PathThread& thread : rows_.threads)
    outcomes.push_back(fold_.empty_outcome(pool_, thread(phase_.initial), is_first));
  const auto run_copies = [&](Expr chunk, Expr only_run, bool is_full, const Exprs& before) {
    std::vector<Exprs> now = in_groups(before, outcomes.size());
    std::vector<Write> writes;
    for (size_t copy = 0; copy < now.size(); ++copy) {
      std::vector<Iteration> iterations = iterations_of(chunk, copy, only_run);
      for (Iteration& iteration : iterations) iteration.is_real = is_full ? pool_.boolean(true) : iteration.is_real;
      std::ranges::copy(writes_of(iterations, copy), std::back_inserter(writes));
      now[copy] = run_chunk(iterations, now[copy]);
    }
    store_all(std::move(writes));
    return joined(now);
  };
  if (layout_.is_whole) return in_groups(run_copies(zero, nullptr, false, joined(outcomes)), outcomes.size());
  // The back end would branch round each heavy iteration that may lie past the end.
  const bool is_heavy = (weight_of(phase_.next) > kHeaviestGuarded || layout_.copies > 1) && layout_.each > run_;
  const auto turn = [&](Expr chunk, const Exprs& before) {
    if (!is_heavy) return run_copies(chunk, nullptr, false, before);
    const Expr start = draft_.times(chunk, layout_.chunk());
    const Expr is_full = pool_.both(pool_.less_equal(draft_.number(skipped_), start),
                                    pool_.less_equal(draft_.plus(start, layout_.chunk()), end_));
    const Expr runs = pool_.make(
        Op::Min, {draft_.ceil_div(pool_.sub(end_, start), layout_.lanes() * run_), draft_.number(layout_.each / run_)});
    return draft_.loop(zero, pool_.select(is_full, zero, runs), 1, Draft::Unroll::Never,
                       draft_.choose(
                           is_full, [&] { return run_copies(chunk, nullptr, true, before); }, before),
                       [&](Expr run, const Exprs& now) { return run_copies(chunk, run, false, now); });
  };
  Partials::Stretch chunks{zero, draft_.ceil_div(end_, layout_.chunk())};
  if (partials != nullptr) chunks = partials->stretch_of(part, chunks.count, 1);
  const Expr stop = draft_.name_up_to(
      kLongestLoop / layout_.chunk() + 1,
      pool_.select(pool_.less(zero, chunks.count), pool_.add(chunks.first, chunks.count), zero), "stop");
  return in_groups(draft_.loop(chunks.first, stop, 1, Draft::Unroll::Never, joined(outcomes), turn), outcomes.size());
}

}  // namespace cudapy::opt
