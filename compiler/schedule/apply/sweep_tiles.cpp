#include "compiler/schedule/apply/sweep_tiles.h"

#include "compiler/schedule/apply/in_order.h"
#include "compiler/schedule/apply/tile_loop.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// The results that one wide access moves.
constexpr int64_t kSweptRun = 4;

// The padding puts neighbouring rows in different banks.
int64_t pitch_of_results(const StagedTiles& tiles) { return tiles.covered(kColumns) + kSweptRun; }

int64_t swept_bytes_of(const StagedTiles& tiles, const MainPath& table, const Reuse& reuse) {
  int64_t bytes = staged_bytes_of(tiles, reuse);
  for (const Expr result : table.phases[0].results)
    bytes += tiles.covered(kRows) * pitch_of_results(tiles) * size_bytes(as_word(result->type).scalar);
  return bytes;
}

class TileSweeper {
 public:
  TileSweeper(Draft& draft, const MainPath& table, const MainPath& outer, const Reuse& reuse, const StagedTiles& tiles)
      : draft_(draft),
        pool_(draft.pool),
        table_(table),
        outer_(outer),
        inner_(table.phases[0]),
        tiles_(tiles),
        row_(draft.real_thread(tiles.block_threads())),
        block_(draft, table, reuse, {tiles.covered(kRows), tiles.covered(kColumns)}, nullptr),
        loop_(draft, table, reuse, tiles, block_, true),
        own_(draft, outer) {
    for (const Expr result : inner_.results)
      results_.push_back(draft.shared_at_launch(as_word(result->type), tiles.covered(kRows) * pitch_of_results(tiles)));
  }

  Mapping run() {
    const Phase& phase = outer_.phases[0];
    PathThread in_table = block_.thread_along(kRows, row_);
    own_.place_as(in_table);
    const Expr is_inside = draft_.name(
        pool_.both(pool_.less(row_, draft_.number(tiles_.covered(kRows))), all_of(pool_, in_table.inside())), "inside");
    const Expr holds = pool_.both(own_(all_of(pool_, outer_.conditions)), in_table(all_of(pool_, table_.conditions)));
    const Expr on_path = draft_.name(pool_.both(is_inside, holds), "on_path");
    own_(phase.reads);
    const Expr is_needed = block_.any(on_path);
    const Partials::Stretch iterations = block_.iterations(inner_, is_needed, 1);
    const int64_t covered = tiles_.covered(kColumns);
    const Expr columns = draft_.name_up_to(
        kLongestLoop,
        pool_.select(is_needed, pool_.make(Op::Max, {own_(phase.iterations), draft_.number(0)}), draft_.number(0)),
        "columns");
    const auto take_tile = [&](Expr tile, const Exprs& carried) {
      const Expr first = draft_.times(tile, covered);
      fill_results(first, iterations);
      const Expr count = pool_.make(Op::Min, {pool_.sub(columns, first), draft_.number(covered)});
      return run_in_order(draft_, own_, phase, {first, pool_.select(on_path, count, draft_.number(0))}, carried,
                          kSweptRun,
                          [&](std::span<PathThread> threads, Expr offset) { take_results(threads, offset); });
    };
    own_.bind(phase.results, draft_.loop(draft_.number(0), draft_.ceil_div(columns, covered), 1, Draft::Unroll::Never,
                                         own_(phase.initial), take_tile));
    draft_.when(is_inside, [&] {
      draft_.when(
          pool_.both(on_path, own_(outer_.stays_to_end)),
          [&] { draft_.append(own_.prepare(outer_.rest).clone(outer_.rest)); }, [&] { own_.run_as_written(); });
    });
    return block_.mapping(tiles_.block_threads());
  }

 private:
  Expr index_of(Expr row, Expr column) { return pool_.add(draft_.times(row, pitch_of_results(tiles_)), column); }

  // The loop's first barrier comes after the last tile's results were taken, and the one here before the next's terms.
  void fill_results(Expr first_column, const Partials::Stretch& iterations) {
    block_.start_at_column(first_column);
    std::vector<PathThread> threads;
    std::vector<Exprs> initial;
    for (int64_t copy = 0; copy < loop_.copies(); ++copy) {
      PathThread& thread = threads.emplace_back(loop_.thread_at(draft_.number(copy)));
      thread(inner_.reads);
      initial.push_back(thread(inner_.initial));
    }
    const std::vector<Exprs> results = loop_.run(iterations, threads, initial);
    const int64_t columns = tiles_.each[kColumns];
    const int64_t run = loop_.run_along(kColumns);
    for (int64_t first = 0; first < loop_.copies(); first += run) {
      const Expr index = index_of(loop_.place_of(kRows, draft_.number(first / columns)),
                                  loop_.place_of(kColumns, draft_.number(first % columns)));
      for (size_t i = 0; i < results_.size(); ++i) {
        Exprs values;
        for (int64_t copy = first; copy < first + run; ++copy)
          values.push_back(pool_.convert(results[copy][i], as_word(inner_.results[i]->type)));
        draft_.store(results_[i], index, values);
      }
    }
    draft_.barrier();
    draft_.forget_loads_of_written_arrays();
  }

  void take_results(std::span<PathThread> threads, Expr offset) {
    for (size_t i = 0; i < results_.size(); ++i) {
      const Exprs values = draft_.load(results_[i], index_of(row_, offset), std::ssize(threads));
      for (size_t column = 0; column < threads.size(); ++column)
        threads[column].bind(inner_.results[i], pool_.convert(values[column], inner_.results[i]->type));
    }
  }

  Draft& draft_;
  Pool& pool_;
  const MainPath& table_;
  const MainPath& outer_;
  const Phase& inner_;
  const StagedTiles& tiles_;
  /// The one whose outer loop this real thread runs, if the tile has so many.
  Expr row_;
  TableBlock block_;
  TileLoop loop_;
  PathThread own_;
  /// In shared memory, one for each of the inner loop's.
  Exprs results_;
};

}  // namespace

bool can_sweep(const StagedTiles& tiles, const MainPath& table, const Reuse& reuse, const Target& target) {
  return can_loop(tiles, reuse) && tiles.covered(kRows) <= tiles.block_threads() &&
         swept_bytes_of(tiles, table, reuse) <= target.shared_bytes;
}

Mapping sweep_tiles(Draft& draft, const MainPath& table, const MainPath& outer, const Reuse& reuse,
                    const StagedTiles& tiles) {
  return TileSweeper(draft, table, outer, reuse, tiles).run();
}

}  // namespace cudapy::opt
