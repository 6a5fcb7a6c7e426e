#include "compiler/analysis/stretches.h"

#include <algorithm>
#include <unordered_map>

#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

/// Each barrier starts a stretch, and stretches are united where paths meet.
class StretchFinder {
 public:
  std::vector<Stretch> run(const Block& body) {
    visit(body, 0);
    for (Stretch& store : stores_) store.number = leader(store.number);
    return std::move(stores_);
  }

 private:
  /// The load of an update whose store is yet to come.
  struct OpenUpdate {
    Expr pointer;
    Expr index;
    uint32_t barriers_before;
  };

  uint32_t barriers() const { return static_cast<uint32_t>(leaders_.size() - 1); }

  bool ends_split_update(const Stmt& store) {
    const Access access(store);
    const bool is_split = std::ranges::any_of(open_updates_, [&](const OpenUpdate& load) {
      return root_of(load.pointer) == access.root() && load.barriers_before != barriers();
    });
    std::erase_if(open_updates_, [&](const OpenUpdate& load) {
      return load.pointer == access.pointer() && load.index == access.index();
    });
    return is_split;
  }

  uint32_t leader(uint32_t stretch) {
    while (leaders_[stretch] != stretch) stretch = leaders_[stretch] = leaders_[leaders_[stretch]];
    return stretch;
  }

  uint32_t unite(uint32_t a, uint32_t b) { return leaders_[leader(a)] = leader(b); }

  void arrive(Label label, uint32_t stretch) {
    uint32_t& arrived = arrivals_.try_emplace(label, stretch).first->second;
    arrived = unite(arrived, stretch);
  }

  // Gives the stretch at its end.
  uint32_t visit(const Block& block, uint32_t stretch) {
    for (const Stmt& stmt : block.statements) {
      if (effects_of(stmt).meets_block) {
        stretch = leaders_.emplace_back(static_cast<uint32_t>(leaders_.size()));
      } else if (stmt.kind == Kind::Load && stmt.in_update) {
        open_updates_.push_back({Access(stmt).pointer(), Access(stmt).index(), barriers()});
      } else if (stmt.kind == Kind::Store) {
        stores_.push_back({stretch, barriers(), stmt.update_number != 0 && ends_split_update(stmt)});
      } else if (jumps_to_label(stmt)) {
        arrive(stmt.label, stretch);
      } else if (stmt.kind == Kind::If) {
        const uint32_t first = visit(stmt.blocks[0], stretch);
        const uint32_t second = visit(stmt.blocks[1], stretch);
        stretch = !completes(stmt.blocks[0]) ? second : !completes(stmt.blocks[1]) ? first : unite(first, second);
      } else if (!stmt.blocks.empty()) {
        if (is_loop(stmt)) arrive(stmt.label, stretch);
        const uint32_t end = visit(stmt.blocks[0], stretch);
        if (completes(stmt.blocks[0]) || !arrivals_.contains(stmt.label)) arrive(stmt.label, end);
        stretch = arrivals_.at(stmt.label);
      }
    }
    return stretch;
  }

  std::vector<Stretch> stores_;
  std::vector<OpenUpdate> open_updates_;
  std::vector<uint32_t> leaders_ = {0};
  std::unordered_map<Label, uint32_t> arrivals_;
};

}  // namespace

std::vector<Stretch> stretches_of(const Block& body) { return StretchFinder().run(body); }

bool has_barrier_in_each_iteration(const Stmt& loop) {
  const Block& body = loop.blocks[0];
  const auto is_barrier = [](const Stmt& stmt) { return effects_of(stmt).meets_block; };
  const auto barrier = std::ranges::find_if(body.statements, is_barrier);
  if (barrier == body.statements.end() || jumps_to(body, loop.label)) return false;
  // An outer loop could start this one again, with no barrier after the last store.
  const auto stores = [](const Stmt& stmt) {
    return stmt.kind == Kind::Store ||
           std::ranges::any_of(stmt.blocks, [](const Block& inner) { return contains(inner, Kind::Store); });
  };
  return std::none_of(std::find_if(body.statements.begin(), barrier, stores), barrier,
                      [](const Stmt& stmt) { return jumps_out(stmt); });
}

}  // namespace cudapy::opt
