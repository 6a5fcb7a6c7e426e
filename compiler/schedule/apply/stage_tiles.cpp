#include "compiler/schedule/apply/stage_tiles.h"

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/schedule/apply/finish_run.h"
#include "compiler/schedule/apply/jam.h"
#include "compiler/schedule/apply/table_block.h"

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr int kRows = 0;
constexpr int kColumns = 1;
constexpr int64_t kMatrixDepth = 4;
// One bit for each says whether it is on the path.
constexpr int64_t kMostCopies = 64;

// The lanes of a warp, by side. They read each side's terms without a conflict of banks.
std::array<int64_t, 2> warp_shape(const StagedTiles& tiles) {
  return tiles.on_matrix_units ? std::array<int64_t, 2>{8, 4} : std::array<int64_t, 2>{4, 8};
}

// The padding puts neighbouring iterations in different banks.
int64_t pitch_of(const StagedTiles& tiles, int side) { return tiles.covered(side) + 4; }

int64_t shared_bytes_of(const StagedTiles& tiles, const Reuse& reuse) {
  int64_t bytes = 0;
  for (const int side : {kRows, kColumns})
    bytes += 2 * tiles.depth * pitch_of(tiles, side) * bytes_of(reuse.sides[side].terms);
  return bytes + kSharedBytesOfLastStep;
}

class TileStager {
 public:
  TileStager(Draft& draft, const MainPath& path, const Reuse& reuse, const Fold& fold, const StagedTiles& tiles,
             Partials* partials)
      : draft_(draft),
        pool_(draft.pool),
        path_(path),
        phase_(path.phases[0]),
        reuse_(reuse),
        fold_(fold),
        tiles_(tiles),
        partials_(partials),
        copies_(tiles.each[kRows] * tiles.each[kColumns]),
        thread_(draft.real_thread(tiles.block_threads())),
        block_(draft, path, reuse, {tiles.covered(kRows), tiles.covered(kColumns)}, partials) {}

  Mapping run() {
    place_lanes();
    const Expr on_path = find_on_path();
    std::vector<PathThread> threads;
    for (int64_t copy = 0; copy < copies_; ++copy) {
      threads.push_back(thread_at(draft_.number(copy)));
      threads.back()(phase_.reads);
    }
    const std::vector<Exprs> results = in_groups(run_loop(on_path, threads), threads.size());
    partials_ != nullptr ? put_partials(results) : finish(still_on_path(on_path, threads, results), results);
    return block_.mapping(tiles_.block_threads());
  }

 private:
  void place_lanes() {
    const bool is_large = shared_bytes_of(tiles_, reuse_) > kSharedBytes;
    const std::array<int64_t, 2> shape = warp_shape(tiles_);
    const int64_t warps_across = tiles_.lanes[kColumns] / shape[kColumns];
    for (const int side : {kRows, kColumns}) {
      const Expr in_warp = draft_.digit(thread_, side == kRows ? shape[kColumns] : 1, shape[side]);
      const Expr warp =
          draft_.digit(thread_, side == kRows ? kWarp * warps_across : kWarp, tiles_.lanes[side] / shape[side]);
      lane_[side] =
          draft_.name_up_to(tiles_.lanes[side] - 1, pool_.add(in_warp, draft_.times(warp, shape[side])), "lane");
      run_[side] = tiles_.each[side];
      for (const Term& term : reuse_.sides[side].terms) {
        run_[side] = std::min<int64_t>(run_[side], kWidestBytes / size_bytes(term.name->type.scalar));
        const int64_t count = 2 * tiles_.depth * pitch_of(tiles_, side);
        staged_[side].push_back(is_large ? draft_.shared_at_launch(term.name->type, count)
                                         : draft_.shared_array("staged", term.name->type, count));
      }
    }
  }

  // A thread's copies come in runs, and the runs of neighbouring lanes lie side by side.
  Expr place_of(int side, Expr copy) {
    const Expr run = draft_.digit(copy, run_[side], tiles_.each[side] / run_[side]);
    const Expr start = draft_.times(pool_.add(draft_.times(run, tiles_.lanes[side]), lane_[side]), run_[side]);
    return pool_.add(start, draft_.digit(copy, 1, run_[side]));
  }

  PathThread thread_at(Expr row, Expr column) {
    return block_.thread_at(place_of(kRows, row), place_of(kColumns, column));
  }

  PathThread thread_at(Expr copy) {
    const int64_t columns = tiles_.each[kColumns];
    return thread_at(draft_.digit(copy, columns, tiles_.each[kRows]), draft_.digit(copy, 1, columns));
  }

  // Conditions on the same axes are joined first, so that a row or a column has one.
  Expr find_on_path() {
    std::map<uint32_t, Exprs> by_axes;
    for (const Expr condition : path_.conditions) by_axes[path_.sources_of(condition) & kAnyAxis].push_back(condition);
    const int64_t columns = tiles_.each[kColumns];
    const auto add_row = [&](Expr row, const Exprs& earlier) {
      Expr bits = pool_.zero(kUInt64);
      for (int64_t column = 0; column < columns; ++column) {
        PathThread thread = thread_at(row, draft_.number(column));
        Exprs parts = thread.inside();
        for (const auto& [axes, conditions] : by_axes) parts.push_back(thread(all_of(pool_, conditions)));
        const Expr bit = pool_.integer(static_cast<int64_t>(uint64_t{1} << column), kUInt64);
        bits = draft_.name(pool_.either(bits, pool_.select(all_of(pool_, parts), bit, pool_.zero(kUInt64))), "on_path");
      }
      const Expr shift = pool_.convert(draft_.times(row, columns), kUInt64);
      return Exprs{pool_.either(earlier[0], pool_.make(Op::ShiftLeft, {bits, shift}))};
    };
    return draft_.loop(draft_.number(0), draft_.number(tiles_.each[kRows]), 1, Draft::Unroll::Never,
                       {pool_.zero(kUInt64)}, add_row)[0];
  }

  // The share of a side's terms that falls to this thread: runs of iterations, or of the side's threads.
  struct Item {
    Expr iteration;
    Expr place;
  };

  int64_t item_run(int side) const {
    const Reuse::Side& each = reuse_.sides[side];
    return std::min(each.run, each.along_loop ? tiles_.depth : tiles_.covered(side));
  }

  int64_t items_in(int side) const { return tiles_.covered(side) * tiles_.depth / item_run(side); }

  std::vector<Item> items_of(int side) {
    const bool along_loop = reuse_.sides[side].along_loop;
    const int64_t threads = tiles_.block_threads();
    const int64_t across = (along_loop ? tiles_.depth : tiles_.covered(side)) / item_run(side);
    std::vector<Item> items;
    for (int64_t first = 0; first < items_in(side); first += threads) {
      const Expr fast = draft_.plus(draft_.digit(thread_, 1, across), first % across);
      const Expr slow =
          draft_.plus(draft_.digit(thread_, across, std::max<int64_t>(threads / across, 1)), first / across);
      for (int64_t within = 0; within < item_run(side); ++within) {
        const Expr moving = draft_.plus(draft_.times(fast, item_run(side)), within);
        items.push_back(along_loop ? Item{moving, slow} : Item{slow, moving});
      }
    }
    return items;
  }

  Expr has_items(int side) {
    return items_in(side) < tiles_.block_threads() ? pool_.less(thread_, draft_.number(items_in(side)))
                                                   : pool_.boolean(true);
  }

  // By item, and then by term.
  Exprs fetch(int side, Expr first_iteration, Expr when) {
    return draft_.load_ahead(pool_.both(when, has_items(side)), [&] {
      Exprs values;
      for (const Item& item : items_of(side)) {
        PathThread thread = block_.thread_along(side, item.place);
        thread.bind(phase_.counter, pool_.add(skipped_, pool_.add(first_iteration, item.iteration)));
        for (const Term& term : reuse_.sides[side].terms) values.push_back(thread(term.value));
      }
      return values;
    });
  }

  // The two buffers hold twice `depth` iterations, as a ring.
  Expr slot_of(Expr iteration) { return pool_.make(Op::And, {iteration, draft_.number(tiles_.depth)}); }

  void put(int side, Expr first_iteration, const Exprs& values, Expr when) {
    const std::vector<Item> items = items_of(side);
    const size_t terms = staged_[side].size();
    const size_t run = reuse_.sides[side].along_loop ? 1 : item_run(side);
    draft_.when(pool_.both(when, has_items(side)), [&] {
      for (size_t item = 0; item < items.size(); item += run) {
        const Expr row = pool_.add(slot_of(first_iteration), items[item].iteration);
        for (size_t term = 0; term < terms; ++term) {
          Exprs neighbours;
          for (size_t next = item; next < item + run; ++next) neighbours.push_back(values[next * terms + term]);
          draft_.store(staged_[side][term], pool_.add(draft_.times(row, pitch_of(tiles_, side)), items[item].place),
                       neighbours);
        }
      }
    });
  }

  // One iteration for every copy. `carried` is by copy, and then by value.
  Exprs step(const std::vector<PathThread>& threads, Expr iteration, Expr slot, const Exprs& carried) {
    std::array<std::vector<Exprs>, 2> terms;
    for (const int side : {kRows, kColumns}) {
      terms[side].resize(tiles_.each[side]);
      for (const Expr array : staged_[side]) {
        for (int64_t copy = 0; copy < tiles_.each[side]; copy += run_[side]) {
          const Expr index = pool_.add(draft_.times(slot, pitch_of(tiles_, side)), place_of(side, draft_.number(copy)));
          const Exprs values = draft_.load(array, index, run_[side]);
          for (int64_t i = 0; i < run_[side]; ++i) terms[side][copy + i].push_back(values[i]);
        }
      }
    }
    Exprs next;
    for (int64_t copy = 0; copy < copies_; ++copy) {
      PathThread thread = threads[copy];
      thread.bind(phase_.counter, pool_.add(skipped_, iteration));
      for (size_t i = 0; i < phase_.carried.size(); ++i) thread.bind(phase_.carried[i], carried[next.size() + i]);
      for (const int side : {kRows, kColumns}) {
        const Exprs& values = terms[side][side == kRows ? copy / tiles_.each[kColumns] : copy % tiles_.each[kColumns]];
        for (size_t i = 0; i < values.size(); ++i) thread.bind(reuse_.sides[side].terms[i].name, values[i]);
      }
      for (size_t i = 0; i < reuse_.next.size(); ++i)
        next.push_back(draft_.name(thread(reuse_.next[i]), phase_.carried[i]->name));
    }
    return next;
  }

  // Four iterations. Each instruction serves two rows by two columns of every thread in the warp.
  Exprs step_on_matrix_units(Expr slot, Exprs sums) {
    const int64_t columns = tiles_.each[kColumns];
    const Expr quarter = draft_.digit(thread_, 1, kMatrixDepth);
    const auto load = [&](int side, Expr place, int64_t count) {
      const Expr start = draft_.times(pool_.add(slot, quarter), pitch_of(tiles_, side));
      return draft_.load(staged_[side][0], pool_.add(start, place), count);
    };
    // From this lane's own first column to the one that it loads for the warp.
    const Expr shift = pool_.sub(draft_.digit(thread_, kMatrixDepth, kWarp / kMatrixDepth), draft_.times(quarter, 2));
    Exprs of_columns;
    for (int64_t column = 0; column < columns; column += 2)
      of_columns.push_back(load(kColumns, pool_.add(place_of(kColumns, draft_.number(column)), shift), 1)[0]);
    for (int64_t row = 0; row < tiles_.each[kRows]; row += 2) {
      const Exprs of_rows = load(kRows, place_of(kRows, draft_.number(row)), 2);
      for (int64_t column = 0; column < columns; column += 2) {
        Stmt product = sync(phase_.span, SyncOp::MultiplyTiles, {of_rows[0], of_rows[1], of_columns[column / 2]});
        for (const int64_t corner : {int64_t{0}, int64_t{1}, columns, columns + 1}) {
          Expr& sum = sums[row * columns + column + corner];
          product.operands.push_back(sum);
          sum = product.results.emplace_back(pool_.value(kFloat64, phase_.carried[0]->name));
        }
        draft_.append(std::move(product));
      }
    }
    return sums;
  }

  Exprs steps_on_matrix_units(const std::vector<PathThread>& threads, Expr start, Expr offset, const Exprs& sums) {
    const Expr slot = pool_.add(slot_of(start), offset);
    const Expr has_units = draft_.sync(SyncOp::HasMatrixUnits, {}, kBool);
    const auto on_units = [&] {
      Exprs now = sums;
      for (int64_t i = 0; i < tiles_.unroll; i += kMatrixDepth) now = step_on_matrix_units(draft_.plus(slot, i), now);
      return now;
    };
    const Expr left = draft_.number(tiles_.unroll);
    return draft_.loop(pool_.select(has_units, left, draft_.number(0)), left, 1, Draft::Unroll::Never,
                       draft_.choose(has_units, on_units, sums), [&](Expr i, const Exprs& now) {
                         return step(threads, pool_.add(pool_.add(start, offset), i), pool_.add(slot, i), now);
                       });
  }

  Exprs run_loop(Expr on_path, std::vector<PathThread>& threads) {
    const Expr zero = draft_.number(0);
    const Partials::Stretch stretch =
        block_.iterations(pool_.make(Op::NotEqual, {on_path, pool_.zero(kUInt64)}), std::max<int64_t>(tiles_.depth, 4));
    skipped_ = stretch.first;
    const Expr count = stretch.count;
    const Expr any = pool_.less(zero, count);
    const Expr whole = pool_.make(Op::And, {count, draft_.number(-tiles_.depth)});
    Exprs values;
    for (PathThread& thread : threads) {
      Exprs initial = thread(phase_.initial);
      if (partials_ != nullptr) initial = fold_.empty_outcome(pool_, initial, pool_.equal(block_.part(), zero));
      values.insert(values.end(), initial.begin(), initial.end());
    }
    const std::array<Exprs, 2> first = {fetch(kRows, zero, any), fetch(kColumns, zero, any)};
    for (const int side : {kRows, kColumns}) put(side, zero, first[side], any);
    draft_.barrier();

    const Expr chunks = pool_.make(Op::FloorDiv, {count, draft_.number(tiles_.depth)});
    values = draft_.loop(zero, chunks, 1, Draft::Unroll::Never, values, [&](Expr chunk, Exprs carried) {
      const Expr start = draft_.times(chunk, tiles_.depth);
      const Expr ahead = draft_.plus(start, tiles_.depth);
      const Expr more = pool_.less(ahead, count);
      const std::array<Exprs, 2> fetched = {fetch(kRows, ahead, more), fetch(kColumns, ahead, more)};
      const auto steps = [&](Expr offset, const Exprs& now) {
        if (tiles_.on_matrix_units) return steps_on_matrix_units(threads, start, offset, now);
        const auto one = [&](Expr i, const Exprs& before) {
          const Expr within = pool_.add(offset, i);
          return step(threads, pool_.add(start, within), pool_.add(slot_of(start), within), before);
        };
        return tiles_.unroll == 1 ? one(zero, now)
                                  : draft_.loop(zero, draft_.number(tiles_.unroll), 1, Draft::Unroll::Wholly, now, one);
      };
      carried = tiles_.unroll == tiles_.depth ? steps(zero, carried)
                                              : draft_.loop(zero, draft_.number(tiles_.depth), tiles_.unroll,
                                                            Draft::Unroll::Never, carried, steps);
      for (const int side : {kRows, kColumns}) put(side, ahead, fetched[side], more);
      draft_.barrier();
      return carried;
    });
    if (tiles_.depth == 1) return values;
    return draft_.loop(whole, count, 1, Draft::Unroll::Never, values, [&](Expr iteration, const Exprs& carried) {
      return step(threads, iteration, draft_.digit(iteration, 1, 2 * tiles_.depth), carried);
    });
  }

  Expr still_on_path(Expr on_path, std::vector<PathThread> threads, const std::vector<Exprs>& results) {
    for (int64_t copy = 0; copy < copies_ && as_integer(path_.stays_to_end) != 1; ++copy) {
      const Expr others = pool_.integer(static_cast<int64_t>(~(uint64_t{1} << copy)), kUInt64);
      threads[copy].bind(phase_.results, results[copy]);
      on_path =
          draft_.name(pool_.select(threads[copy](path_.stays_to_end), on_path, pool_.both(on_path, others)), "on_path");
    }
    return on_path;
  }

  void put_partials(const std::vector<Exprs>& results) {
    const Exprs kept = keep_results(draft_, results);
    draft_.repeat(copies_, [&](Expr copy) {
      partials_->put(0, block_.part(), thread_at(copy), kept_results(draft_, phase_, kept, copy, 1)[0]);
    });
  }

  // The results go to local memory, so that the rest of the kernel is written out only for one row of copies.
  void finish(Expr on_path, const std::vector<Exprs>& results) {
    const int64_t columns = tiles_.each[kColumns];
    const int64_t run = run_[kColumns];
    const Exprs kept = keep_results(draft_, results);
    const Block rest = rest_of(path_);
    const auto finish_copies = [&](std::vector<PathThread> threads, Expr first_copy) {
      const std::vector<Exprs> values = kept_results(draft_, phase_, kept, first_copy, std::ssize(threads));
      for (size_t copy = 0; copy < threads.size(); ++copy) threads[copy].bind(phase_.results, values[copy]);
      std::vector<Substitution> substitutions;
      for (PathThread& thread : threads) substitutions.push_back(thread.prepare(rest));
      draft_.append(jam(pool_, rest, substitutions));
    };
    const auto are_on_path = [&](Expr first_copy, int64_t count) {
      const Expr mask = pool_.integer(static_cast<int64_t>(UINT64_MAX >> (kMostCopies - count)), kUInt64);
      const Expr bits = pool_.make(Op::ShiftRight, {on_path, pool_.convert(first_copy, kUInt64)});
      return pool_.equal(pool_.make(Op::And, {bits, mask}), mask);
    };

    draft_.repeat(tiles_.each[kRows], [&](Expr row) {
      for (int64_t column = 0; column < columns; column += run) {
        const Expr first_copy = draft_.plus(draft_.times(row, columns), column);
        std::vector<PathThread> threads;
        for (int64_t i = 0; i < run; ++i) threads.push_back(thread_at(row, draft_.number(column + i)));
        draft_.when(are_on_path(first_copy, run), [&] { finish_copies(threads, first_copy); });
      }
    });
    draft_.when(pool_.logical_not(are_on_path(draft_.number(0), copies_)), [&] {
      draft_.repeat(copies_, [&](Expr copy) {
        PathThread thread = thread_at(copy);
        const Expr is_done = are_on_path(pool_.make(Op::And, {copy, draft_.number(-run)}), run);
        draft_.when(pool_.both(pool_.logical_not(is_done), all_of(pool_, thread.inside())), [&] {
          draft_.when(
              are_on_path(copy, 1), [&] { finish_copies({thread}, copy); }, [&] { thread.run_as_written(); });
        });
      });
    });
  }

  Draft& draft_;
  Pool& pool_;
  const MainPath& path_;
  const Phase& phase_;
  const Reuse& reuse_;
  const Fold& fold_;
  const StagedTiles& tiles_;
  Partials* partials_;
  int64_t copies_;
  Expr thread_;
  TableBlock block_;
  /// The iterations of earlier parts.
  Expr skipped_ = nullptr;
  // By side.
  std::array<Expr, 2> lane_{};
  std::array<int64_t, 2> run_{};
  std::array<Exprs, 2> staged_;
};

}  // namespace

bool is_legal(const StagedTiles& tiles, const Reuse& reuse, const Target& target) {
  for (const int side : {kRows, kColumns}) {
    if (tiles.lanes[side] < warp_shape(tiles)[side]) return false;
    if (tiles.on_matrix_units && (!reuse.suits_matrix_units || tiles.each[side] < 2 || tiles.unroll < kMatrixDepth))
      return false;
  }
  return shared_bytes_of(tiles, reuse) <= target.shared_bytes &&
         tiles.block_threads() * tiles.resident <= kMaxBlockThreads &&
         tiles.each[kRows] * tiles.each[kColumns] <= kMostCopies && tiles.unroll <= tiles.depth;
}

Mapping stage_tiles(Draft& draft, const MainPath& path, const Reuse& reuse, const Fold& fold, const StagedTiles& tiles,
                    Partials* partials) {
  return TileStager(draft, path, reuse, fold, tiles, partials).run();
}

}  // namespace cudapy::opt
