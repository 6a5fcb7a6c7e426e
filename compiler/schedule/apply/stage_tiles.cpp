#include "compiler/schedule/apply/stage_tiles.h"

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/schedule/apply/draft.h"
#include "compiler/schedule/apply/jam.h"
#include "compiler/schedule/apply/map_threads.h"
#include "compiler/schedule/tile_plan.h"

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

class TileStager {
 public:
  TileStager(Context& context, const MainPath& path, const Reuse& reuse, const StagedTiles& tiles)
      : draft_(context, path.phases[0].span),
        pool_(context.pool),
        path_(path),
        phase_(path.phases[0]),
        reuse_(reuse),
        tiles_(tiles),
        copies_(tiles.each[kRows] * tiles.each[kColumns]),
        thread_(pool_.convert(pool_.special(Special::RealThreadIndex), kInt64)),
        block_(draft_, path) {}

  Block run() {
    place_block();
    const Expr on_path = find_on_path();
    std::vector<PathThread> threads;
    for (int64_t copy = 0; copy < copies_; ++copy) {
      threads.push_back(
          thread_at(draft_.number(copy / tiles_.each[kColumns]), draft_.number(copy % tiles_.each[kColumns])));
      threads.back()(phase_.reads);
    }
    finish(on_path, run_loop(on_path, threads));
    return draft_.finish();
  }

 private:
  void place_block() {
    Context& context = draft_.context;
    context.givens.ranges[pool_.special(Special::RealThreadIndex)] = {0, tiles_.block_threads() - 1};
    const int64_t most = most_positions(context.facts.launch, path_).value_or(0);
    if (!reuse_.batch.empty())
      block_.place(reuse_.batch, draft_.name_up_to(most, real_block_index(context, 2), "batch"));
    const std::array<int64_t, 2> shape = warp_shape(tiles_);
    const int64_t warps_across = tiles_.lanes[kColumns] / shape[kColumns];
    for (const int side : {kRows, kColumns}) {
      const Expr block = draft_.name_up_to(most / tiles_.covered(side), real_block_index(context, 1 - side), "block");
      first_[side] = draft_.times(block, tiles_.covered(side));
      const Expr in_warp = draft_.digit(thread_, side == kRows ? shape[kColumns] : 1, shape[side]);
      const Expr warp =
          draft_.digit(thread_, side == kRows ? kWarp * warps_across : kWarp, tiles_.lanes[side] / shape[side]);
      lane_[side] =
          draft_.name_up_to(tiles_.lanes[side] - 1, pool_.add(in_warp, draft_.times(warp, shape[side])), "lane");
      run_[side] = tiles_.each[side];
      for (const Term& term : reuse_.sides[side].terms) {
        run_[side] = std::min<int64_t>(run_[side], kWidestBytes / size_bytes(term.name->type.scalar));
        staged_[side].push_back(
            draft_.shared_array("staged", term.name->type, 2 * tiles_.depth * pitch_of(tiles_, side)));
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
    PathThread thread = block_;
    thread.place(reuse_.sides[kRows].axes, pool_.add(first_[kRows], place_of(kRows, row)));
    thread.place(reuse_.sides[kColumns].axes, pool_.add(first_[kColumns], place_of(kColumns, column)));
    thread.settle();
    return thread;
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
        PathThread thread = block_;
        thread.place(reuse_.sides[side].axes, pool_.add(first_[side], item.place));
        thread.settle();
        thread.bind(phase_.counter, pool_.add(first_iteration, item.iteration));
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
      thread.bind(phase_.counter, iteration);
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
    Expr any = draft_.sync(SyncOp::BarrierOr, {pool_.make(Op::NotEqual, {on_path, pool_.zero(kUInt64)})}, kBool);
    // The back end knows of a vote, and not of a barrier, that the warp agrees on it.
    any = draft_.sync(SyncOp::VoteAny, {pool_.integer(-1, kUInt32), any}, kBool);
    const Expr count = draft_.name_up_to(
        kLongestLoop, pool_.select(any, pool_.make(Op::Max, {threads[0](phase_.iterations), zero}), zero), "count");
    const Expr whole = pool_.make(Op::And, {count, draft_.number(-tiles_.depth)});
    Exprs values;
    for (PathThread& thread : threads) {
      for (const Expr initial : phase_.initial) values.push_back(thread(initial));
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
      const auto steps = [&](Expr offset, Exprs now) {
        if (tiles_.on_matrix_units) return steps_on_matrix_units(threads, start, offset, now);
        for (int64_t i = 0; i < tiles_.unroll; ++i) {
          const Expr within = draft_.plus(offset, i);
          now = step(threads, pool_.add(start, within), pool_.add(slot_of(start), within), now);
        }
        return now;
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

  // The results go to local memory, so that the rest of the kernel is written out only for one row of copies.
  void finish(Expr on_path, const Exprs& results) {
    const Context& context = draft_.context;
    const int64_t columns = tiles_.each[kColumns];
    const int64_t run = run_[kColumns];
    for (int64_t copy = 0; copy < copies_ && phase_.checks_data; ++copy) {
      const Expr others = pool_.integer(static_cast<int64_t>(~(uint64_t{1} << copy)), kUInt64);
      const Expr passed = results[(copy + 1) * phase_.results.size() - 1];
      on_path = draft_.name(pool_.select(passed, on_path, pool_.both(on_path, others)), "on_path");
    }
    Exprs kept;
    for (size_t i = 0; i < phase_.results.size(); ++i) {
      const Type type = as_word(phase_.results[i]->type);
      draft_.append(allocate(phase_.span, kept.emplace_back(pool_.value(pointer_to(type.scalar), "results")), copies_));
      Exprs values;
      for (size_t at = i; at < results.size(); at += phase_.results.size())
        values.push_back(pool_.convert(results[at], type));
      draft_.store(kept.back(), draft_.number(0), values);
    }
    Block rest = block_of(phase_.writes_before);
    splice(rest, path_.rest);
    const auto finish_copies = [&](std::vector<PathThread> threads, Expr first_copy) {
      for (size_t i = 0; i < kept.size(); ++i) {
        const Exprs values = draft_.load(kept[i], first_copy, std::ssize(threads));
        for (size_t copy = 0; copy < threads.size(); ++copy)
          threads[copy].bind(phase_.results[i], pool_.convert(values[copy], phase_.results[i]->type));
      }
      std::vector<Substitution> substitutions;
      for (PathThread& thread : threads) substitutions.push_back(thread.prepare(rest));
      draft_.append(jam(pool_, rest, substitutions));
    };
    const auto are_on_path = [&](Expr first_copy, int64_t count) {
      const Expr mask = pool_.integer(static_cast<int64_t>(UINT64_MAX >> (kMostCopies - count)), kUInt64);
      const Expr bits = pool_.make(Op::ShiftRight, {on_path, pool_.convert(first_copy, kUInt64)});
      return pool_.equal(pool_.make(Op::And, {bits, mask}), mask);
    };
    const auto each = [&](int64_t count, FunctionRef<void(Expr)> body) {
      draft_.loop(draft_.number(0), draft_.number(count), 1, Draft::Unroll::Never, {}, [&](Expr number, const Exprs&) {
        body(number);
        return Exprs();
      });
    };

    each(tiles_.each[kRows], [&](Expr row) {
      for (int64_t column = 0; column < columns; column += run) {
        const Expr first_copy = draft_.plus(draft_.times(row, columns), column);
        std::vector<PathThread> threads;
        for (int64_t i = 0; i < run; ++i) threads.push_back(thread_at(row, draft_.number(column + i)));
        draft_.when(are_on_path(first_copy, run), [&] { finish_copies(threads, first_copy); });
      }
    });
    draft_.when(pool_.logical_not(are_on_path(draft_.number(0), copies_)), [&] {
      each(copies_, [&](Expr copy) {
        PathThread thread = thread_at(draft_.digit(copy, columns, tiles_.each[kRows]), draft_.digit(copy, 1, columns));
        const Expr is_done = are_on_path(pool_.make(Op::And, {copy, draft_.number(-run)}), run);
        draft_.when(pool_.both(pool_.logical_not(is_done), all_of(pool_, thread.inside())), [&] {
          draft_.when(
              are_on_path(copy, 1), [&] { finish_copies({thread}, copy); },
              [&] { thread.run_as_written(context.module.kernel().body); });
        });
      });
    });
  }

  Draft draft_;
  Pool& pool_;
  const MainPath& path_;
  const Phase& phase_;
  const Reuse& reuse_;
  const StagedTiles& tiles_;
  int64_t copies_;
  Expr thread_;
  /// Placed in its batch, and no further.
  PathThread block_;
  // By side.
  std::array<Expr, 2> first_{};
  std::array<Expr, 2> lane_{};
  std::array<int64_t, 2> run_{};
  std::array<Exprs, 2> staged_;
};

}  // namespace

bool is_legal(const StagedTiles& tiles, const Reuse& reuse) {
  int64_t bytes = 0;
  for (const int side : {kRows, kColumns}) {
    if (tiles.lanes[side] < warp_shape(tiles)[side]) return false;
    if (tiles.on_matrix_units && (!reuse.suits_matrix_units || tiles.each[side] < 2 || tiles.unroll < kMatrixDepth))
      return false;
    bytes += 2 * tiles.depth * pitch_of(tiles, side) * bytes_of(reuse.sides[side].terms);
  }
  return bytes <= kSharedBytes && tiles.block_threads() * tiles.resident <= kMaxBlockThreads &&
         tiles.each[kRows] * tiles.each[kColumns] <= kMostCopies && tiles.unroll <= tiles.depth;
}

Mapping stage_tiles(Context& context, const MainPath& path, const Reuse& reuse, const StagedTiles& tiles) {
  context.module.kernel().body = TileStager(context, path, reuse, tiles).run();
  context.module.max_block_threads = static_cast<int>(tiles.block_threads());
  context.module.resident_blocks = static_cast<int>(tiles.resident);
  const auto count = [&](const std::vector<int>& axes) { return count_along(context.pool, path, axes); };
  return {.block = {tiles.block_threads(), 1, 1},
          .covered = {tiles.covered(kColumns), tiles.covered(kRows), 1},
          .threads = {count(reuse.sides[kColumns].axes), count(reuse.sides[kRows].axes), count(reuse.batch)}};
}

}  // namespace cudapy::opt
