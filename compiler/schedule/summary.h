#pragma once

#include <optional>
#include <vector>

#include "compiler/schedule/folds.h"
#include "compiler/schedule/fuse_phases.h"
#include "compiler/schedule/narrow_product.h"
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
  Summary(ir::Pool& pool, const Givens& givens, MainPath found, bool reorder)
      : path(fitted_for_tiles(pool, std::move(found))),
        reuse(find_reuse(pool, path)),
        narrow(reuse ? find_narrow_product(pool, path, *reuse, reorder) : std::nullopt),
        sliding(find_sliding(pool, path, givens)),
        folds(find_folds(pool, path, reorder)) {}

  MainPath path;
  std::optional<Reuse> reuse;
  std::optional<NarrowProduct> narrow;
  std::optional<Sliding> sliding;
  std::vector<Fold> folds;
  /// If `path` is the table of a `SweptNest`: its outer path.
  std::optional<MainPath> outer;
  /// If `path` is the last of a chain: the others.
  std::vector<Table> earlier;
  /// A nest in it has become one loop: see `merge_nests`.
  bool is_merged = false;
};

/// One for each reading in which the kernel has a main path.
struct Summaries {
  std::array<std::optional<Summary>, kReadings.size()> all;

  std::optional<Summary>& operator[](Reading reading) { return all[static_cast<size_t>(reading)]; }

  /// Null if there is none.
  const Summary* of(Reading reading) const {
    const std::optional<Summary>& summary = all[static_cast<size_t>(reading)];
    return summary ? &*summary : nullptr;
  }

  const Summary* of(const Schedule& schedule) const { return of(schedule.reading); }
};

}  // namespace cudapy::opt
