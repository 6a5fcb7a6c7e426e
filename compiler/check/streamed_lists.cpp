// A list comprehension that goes straight to `sum` or the like is never stored, so its items are made after the other
// arguments, and in turn with the calls of `key`. Where that order would show, the call is refused.

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "compiler/check/checker.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::check {
namespace {

using ir::Expr;
using ir::Kind;

constexpr std::array<std::string_view, 7> kConsumers = {"builtins.sum", "builtins.min", "builtins.max", "builtins.any",
                                                        "builtins.all", "math.prod",    "math.fsum"};
/// A list of up to this many items is simply made.
constexpr int64_t kMostMade = 32;

/// For each pointer that some code uses, whether it writes through it. The thread stands for what is printed.
using Accesses = std::map<Expr, bool>;

class AccessFinder {
 public:
  explicit AccessFinder(Builder& b) : b_(b) {}

  void add(const ir::Stmt& stmt, Accesses& found) {
    b_.spend(Work::Code, 1);
    if (stmt.kind == Kind::Load || stmt.kind == Kind::Store || stmt.kind == Kind::Atomic)
      found[origin_of(stmt.operands[0])] |= stmt.kind != Kind::Load;
    if (stmt.kind == Kind::Print) found[b_.thread()] = true;
    if (stmt.kind != Kind::Call) return;
    const std::vector<Expr>& params = b_.module.functions[stmt.index].params;
    for (const auto& [pointer, writes] : of_function(stmt.index)) {
      const auto param = std::find(params.begin(), params.end(), pointer);
      found[param != params.end() ? origin_of(stmt.operands[param - params.begin()]) : pointer] |= writes;
    }
  }

  // A pointer that a branch or a call has passed on may be any other in disguise.
  bool interfere(const Accesses& first, const Accesses& second) {
    const auto is_known = [&](Expr pointer) { return b_.age(pointer) <= Builder::kAllocated; };
    for (const auto& [x, writes_x] : first) {
      for (const auto& [y, writes_y] : second) {
        const bool in_memory = x != b_.thread() && y != b_.thread();
        if ((writes_x || writes_y) && (x == y || (in_memory && !(is_known(x) && is_known(y))))) return true;
      }
    }
    return false;
  }

 private:
  static Expr origin_of(Expr pointer) { return pointer->operands.size() == 1 ? origin_of((*pointer)[0]) : pointer; }

  const Accesses& of_function(uint32_t index) {
    if (!functions_.try_emplace(index).second) return functions_[index];
    const ir::Block& body = b_.module.functions[index].body;
    Accesses found;
    ir::walk(body, [&](const ir::Stmt& stmt) { add(stmt, found); });
    for (const ir::Stmt& stmt : body.statements) {
      if (stmt.kind == Kind::Allocate) found.erase(stmt.results[0]);
    }
    return functions_[index] = std::move(found);
  }

  Builder& b_;
  std::map<uint32_t, Accesses> functions_;
};

// The values of the variables that some expressions name, or may reach through a nested function.
class Mentions final : public syntax::Visitor {
 public:
  explicit Mentions(Checker& c) : c_(c) {}

  using Visitor::visit;
  void visit(const syntax::Expr& expr) override {
    if (const auto* name = expr.get_if<syntax::Name>()) add(c_.frame, name->id);
    visit_children(expr);
  }

  bool have_changed() const {
    return std::any_of(values_.begin(), values_.end(),
                       [&](const auto& each) { return c_.flow.get(each.first).value != each.second; });
  }

  /// Only later changes will count.
  void renew() {
    for (auto& [var, value] : values_) value = c_.flow.get(var).value;
  }

 private:
  void add(Frame* frame, std::string_view name) {
    c_.step();
    const std::optional<Variable> variable = find_variable(frame, name);
    if (!variable || !values_.try_emplace(variable->var(), c_.flow.get(variable->var()).value).second) return;
    const auto* closure = values_[variable->var()].get_if<Closure>();
    if (closure == nullptr) return;
    for (const Symbol& symbol : c_.scopes.of(*closure->definition).symbols) {
      if (!symbol.is_local) add(closure->frame, symbol.name);
    }
  }

  Checker& c_;
  std::map<Var, Value> values_;
};

// Visits the statements of the current block from `first` on, at any depth.
void walk_since(const Builder& b, size_t first, FunctionRef<void(const ir::Stmt&)> visit) {
  for (const ir::Stmt& stmt : std::span(b.block->statements).subspan(first)) {
    visit(stmt);
    for (const ir::Block& inner : stmt.blocks) ir::walk(inner, visit);
  }
}

bool is_short(Checker& c, const Value& generator) {
  const auto& clauses = generator.as<Iterator>().generator->clauses;
  const Expr length = clauses.size() == 1 && clauses[0].conditions.empty() ? length_of(c, generator.items[0]) : nullptr;
  return length != nullptr && ir::as_integer(length).value_or(kMostMade + 1) <= kMostMade;
}

// A named function is called at the span of the whole call, and a lambda is lowered in place.
bool belongs_to_key(const ir::Stmt& stmt, const syntax::Call& node) {
  return std::any_of(node.keywords.begin(), node.keywords.end(), [&](const syntax::Keyword& keyword) {
    const Span key = keyword.value->span;
    const bool inside = stmt.span.file == key.file && key.begin <= stmt.span.begin && stmt.span.end <= key.end;
    return keyword.name.text == "key" && (inside || (stmt.kind == Kind::Call && stmt.span == node.span));
  });
}

Value call_with(Checker& c, const Operand& callee, Operand list, Arguments arguments) {
  arguments.positional.insert(arguments.positional.begin(), std::move(list));
  return call(c, callee, std::move(arguments));
}

Value call_out_of_order(Checker& c, const syntax::Call& node, const Operand& callee, const Operand& list,
                        FunctionRef<Arguments()> others) {
  Mentions in_list(c);
  Mentions in_others(c);
  in_list.visit(*list.node);
  for (const syntax::Expr* each : std::span(node.arguments).subspan(1)) in_others.visit(*each);
  for (const syntax::Keyword& each : node.keywords) in_others.visit(*each.value);
  AccessFinder finder(c.b);
  Accesses by_list;
  Accesses by_others;

  size_t first = c.b.block->statements.size();
  Arguments arguments = others();
  walk_since(c.b, first, [&](const ir::Stmt& stmt) { finder.add(stmt, by_others); });
  const bool list_sees_change = in_list.have_changed();

  in_others.renew();
  first = c.b.block->statements.size();
  Value result = call_with(c, callee, list, std::move(arguments));
  walk_since(c.b, first,
             [&](const ir::Stmt& stmt) { finder.add(stmt, belongs_to_key(stmt, node) ? by_others : by_list); });
  if (list_sees_change || in_others.have_changed() || finder.interfere(by_list, by_others)) {
    c.b.fail(list.span,
             "a kernel cannot make all of this list before the other arguments, and one may change what the other uses",
             "use a loop, or pass the list alone and apply the other argument in the next statement");
  }
  return result;
}

}  // namespace

bool can_stream_list(const syntax::Call& call, const Value& callee) {
  const auto* list = call.arguments.empty() ? nullptr : call.arguments[0]->get_if<syntax::Comprehension>();
  if (list == nullptr || list->form != syntax::Comprehension::Form::List || !callee.is<Builtin>()) return false;
  return std::find(kConsumers.begin(), kConsumers.end(), callee.as<Builtin>().name) != kConsumers.end();
}

Value call_with_list(Checker& c, const syntax::Call& node, const Operand& callee, FunctionRef<Arguments()> others) {
  const auto& written = node.arguments[0]->as<syntax::Comprehension>();
  Operand list{make_generator(c, written), written.span, &written};
  if (node.arguments.size() + node.keywords.size() > 1) {
    if (!is_short(c, list.value)) return call_out_of_order(c, node, callee, list, others);
    list.value = make_tuple(c, items_of(c, list), Tuple::Form::List);
  }
  return call_with(c, callee, std::move(list), others());
}

}  // namespace cudapy::check
