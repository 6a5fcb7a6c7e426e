#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "compiler/check/arrays/accesses.h"
#include "compiler/check/arrays/views.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/staging/list_marks.h"
#include "compiler/check/staging/staging.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using ir::Kind;

ListMark mark_of(const ir::Stmt& stmt) {
  return stmt.kind == Kind::Let ? static_cast<ListMark>(stmt.list_mark) : ListMark::None;
}

// One thing that a pointer may stand for. Lists go by their slots, which are never 0.
struct ListPart {
  uint32_t list = 0;
  ListMark mark = ListMark::None;
  /// The number of the Value that the mark defines.
  uint32_t made = 0;
  /// A list that has been stored to since, in a way that Python's object would not show.
  uint32_t outdated_by = 0;

  auto operator<=>(const ListPart&) const = default;
};
using ListParts = std::set<ListPart>;

struct ListStore {
  uint32_t list = 0;
  bool replaces = false;

  auto operator<=>(const ListStore&) const = default;
};

// Runs the module over ListParts in place of pointers.
class CopyTracer {
 public:
  CopyTracer(Checker& c, const std::vector<host::Input>& lists) : c_(c) {
    for (const host::Input& list : lists) lists_[list.input.slot] = &list;
  }

  void run() {
    // A recursion sees what was found of it the time before, so this repeats until nothing is new.
    for (std::map<CallKey, Effects> before;; before = calls_) {
      visited_.clear();
      effects_of({0, {}});
      if (calls_ == before) break;
    }
    for (const auto& [store, span] : stores_) {
      if (store.replaces) accept_replacement(store.list, span);
    }
    for (const auto& [pair, span] : kept_across_) require_apart(*lists_[pair.first], *lists_[pair.second], span);
  }

 private:
  /// By Value. Absent on a path that has ended.
  using State = std::optional<std::map<Expr, ListParts>>;
  using CallKey = std::pair<uint32_t, std::vector<ListParts>>;
  struct Effects {
    std::set<ListStore> stores;
    std::vector<ListParts> results;

    bool operator==(const Effects&) const = default;
  };
  /// Where jumps go: the Values that they define, and what they have brought so far.
  struct Landing {
    std::vector<Expr> values;
    State state;
  };
  struct Activation {
    Effects effects;
    std::map<ir::Label, Landing> landings;
  };

  ListParts parts_of(Expr e, const State& state) const {
    if (!e->type.is_pointer()) return {};
    if (e->op == ir::Op::Slot && lists_.contains(e->payload)) return {{static_cast<uint32_t>(e->payload)}};
    if (const auto found = state->find(e); found != state->end()) return found->second;
    ListParts parts;
    for (const Expr operand : e->operands) parts.merge(parts_of(operand, state));
    return parts;
  }

  std::vector<ListParts> parts_of(std::span<const Expr> exprs, const State& state) const {
    std::vector<ListParts> parts;
    for (const Expr e : exprs) parts.push_back(parts_of(e, state));
    return parts;
  }

  static void define(State& state, std::span<const Expr> values, std::vector<ListParts> parts) {
    for (size_t i = 0; i < parts.size(); ++i) {
      if (parts[i].empty()) {
        state->erase(values[i]);
      } else {
        (*state)[values[i]] = std::move(parts[i]);
      }
    }
  }

  // Ends the path of `state`.
  void land(Landing& landing, State& state, std::span<const Expr> given) const {
    if (!state) return;
    define(state, landing.values, parts_of(given, state));
    if (!landing.state) landing.state.emplace();
    for (auto& [value, parts] : *state) (*landing.state)[value].merge(parts);
    state.reset();
  }

  const Effects& effects_of(const CallKey& key) {
    if (!visited_.insert(key).second) return calls_[key];
    const ir::Function& function = c_.b.module.functions[key.first];
    Activation activation{calls_[key]};
    activation.effects.results.resize(function.results.size());
    State state(std::in_place);
    define(state, function.params, key.second);
    trace(function.body, state, activation);
    return calls_[key] = std::move(activation.effects);
  }

  void trace(const ir::Block& block, State& state, Activation& activation) {
    for (size_t i = 0; state && i < block.statements.size(); ++i) trace(block.statements[i], state, activation);
  }

  void trace(const ir::Stmt& stmt, State& state, Activation& activation) {
    const Kind kind = stmt.kind;
    if (kind == Kind::Let) return rename(stmt, state);
    if (kind == Kind::Load) return note_read(stmt.span, parts_of(stmt.operands[0], state));
    if (kind == Kind::Store || kind == Kind::Atomic) return note_store(stmt, state, activation);
    if (ir::is_loop(stmt)) return trace_loop(stmt, state, activation);
    if (ir::jumps_to_label(stmt)) return land(activation.landings[stmt.label], state, stmt.operands);
    if (kind == Kind::Call) {
      const Effects effects = effects_of({stmt.callee, parts_of(stmt.operands, state)});
      for (const ListStore store : effects.stores) outdate(store, state, activation);
      define(state, stmt.results, effects.results);
    } else if (kind == Kind::If) {
      Landing end{stmt.results};
      for (const ir::Block& arm : stmt.blocks) {
        State inside = state;
        trace(arm, inside, activation);
        land(end, inside, arm.yields);
      }
      state = std::move(end.state);
    } else if (kind == Kind::Scope) {
      Landing& end = activation.landings[stmt.label] = {stmt.results};
      trace(stmt.blocks[0], state, activation);
      land(end, state, stmt.blocks[0].yields);
      state = std::move(end.state);
    } else if (kind == Kind::Return || kind == Kind::Fail) {
      for (size_t i = 0; kind == Kind::Return && i < stmt.operands.size(); ++i)
        activation.effects.results[i].merge(parts_of(stmt.operands[i], state));
      state.reset();
    }
  }

  void trace_loop(const ir::Stmt& loop, State& state, Activation& activation) {
    const bool counts = loop.kind == Kind::For;
    Landing& head = activation.landings[loop.label] = {{loop.params.begin() + (counts ? 1 : 0), loop.params.end()}};
    land(head, state, std::span(loop.operands).subspan(counts ? 3 : 0));
    for (State before; head.state != before;) {
      c_.step();
      state = before = head.state;
      trace(loop.blocks[0], state, activation);
      land(head, state, loop.blocks[0].yields);
    }
    if (!counts) return;
    state = head.state;
    define(state, loop.results, parts_of(head.values, state));
  }

  void rename(const ir::Stmt& let, State& state) {
    const ListMark mark = mark_of(let);
    const uint32_t made = let.results[0]->id;
    const ListParts given = parts_of(let.operands[0], state);
    if (mark == ListMark::ReadAtOnce) note_read(let.span, given);
    if (mark == ListMark::Replacement) refuse_change_of_slice(let.span, given, ListMark::Items);
    // These two serve one assignment, so their history ends here.
    ListParts parts = mark == ListMark::ReadAtOnce || mark == ListMark::Replacement ? ListParts() : given;
    if (mark != ListMark::None) {
      made_at_[made] = let.span;
      for (const ListPart& part : given) parts.insert({part.list, mark, made});
    }
    define(state, let.results, {std::move(parts)});
  }

  void refuse_change_of_slice(Span span, const ListParts& parts, ListMark slice) {
    for (const ListPart& part : parts) {
      if (part.mark != slice) continue;
      c_.b.fail(Problem::ListSliceChanged, made_at_[part.made],
                "this slice of a list is a copy in Python, which a kernel cannot change",
                "index the list itself, or pass a NumPy array, whose slices are views", {{span, "it is changed here"}});
    }
  }

  void note_read(Span span, const ListParts& parts) {
    for (const ListPart& part : parts) {
      if (part.outdated_by == 0) continue;
      const Span made = made_at_[part.made];
      if (part.outdated_by != part.list) {
        kept_across_.try_emplace({part.list, part.outdated_by}, made);
      } else if (part.mark == ListMark::Item) {
        c_.b.fail(Problem::ListItemKept, made, "this item of a list is kept while items of that list are replaced",
                  "read what is needed of it first; to swap two records, write `p[i], p[j] = p[j], p[i]`",
                  {{span, "it is read here"}});
      } else {
        c_.b.fail(
            Problem::ListSliceKept, made,
            "this slice of a list is a copy in Python, which a kernel cannot keep across a store to the list",
            "read its items before the store, index the list itself, or pass a NumPy array, whose slices are views",
            {{span, "it is read here"}});
      }
    }
  }

  void note_store(const ir::Stmt& stmt, State& state, Activation& activation) {
    const ListParts parts = parts_of(stmt.operands[0], state);
    refuse_change_of_slice(stmt.span, parts, ListMark::Numbers);
    for (const ListPart& part : parts) {
      const bool replaces = part.mark == ListMark::Replacement;
      stores_.try_emplace({part.list, replaces}, stmt.span);
      outdate({part.list, replaces}, state, activation);
    }
  }

  void outdate(ListStore store, State& state, Activation& activation) {
    activation.effects.stores.insert(store);
    c_.b.spend(Work::Data, state->size() / 8);
    for (auto& [value, parts] : *state) {
      for (ListPart part : ListParts(parts)) {
        const bool holds_items = part.mark == ListMark::Items || part.mark == ListMark::Item;
        part.outdated_by = store.list;
        if (part.mark == ListMark::Numbers || (holds_items && store.replaces)) parts.insert(part);
      }
    }
  }

  // The host puts new objects in such a list, and otherwise changes those that are there. It cannot tell which is
  // which.
  void accept_replacement(uint32_t slot, Span span) {
    const host::Input& list = *lists_[slot];
    if (const auto change = stores_.find({slot, false}); change != stores_.end()) {
      c_.b.fail(Problem::ListReplacedAndChanged, span,
                fmt::format("a kernel cannot both replace the items of the list `{}` and change them", list.input.name),
                "change them throughout, as in `p[i].x = 1` or `m[i][:] = (1, 2)`, or pass a NumPy array",
                {{change->second, "one is changed here"}});
    }
    if (list.seen.element.record == nullptr && list.seen.rank != 2)
      unsupported(c_, span, "replacing a row of a list that is nested so deeply", "write `m[i][j][:] = ...`");
    c_.host.note_replaced_items(list.input);
  }

  void require_apart(const host::Input& kept, const host::Input& changed, Span span) {
    const Override at(c_.b.span, span);
    const Override always(c_.b.checked, true);
    const std::vector<Value> both{from_host(c_, kept, span), from_host(c_, changed, span)};
    const auto pointer = [](const Value& list) {
      return ir::root_of(list.is<Ragged>() ? list.as<Ragged>().data : list.as<Array>().pointer);
    };
    Expr shared = may_interfere(c_, {{pointer(both[0]), false}}, {{pointer(both[1]), true}}, both);
    for (const Value& list : both) {
      if (const auto* array = list.get_if<Array>())
        shared = c_.b.pool.both(shared, c_.b.pool.less(c_.b.integer(0), size_of(c_.b, *array)));
    }
    c_.b.check(c_.b.pool.logical_not(shared), "TypeError",
               Message(fmt::format("this part of `{}` is kept across a store to `{}`, and the two lists may share "
                                   "their items; pass a copy as one of them",
                                   kept.input.name, changed.input.name)));
  }

  Checker& c_;
  std::map<uint32_t, const host::Input*> lists_;
  std::map<CallKey, Effects> calls_;
  std::set<CallKey> visited_;
  std::map<uint32_t, Span> made_at_;
  std::map<ListStore, Span> stores_;
  /// By the list that a part is of, and the other one that is stored to.
  std::map<std::pair<uint32_t, uint32_t>, Span> kept_across_;
};

void remove_list_marks(ir::Pool& pool, ir::Block& body) {
  ir::Substitution originals(pool);
  const auto is_mark = [](const ir::Stmt& stmt) { return mark_of(stmt) != ListMark::None; };
  ir::walk(body, [&](const ir::Stmt& stmt) {
    if (is_mark(stmt)) originals.bind(stmt.results[0], originals(stmt.operands[0]));
  });
  std::erase_if(body.statements, is_mark);
  ir::walk(body, [&](ir::Stmt& stmt) {
    for (ir::Block& inner : stmt.blocks) std::erase_if(inner.statements, is_mark);
  });
  originals.apply(body);
}

}  // namespace

void check_list_copies(Checker& c) {
  const std::vector<host::Input> lists = c.host.lists();
  if (lists.empty()) return;
  std::vector<ir::Function>& functions = c.b.module.functions;
  const auto needs_tracing = [](const ir::Function& function) {
    return ir::contains(function.body, [](const ir::Stmt& stmt) {
      return mark_of(stmt) == ListMark::Numbers || mark_of(stmt) == ListMark::Replacement;
    });
  };
  if (std::any_of(functions.begin(), functions.end(), needs_tracing)) CopyTracer(c, lists).run();
  for (ir::Function& function : functions) remove_list_marks(c.b.pool, function.body);
}

}  // namespace cudapy::check
