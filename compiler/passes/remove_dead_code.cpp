#include "compiler/passes/simplify.h"

#include <unordered_map>
#include <utility>

#include "compiler/analysis/data_flow.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// How many operands a statement needs whichever of its results are used. The others only feed values.
size_t essential_operands(const Stmt& stmt) {
  if (stmt.kind == Kind::For) return ForLoop(stmt).range().size();
  const bool only_feeds = stmt.kind == Kind::Loop || jumps_to_label(stmt);
  return only_feeds ? 0 : stmt.operands.size();
}

class Sweeper {
 public:
  explicit Sweeper(const Block& body) : flow_(body), pending_(body.yields) {
    find_effects(body);
    while (!pending_.empty()) {
      const Expr e = pending_.back();
      pending_.pop_back();
      if (e->op == Op::Constant || !used_.insert(e)) continue;
      pending_.insert(pending_.end(), e->operands.begin(), e->operands.end());
      if (e->op != Op::Value) continue;
      pending_.insert(pending_.end(), flow_.sources(e).begin(), flow_.sources(e).end());
      if (const auto found = definers_.find(e); found != definers_.end()) need(found->second);
    }
  }

  void sweep(Block& block) {
    auto kept = block.statements.begin();
    for (Stmt& stmt : block.statements) {
      const Visited& visited = visited_[next_];
      next_ = visited.needed ? next_ + 1 : visited.end;
      if (!visited.needed) continue;
      trim(stmt);
      if (&*kept != &stmt) *kept = std::move(stmt);
      ++kept;
    }
    block.statements.erase(kept, block.statements.end());
  }

 private:
  struct Visited {
    const Stmt* stmt;
    /// The place in `visited_` after those of the statements inside it.
    uint32_t end = 0;
    bool needed = false;
  };

  bool find_effects(const Block& block) {
    bool any = false;
    for (const Stmt& stmt : block.statements) {
      const auto place = static_cast<uint32_t>(visited_.size());
      visited_.push_back({&stmt});
      bool effect = !effects_of(stmt).is_removable;
      for (const Block& inner : stmt.blocks) effect |= find_effects(inner);
      visited_[place].end = static_cast<uint32_t>(visited_.size());
      for (const Expr result : stmt.results) definers_[result] = place;
      if (effect) need(place);
      any |= effect;
    }
    return any;
  }

  void need(uint32_t place) {
    if (std::exchange(visited_[place].needed, true)) return;
    const Stmt& stmt = *visited_[place].stmt;
    for (size_t i = 0; i < essential_operands(stmt); ++i) pending_.push_back(stmt.operands[i]);
  }

  // Of the last `keep.size()` items.
  static void retain(std::vector<Expr>& items, const std::vector<bool>& keep) {
    if (items.size() < keep.size()) return;
    const size_t first = items.size() - keep.size();
    size_t next = first;
    for (size_t i = 0; i < keep.size(); ++i) {
      if (keep[i]) items[next++] = items[first + i];
    }
    items.resize(next);
  }

  void trim(Stmt& stmt) {
    if (stmt.kind == Kind::Atomic && !stmt.results.empty() && !used_.contains(stmt.results[0])) stmt.results.clear();
    if (jumps_to_label(stmt)) retain(stmt.operands, kept_.at(stmt.label));
    if (stmt.blocks.empty()) return;
    const size_t count = stmt.kind == Kind::Loop ? stmt.params.size() : stmt.results.size();
    std::vector<bool> keep(count);
    for (size_t i = 0; i < count; ++i) {
      keep[i] = (!stmt.results.empty() && used_.contains(stmt.results[i])) ||
                (!stmt.params.empty() && used_.contains(stmt.params[stmt.params.size() - count + i]));
    }
    retain(stmt.results, keep);
    if (!stmt.params.empty()) {
      retain(stmt.params, keep);
      retain(stmt.operands, keep);
    }
    if (stmt.kind != Kind::If) kept_[stmt.label] = keep;
    for (Block& inner : stmt.blocks) {
      retain(inner.yields, keep);
      sweep(inner);
    }
  }

  DataFlow flow_;
  std::vector<Expr> pending_;
  /// Every statement, outer before inner. `sweep` meets them in that order, and has reached `next_`.
  std::vector<Visited> visited_;
  uint32_t next_ = 0;
  NodeMap<uint32_t> definers_;
  ExprSet used_;
  std::unordered_map<Label, std::vector<bool>> kept_;
};

}  // namespace

void remove_dead_code(Block& body) { Sweeper(body).sweep(body); }

void remove_dead_functions(Module& module) {
  std::vector<uint32_t> places(module.functions.size());
  std::vector<uint32_t> reached = {0};
  for (size_t next = 0; next < reached.size(); ++next) {
    walk(module.functions[reached[next]].body, [&](Stmt& stmt) {
      if (stmt.kind != Kind::Call) return;
      if (places[stmt.callee] == 0) {
        places[stmt.callee] = static_cast<uint32_t>(reached.size());
        reached.push_back(stmt.callee);
      }
      stmt.callee = places[stmt.callee];
    });
  }
  std::vector<Function> kept;
  kept.reserve(reached.size());
  for (const uint32_t index : reached) kept.push_back(std::move(module.functions[index]));
  module.functions = std::move(kept);
}

}  // namespace cudapy::opt
