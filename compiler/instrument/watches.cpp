#include "compiler/instrument/watches.h"

#include <algorithm>
#include <array>
#include <bit>

#include "compiler/analysis/data_flow.h"
#include "compiler/instrument/phases.h"

namespace cudapy::instrument {
namespace {

using namespace ir;

constexpr std::array kTouches = {Touch::Load, Touch::Update, Touch::Atomic, Touch::Store};

constexpr uint32_t bit_of(Touch touch) { return 1U << static_cast<uint32_t>(touch); }

bool conflict(Touch a, Touch b) {
  return a == Touch::Store || b == Touch::Store ||
         (bit_of(a) | bit_of(b)) == (bit_of(Touch::Load) | bit_of(Touch::Update));
}

Touch touch_of(const Stmt& access) {
  if (access.in_update) return Touch::Update;
  return access.kind == Kind::Load ? Touch::Load : access.kind == Kind::Store ? Touch::Store : Touch::Atomic;
}

uint32_t features_of(const Stmt& stmt) {
  if (effects_of(stmt).meets_block) return kBarriers;
  if (effects_of(stmt).is_barrier) return kWarpBarriers | (as_integer(stmt.operands[0]) == UINT32_MAX ? 0 : kMasks);
  return is_fence(stmt) ? kFences : 0;
}

class WatchChooser {
 public:
  WatchChooser(const Module& module, const Request& request) : module_(module), request_(request), flow_(module) {}

  Watches run() {
    for (const Function& function : module_.functions) {
      const bool is_barrier = contains(function.body, [&](const Stmt& stmt) { return counts_grid(stmt); });
      if (is_barrier) watches_.grid_barriers.insert(&function);
      walk(function.body, [&](const Stmt& stmt) {
        watches_.features |= is_barrier ? kGridBarriers | kBarriers : features_of(stmt);
        if (phases_.contains(&stmt)) note(stmt);
      });
    }
    for (const auto& [access, watch] : candidates_) {
      if (!could_race(*access, watch)) continue;
      Region& region = watches_.regions[watch.region];
      region.touches |= bit_of(watch.touch);
      region.cell_bytes = std::min(region.cell_bytes, access->misaligned ? 1 : size_bytes(Access(*access).element()));
      watches_.of_access[access].push_back(watch);
      ++watches_.count;
    }
    if ((watches_.features & kFences) != 0) find_acquiring();
    return std::move(watches_);
  }

 private:
  // The blocks of a grid meet at a counter in the launch's scratch.
  bool counts_grid(const Stmt& stmt) const {
    const auto is_scratch = [](Expr root) { return root->op == Op::Slot && root->payload == kScratchSlot; };
    return stmt.kind == Kind::Atomic && std::ranges::any_of(flow_.roots({Access(stmt).pointer()}), is_scratch);
  }

  std::optional<size_t> region_of(Expr root) {
    Region region{.is_shared = root->op == Op::Address, .memory = static_cast<uint32_t>(root->payload)};
    if (region.is_shared) {
      const Global::Space space = module_.globals[region.memory].space;
      if (space == Global::Space::Constant) return std::nullopt;
      if (space == Global::Space::SharedAtLaunch)
        region.memory = std::ranges::find(module_.globals, space, &Global::space) - module_.globals.begin();
    } else if (root->op == Op::Slot && request_.memories.contains(region.memory)) {
      region.memory = request_.memories.at(region.memory);
    } else {
      return std::nullopt;
    }
    const auto [entry, is_new] = numbers_.try_emplace({region.is_shared, region.memory}, watches_.regions.size());
    if (is_new) watches_.regions.push_back(region);
    return entry->second;
  }

  // A barrier does nothing for two blocks, so outside shared memory there is one phase.
  Phases phases_in(const Stmt& access, size_t region) const {
    return watches_.regions[region].is_shared ? phases_.at(&access) : Phases{nullptr};
  }

  void note(const Stmt& access) {
    for (const Expr root : flow_.roots({Access(access).pointer()})) {
      const std::optional<size_t> region = region_of(root);
      if (!region) continue;
      candidates_.emplace_back(&access, Watch{root, *region, touch_of(access)});
      touched_[{*region, touch_of(access)}].merge(phases_in(access, *region));
    }
  }

  bool could_race(const Stmt& access, const Watch& watch) {
    const Phases own = phases_in(access, watch.region);
    return std::ranges::any_of(kTouches, [&](Touch other) {
      const Phases& theirs = touched_[{watch.region, other}];
      return conflict(watch.touch, other) &&
             std::ranges::any_of(own, [&](const Stmt* phase) { return theirs.contains(phase); });
    });
  }

  // An atomic whose result is used, or a load of what atomics write.
  void find_acquiring() {
    ExprSet used;
    ExprSet atomic_roots;
    for (const Function& function : module_.functions) visit_nodes(function.body, [&](Expr e) { used.insert(e); });
    walk_functions(module_, [&](const Stmt& stmt) {
      if (stmt.kind != Kind::Atomic || stmt.in_update || counts_grid(stmt)) return;
      for (const Expr root : flow_.roots({Access(stmt).pointer()})) atomic_roots.insert(root);
    });
    walk_functions(module_, [&](const Stmt& stmt) {
      if (!effects_of(stmt).reads || stmt.in_update || stmt.results.empty() || !used.contains(stmt.results[0])) return;
      const auto is_atomic = [&](Expr root) { return atomic_roots.contains(root); };
      if (std::ranges::any_of(flow_.roots({Access(stmt).pointer()}), is_atomic)) watches_.acquiring.insert(&stmt);
    });
  }

  const Module& module_;
  const Request& request_;
  opt::DataFlow flow_;
  std::unordered_map<const Stmt*, Phases> phases_ = phases_of(module_);
  std::map<std::pair<bool, uint32_t>, size_t> numbers_;
  std::map<std::pair<size_t, Touch>, Phases> touched_;
  std::vector<std::pair<const Stmt*, Watch>> candidates_;
  Watches watches_;
};

}  // namespace

int Region::words_per_cell() const {
  return 2 * std::popcount(touches) + ((touches & bit_of(Touch::Store)) != 0 ? 2 : 0) + 1;
}

Watches choose_watches(const Module& module, const Request& request) { return WatchChooser(module, request).run(); }

}  // namespace cudapy::instrument
