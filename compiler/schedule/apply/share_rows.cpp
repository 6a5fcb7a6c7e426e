#include "compiler/schedule/apply/share_rows.h"

#include <algorithm>

#include "compiler/schedule/apply/map_threads.h"
#include "compiler/schedule/apply/row_loop.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// A row of more chunks than this is a long one.
constexpr int64_t kChunksOfShortRow = 4;

SharedRows layout_of_long(const SharedRows& rows) {
  return {.near = kWarp, .rows = rows.block_threads() / kWarp, .each = rows.each_of_long};
}

/// The first loop, if its length differs between threads.
const Phase* ragged_phase(const MainPath& path) {
  return path.sources_of(path.phases[0].iterations) != 0 ? path.phases.data() : nullptr;
}

class RowSharer {
 public:
  RowSharer(Draft& draft, const MainPath& path, const std::vector<Fold>& folds, const SharedRows& layout,
            Partials* partials)
      : draft_(draft),
        pool_(draft.pool),
        path_(path),
        folds_(folds),
        rows_{draft, path, layout, Lanes(draft, layout)},
        partials_(partials) {}

  Expr first_of_block() {
    const int64_t covered = rows_.layout.rows * rows_.layout.copies;
    const int64_t most = most_positions(draft_.context.facts.launch, path_).value_or(0);
    return draft_.times(draft_.name_up_to(most / covered, real_block_index(draft_.context, 0), "block"), covered);
  }

  void place_in_block(Expr first) { place(pool_.add(first, draft_.times(rows_.lanes.row, rows_.layout.copies))); }

  void place(Expr position) {
    position_ = position;
    for (int64_t copy = 0; copy < rows_.layout.copies; ++copy) {
      PathThread& thread = rows_.threads.emplace_back(thread_at(draft_.number(copy)));
      Exprs conditions = path_.conditions;
      for (const Phase& phase : path_.phases) {
        if (rows_.layout.is_whole)
          conditions.push_back(
              pool_.less_equal(phase.iterations, draft_.number(rows_.layout.chunk() - phase.misalignment)));
      }
      rows_.on_path.push_back(
          draft_.name(pool_.both(all_of(pool_, thread.inside()), thread(all_of(pool_, conditions))), "on_path"));
    }
    // Another of the user's threads may change what a guard reads, between the loads of two lanes.
    const auto may_change = [&](Expr condition) { return (path_.sources_of(condition) & kWrittenArray) != 0; };
    if (std::ranges::any_of(path_.conditions, may_change)) rows_.on_path = rows_.lanes.tell_others(rows_.on_path);
  }

  /// Leaves out the long rows. Gives a bit for the first lane of each in the warp.
  Expr leave_long_rows() {
    const Expr limit = draft_.number(kChunksOfShortRow * rows_.layout.chunk());
    const Expr is_long =
        pool_.both(rows_.on_path[0], pool_.less(limit, rows_.threads[0](ragged_phase(path_)->iterations)));
    const Expr mask =
        draft_.sync(SyncOp::Ballot, {draft_.whole_warp(), pool_.both(is_long, rows_.lanes.is_first)}, kUInt32);
    const Expr first_lane =
        draft_.times(draft_.digit(rows_.lanes.row, 1, kWarp / rows_.layout.near), rows_.layout.near);
    is_mine_ = pool_.equal(draft_.digit(pool_.make(Op::ShiftRight, {pool_.convert(mask, kInt64), first_lane}), 1, 2),
                           draft_.number(0));
    rows_.on_path[0] = draft_.name(pool_.both(rows_.on_path[0], is_mine_), "on_path");
    return mask;
  }

  void run(bool runs_parts) {
    Expr finishes = pool_.both(rows_.lanes.is_first, is_mine_);
    if (partials_ != nullptr) finishes = pool_.both(finishes, is_past(folds_.size() - 1));
    for (size_t number = 0; number < folds_.size(); ++number) {
      begin_phase(path_.phases[number], finishes);
      const std::vector<Exprs> results = partials_ != nullptr ? run_split(number, runs_parts) : run_whole(number);
      draft_.forget_loads_of_written_arrays();
      for (size_t copy = 0; copy < results.size(); ++copy)
        rows_.threads[copy].bind(path_.phases[number].results, results[copy]);
    }
    draft_.when(finishes, [&] { finish(); });
  }

  Mapping mapping(int64_t parts) const {
    const Expr rows = count_along(pool_, path_, path_.axes_in(kAnyAxis));
    return draft_.grid_of(rows_.layout.block_threads(), {draft_.ceil_div(rows, rows_.layout.rows * rows_.layout.copies),
                                                         draft_.number(parts), draft_.number(1)});
  }

 private:
  PathThread thread_at(Expr copy) {
    PathThread thread(draft_, path_);
    thread.place(path_.axes_in(kAnyAxis), pool_.add(position_, copy));
    thread.settle();
    return thread;
  }

  Expr is_past(size_t phase) { return pool_.less(draft_.number(static_cast<int64_t>(phase)), partials_->step()); }

  void append(size_t copy, const Block& block) {
    PathThread thread = rows_.threads[copy];
    draft_.append(thread.prepare(block).clone(block));
  }

  void begin_phase(const Phase& phase, Expr finishes) {
    for (size_t copy = 0; copy < rows_.threads.size(); ++copy) {
      rows_.threads[copy](phase.reads);
      rows_.on_path[copy] = draft_.name(pool_.both(rows_.on_path[copy], rows_.threads[copy](phase.stays)), "on_path");
    }
    if (path_.reads_written_arrays) rows_.lanes.meet();
    if (phase.writes_before.empty()) return;
    for (size_t copy = 0; copy < rows_.threads.size(); ++copy)
      draft_.when(pool_.both(finishes, rows_.on_path[copy]), [&] { append(copy, block_of(phase.writes_before)); });
    draft_.forget_loads_of_written_arrays();
    rows_.lanes.meet();
  }

  std::vector<Exprs> merge_lanes(const Fold& fold, const std::vector<Exprs>& outcomes) {
    const auto merge = [&](const Exprs& ours, const Exprs& theirs) {
      std::vector<Exprs> merged = in_groups(ours, outcomes.size());
      const std::vector<Exprs> others = in_groups(theirs, outcomes.size());
      for (size_t copy = 0; copy < merged.size(); ++copy) merged[copy] = fold.merged(pool_, merged[copy], others[copy]);
      return joined(merged);
    };
    return in_groups(rows_.lanes.merge_all(joined(outcomes), merge), outcomes.size());
  }

  std::vector<Exprs> run_whole(size_t number) {
    const Phase& phase = path_.phases[number];
    const Fold& fold = folds_[number];
    RowLoop loop(rows_, phase, fold);
    std::vector<Exprs> results = fold.in_order ? std::vector<Exprs>{loop.fold_in_order()}
                                               : merge_lanes(fold, loop.run_apart(nullptr, draft_.number(0)));
    if (path_.reads_written_arrays || !phase.writes.empty()) rows_.lanes.meet();
    if (fold.in_order && number + 1 < folds_.size()) results[0] = rows_.lanes.tell_others(results[0]);
    return results;
  }

  std::vector<Exprs> run_split(size_t number, bool runs_parts) {
    const Phase& phase = path_.phases[number];
    const Fold& fold = folds_[number];
    if (runs_parts) {
      draft_.when(pool_.equal(partials_->step(), draft_.number(static_cast<int64_t>(number))), [&] {
        // What a step loads for itself must not outlive it.
        Rows own = rows_;
        const Expr part = draft_.name_up_to(partials_->parts() - 1, real_block_index(draft_.context, 1), "part");
        const std::vector<Exprs> outcomes = merge_lanes(fold, RowLoop(own, phase, fold).run_apart(partials_, part));
        draft_.when(rows_.lanes.is_first, [&] {
          for (size_t copy = 0; copy < outcomes.size(); ++copy)
            partials_->put(number, part, rows_.threads[copy], outcomes[copy]);
        });
      });
    }
    std::vector<Exprs> empty;
    for (PathThread& thread : rows_.threads)
      empty.push_back(fold.empty_outcome(pool_, thread(phase.initial), pool_.boolean(false)));
    if (phase.carried.empty()) return empty;
    const auto add_part = [&](Expr part, const Exprs& before) {
      std::vector<Exprs> now = in_groups(before, empty.size());
      for (size_t copy = 0; copy < now.size(); ++copy)
        now[copy] = fold.merged(pool_, now[copy], partials_->get(number, part, rows_.threads[copy]));
      return joined(now);
    };
    const auto gather = [&] {
      const Exprs own = draft_.loop(rows_.lanes.lane, draft_.number(partials_->parts()), rows_.layout.lanes(),
                                    Draft::Unroll::Freely, joined(empty), add_part);
      return joined(merge_lanes(fold, in_groups(own, empty.size())));
    };
    return in_groups(draft_.choose(is_past(number), gather, joined(empty)), empty.size());
  }

  void finish() {
    Expr strays = draft_.number(0);
    for (size_t copy = 0; copy < rows_.threads.size(); ++copy) {
      const Expr stays = draft_.name(pool_.both(rows_.on_path[copy], rows_.threads[copy](path_.stays_to_end)), "stays");
      draft_.when(stays, [&] { append(copy, path_.rest); });
      strays = pool_.either(strays, pool_.select(stays, draft_.number(0), draft_.number(int64_t{1} << copy)));
    }
    draft_.repeat(rows_.layout.copies, [&](Expr copy) {
      PathThread thread = thread_at(copy);
      const Expr is_stray =
          pool_.equal(draft_.digit(pool_.make(Op::ShiftRight, {strays, copy}), 1, 2), draft_.number(1));
      draft_.when(pool_.both(is_stray, all_of(pool_, thread.inside())), [&] { thread.run_as_written(); });
    });
  }

  Draft& draft_;
  Pool& pool_;
  const MainPath& path_;
  const std::vector<Fold>& folds_;
  Rows rows_;
  Partials* partials_;
  Expr position_ = nullptr;
  Expr is_mine_ = pool_.boolean(true);
};

// Each warp takes the long rows among its own, one after another.
void run_long_rows(Draft& draft, const MainPath& path, const std::vector<Fold>& folds, const SharedRows& rows,
                   Expr first_of_block, Expr mask) {
  Pool& pool = draft.pool;
  const Expr count = pool.convert(pool.math(Math::Popc, kInt32, {mask}), kInt64);
  const Expr warp = draft.digit(draft.real_thread(rows.block_threads()), kWarp, rows.block_threads() / kWarp);
  draft.loop(draft.number(0), count, 1, Draft::Unroll::Never, {mask}, [&](Expr /*number*/, const Exprs& left) {
    const Expr lane = draft.plus(pool.convert(pool.math(Math::Ffs, kInt32, {left[0]}), kInt64), -1);
    const Expr row = pool.add(draft.times(warp, kWarp / rows.near), draft.digit(lane, rows.near, kWarp / rows.near));
    RowSharer sharer(draft, path, folds, layout_of_long(rows), nullptr);
    sharer.place(pool.add(first_of_block, row));
    sharer.run(true);
    draft.warp_barrier();
    return Exprs{pool.both(left[0], pool.sub(left[0], pool.integer(1, kUInt32)))};
  });
}

// As if no loops shared a buffer, and every value that lanes tell each other had 8 bytes.
int64_t shared_bytes_of(const SharedRows& rows, const MainPath& path, const std::vector<Fold>& folds, int64_t parts) {
  int64_t bytes = (rows.rows * 4 + 16) * rows.copies;
  for (size_t i = 0; i < folds.size(); ++i) {
    const auto values = std::ssize(path.phases[i].carried) + std::ssize(folds[i].selections);
    const int64_t told = values * rows.copies * (parts > 1 ? 2 : 1);
    bytes += rows.rows * (folds[i].bytes * row_pitch(rows) + told * (folds[i].in_order ? 1 : rows.far) * 8) + told * 16;
  }
  return bytes;
}

}  // namespace

bool is_legal(const SharedRows& rows, const MainPath& path, const std::vector<Fold>& folds, int64_t parts) {
  constexpr int64_t kMostCopies = 8;
  constexpr int64_t kMostAtOnce = 64;
  int64_t bytes = shared_bytes_of(rows, path, folds, parts);
  if (rows.each_of_long > 1) {
    if (ragged_phase(path) == nullptr || rows.far > 1 || parts > 1 || rows.each_of_long < kRowRun ||
        rows.each_of_long > kMostAtOnce)
      return false;
    bytes += shared_bytes_of(layout_of_long(rows), path, folds, parts);
  }
  const bool in_order = any_in_order(folds);
  if (in_order && (rows.each < kRowRun || (rows.far > 1 && is_ragged(path)))) return false;
  if (rows.copies > 1 && (in_order || is_ragged(path) || rows.copies > kMostCopies)) return false;
  if (rows.is_whole && (parts > 1 || is_ragged(path))) return false;
  return bytes <= kSharedBytes && rows.near <= kWarp && rows.each * rows.copies <= kMostAtOnce &&
         rows.block_threads() >= kWarp && rows.block_threads() * rows.resident <= kMaxBlockThreads;
}

Mapping share_rows(Draft& draft, const MainPath& path, const std::vector<Fold>& folds, const SharedRows& rows,
                   Partials* partials) {
  RowSharer sharer(draft, path, folds, rows, partials);
  const Expr first = sharer.first_of_block();
  sharer.place_in_block(first);
  const Expr long_rows = rows.each_of_long > 1 ? sharer.leave_long_rows() : nullptr;
  sharer.run(true);
  if (long_rows != nullptr) run_long_rows(draft, path, folds, rows, first, long_rows);
  return partials != nullptr ? partials->mapping(sharer.mapping(partials->parts()), sharer.mapping(1))
                             : sharer.mapping(1);
}

Mapping finish_parts(Draft& draft, const MainPath& path, const std::vector<Fold>& folds, int64_t block_threads,
                     Partials& partials) {
  constexpr int64_t kPartsOfALane = 8;
  const int64_t near = std::clamp<int64_t>(partials.parts() / kPartsOfALane, 1, kWarp);
  RowSharer sharer(draft, path, folds, {.near = near, .rows = block_threads / near}, &partials);
  sharer.place_in_block(sharer.first_of_block());
  sharer.run(false);
  return sharer.mapping(1);
}

}  // namespace cudapy::opt
