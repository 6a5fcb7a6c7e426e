#pragma once

// Which accesses could race, and so must be watched. Most cannot: nothing writes their array, or not between the same
// barriers.

#include <unordered_map>
#include <unordered_set>

#include "compiler/instrument/instrument.h"

namespace cudapy::instrument {

/// These two are as in device/detector.h.
enum class Touch : uint8_t { Load, Update, Atomic, Store };
enum Feature : uint8_t { kBarriers = 1, kWarpBarriers = 2, kMasks = 4, kFences = 8, kGridBarriers = 16 };

/// Memory with one shadow: arrays that overlap, a shared array, or all those that are sized at launch.
struct Region {
  bool is_shared = false;
  /// Its number in `Request::memories`, or that of its first Global.
  uint32_t memory = 0;
  /// A bit for each Touch that is watched; 0 if it needs no shadow.
  uint32_t touches = 0;
  /// No watched access touches only a part of a cell.
  int cell_bytes = 8;

  int words_per_cell() const;
};

struct Watch {
  /// The Slot or Address of one array that the access may touch.
  ir::Expr array = nullptr;
  size_t region = 0;
  Touch touch = Touch::Load;
};

struct Watches {
  std::vector<Region> regions;
  std::unordered_map<const ir::Stmt*, std::vector<Watch>> of_access;
  size_t count = 0;
  /// The Features by which the kernel's threads order their accesses.
  uint32_t features = 0;
  /// The functions that are barriers for the whole grid. Their own fences and atomics hand nothing else over.
  std::unordered_set<const ir::Function*> grid_barriers;
  /// The statements that can learn that data has been handed over, if the kernel has fences.
  std::unordered_set<const ir::Stmt*> acquiring;
};

/// It points to the module's statements.
Watches choose_watches(const ir::Module& module, const Request& request);

inline bool is_fence(const ir::Stmt& stmt) {
  return stmt.kind == ir::Kind::Sync && stmt.sync >= ir::SyncOp::FenceBlock && stmt.sync <= ir::SyncOp::FenceSystem;
}

}  // namespace cudapy::instrument
