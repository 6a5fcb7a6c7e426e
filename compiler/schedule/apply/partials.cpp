#include "compiler/schedule/apply/partials.h"

#include <algorithm>

namespace cudapy::opt {

using namespace ir;

bool can_split(const MainPath& path, const std::vector<Fold>& folds) {
  // Every step must find the same threads on the path, with the same loops.
  const auto may_change = [&](Expr e) { return (path.sources_of(e) & kWrittenArray) != 0; };
  if (any_in_order(folds) || std::ranges::any_of(path.conditions, may_change)) return false;
  std::vector<const Facts::Array*> written_in_loops;
  std::vector<const Facts::Array*> written_between;
  std::vector<Expr> values;
  for (const Phase& phase : path.phases) {
    for (const Write& write : phase.writes) {
      written_in_loops.push_back(write.cell.array);
      values.insert(values.end(), {write.when, write.cell.offset, write.value});
    }
    for (const Write& write : phase.writes_before) written_between.push_back(write.cell.array);
    values.insert(values.end(), phase.next.begin(), phase.next.end());
  }
  // The stores between the loops are left to the last step, and what is read there is read in every step.
  for (const Phase& phase : path.phases) {
    if (may_change(phase.iterations)) return false;
    for (const Cell& cell : path.cells_in(phase.reads)) {
      if (std::ranges::count(written_in_loops, cell.array) != 0) return false;
    }
  }
  for (const Cell& cell : path.cells_in(values)) {
    if ((path.sources_of(cell.offset) & kCounter) != 0) written_in_loops.push_back(cell.array);
  }
  return std::ranges::find_first_of(written_between, written_in_loops) == written_between.end();
}

Partials::Partials(Draft& draft, const MainPath& path, const std::vector<Fold>& folds, int64_t parts)
    : draft_(draft), pool_(draft.pool), parts_(parts), threads_(count_along(pool_, path, path.axes_in(kAnyAxis))) {
  for (size_t phase = 0; phase < folds.size(); ++phase) {
    std::vector<Column>& columns = columns_.emplace_back();
    // There is an even number of parts, so each column is aligned to 8 bytes.
    for (const Expr value : folds[phase].empty_outcome(pool_, path.phases[phase].carried, pool_.boolean(true))) {
      columns.push_back({value->type, bytes_});
      bytes_ += size_bytes(as_word(value->type).scalar);
    }
  }
}

Expr Partials::pointer_to_column(const Column& column) {
  const Expr scratch = pool_.slot(kScratchSlot, pointer_to(Scalar::UInt8));
  return pool_.bitcast(pool_.make(Op::Advance, {scratch, draft_.times(threads_, column.bytes_before * parts_)}),
                       pointer_to(as_word(column.type).scalar));
}

Expr Partials::index_of(Expr part, const PathThread& thread) {
  return pool_.add(pool_.mul(part, threads_), thread.position());
}

void Partials::put(size_t phase, Expr part, const PathThread& thread, const Exprs& outcome) {
  draft_.when(all_of(pool_, thread.inside()), [&] {
    for (size_t i = 0; i < outcome.size(); ++i) {
      const Column& column = columns_[phase][i];
      draft_.store(pointer_to_column(column), index_of(part, thread),
                   {pool_.convert(outcome[i], as_word(column.type))});
    }
  });
}

Exprs Partials::get(size_t phase, Expr part, const PathThread& thread) {
  const Expr index = pool_.select(all_of(pool_, thread.inside()), index_of(part, thread), draft_.number(0));
  Exprs outcome;
  for (const Column& column : columns_[phase])
    outcome.push_back(pool_.convert(draft_.load(pointer_to_column(column), index, 1)[0], column.type));
  return outcome;
}

Partials::Stretch Partials::stretch_of(Expr part, Expr count, int64_t granule) {
  const Expr granules = draft_.ceil_div(count, granule * parts_);
  const Expr first =
      draft_.times(draft_.name_up_to(kLongestLoop / granule + parts_, pool_.mul(part, granules), "first"), granule);
  const Expr left = pool_.make(Op::Max, {pool_.sub(count, first), draft_.number(0)});
  return {first,
          draft_.name_up_to(kLongestLoop, pool_.make(Op::Min, {left, draft_.times(granules, granule)}), "count")};
}

Expr Partials::step() const { return pool_.slot(kStepSlot, kInt64); }

Mapping Partials::mapping(Mapping of_parts, const Mapping& of_last) const {
  of_parts.steps = static_cast<int>(columns_.size()) + 1;
  const Expr runs_parts = pool_.less(step(), pool_.integer(of_parts.steps - 1));
  for (int real = 0; real < 3; ++real)
    of_parts.threads[real] = pool_.select(runs_parts, of_parts.threads[real], of_last.threads[real]);
  of_parts.scratch_bytes = pool_.mul(threads_, pool_.integer(bytes_ * parts_));
  return of_parts;
}

}  // namespace cudapy::opt
