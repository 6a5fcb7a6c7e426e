#pragma once

// Variables, and how their values meet: at the end of a branch, after a jump, and at the head of a loop.
//
// Code is lowered under the types known so far, which a later round over a loop or a recursive function may widen. So a
// CompileError ends only its own path, and is raised when the `attempt` around it turns out to be the last.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <tuple>
#include <vector>

#include "compiler/check/flow/scopes.h"
#include "compiler/check/flow/shapes.h"
#include "compiler/check/records/identities.h"
#include "compiler/check/values/builder.h"

namespace cudapy::check {

/// A source offset in the current function. Where paths meet, only the variables that are live there are joined.
using Point = uint32_t;
constexpr Point kAnywhere = UINT32_MAX;
/// No variable is live here but those that a closure may still read.
constexpr Point kAfterFunction = kAnywhere - 1;

/// Where `jump` can go: the end of a scope, the next iteration of a loop, or out of a function.
struct Target {
  ir::Label label = 0;
  Point point = kAnywhere;
  size_t trail = 0;
  size_t edges = 0;
  /// Variables from this number on, and Values from this time on, were made inside.
  Var variables = 0;
  uint32_t time = 0;
  /// See `Renaming::first`.
  uint32_t first_object = 0;
  /// The live variables that jumps so far found assigned, sorted, and the last assignment that they saw.
  mutable std::vector<Var> assigned;
  mutable uint64_t seen = 0;
};

struct LoopPlan {
  /// Tells this loop from others, so that lowering it again can start from the types that were found.
  const void* identity = nullptr;
  Point head = kAnywhere;
  /// The variables that it is known to assign. Others are found at the cost of another round.
  std::vector<Var> assigned;
  /// Start, stop and step; empty for a loop that only a jump ends.
  std::vector<ir::Expr> range;
  std::string_view counter_name;
};

class Flow {
 public:
  enum class Life : uint8_t { AsSymbol, Always, OneIteration };
  using Arm = FunctionRef<Binding()>;

  explicit Flow(Builder& b) : shapes(b), identities(b), b_(b) {}

  Shapes shapes;
  Identities identities;
  /// Tells apart the copies of one loop that specialising, inlining and unrolling make. See `context_for`.
  uint32_t context = 0;

  /// `symbol` may be null unless its life is AsSymbol.
  Var declare(const Symbol* symbol, Life life);
  Var variable_count() const { return static_cast<Var>(variables_.size()); }
  void keep_alive(Var var) { variables_[var].life = Life::Always; }
  const Binding& get(Var var) const { return variables_[var].binding; }
  void set(Var var, Binding binding);
  /// The variables that hold records or lists.
  std::vector<Var> holders() const { return {holders_.begin(), holders_.end()}; }
  uint32_t context_for(const void* identity, size_t copy = 0);

  /// Each of these gives the join of its paths' values. If no path goes on, the builder is left unreachable.
  Binding branch(ir::Expr condition, Arm then, Arm otherwise, Point end);
  void when(ir::Expr condition, FunctionRef<void()> body, Point end = kAnywhere);
  Binding scope(Point end, FunctionRef<Binding(const Target&)> body);
  void loop(const LoopPlan& plan, FunctionRef<void(ir::Expr counter, const Target& next)> body);
  void jump(const Target& target, Binding value = {});
  void leave_if(ir::Expr condition, const Target& target, const Binding& value = {});

  /// One round over a function's body.
  struct Body {
    struct Exit {
      ir::Block* block;
      Binding value;
    };

    std::vector<Exit> exits;
    std::optional<CompileError> error;
  };
  /// Lowers into `block`, and leaves every variable as it was. The exits lack their Return statements.
  Body function_body(ir::Block& block, FunctionRef<void(const Target& out)> body);

 private:
  struct Variable {
    const Symbol* symbol;
    Life life;
    Binding binding;
  };
  struct Change {
    Var var;
    Binding binding;
    /// On the trail: counts the assignments.
    uint64_t serial = 0;
  };
  /// A path that has reached its target. Its block lacks the jump or the yields.
  struct Edge {
    ir::Label label;
    ir::Block* block;
    /// Sorted by variable.
    std::vector<Change> changes;
    Binding value;
    std::vector<ir::Expr> leaves;
  };
  /// The shapes of the variables that differ, and last that of the paths' own value.
  using Merge = std::vector<Change>;

  uint32_t first_renamed(Point point) const;
  Target open(Point point);
  bool is_live(Var var, Point point) const;
  std::string_view name_of(Var var) const;
  Binding exchange(Var var, Binding binding);
  void undo(size_t trail);
  void run(ir::Block& block, FunctionRef<void()> body);
  std::optional<CompileError> attempt(ir::Block& block, FunctionRef<void()> body);
  std::vector<Edge> take_edges(const Target& target);
  const Binding& binding_on(const Edge& edge, Var var) const;
  void collect(Edge& edge, const Merge& merge);
  Renaming renaming_at(Point point, uint32_t first_object, const Merge& merged);
  bool add_identities(Merge& merged, const Edge& edge, Renaming& renaming);
  Merge merge(const Target& target, std::vector<Edge>& edges);
  Merge fill(Merge merge, FunctionRef<ir::Expr(ir::Type, std::string_view name)> next) const;
  Binding adopt(Merge filled);
  Binding finish(ir::Stmt stmt, Merge merge, std::vector<Edge>& edges);
  static void close(std::vector<Edge>& edges, ir::Stmt& stmt, ir::Kind jump);
  Merge first_guess(const LoopPlan& plan);
  bool widen(Merge& carried, const Target& head, const std::vector<Edge>& edges, Renaming& renaming);
  void remember(const LoopPlan& plan, const Merge& carried);

  Builder& b_;
  std::vector<Variable> variables_;
  std::set<Var> holders_;
  /// What each assignment replaced, oldest first.
  std::vector<Change> trail_;
  uint64_t assignments_ = 0;
  std::vector<Edge> edges_;
  std::optional<CompileError> error_;
  std::map<std::tuple<uint32_t, const void*, size_t>, uint32_t> contexts_;
  /// By the context of a loop, and a variable's place in its `assigned`.
  std::map<std::pair<uint32_t, size_t>, Binding> remembered_;
};

}  // namespace cudapy::check
