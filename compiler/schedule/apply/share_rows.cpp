#include "compiler/schedule/apply/share_rows.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "compiler/schedule/apply/draft.h"
#include "compiler/schedule/apply/map_threads.h"
#include "compiler/schedule/tile_plan.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// The iterations that one wide access serves.
constexpr int64_t kRun = 4;
// The bytes of terms that the folding lane loads ahead of their use.
constexpr int64_t kFoldedAtOnce = 128;

// The padding puts neighbouring rows in different banks.
int64_t row_pitch(const SharedRows& rows) { return rows.chunk() + kRun; }

class RowSharer {
 public:
  RowSharer(Context& context, const MainPath& path, const SharedRows& rows)
      : draft_(context, path.phases[0].span), pool_(context.pool), path_(path), rows_(rows), own_(draft_, path) {}

  Block run(const std::vector<Fold>& folds) {
    place();
    on_path_ = draft_.name(pool_.both(all_of(pool_, own_.inside()), own_(all_of(pool_, path_.conditions))), "on_path");
    // Another of the user's threads may change what a guard reads, between the loads of two lanes.
    const auto may_change = [&](Expr condition) { return (path_.sources_of(condition) & kWrittenArray) != 0; };
    if (std::ranges::any_of(path_.conditions, may_change)) on_path_ = tell_other_lanes({on_path_})[0];
    for (size_t i = 0; i < folds.size(); ++i) run_phase(path_.phases[i], folds[i], i + 1 == folds.size());
    draft_.when(pool_.both(is_first_, all_of(pool_, own_.inside())), [&] {
      draft_.when(
          pool_.both(on_path_, own_(path_.stays_to_end)), [&] { append(path_.rest); },
          [&] { own_.run_as_written(draft_.context.module.kernel().body); });
    });
    return draft_.finish();
  }

 private:
  void place() {
    Context& context = draft_.context;
    context.givens.ranges[pool_.special(Special::RealThreadIndex)] = {0, rows_.block_threads() - 1};
    const Expr thread = pool_.convert(pool_.special(Special::RealThreadIndex), kInt64);
    row_ = draft_.digit(thread, rows_.near, rows_.rows);
    far_ = draft_.digit(thread, rows_.near * rows_.rows, rows_.far);
    lane_ = draft_.name_up_to(rows_.lanes() - 1,
                              pool_.add(draft_.digit(thread, 1, rows_.near), draft_.times(far_, rows_.near)), "lane");
    is_first_ = pool_.equal(lane_, draft_.number(0));
    const int64_t most = most_positions(context.facts.launch, path_).value_or(0);
    const Expr block = draft_.name_up_to(most / rows_.rows, real_block_index(context, 0), "block");
    own_.place(path_.axes_in(kAnyAxis), pool_.add(draft_.times(block, rows_.rows), row_));
    own_.settle();
  }

  void append(const Block& block) {
    PathThread thread = own_;
    draft_.append(thread.prepare(block).clone(block));
  }

  Expr whole_warp() { return pool_.integer(-1, kUInt32); }

  void meet() {
    if (rows_.far > 1) return draft_.barrier();
    draft_.append(sync(path_.phases[0].span, SyncOp::WarpBarrier, {whole_warp()}));
  }

  Expr from_other_lane(Expr value, int64_t distance) {
    const Type word = as_word(value->type);
    const Exprs operands = {whole_warp(), pool_.convert(value, word), pool_.integer(distance, kInt32)};
    return pool_.convert(draft_.sync(SyncOp::ShuffleXor, operands, word), value->type);
  }

  void run_phase(const Phase& phase, const Fold& fold, bool is_last) {
    own_(phase.reads);
    on_path_ = draft_.name(pool_.both(on_path_, own_(phase.stays)), "on_path");
    if (path_.reads_written_arrays) meet();
    if (!phase.writes_before.empty()) {
      draft_.when(pool_.both(is_first_, on_path_), [&] { append(block_of(phase.writes_before)); });
      meet();
    }
    phase_ = &phase;
    choose_runs(fold);
    end_ = end_where(on_path_);
    Exprs results = fold.in_order ? fold_in_order(fold) : run_iterations(fold);
    if (path_.reads_written_arrays || !phase.writes.empty()) meet();
    if (fold.in_order && !is_last) results = tell_other_lanes(results);
    own_.bind(phase.results, results);
  }

  // A lane takes neighbouring iterations where that makes wide accesses. Otherwise neighbouring lanes do.
  void choose_runs(const Fold& fold) {
    Exprs values = phase_->next;
    std::vector<Cell> cells;
    for (const Write& write : phase_->writes) {
      values.push_back(write.value);
      cells.push_back(write.cell);
    }
    std::ranges::copy(path_.cells_in(values), std::back_inserter(cells));
    std::erase_if(cells, [&](const Cell& cell) { return !is_along(cell, phase_->counter); });
    const auto is_wide = [&](const Cell& cell) {
      const Polynomial start = Polynomials()(cell.offset).replace(phase_->counter, 0).without_constant();
      return cell.array->whole_windows && cell.array->alignment_bytes > size_bytes(cell.pointer->type.scalar) &&
             draft_.context.givens.multiple_of(start) > 1;
    };
    run_ = rows_.near == 1 || (cells.empty() ? fold.in_order : std::ranges::any_of(cells, is_wide)) ? kRun : 1;
    skipped_ = run_ > 1 ? phase_->misalignment : 0;
  }

  // Places count from `skipped_` before the first iteration, so that their runs are aligned.
  Expr end_where(Expr runs) {
    const Expr count = pool_.make(Op::Max, {own_(phase_->iterations), draft_.number(0)});
    return draft_.name_up_to(kLongestLoop + kRun, pool_.select(runs, draft_.plus(count, skipped_), draft_.number(0)),
                             "end");
  }

  Expr chunks_up_to(Expr end) {
    return pool_.make(Op::FloorDiv, {draft_.plus(end, rows_.chunk() - 1), draft_.number(rows_.chunk())});
  }

  struct Iteration {
    PathThread thread;
    Expr in_chunk;
    Expr is_real;
  };

  std::vector<Iteration> iterations_of(Expr chunk) {
    std::vector<Iteration> iterations;
    for (int64_t i = 0; i < rows_.each; ++i) {
      const Expr in_chunk = draft_.plus(draft_.times(draft_.plus(lane_, i / run_ * rows_.lanes()), run_), i % run_);
      const Expr place = pool_.add(draft_.times(chunk, rows_.chunk()), in_chunk);
      Expr is_real = pool_.less(place, end_);
      if (i < skipped_) is_real = pool_.both(is_real, pool_.less_equal(draft_.number(skipped_), place));
      Iteration& iteration = iterations.emplace_back(Iteration{own_, in_chunk, is_real});
      iteration.thread.bind(phase_->counter, draft_.plus(place, -skipped_));
      // Short rows would otherwise load most of a chunk in vain.
      if (is_ragged(path_)) iteration.thread.wanted = pool_.less(draft_.plus(place, -(i % run_)), end_);
    }
    return iterations;
  }

  // The phase's writes, by iteration. The value of one that is folded is left null.
  std::vector<Write> writes_of(std::vector<Iteration>& iterations) {
    std::vector<Write> writes;
    for (Iteration& iteration : iterations) {
      for (Write write : phase_->writes) {
        write.when = pool_.both(iteration.is_real, iteration.thread(write.when));
        write.cell.offset = iteration.thread(write.cell.offset);
        write.value = is_folded(path_, write) ? nullptr : iteration.thread(write.value);
        writes.push_back(write);
      }
    }
    return writes;
  }

  // A run that is stored whole has its stores in one block, where they can be merged.
  void store_all(std::vector<Write> writes) {
    const auto in_run = static_cast<ptrdiff_t>(run_ * std::ssize(phase_->writes));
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

  // Each lane starts from the loop's own initial values, and notes for each selection where it last won.
  Exprs run_iterations(const Fold& fold) {
    const size_t count = phase_->carried.size();
    Exprs values = own_(phase_->initial);
    values.resize(count + fold.selections.size(), pool_.integer(-1, kInt32));
    const auto run_chunk = [&](Expr chunk, Exprs now) {
      std::vector<Iteration> iterations = iterations_of(chunk);
      const std::vector<Write> writes = writes_of(iterations);
      for (Iteration& iteration : iterations) {
        PathThread& thread = iteration.thread;
        thread.bind(phase_->carried, now);
        for (size_t i = 0; i < fold.selections.size(); ++i) {
          const Expr wins = draft_.name(pool_.both(iteration.is_real, thread(fold.selections[i].wins)), "wins");
          for (const size_t member : fold.selections[i].members)
            now[member] = draft_.name(pool_.select(wins, thread((*phase_->next[member])[1]), now[member]));
          now[count + i] =
              draft_.name(pool_.select(wins, pool_.convert(thread(phase_->counter), kInt32), now[count + i]));
        }
      }
      store_all(writes);
      return now;
    };
    values = draft_.loop(draft_.number(0), chunks_up_to(end_), 1, Draft::Unroll::Never, values, run_chunk);
    for (size_t i = 0; i < fold.selections.size(); ++i) {
      const Selection& selection = fold.selections[i];
      Exprs own;
      for (const size_t member : selection.members) own.push_back(values[member]);
      own.push_back(values[count + i]);
      own = select_among_lanes(selection, own);
      for (size_t member = 0; member < selection.members.size(); ++member)
        values[selection.members[member]] = own[member];
    }
    values.resize(count);
    return values;
  }

  // The first of `own` is the key, and the last is where it won.
  Exprs select_among_lanes(const Selection& selection, Exprs own) {
    const auto better_of = [&](Exprs ours, const Exprs& theirs) {
      const Expr beats = selection.is_maximum ? pool_.less(ours[0], theirs[0]) : pool_.less(theirs[0], ours[0]);
      const Expr is_earlier = pool_.both(pool_.equal(ours[0], theirs[0]), pool_.less(theirs.back(), ours.back()));
      const Expr wins = draft_.name(pool_.either(beats, is_earlier), "wins");
      for (size_t i = 0; i < ours.size(); ++i) ours[i] = draft_.name(pool_.select(wins, theirs[i], ours[i]));
      return ours;
    };
    for (int64_t distance = 1; distance < rows_.near; distance *= 2) {
      Exprs theirs;
      for (const Expr value : own) theirs.push_back(from_other_lane(value, distance));
      own = better_of(own, theirs);
    }
    if (rows_.far == 1) return own;
    const auto index_of = [&](Expr far) { return pool_.add(draft_.times(far, rows_.rows), row_); };
    const Expr speaks = pool_.equal(draft_.digit(lane_, 1, rows_.near), draft_.number(0));
    const Exprs arrays = publish(own, rows_.far * rows_.rows, index_of(far_), speaks);
    return draft_.loop(
        draft_.number(0), draft_.number(rows_.far), 1, Draft::Unroll::Freely, own,
        [&](Expr far, const Exprs& best) { return better_of(best, look_up(arrays, own, index_of(far))); });
  }

  // Each value goes to a new shared array.
  Exprs publish(const Exprs& values, int64_t count, Expr index, Expr when) {
    Exprs arrays;
    for (const Expr value : values) arrays.push_back(draft_.shared_array("told", as_word(value->type), count));
    draft_.when(when, [&] {
      for (size_t i = 0; i < values.size(); ++i)
        draft_.store(arrays[i], index, {pool_.convert(values[i], as_word(values[i]->type))});
    });
    meet();
    return arrays;
  }

  Exprs look_up(const Exprs& arrays, Exprs like, Expr index) {
    for (size_t i = 0; i < like.size(); ++i)
      like[i] = pool_.convert(draft_.load(arrays[i], index, 1)[0], like[i]->type);
    return like;
  }

  Exprs tell_other_lanes(const Exprs& values) {
    return look_up(publish(values, rows_.rows, row_, is_first_), values, row_);
  }

  // All that meet must make as many chunks as the longest of their rows.
  Expr common_end() {
    if (rows_.far > 1) return end_where(draft_.sync(SyncOp::BarrierOr, {on_path_}, kBool));
    Expr end = pool_.convert(end_, kInt32);
    for (int64_t distance = 1; distance < kWarp; distance *= 2)
      end = pool_.make(Op::Max, {end, from_other_lane(end, distance)});
    return draft_.name_up_to(kLongestLoop + kRun, pool_.convert(end, kInt64), "common_end");
  }

  // For the terms, and then for the values that are written. Loops use the same ones in turn.
  Exprs buffers_for(const Fold& fold) {
    Exprs values;
    for (const Term& term : fold.terms) values.push_back(term.name);
    values.insert(values.end(), fold.steps.begin() + std::ssize(phase_->next), fold.steps.end());
    std::map<Scalar, size_t> used;
    for (Expr& value : values) {
      const Type type = as_word(value->type);
      Exprs& buffers = buffers_[type.scalar];
      if (used[type.scalar] == buffers.size())
        buffers.push_back(draft_.shared_array("terms", type, rows_.rows * row_pitch(rows_)));
      value = buffers[used[type.scalar]++];
    }
    return values;
  }

  Expr in_buffer(Expr in_chunk) { return pool_.add(draft_.times(row_, row_pitch(rows_)), in_chunk); }

  // The next chunk is loaded while this one is folded, so the first turn only loads.
  Exprs fold_in_order(const Fold& fold) {
    const Exprs buffers = buffers_for(fold);
    const Expr chunks = draft_.name(chunks_up_to(common_end()), "chunks");
    const auto turn = [&](Expr ahead, Exprs values) {
      const Expr chunk = draft_.plus(ahead, -1);
      const Expr has_chunk = pool_.less(draft_.number(0), ahead);
      const Expr has_more = pool_.less(ahead, chunks);
      std::vector<Iteration> coming = iterations_of(ahead);
      meet();
      const Exprs terms = draft_.load_ahead(has_more, [&] {
        Exprs all;
        for (const Term& term : fold.terms) {
          for (Iteration& iteration : coming) all.push_back(iteration.thread(term.value));
        }
        return all;
      });
      values = draft_.choose(
          pool_.both(is_first_, has_chunk), [&] { return fold_chunk(fold, buffers, chunk, values); }, values);
      meet();
      if (!phase_->writes.empty()) draft_.when(has_chunk, [&] { write_chunk(chunk, buffers, fold.terms.size()); });
      draft_.when(has_more, [&] {
        for (auto first = terms.begin(); first != terms.end(); first += run_) {
          const auto at = first - terms.begin();
          draft_.store(buffers[at / rows_.each], in_buffer(coming[at % rows_.each].in_chunk), {first, first + run_});
        }
      });
      return values;
    };
    return draft_.loop(draft_.number(0), draft_.plus(chunks, 1), 1, Draft::Unroll::Never, own_(phase_->initial), turn);
  }

  void write_chunk(Expr chunk, const Exprs& buffers, size_t next_buffer) {
    std::vector<Iteration> iterations = iterations_of(chunk);
    std::vector<Write> writes = writes_of(iterations);
    const size_t count = phase_->writes.size();
    for (size_t number = 0; number < count; ++number) {
      if (writes[number].value != nullptr) continue;
      for (size_t first = 0; first < iterations.size(); first += run_) {
        const Exprs values = draft_.load(buffers[next_buffer], in_buffer(iterations[first].in_chunk), run_);
        for (size_t i = 0; i < values.size(); ++i)
          writes[(first + i) * count + number].value = pool_.convert(values[i], phase_->writes[number].value->type);
      }
      ++next_buffer;
    }
    store_all(std::move(writes));
  }

  Exprs fold_chunk(const Fold& fold, const Exprs& buffers, Expr chunk, Exprs values) {
    const Expr start = draft_.times(chunk, rows_.chunk());
    const auto clamped = [&](Expr e, Expr most) {
      return draft_.name(pool_.make(Op::Min, {pool_.make(Op::Max, {e, draft_.number(0)}), most}));
    };
    const Expr stop = clamped(pool_.sub(end_, start), draft_.number(rows_.chunk()));
    Expr next = draft_.number(0);
    const auto fold_until = [&](Expr limit, int64_t count) {
      values = draft_.loop(next, limit, count, Draft::Unroll::Never, values, [&](Expr first, const Exprs& now) {
        return fold_steps(fold, buffers, start, first, count, now);
      });
      next = limit;
    };
    if (skipped_ > 0) {
      next = clamped(pool_.sub(draft_.number(skipped_), start), stop);
      fold_until(clamped(pool_.sub(draft_.number(kRun), start), stop), 1);
    }
    const auto widest =
        static_cast<int64_t>(std::bit_floor<uint64_t>(kFoldedAtOnce / std::max<int64_t>(fold.bytes, kRun)));
    for (int64_t count = std::clamp(widest, kRun, rows_.chunk()); count > 0;
         count = count > kRun ? kRun : count / kRun) {
      const Expr whole = pool_.make(Op::And, {pool_.sub(stop, next), draft_.number(-count)});
      fold_until(draft_.name_up_to(rows_.chunk(), pool_.add(next, whole), "limit"), count);
    }
    return values;
  }

  Exprs fold_steps(const Fold& fold, const Exprs& buffers, Expr start, Expr first, int64_t count, Exprs values) {
    std::vector<Exprs> held(buffers.size());
    for (size_t i = 0; i < fold.terms.size(); ++i) held[i] = draft_.load(buffers[i], in_buffer(first), count);
    for (int64_t step = 0; step < count; ++step) {
      PathThread thread = own_;
      thread.bind(phase_->counter, draft_.plus(pool_.add(start, first), step - skipped_));
      thread.bind(phase_->carried, values);
      for (size_t i = 0; i < fold.terms.size(); ++i) thread.bind(fold.terms[i].name, held[i][step]);
      for (size_t i = 0; i < fold.steps.size(); ++i) {
        const Expr value = thread(fold.steps[i]);
        if (i < values.size()) {
          values[i] = draft_.name(value, phase_->carried[i]->name);
        } else {
          held[fold.terms.size() + i - values.size()].push_back(pool_.convert(value, as_word(value->type)));
        }
      }
    }
    for (size_t i = fold.terms.size(); i < buffers.size(); ++i) draft_.store(buffers[i], in_buffer(first), held[i]);
    return values;
  }

  Draft draft_;
  Pool& pool_;
  const MainPath& path_;
  const SharedRows& rows_;
  PathThread own_;
  Expr row_ = nullptr;
  Expr far_ = nullptr;
  Expr lane_ = nullptr;
  Expr is_first_ = nullptr;
  Expr on_path_ = nullptr;
  std::map<Scalar, Exprs> buffers_;

  // Of the loop in hand.
  const Phase* phase_ = nullptr;
  int64_t run_ = 1;
  int64_t skipped_ = 0;
  /// 0 for a row that is not on the path.
  Expr end_ = nullptr;
};

}  // namespace

bool is_ragged(const MainPath& path) {
  return std::ranges::any_of(path.phases, [&](const Phase& phase) { return path.sources_of(phase.iterations) != 0; });
}

bool is_legal(const SharedRows& rows, const MainPath& path, const std::vector<Fold>& folds) {
  // As if no loops shared a buffer, and every value that lanes tell each other had 8 bytes.
  int64_t bytes = rows.rows * 4 + 16;
  for (size_t i = 0; i < folds.size(); ++i) {
    const auto told = std::ssize(path.phases[i].carried) + std::ssize(folds[i].selections);
    bytes += rows.rows * (folds[i].bytes * row_pitch(rows) + told * (folds[i].in_order ? 1 : rows.far) * 8) + told * 16;
  }
  return bytes <= kSharedBytes && rows.near <= kWarp && rows.each >= kRun && rows.block_threads() >= kWarp &&
         rows.block_threads() * rows.resident <= kMaxBlockThreads && (rows.far == 1 || !is_ragged(path));
}

Mapping share_rows(Context& context, const MainPath& path, const std::vector<Fold>& folds, const SharedRows& rows) {
  context.module.kernel().body = RowSharer(context, path, rows).run(folds);
  context.module.max_block_threads = static_cast<int>(rows.block_threads());
  context.module.resident_blocks = static_cast<int>(rows.resident);
  const Expr one = context.pool.integer(1);
  return {.block = {rows.block_threads(), 1, 1},
          .covered = {rows.rows, 1, 1},
          .threads = {count_along(context.pool, path, path.axes_in(kAnyAxis)), one, one}};
}

}  // namespace cudapy::opt
