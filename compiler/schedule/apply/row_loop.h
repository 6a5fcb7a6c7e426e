#pragma once

#include <map>
#include <vector>

#include "compiler/schedule/apply/lanes.h"
#include "compiler/schedule/apply/partials.h"

namespace cudapy::opt {

/// The iterations that one wide access serves.
constexpr int64_t kRowRun = 4;

/// In the shared memory of a fold. The padding puts neighbouring rows in different banks.
inline int64_t row_pitch(const SharedRows& rows) { return rows.chunk() + kRowRun; }

/// What the lanes of a real thread's rows have in hand between loops.
struct Rows {
  Draft& draft;
  const MainPath& path;
  SharedRows layout;
  Lanes lanes;
  /// By copy.
  std::vector<PathThread> threads;
  Exprs on_path;
  /// Loops that fold in order use these in turn.
  std::map<Scalar, Exprs> buffers;
};

/// One loop, which the lanes of a row take in chunks.
class RowLoop {
 public:
  RowLoop(Rows& rows, const Phase& phase, const Fold& fold);

  /// Where each lane runs whole iterations: the outcome of this lane's, by copy. With `partials`, only of that part.
  std::vector<Exprs> run_apart(Partials* partials, ir::Expr part);
  /// Otherwise: the loop's results, which only the first lane has.
  Exprs fold_in_order();

 private:
  struct Iteration {
    PathThread thread;
    ir::Expr in_chunk;
    ir::Expr is_real;
  };

  void choose_runs();
  ir::Expr end_where(ir::Expr runs);
  /// This lane's, of a whole chunk or of one of its runs.
  std::vector<Iteration> iterations_of(ir::Expr chunk, size_t copy, ir::Expr only_run = nullptr);
  std::vector<Write> writes_of(std::vector<Iteration>& iterations, size_t copy);
  void store_all(std::vector<Write> writes);
  Exprs run_chunk(std::vector<Iteration>& iterations, Exprs outcome);

  ir::Expr common_end();
  void find_buffers();
  ir::Expr in_buffer(ir::Expr in_chunk);
  Exprs terms_of(std::vector<Iteration>& iterations);
  void put_terms(const std::vector<Iteration>& iterations, const Exprs& terms);
  void write_chunk(ir::Expr chunk);
  Exprs fold_chunk(ir::Expr chunk, Exprs values);
  Exprs fold_steps(ir::Expr start, ir::Expr first, int64_t count, Exprs values);

  Rows& rows_;
  Draft& draft_;
  ir::Pool& pool_;
  const MainPath& path_;
  const SharedRows& layout_;
  const Phase& phase_;
  const Fold& fold_;
  int64_t run_ = 1;
  /// Places count from this many before the first iteration, so that their runs are aligned.
  int64_t skipped_ = 0;
  /// 0 where no row is on the path.
  ir::Expr end_ = nullptr;
  /// For the terms, and then for the values that are written.
  Exprs buffers_;
};

}  // namespace cudapy::opt
