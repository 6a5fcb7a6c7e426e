#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>

#include "compiler/ir/operands.h"

namespace cudapy::check {

/// Runs a function with a set of Parts in place of each pointer: the things that it may point into.
template <class Part>
class PointerTracer {
 protected:
  using Parts = std::set<Part>;
  /// By Value. Absent on a path that has ended.
  using State = std::optional<std::map<ir::Expr, Parts>>;
  /// Where jumps go: the Values that they define, and what they have brought so far.
  struct Landing {
    std::span<const ir::Expr> values;
    State state;
  };

  virtual ~PointerTracer() = default;
  /// Of a pointer that comes from no other.
  virtual std::optional<Part> origin(ir::Expr pointer) const = 0;
  /// Sees each statement first, and says whether it has dealt with it. If not, its jumps and blocks are followed.
  virtual bool visit(const ir::Stmt& stmt, State& state) = 0;

  Parts parts_of(ir::Expr e, const State& state) const {
    if (!e->type.is_pointer()) return {};
    if (const std::optional<Part> part = origin(e)) return {*part};
    if (const auto found = state->find(e); found != state->end()) return found->second;
    Parts parts;
    for (const ir::Expr operand : e->operands) parts.merge(parts_of(operand, state));
    return parts;
  }

  std::vector<Parts> parts_of(std::span<const ir::Expr> exprs, const State& state) const {
    std::vector<Parts> parts;
    for (const ir::Expr e : exprs) parts.push_back(parts_of(e, state));
    return parts;
  }

  static void define(State& state, std::span<const ir::Expr> values, std::vector<Parts> parts) {
    for (size_t i = 0; i < parts.size(); ++i) {
      state->erase(values[i]);
      if (!parts[i].empty()) state->emplace(values[i], std::move(parts[i]));
    }
  }

  void trace(const ir::Block& block, State& state) {
    for (size_t i = 0; state && i < block.statements.size(); ++i) {
      if (!visit(block.statements[i], state)) follow(block.statements[i], state);
    }
  }

  /// Of the function that is being traced.
  std::map<ir::Label, Landing> landings_;

 private:
  // Ends the path of `state`.
  void land(Landing& landing, State& state, std::span<const ir::Expr> given) const {
    if (!state) return;
    define(state, landing.values, parts_of(given, state));
    if (!landing.state) landing.state.emplace();
    for (auto& [value, parts] : *state) (*landing.state)[value].merge(parts);
    state.reset();
  }

  void trace_to(Landing& end, const ir::Block& block, State state) {
    trace(block, state);
    land(end, state, block.yields);
  }

  void follow(const ir::Stmt& stmt, State& state) {
    if (stmt.kind == ir::Kind::Let) return define(state, stmt.results, parts_of(stmt.operands, state));
    if (stmt.kind == ir::Kind::Return || stmt.kind == ir::Kind::Fail) return state.reset();
    if (ir::jumps_to_label(stmt)) return land(landings_[stmt.label], state, stmt.operands);
    if (ir::is_loop(stmt)) return follow_loop(stmt, state);
    if (stmt.blocks.empty()) return;
    Landing after_branch{stmt.results};
    Landing& end = stmt.kind == ir::Kind::Scope ? landings_[stmt.label] = after_branch : after_branch;
    for (const ir::Block& block : stmt.blocks) trace_to(end, block, state);
    state = std::move(end.state);
  }

  void follow_loop(const ir::Stmt& loop, State& state) {
    // What an earlier round over an outer loop found still holds, and saves rounds here.
    Landing& head = landings_.try_emplace(loop.label, Landing{ir::AnyLoop(loop).carried()}).first->second;
    land(head, state, ir::AnyLoop(loop).initial());
    for (State before; head.state != before;) trace_to(head, loop.blocks[0], before = head.state);
    if (loop.kind == ir::Kind::Loop) return;
    state = head.state;
    define(state, loop.results, parts_of(head.values, state));
  }
};

}  // namespace cudapy::check
