#include "compiler/schedule/apply/stage_tiles.h"

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/schedule/apply/finish_run.h"
#include "compiler/schedule/apply/jam.h"
#include "compiler/schedule/apply/tile_loop.h"

namespace cudapy::opt {
namespace {

using namespace ir;

int64_t bytes_of_preface(const StagedTiles& tiles, const MainPath& path) {
  return 8 * std::ssize(path.prefaced) * std::max(tiles.covered(kRows), tiles.covered(kColumns));
}

int64_t shared_bytes_of(const StagedTiles& tiles, const MainPath& path, const Reuse& reuse,
                        const std::vector<Table>& earlier) {
  int64_t bytes = staged_bytes_of(tiles, reuse) + bytes_of_preface(tiles, path) + kSharedBytesOfLastStep;
  for (const Table& table : earlier) bytes += staged_bytes_of(tiles, table.reuse);
  return bytes;
}

class TileStager {
 public:
  TileStager(Draft& draft, const MainPath& path, const Reuse& reuse, const std::vector<Table>& earlier,
             const Fold& fold, const StagedTiles& tiles, Partials* partials)
      : draft_(draft),
        pool_(draft.pool),
        path_(path),
        phase_(path.phases[0]),
        earlier_(earlier),
        fold_(fold),
        tiles_(tiles),
        partials_(partials),
        is_large_(shared_bytes_of(tiles, path, reuse, earlier) > kSharedBytes),
        block_(draft, path, reuse, {tiles.covered(kRows), tiles.covered(kColumns)}, partials),
        loop_(draft, path, reuse, tiles, block_, is_large_),
        copies_(loop_.copies()) {}

  Mapping run() {
    const Expr on_path = find_on_path();
    const Expr is_needed = block_.any(pool_.make(Op::NotEqual, {on_path, pool_.zero(kUInt64)}));
    block_.run_preface(is_needed, tiles_.block_threads());
    std::vector<PathThread> threads;
    for (int64_t copy = 0; copy < copies_; ++copy) threads.push_back(loop_.thread_at(draft_.number(copy)));
    for (const Table& table : earlier_) {
      const Phase& phase = table.path.phases[0];
      TileLoop loop(draft_, table.path, table.reuse, tiles_, block_, is_large_);
      const std::vector<Exprs> results = run_loop(loop, phase, is_needed, threads);
      for (int64_t copy = 0; copy < copies_; ++copy) threads[copy].bind(phase.results, results[copy]);
    }
    const std::vector<Exprs> results = run_loop(loop_, phase_, is_needed, threads);
    partials_ != nullptr ? put_partials(results) : finish(still_on_path(on_path, threads, results), results);
    return block_.mapping(tiles_.block_threads());
  }

 private:
  std::vector<Exprs> run_loop(TileLoop& loop, const Phase& phase, Expr is_needed, std::vector<PathThread>& threads) {
    std::vector<Exprs> initial;
    for (PathThread& thread : threads) {
      thread(phase.reads);
      initial.push_back(thread(phase.initial));
      if (partials_ != nullptr)
        initial.back() = fold_.empty_outcome(pool_, initial.back(), pool_.equal(block_.part(), draft_.number(0)));
    }
    return loop.run(block_.iterations(phase, is_needed, std::max<int64_t>(tiles_.depth, 4)), threads, initial);
  }

  // Conditions on the same axes are joined first, so that a row or a column has one.
  Expr find_on_path() {
    std::map<uint32_t, Exprs> by_axes;
    for (const Expr condition : path_.conditions) by_axes[path_.sources_of(condition) & kAnyAxis].push_back(condition);
    const int64_t columns = tiles_.each[kColumns];
    const auto add_row = [&](Expr row, const Exprs& earlier) {
      Expr bits = pool_.zero(kUInt64);
      for (int64_t column = 0; column < columns; ++column) {
        PathThread thread = loop_.thread_at(row, draft_.number(column));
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
      partials_->put(0, block_.part(), loop_.thread_at(copy), kept_results(draft_, phase_, kept, copy, 1)[0]);
    });
  }

  // The results go to local memory, so that the rest of the kernel is written out only for one row of copies.
  void finish(Expr on_path, const std::vector<Exprs>& results) {
    const int64_t columns = tiles_.each[kColumns];
    const int64_t run = loop_.run_along(kColumns);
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
      const Expr mask = pool_.integer(static_cast<int64_t>(UINT64_MAX >> (TileLoop::kMostCopies - count)), kUInt64);
      const Expr bits = pool_.make(Op::ShiftRight, {on_path, pool_.convert(first_copy, kUInt64)});
      return pool_.equal(pool_.make(Op::And, {bits, mask}), mask);
    };

    draft_.repeat(tiles_.each[kRows], [&](Expr row) {
      for (int64_t column = 0; column < columns; column += run) {
        const Expr first_copy = draft_.plus(draft_.times(row, columns), column);
        std::vector<PathThread> threads;
        for (int64_t i = 0; i < run; ++i) threads.push_back(loop_.thread_at(row, draft_.number(column + i)));
        draft_.when(are_on_path(first_copy, run), [&] { finish_copies(threads, first_copy); });
      }
    });
    draft_.when(pool_.logical_not(are_on_path(draft_.number(0), copies_)), [&] {
      draft_.repeat(copies_, [&](Expr copy) {
        PathThread thread = loop_.thread_at(copy);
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
  const std::vector<Table>& earlier_;
  const Fold& fold_;
  const StagedTiles& tiles_;
  Partials* partials_;
  bool is_large_;
  TableBlock block_;
  TileLoop loop_;
  int64_t copies_;
};

}  // namespace

bool is_legal(const StagedTiles& tiles, const MainPath& path, const Reuse& reuse, const std::vector<Table>& earlier,
              const Target& target) {
  constexpr int64_t kMostOfPreface = 16 << 10;
  const auto suits = [&](const Table& table) {
    return can_loop(tiles, table.reuse) && runs_of_copies(tiles, table.reuse) == runs_of_copies(tiles, reuse);
  };
  return can_loop(tiles, reuse) && std::ranges::all_of(earlier, suits) &&
         bytes_of_preface(tiles, path) <= kMostOfPreface &&
         shared_bytes_of(tiles, path, reuse, earlier) <= target.shared_bytes;
}

Mapping stage_tiles(Draft& draft, const MainPath& path, const Reuse& reuse, const std::vector<Table>& earlier,
                    const Fold& fold, const StagedTiles& tiles, Partials* partials) {
  return TileStager(draft, path, reuse, earlier, fold, tiles, partials).run();
}

}  // namespace cudapy::opt
