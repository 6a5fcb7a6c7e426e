#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/arrays/pointer_tracer.h"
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

struct ListStore {
  uint32_t list = 0;
  bool replaces = false;

  auto operator<=>(const ListStore&) const = default;
};

// Runs the module with parts of lists in place of pointers.
class CopyTracer final : PointerTracer<ListPart> {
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
  using CallKey = std::pair<uint32_t, std::vector<Parts>>;
  struct Effects {
    std::set<ListStore> stores;
    std::vector<Parts> results;

    bool operator==(const Effects&) const = default;
  };

  std::optional<ListPart> origin(Expr pointer) const override {
    const bool is_list = pointer->op == ir::Op::Slot && lists_.contains(pointer->payload);
    return is_list ? std::optional(ListPart{static_cast<uint32_t>(pointer->payload)}) : std::nullopt;
  }

  const Effects& effects_of(const CallKey& key) {
    if (!visited_.insert(key).second) return calls_[key];
    const ir::Function& function = c_.b.module.functions[key.first];
    const Override landings(landings_, {});
    const Override effects(effects_, calls_[key]);
    effects_.results.resize(function.results.size());
    State state(std::in_place);
    define(state, function.params, key.second);
    trace(function.body, state);
    return calls_[key] = std::move(effects_);
  }

  bool visit(const ir::Stmt& stmt, State& state) override {
    if (stmt.kind == Kind::Let) return rename(stmt, state), true;
    if (stmt.kind == Kind::Load) note_read(stmt.span, parts_of(ir::Access(stmt).pointer(), state));
    if (ir::effects_of(stmt).writes) note_store(stmt, state);
    if (ir::is_loop(stmt)) c_.step();
    if (stmt.kind == Kind::Call) {
      const Effects effects = effects_of({stmt.callee, parts_of(stmt.operands, state)});
      for (const ListStore store : effects.stores) outdate(store, state);
      define(state, stmt.results, effects.results);
    }
    for (size_t i = 0; stmt.kind == Kind::Return && i < stmt.operands.size(); ++i)
      effects_.results[i].merge(parts_of(stmt.operands[i], state));
    return false;
  }

  void rename(const ir::Stmt& let, State& state) {
    const ListMark mark = mark_of(let);
    const uint32_t made = ir::Let(let).name()->id;
    const Parts given = parts_of(ir::Let(let).value(), state);
    if (mark == ListMark::ReadAtOnce) note_read(let.span, given);
    if (mark == ListMark::Replacement) refuse_change_of_slice(let.span, given, ListMark::Items);
    // These two serve one assignment, so their history ends here.
    Parts parts = mark == ListMark::ReadAtOnce || mark == ListMark::Replacement ? Parts() : given;
    if (mark != ListMark::None) {
      made_at_[made] = let.span;
      for (const ListPart& part : given) parts.insert({part.list, mark, made});
    }
    define(state, let.results, {std::move(parts)});
  }

  void refuse_change_of_slice(Span span, const Parts& parts, ListMark slice) {
    for (const ListPart& part : parts) {
      if (part.mark != slice) continue;
      c_.b.fail(Problem::ListSliceChanged, made_at_[part.made],
                "this slice of a list is a copy in Python, which a kernel cannot change",
                "index the list itself, or pass a NumPy array, whose slices are views", {{span, "it is changed here"}});
    }
  }

  void note_read(Span span, const Parts& parts) {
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

  void note_store(const ir::Stmt& stmt, State& state) {
    const Parts parts = parts_of(ir::Access(stmt).pointer(), state);
    refuse_change_of_slice(stmt.span, parts, ListMark::Numbers);
    for (const ListPart& part : parts) {
      const bool replaces = part.mark == ListMark::Replacement;
      stores_.try_emplace({part.list, replaces}, stmt.span);
      outdate({part.list, replaces}, state);
    }
  }

  void outdate(ListStore store, State& state) {
    effects_.stores.insert(store);
    c_.b.spend(Work::Data, state->size() / 8);
    for (auto& [value, parts] : *state) {
      for (ListPart part : Parts(parts)) {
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
  /// Of the call that is being traced.
  Effects effects_;
  std::map<uint32_t, Span> made_at_;
  std::map<ListStore, Span> stores_;
  /// By the list that a part is of, and the other one that is stored to.
  std::map<std::pair<uint32_t, uint32_t>, Span> kept_across_;
};

void remove_list_marks(ir::Pool& pool, ir::Block& body) {
  ir::Substitution originals(pool);
  const auto is_mark = [](const ir::Stmt& stmt) { return mark_of(stmt) != ListMark::None; };
  ir::walk(body, [&](const ir::Stmt& stmt) {
    if (is_mark(stmt)) originals.bind(ir::Let(stmt).name(), originals(ir::Let(stmt).value()));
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
