#include "compiler/schedule/folds.h"

#include <algorithm>

namespace cudapy::opt {
namespace {

using namespace ir;

bool is_free(const MainPath& path, Expr e) { return (path.sources_of(e) & kCarried) == 0; }

std::optional<Selection> selection_by(Pool& pool, const MainPath& path, const Phase& phase, size_t key) {
  const Expr kept = phase.carried[key];
  const Expr next = phase.next[key];
  if (kept->type.bits() < 32 || next->operands.size() < 2 || !is_free(path, (*next)[1])) return std::nullopt;
  const Expr offered = (*next)[1];
  for (const bool is_maximum : {false, true}) {
    if (offered->type != kept->type) break;
    const Expr wins = is_maximum ? pool.less(kept, offered) : pool.less(offered, kept);
    const bool is_extreme = next->op == (is_maximum ? Op::Max : Op::Min) && (*next)[0] == kept;
    if (!is_extreme && next != pool.select(wins, offered, kept)) continue;
    Selection selection{{key}, is_maximum, wins};
    for (size_t i = 0; i < phase.next.size(); ++i) {
      const Expr other = phase.next[i];
      if (i != key && other->op == Op::Select && (*other)[0] == wins && is_free(path, (*other)[1]) &&
          (*other)[2] == phase.carried[i])
        selection.members.push_back(i);
    }
    return selection;
  }
  return std::nullopt;
}

Fold fold_of(Pool& pool, const MainPath& path, const Phase& phase) {
  Fold fold{.steps = phase.next};
  for (const Write& write : phase.writes) {
    if (is_folded(path, write)) fold.steps.push_back(write.value);
  }
  size_t selected = 0;
  for (size_t key = 0; key < phase.carried.size(); ++key) {
    if (const std::optional<Selection> selection = selection_by(pool, path, phase, key))
      selected += fold.selections.emplace_back(*selection).members.size();
  }
  fold.in_order = selected != fold.steps.size() || fold.steps.size() != phase.next.size();
  if (!fold.in_order) return fold;
  fold.selections.clear();
  fold.terms = cut_terms(pool, fold.steps, [&](Expr e) { return is_worth_sharing(path, e) ? 0 : -1; });
  fold.bytes = bytes_of(fold.terms);
  for (size_t i = phase.next.size(); i < fold.steps.size(); ++i)
    fold.bytes += size_bytes(as_word(fold.steps[i]->type).scalar);
  return fold;
}

}  // namespace

std::vector<Fold> find_folds(Pool& pool, const MainPath& path) {
  std::vector<Fold> folds;
  for (const Phase& phase : path.phases) folds.push_back(fold_of(pool, path, phase));
  return folds;
}

}  // namespace cudapy::opt
