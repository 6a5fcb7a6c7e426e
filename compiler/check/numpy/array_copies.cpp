#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/arrays/pointer_tracer.h"
#include "compiler/check/checker.h"
#include "compiler/check/numpy/small_arrays.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using ir::Kind;

/// Memory, or a Lazy, that something stands for. Both go by the numbers of their expressions, from 1.
struct Original {
  uint32_t root = 0;
  /// What has been written since, in a way that the stand-in would miss.
  uint32_t outdated_by = 0;

  auto operator<=>(const Original&) const = default;
};

/// A stand-in that is read after a store to another input, which at launch may be the same memory.
using Suspicions = std::map<std::pair<uint32_t, uint32_t>, Span>;

// A pointer's parts say what it points into. Those of a tag, and those that the state has for a small array itself, say
// what else Python would have as the same object, or has computed from.
class OriginalTracer final : PointerTracer<Original> {
 public:
  OriginalTracer(Checker& c, const ir::Function& function, Suspicions& suspicions)
      : c_(c), b_(c.b), function_(function), suspicions_(suspicions) {
    for (const Expr param : function.params) {
      if (param->type.is_pointer() && param->type != kTag) origins_.insert(param);
    }
    for (const ir::Stmt& stmt : function.body.statements) {
      if (stmt.kind == Kind::Allocate) origins_.insert(stmt.results[0]);
    }
  }

  void run() {
    State state(std::in_place);
    trace(function_.body, state);
    if (!told_apart_.empty()) pin();
  }

  Expr expression(uint32_t root) const { return roots_.at(root); }

 private:
  uint32_t number_of(Expr root) const {
    roots_[root->id + 1] = root;
    return root->id + 1;
  }

  std::optional<Original> origin(Expr pointer) const override {
    const bool is_origin = pointer->op == ir::Op::Slot || pointer->op == ir::Op::Address || origins_.contains(pointer);
    return is_origin ? std::optional(Original{number_of(pointer)}) : std::nullopt;
  }

  bool is_local(uint32_t root) const { return b_.age(expression(root)) == Builder::kAllocated; }
  bool is_lazy(uint32_t root) const { return expression(root)->type == kTag; }

  bool visit(const ir::Stmt& stmt, State& state) override {
    if (stmt.kind == Kind::Let) {
      const auto mark = b_.array_marks.find(stmt.results[0]);
      if (mark != b_.array_marks.end()) follow_mark(static_cast<ArrayMark>(mark->second), stmt, state);
      return mark != b_.array_marks.end();
    }
    if (ir::is_loop(stmt)) c_.step();
    if (ir::is_access(stmt) && !is_rebuilding_)
      note_access(ir::Access(stmt).pointer(), stmt.kind != Kind::Load, stmt.span, state);
    if (stmt.kind == Kind::Call || ir::effects_of(stmt).is_barrier) follow_call_or_barrier(stmt, state);
    return false;
  }

  void follow_call_or_barrier(const ir::Stmt& stmt, State& state) {
    const Accesses accesses = accesses_in(c_, {{stmt}});
    for (const auto& [pointer, writes] : accesses) {
      if (pointer != nullptr) note_access(pointer, writes, stmt.span, state);
    }
    Parts given;
    for (Parts& parts : parts_of(stmt.operands, state)) given.merge(parts);
    for (const Expr result : stmt.results) {
      if (result->type.is_pointer() && result->type != kTag) define(state, {&result, 1}, {given});
    }
    if (!accesses.contains(nullptr)) return;
    // What other threads have written shows from here on.
    if (!everything_) everything_ = accesses_in(c_, function_.body);
    for (const auto& [pointer, writes] : *everything_) {
      if (pointer == nullptr || !writes) continue;
      for (const Original& part : parts_of(pointer, state)) {
        if (!is_local(part.root)) outdate(part.root, state);
      }
    }
  }

  void note_access(Expr pointer, bool writes, Span span, State& state) {
    for (const Original& part : parts_of(pointer, state)) {
      if (const auto twins = state->find(expression(part.root)); twins != state->end()) {
        for (const Original& twin : twins->second) {
          if (twin.outdated_by != 0 && may_suspect(twin)) {
            suspicions_.try_emplace({twin.root, twin.outdated_by}, span);
          } else if (twin.outdated_by != 0 || (writes && !is_local(twin.root))) {
            told_apart_.try_emplace(part.root, span);
            involved_.insert({part.root, twin.root});
          }
        }
      }
      if (writes) outdate(part.root, state);
    }
  }

  bool may_suspect(const Original& part) const {
    const auto is_input = [&](uint32_t root) { return expression(root)->op == ir::Op::Slot; };
    return part.root != part.outdated_by && is_input(part.root) && is_input(part.outdated_by);
  }

  bool may_share(uint32_t x, uint32_t y) const {
    if (x == y || is_local(x) || is_local(y) || is_lazy(x) || is_lazy(y)) return x == y;
    const Expr first = expression(x);
    const Expr second = expression(y);
    if (first->op == ir::Op::Value || second->op == ir::Op::Value) return true;
    const auto is_sized_at_launch = [&](Expr e) {
      return e->op == ir::Op::Address && b_.module.globals[e->payload].space == ir::Global::Space::SharedAtLaunch;
    };
    return (first->op == ir::Op::Slot && second->op == ir::Op::Slot) ||
           (is_sized_at_launch(first) && is_sized_at_launch(second));
  }

  void outdate(uint32_t written, State& state) {
    b_.spend(Work::Data, state->size() / 8);
    for (auto& [holder, parts] : *state) {
      if (holder->type != kTag && !origins_.contains(holder)) continue;
      for (const Original& part : Parts(parts)) {
        if (part.outdated_by == 0 && may_share(part.root, written)) parts.insert({part.root, written});
      }
    }
  }

  // The array that had this memory is gone.
  void forget(Expr array, State& state) {
    state->erase(array);
    for (auto& [holder, parts] : *state) {
      if (holder->type == kTag || origins_.contains(holder)) parts.erase({number_of(array)});
    }
  }

  void follow_mark(ArrayMark mark, const ir::Stmt& stmt, State& state) {
    is_rebuilding_ = mark == ArrayMark::Rebuilding;
    Parts parts;
    switch (mark) {
      case ArrayMark::Made: return forget(stmt.operands[0], state);
      case ArrayMark::Rebuilding: return;
      case ArrayMark::Rebuilt: return rebuild(stmt.operands, state);
      case ArrayMark::Copied:
        for (const Original& part : parts_of(stmt.operands[0], state)) {
          parts.insert(part);
          if (const auto twins = state->find(expression(part.root)); twins != state->end())
            parts.insert(twins->second.begin(), twins->second.end());
        }
        return define(state, stmt.results, {std::move(parts)});
      case ArrayMark::Deferred:
        for (Parts& each : parts_of(stmt.operands, state)) parts.merge(each);
        std::erase_if(parts, [&](const Original& part) { return part.outdated_by == 0 && is_lazy(part.root); });
        parts.insert({number_of(stmt.results[0])});
        return define(state, stmt.results, {std::move(parts)});
      case ArrayMark::Viewed:
        for (const Original& part : parts_of(stmt.operands[1], state)) {
          if (part.outdated_by == 0 && is_lazy(part.root)) (*state)[stmt.operands[0]].insert(part);
        }
        return;
      case ArrayMark::Computed:
        for (const Parts& each : parts_of(stmt.operands, state)) require_fresh(each, stmt.span);
        return;
      case ArrayMark::Replaced:
        for (const Original& part : parts_of(stmt.operands[0], state)) {
          if (is_lazy(part.root)) outdate(part.root, state);
        }
    }
  }

  void rebuild(const std::vector<Expr>& pairs, State& state) {
    std::vector<Parts> sources;
    for (size_t i = 0; i < pairs.size(); i += 2) sources.push_back(parts_of(pairs[i + 1], state));
    for (size_t i = 0; i < pairs.size(); i += 2) forget(pairs[i], state);
    const auto link = [&](uint32_t holder, uint32_t twin) {
      if (is_local(holder)) (*state)[expression(holder)].insert({twin});
      related_[holder].insert(twin);
    };
    for (size_t i = 0; i < sources.size(); ++i) {
      const uint32_t array = number_of(pairs[2 * i]);
      if (b_.small_arrays.at(pairs[2 * i]).site != nullptr) reshaped_.insert(array);
      for (const Original& source : sources[i]) {
        if (source.outdated_by != 0) continue;
        related_[array].insert(source.root);
        related_[source.root].insert(array);
        for (size_t j = 0; j < sources.size(); ++j) {
          if (j != i && is_local(source.root) && sources[j].contains(source)) link(array, number_of(pairs[2 * j]));
        }
        if (std::ranges::find(pairs, expression(source.root)) != pairs.end()) continue;
        link(array, source.root);
        link(source.root, array);
      }
    }
  }

  // Starts again, with all that those arrays may be keeping their addresses.
  [[noreturn]] void pin() {
    std::vector<uint32_t> found;
    for (const auto& [array, span] : told_apart_) found.push_back(array);
    // A pinned `reshape` may raise, so it comes first if it is at fault itself, and otherwise last.
    std::set<const void*> reshapes_at_fault;
    std::set<const void*> makers;
    std::set<const void*> other_reshapes;
    for (size_t i = 0; i < found.size(); ++i) {
      const auto small = b_.small_arrays.find(expression(found[i]));
      if (small == b_.small_arrays.end()) continue;
      std::set<const void*>& sites = !reshaped_.contains(found[i])  ? makers
                                     : involved_.contains(found[i]) ? reshapes_at_fault
                                                                    : other_reshapes;
      if (small->second.site != nullptr) sites.insert(small->second.site);
      for (const uint32_t other : related_[found[i]]) {
        if (std::ranges::find(found, other) == found.end()) found.push_back(other);
      }
    }
    for (const std::set<const void*>* sites : {&reshapes_at_fault, &makers, &other_reshapes}) {
      Choices choices = b_.choices;
      choices.pinned.insert(sites->begin(), sites->end());
      if (choices.pinned != b_.choices.pinned) throw Retry{std::move(choices)};
    }
    b_.fail(Problem::NeedsTemporary, told_apart_.begin()->second,
            "this small array may be another one, which has been changed",
            "take a `.copy()` where the variable is assigned");
  }

  void require_fresh(const Parts& parts, Span span) {
    for (const Original& part : parts) {
      if (part.outdated_by == 0) continue;
      // Failing is better for slices of constant width, which are then computed at once.
      if (may_suspect(part) && !b_.has_deferred_slice) {
        suspicions_.try_emplace({part.root, part.outdated_by}, span);
        continue;
      }
      b_.fail(Problem::NeedsTemporary, span,
              is_lazy(part.root) ? "this expression on long views has been changed under another name"
                                 : "this uses an expression on long views, and one of their arrays has changed since",
              "such an expression has no memory, and is computed at each use; store it in an array first");
    }
  }

  Checker& c_;
  Builder& b_;
  const ir::Function& function_;
  Suspicions& suspicions_;
  std::set<Expr> origins_;
  mutable std::map<uint32_t, Expr> roots_;
  /// On any path, and at any time.
  std::map<uint32_t, std::set<uint32_t>> related_;
  /// The small arrays that could be told from what they stand for, and where.
  std::map<uint32_t, Span> told_apart_;
  /// Those, and what each could be told from.
  std::set<uint32_t> involved_;
  /// The copies that stand for reshaped views: see `reshaped_in_any_order`.
  std::set<uint32_t> reshaped_;
  std::optional<Accesses> everything_;
  bool is_rebuilding_ = false;
};

bool is_tag(Expr e) { return e->type == kTag; }

void remove_tags(ir::Block& block) {
  std::erase_if(block.statements,
                [](const ir::Stmt& stmt) { return stmt.kind == Kind::Let && is_tag(stmt.results[0]); });
  std::erase_if(block.yields, is_tag);
  for (ir::Stmt& stmt : block.statements) {
    for (std::vector<Expr>* exprs : {&stmt.operands, &stmt.params, &stmt.results}) std::erase_if(*exprs, is_tag);
    for (ir::Block& inner : stmt.blocks) remove_tags(inner);
  }
}

// Earlier rounds leave functions that are unfinished.
std::vector<uint32_t> functions_in_use(const ir::Module& module) {
  std::vector<uint32_t> used{0};
  for (size_t i = 0; i < used.size(); ++i) {
    ir::walk(module.functions[used[i]].body, [&](const ir::Stmt& stmt) {
      if (stmt.kind == Kind::Call && std::ranges::find(used, stmt.callee) == used.end()) used.push_back(stmt.callee);
    });
  }
  return used;
}

void require_inputs_apart(Checker& c, Expr kept, Expr written, Span span, const std::vector<Value>& inputs) {
  const Override at(c.b.span, span);
  const Override always(c.b.checked, true);
  // It is asked both ways, since only an empty first array is known to meet nothing.
  const Expr one_way = may_interfere(c, {{kept, false}}, {{written, true}}, inputs);
  const Expr shared = c.b.pool.both(one_way, may_interfere(c, {{written, false}}, {{kept, true}}, inputs));
  const auto name = [&](Expr pointer) {
    return std::ranges::find(c.b.module.inputs, pointer->payload, &ir::Input::slot)->name;
  };
  c.b.check(
      c.b.pool.logical_not(shared), "ValueError",
      Message(fmt::format("this uses a value that comes from `{}` after a store to `{}`, and the two share memory; "
                          "pass separate arrays, or use the value before the store",
                          name(kept), name(written))));
}

}  // namespace

Expr mark_array(Builder& b, ArrayMark mark, std::vector<Expr> operands) {
  const Expr tag = b.pool.value(kTag);
  b.array_marks[tag] = static_cast<uint8_t>(mark);
  b.emit({.kind = Kind::Let, .results = {tag}, .operands = std::move(operands)});
  return tag;
}

void check_array_copies(Checker& c, const std::vector<Value>& inputs) {
  Builder& b = c.b;
  if (b.array_marks.empty()) return;
  const auto needs_tracing = [&](const ir::Stmt& stmt) {
    const auto mark = stmt.kind == Kind::Let ? b.array_marks.find(stmt.results[0]) : b.array_marks.end();
    return mark != b.array_marks.end() && mark->second != static_cast<uint8_t>(ArrayMark::Made);
  };
  const std::vector<uint32_t> used = functions_in_use(b.module);
  for (const uint32_t index : used) {
    const ir::Function& function = b.module.functions[index];
    if (!ir::contains(function.body, needs_tracing)) continue;
    Suspicions suspicions;
    OriginalTracer tracer(c, function, suspicions);
    tracer.run();
    for (const auto& [pair, span] : suspicions)
      require_inputs_apart(c, tracer.expression(pair.first), tracer.expression(pair.second), span, inputs);
  }
  for (const uint32_t index : used) {
    ir::Function& function = b.module.functions[index];
    remove_tags(function.body);
    std::erase_if(function.params, is_tag);
    std::erase(function.results, kTag);
  }
}

}  // namespace cudapy::check
