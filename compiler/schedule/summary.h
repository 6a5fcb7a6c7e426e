#pragma once

#include <optional>
#include <vector>

#include "compiler/schedule/folds.h"
#include "compiler/schedule/fuse_phases.h"
#include "compiler/schedule/half_product.h"
#include "compiler/schedule/reuse.h"
#include "compiler/schedule/schedule.h"
#include "compiler/schedule/slant.h"
#include "compiler/schedule/sliding.h"

namespace cudapy::opt {

/// `path`, or one that does the same and can have tiles where it cannot.
inline MainPath fitted_for_tiles(ir::Pool& pool, MainPath path) {
  std::optional<MainPath> other = path.phases.size() > 1 ? fuse_phases(pool, path) : square_off(pool, path);
  return other && !find_reuse(pool, path) && find_reuse(pool, *other) ? std::move(*other) : std::move(path);
}

/// What a schedule is chosen from.
struct Summary {
  Summary(ir::Pool& pool, MainPath found, bool reorder)
      : path(fitted_for_tiles(pool, std::move(found))),
        reuse(find_reuse(pool, path)),
        halves(reuse && reorder ? find_half_product(pool, path, *reuse) : std::nullopt),
        sliding(find_sliding(pool, path)),
        folds(find_folds(pool, path, reorder)) {}

  MainPath path;
  std::optional<Reuse> reuse;
  std::optional<HalfProduct> halves;
  std::optional<Sliding> sliding;
  std::vector<Fold> folds;
};

/// Of a kernel with its short loops written out; and, if it has any, with them kept. Either may have no main path.
struct Summaries {
  std::optional<Summary> unrolled;
  std::optional<Summary> nested;

  /// The one that `schedule` is for, or null.
  const Summary* of(const Schedule& schedule) const {
    const std::optional<Summary>& summary = schedule.is_nested ? nested : unrolled;
    return summary ? &*summary : nullptr;
  }
};

}  // namespace cudapy::opt
