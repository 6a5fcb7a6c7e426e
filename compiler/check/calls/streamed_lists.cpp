// A list comprehension that goes straight to `sum` or the like may have any length, so it is streamed: each item is
// used as it is made. But Python makes all the items before it evaluates the other arguments or calls `key`. Where that
// order could show, the other argument is applied last if the result is the same, and otherwise the list is stored.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/arrays/views.h"
#include "compiler/check/calls/calls.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/small_arrays.h"
#include "compiler/check/statements/statements.h"
#include "compiler/support/limits.h"

namespace cudapy::check {
namespace {

using ir::Expr;

constexpr std::array<std::string_view, 7> kConsumers = {"builtins.sum", "builtins.min", "builtins.max", "builtins.any",
                                                        "builtins.all", "math.prod",    "math.fsum"};
/// A list of up to this many items is simply made.
constexpr int64_t kMostMade = 32;

// The variables that some expressions name, or may reach through a nested function or a generator.
class Mentions final : public syntax::Visitor {
 public:
  explicit Mentions(Checker& c) : c_(c) {}

  using Visitor::visit;
  void visit(const syntax::Expr& expr) override {
    c_.step();
    const auto* name = expr.get_if<syntax::Name>();
    const std::optional<Variable> variable = name != nullptr ? find_variable(c_.frame, name->id) : std::nullopt;
    if (variable && std::find(variables.begin(), variables.end(), variable->var()) == variables.end()) {
      variables.push_back(variable->var());
      find_captured(c_, c_.flow.get(variable->var()).value, variables);
    }
    visit_children(expr);
  }

  std::vector<Var> variables;

 private:
  Checker& c_;
};

bool is_short(Checker& c, const Value& generator) {
  const auto& clauses = generator.as<Iterator>().generator->clauses;
  const Expr length = clauses.size() == 1 && clauses[0].conditions.empty() ? length_of(c, generator.items[0]) : nullptr;
  return length != nullptr && ir::as_integer(length).value_or(kMostMade + 1) <= kMostMade;
}

class ListCall {
 public:
  ListCall(Checker& c, const syntax::Call& node, const Operand& callee, FunctionRef<Arguments()> others)
      : c_(c), node_(node), callee_(callee), others_(others) {
    const auto& written = node.arguments[0]->as<syntax::Comprehension>();
    list_ = {make_generator(c, written), written.span, &written};
  }

  Value lower() {
    if (node_.arguments.size() + node_.keywords.size() == 1) return apply(list_.value, {});
    if (is_short(c_, list_.value)) {
      Value made = make_tuple(c_, items_of(c_, list_), Tuple::Form::List);
      return apply(std::move(made), others_());
    }
    const Expr shows = order_may_show();
    if (can_apply_last_ && ir::as_integer(shows) != 0) return applied_last();
    return choose(
        c_, shows, [&] { return Binding{stored()}; }, [&] { return Binding{apply(list_.value, others_())}; });
  }

 private:
  /// These run over the list with other variables than the call does, so their loops keep their types apart.
  enum class Use : uint8_t { Shapes, Alone, Count };
  Override<uint32_t> context_for(Use use) {
    return {c_.flow.context, c_.flow.context_for(&node_, static_cast<size_t>(use))};
  }

  Value apply(Value items, Arguments arguments) {
    arguments.positional.insert(arguments.positional.begin(), {std::move(items), list_.span, list_.node});
    return call(c_, callee_, std::move(arguments));
  }

  bool is_extreme() const {
    const std::string& name = callee_.value.as<Builtin>().name;
    return name == "builtins.min" || name == "builtins.max";
  }

  // Lowers the list, and then the rest of the call, into code that is thrown away, to learn what each of them touches.
  Expr order_may_show() {
    std::vector<Var> of_list;
    find_captured(c_, list_.value, of_list);
    Mentions of_others(c_);
    for (const syntax::Expr* each : std::span(node_.arguments).subspan(1)) of_others.visit(*each);
    for (const syntax::Keyword& each : node_.keywords) of_others.visit(*each.value);
    std::vector<Value> reachable{list_.value};
    for (const Var var : of_list) reachable.push_back(c_.flow.get(var).value);
    const Objects in_list = objects_in({Tuple{}, reachable});
    // What both use: variables, with their values before the call; and records and lists, under any name.
    std::map<Var, Value> variables;
    Objects objects;
    for (const Var var : of_others.variables) {
      const Value& value = reachable.emplace_back(c_.flow.get(var).value);
      if (overlap(objects_in(value), in_list)) unite(objects, objects_in(value));
      if (std::find(of_list.begin(), of_list.end(), var) != of_list.end()) variables[var] = value;
    }
    const uint32_t start = c_.flow.identities.now();
    bool shows = false;
    const auto try_out = [&](FunctionRef<void()> lower) {
      ir::Block block;
      std::vector<ir::Stmt> allocations;
      const Override apart(c_.b.allocations, &allocations);
      const Flow::Body body = c_.flow.function_body(block, [&](const Target& /*out*/) {
        lower();
        for (const auto& [var, before] : variables) shows = shows || c_.flow.get(var).value != before;
      });
      shows = shows || body.error || c_.flow.identities.changed_since(objects, start);
      return shows ? Accesses() : accesses_in(c_, block);
    };
    const Accesses by_list = try_out([&] { find_shapes(); });
    const Accesses by_others = try_out([&] { apply_to_samples(); });
    return shows ? c_.b.pool.boolean(true) : may_interfere(c_, by_list, by_others, std::move(reachable));
  }

  void find_shapes() {
    const auto context = context_for(Use::Shapes);
    const uint32_t time = c_.b.now();
    iterate(c_, list_, {identity_of(list_.span)}, [&](Value item, const Target& /*next*/) {
      c_.flow.shapes.gather_small_arrays(item);
      c_.flow.shapes.punch_newer(item, time);
      for (Value& shape : shapes_) {
        std::optional<Value> joined = c_.flow.shapes.join(shape, item);
        if (!joined) continue;
        c_.flow.identities.add(*joined, shape);
        c_.flow.identities.add(*joined, item);
        return void(shape = std::move(*joined));
      }
      shapes_.push_back(std::move(item));
    });
  }

  void apply_to_samples() {
    std::vector<Value> samples;
    std::vector<Expr> made;
    // Two of each, so that they are compared.
    for (size_t i = 0; i < 2 * shapes_.size(); ++i)
      samples.push_back(c_.flow.shapes.fill_new(shapes_[i / 2], {}, made));
    for (Value& sample : samples) rebuild_small_arrays(c_.b, std::array{&sample});
    const Arguments arguments = others_();
    const Value result = apply({Tuple{Tuple::Form::List}, std::move(samples)}, arguments);
    if (shapes_.size() != 1 || !shapes_[0].is<Number>() || arguments.positional.size() + arguments.keywords.size() != 1)
      return;
    const Operand& other = arguments.positional.empty() ? arguments.keywords[0].operand : arguments.positional[0];
    // Integers, unlike floats, give the same total in any order.
    can_apply_last_ = is_extreme() ? arguments.positional.empty() && arguments.keywords[0].name == "default"
                                   : is_integral(other.value) && is_integral(result);
  }

  Value applied_last() {
    Arguments alone;
    if (is_extreme()) alone.keywords.push_back({"default", list_.span, {None{}, list_.span}});
    const Value total = [&] {
      const auto context = context_for(Use::Alone);
      return apply(list_.value, std::move(alone));
    }();
    const Arguments arguments = others_();
    const auto of_total = [&] {
      return Binding{apply({Tuple{}, {total.is<Maybe>() ? total.items[0] : total}}, arguments)};
    };
    return choose(
        c_, is_none(c_, total), [&] { return Binding{apply(Tuple{}, arguments)}; }, of_total);
  }

  // Each number of an item goes into a local array of its own.
  Value stored() {
    Builder& b = c_.b;
    std::vector<Expr> leaves;
    if (shapes_.size() == 1) c_.flow.shapes.fill_new(shapes_[0], {}, leaves);
    int64_t item_bytes = 0;
    for (const Expr leaf : leaves) item_bytes += size_bytes(leaf->type.scalar);
    const bool recurs = !c_.active_instances.empty() && c_.active_instances.back()->cycle != nullptr;
    int64_t room =
        leaves.empty() ? INT64_MAX : (recurs ? limits::kRecursiveListBytes : limits::kStoredListBytes) / item_bytes;
    const auto is_pointer = [](Expr leaf) { return leaf->type.is_pointer(); };
    if (shapes_.size() != 1 || has_frame(shapes_[0]) || std::any_of(leaves.begin(), leaves.end(), is_pointer)) room = 0;
    std::vector<Value> columns;
    for (size_t i = 0; room > 0 && i < leaves.size(); ++i) {
      const Scalar scalar = leaves[i]->type.scalar;
      columns.emplace_back(contiguous_view(b, {scalar}, b.allocate(scalar, room, "items"), {b.integer(room)}));
    }
    const Value count = fill(columns, room);
    if (room == 0) return apply(Tuple{}, others_());
    columns.insert(columns.begin(), Value(Range{}, {make_int(b.integer(0)), count, make_int(b.integer(1))}));
    Value items = make_iterator(c_, Iterator::Kind::Zip, std::move(columns));
    items.as<Iterator>().shape = std::make_shared<const Value>(shapes_[0]);
    return apply(std::move(items), others_());
  }

  // Gives the number of items.
  Value fill(const std::vector<Value>& columns, int64_t room) {
    Builder& b = c_.b;
    const auto context = context_for(Use::Count);
    const Message full(
        fmt::format("this list must be stored, since it and another argument may change what the other uses, and there "
                    "is room for {}; use a loop",
                    counted(room, "such item")));
    return fold(c_, list_, make_int(b.integer(0)), [&](const Value& so_far, const Value& item) -> Value {
      const Expr position = so_far.as<Number>().real;
      c_.flow.when(room == 0 ? b.pool.boolean(true) : b.pool.equal(position, b.integer(room)),
                   [&] { b.raise({"ValueError"}, full); });
      b.require_reachable();
      std::vector<Expr> leaves;
      c_.flow.shapes.collect(item, shapes_[0], leaves);
      for (size_t i = 0; i < leaves.size(); ++i)
        store_number(b, element_at(b, columns[i].as<Array>(), 0, position),
                     widen(b, leaves[i]->type.scalar, leaves[i]));
      return make_int(b.pool.add(position, b.integer(1)));
    });
  }

  Checker& c_;
  const syntax::Call& node_;
  const Operand& callee_;
  FunctionRef<Arguments()> others_;
  Operand list_;
  /// Of the items: one, unless they have no join.
  std::vector<Value> shapes_;
  bool can_apply_last_ = false;
};

}  // namespace

bool can_stream_list(const syntax::Call& call, const Value& callee) {
  const auto* list = call.arguments.empty() ? nullptr : call.arguments[0]->get_if<syntax::Comprehension>();
  if (list == nullptr || list->form != syntax::Comprehension::Form::List || !callee.is<Builtin>()) return false;
  return std::find(kConsumers.begin(), kConsumers.end(), callee.as<Builtin>().name) != kConsumers.end();
}

Value call_with_list(Checker& c, const syntax::Call& node, const Operand& callee, FunctionRef<Arguments()> others) {
  return ListCall(c, node, callee, others).lower();
}

}  // namespace cudapy::check
