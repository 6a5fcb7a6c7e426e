#include "compiler/instrument/phases.h"

#include <map>

#include "compiler/ir/call_graph.h"

namespace cudapy::instrument {
namespace {

using namespace ir;

// While a function is walked, null stands for its own start, so that a helper does not mix its callers' phases.
class PhaseFinder {
 public:
  explicit PhaseFinder(const Module& module)
      : module_(module), entries_(module.functions.size()), exits_(module.functions.size()) {
    entries_[0] = {nullptr};
  }

  std::unordered_map<const Stmt*, Phases> run() {
    const std::vector<uint32_t> functions = call_graph_of(module_).callees_first;
    do {
      grew_ = false;
      for (const uint32_t function : functions) {
        function_ = function;
        add(exits_[function], after(module_.functions[function].body, {nullptr}));
      }
    } while (grew_);
    return std::move(found_);
  }

 private:
  static Phases starting_from(const Phases& start, Phases phases) {
    if (phases.erase(nullptr) != 0) phases.insert(start.begin(), start.end());
    return phases;
  }

  void add(Phases& to, const Phases& more) {
    for (const Stmt* phase : more) grew_ |= to.insert(phase).second;
  }

  Phases after(const Block& block, Phases phases) {
    for (const Stmt& stmt : block.statements) phases = after(stmt, std::move(phases));
    return phases;
  }

  Phases after(const Stmt& stmt, Phases phases) {
    if (effects_of(stmt).meets_block) return {&stmt};
    if (is_access(stmt)) found_[&stmt] = starting_from(entries_[function_], phases);
    switch (stmt.kind) {
      case Kind::Call:
        add(entries_[stmt.callee], starting_from(entries_[function_], phases));
        return starting_from(phases, exits_[stmt.callee]);
      case Kind::If: {
        Phases joined = after(stmt.blocks[0], phases);
        joined.merge(after(stmt.blocks[1], phases));
        return joined;
      }
      case Kind::Scope: add(at_label_[stmt.label], after(stmt.blocks[0], phases)); return at_label_[stmt.label];
      case Kind::For:
      case Kind::Loop:
        add(at_label_[stmt.label], phases);
        add(at_label_[stmt.label], after(stmt.blocks[0], at_label_[stmt.label]));
        return at_label_[stmt.label];
      case Kind::Exit:
      case Kind::Continue: add(at_label_[stmt.label], phases); return {};
      case Kind::Return: add(exits_[function_], phases); return {};
      default: return phases;
    }
  }

  const Module& module_;
  uint32_t function_ = 0;
  bool grew_ = false;
  std::vector<Phases> entries_;
  std::vector<Phases> exits_;
  /// At the end of a Scope, or the head of a loop.
  std::map<Label, Phases> at_label_;
  std::unordered_map<const Stmt*, Phases> found_;
};

}  // namespace

std::unordered_map<const Stmt*, Phases> phases_of(const Module& module) { return PhaseFinder(module).run(); }

}  // namespace cudapy::instrument
