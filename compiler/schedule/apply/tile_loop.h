#pragma once

#include "compiler/schedule/apply/table_block.h"

namespace cudapy::opt {

constexpr int kRows = 0;
constexpr int kColumns = 1;

/// The shared memory of a `TileLoop`, and whether there can be one.
int64_t staged_bytes_of(const StagedTiles& tiles, const Reuse& reuse);
bool can_loop(const StagedTiles& tiles, const Reuse& reuse);
/// By side: how many of a real thread's copies are neighbours.
std::array<int64_t, 2> runs_of_copies(const StagedTiles& tiles, const Reuse& reuse);

/// The loop of a block's tile. The block stages its terms in shared memory, the next iterations' while it uses the
/// last, and each real thread runs the rest for its own copies. Those count along the rows.
class TileLoop {
 public:
  /// A word has a bit for each.
  static constexpr int64_t kMostCopies = 64;

  /// If `is_large`, the shared memory is asked for at launch.
  TileLoop(Draft& draft, const MainPath& path, const Reuse& reuse, const StagedTiles& tiles, TableBlock& block,
           bool is_large);

  int64_t copies() const { return copies_; }
  int64_t run_along(int side) const { return run_[side]; }
  /// In the block's tile.
  ir::Expr place_of(int side, ir::Expr copy);
  PathThread thread_at(ir::Expr row, ir::Expr column);
  PathThread thread_at(ir::Expr copy);

  /// Gives the results. All are by copy. Some real threads may still be reading the terms when others have finished.
  std::vector<Exprs> run(const Partials::Stretch& stretch, const std::vector<PathThread>& threads,
                         const std::vector<Exprs>& initial);

 private:
  /// The share of a side's terms that falls to this thread: runs of iterations, or of the side's threads.
  struct Item {
    ir::Expr iteration;
    ir::Expr place;
  };

  struct Staged {
    ir::Expr array = nullptr;
    int64_t start = 0;
  };

  void place_lanes();
  void place_terms(bool is_large);
  void share_carried();
  ir::Expr index_of(int side, size_t term, ir::Expr slot, ir::Expr place);
  /// Of `count` neighbouring threads.
  Exprs load_terms(int side, size_t term, ir::Expr slot, ir::Expr place, int64_t count);

  int64_t item_run(int side) const;
  int64_t items_in(int side) const;
  std::vector<Item> items_of(int side);
  ir::Expr has_items(int side);
  const Cell* copied(int side, size_t term) const;
  PathThread thread_of(int side, const Item& item, ir::Expr first_iteration);
  void start_copies(int side, size_t term, ir::Expr first_iteration);
  Exprs fetch(int side, ir::Expr first_iteration, ir::Expr when);
  ir::Expr slot_of(ir::Expr iteration);
  void put(int side, ir::Expr first_iteration, const Exprs& values, ir::Expr when);
  void stage(ir::Expr first, ir::Expr count, FunctionRef<void()> meanwhile);
  void await_stage();

  Exprs step(const std::vector<PathThread>& threads, ir::Expr iteration, ir::Expr slot, const Exprs& carried);
  Exprs step_on_matrix_units(ir::Expr slot, Exprs sums);
  Exprs steps_on_matrix_units(const std::vector<PathThread>& threads, ir::Expr start, ir::Expr offset,
                              const Exprs& sums);

  Draft& draft_;
  ir::Pool& pool_;
  const MainPath& path_;
  const Phase& phase_;
  const Reuse& reuse_;
  const StagedTiles& tiles_;
  TableBlock& block_;
  int64_t copies_;
  ir::Expr thread_;
  /// The iterations of earlier parts.
  ir::Expr skipped_ = nullptr;
  /// By copy and then by carried value: its place among those that the loop holds, which copies may share.
  std::vector<size_t> places_;
  size_t held_ = 0;
  // By side.
  std::array<ir::Expr, 2> lane_{};
  std::array<int64_t, 2> run_{};
  std::array<std::vector<Staged>, 2> staged_;
};

}  // namespace cudapy::opt
