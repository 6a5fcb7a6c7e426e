// A list comprehension that goes straight to `sum` or the like may have any length, so it is streamed: each item is
// used as it is made. But Python makes all the items before it evaluates the other arguments or calls `key`. Where that
// order could show, the other argument is applied last if the result is the same, and otherwise the list is stored.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "compiler/check/arrays/accesses.h"
#include "compiler/check/arrays/views.h"
#include "compiler/check/calls/calls.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/numbers.h"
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
    Mentions in_list(c_);
    Mentions in_others(c_);
    find_captured(c_, list_.value, in_list.variables);
    for (const syntax::Expr* each : std::span(node_.arguments).subspan(1)) in_others.visit(*each);
    for (const syntax::Keyword& each : node_.keywords) in_others.visit(*each.value);
    std::vector<Value> reachable{list_.value};
    for (const Var var : in_list.variables) reachable.push_back(c_.flow.get(var).value);
    const Objects of_list = objects_in({Tuple{}, reachable});
    for (const Var var : in_others.variables) {
      if (const Objects objects = objects_in(c_.flow.get(var).value); overlap(objects, of_list))
        unite(common_objects_, objects);
      reachable.push_back(c_.flow.get(var).value);
      if (std::find(in_list.variables.begin(), in_list.variables.end(), var) != in_list.variables.end())
        common_.emplace_back(var, reachable.back());
    }
    const std::optional<Accesses> by_list = try_out([&] { find_shapes(); });
    const std::optional<Accesses> by_others = try_out([&] { apply_to_samples(); });
    if (!by_list || !by_others) return c_.b.pool.boolean(true);
    return may_interfere(c_, *by_list, *by_others, std::move(reachable));
  }

  // Nothing if it has a mistake, or changes a variable that both sides use.
  std::optional<Accesses> try_out(FunctionRef<void()> lower) {
    ir::Block block;
    std::vector<ir::Stmt> allocations;
    const Override apart(c_.b.allocations, &allocations);
    bool changes = false;
    const uint32_t start = c_.flow.identities.now();
    const Flow::Body body = c_.flow.function_body(block, [&](const Target& /*out*/) {
      lower();
      changes = std::any_of(common_.begin(), common_.end(),
                            [&](const auto& each) { return c_.flow.get(each.first).value != each.second; });
    });
    changes = changes || c_.flow.identities.changed_since(common_objects_, start);
    return body.error || changes ? std::nullopt : std::optional(accesses_in(c_, block));
  }

  void find_shapes() {
    const auto context = context_for(Use::Shapes);
    const uint32_t time = c_.b.now();
    iterate(c_, list_, {identity_of(list_.span)}, [&](Value item, const Target& /*next*/) {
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
    const Arguments arguments = others_();
    const Value result = apply({Tuple{Tuple::Form::List}, std::move(samples)}, arguments);
    if (shapes_.size() != 1 || !shapes_[0].is<Number>() || arguments.positional.size() + arguments.keywords.size() != 1)
      return;
    const Operand& other = arguments.positional.empty() ? arguments.keywords[0].operand : arguments.positional[0];
    // Integers, unlike floats, give the same total in any order.
    can_apply_last_ = is_extreme() ? arguments.positional.empty() && arguments.keywords[0].name == "default"
                                   : is_integral(other.value) && is_integral(result);
  }

  Value without_others() {
    const auto context = context_for(Use::Alone);
    Arguments alone;
    if (is_extreme()) alone.keywords.push_back({"default", list_.span, {None{}, list_.span}});
    return apply(list_.value, std::move(alone));
  }

  Value applied_last() {
    const Value total = without_others();
    const Arguments arguments = others_();
    return choose(
        c_, is_none(c_, total), [&] { return Binding{apply(Tuple{}, arguments)}; },
        [&] {
          return Binding{apply({Tuple{}, {total.is<Maybe>() ? total.items[0] : total}}, arguments)};
        });
  }

  struct Columns {
    /// A local array for each number of an item.
    std::vector<Array> arrays;
    /// In items. 0 if they cannot be stored.
    int64_t room = 0;
  };

  Columns make_columns() {
    std::vector<ir::Type> types;
    for (const Value& shape : shapes_)
      c_.flow.shapes.fill(shape, [&](ir::Type type) { return c_.b.pool.zero(types.emplace_back(type)); });
    const auto is_pointer = [](ir::Type type) { return type.is_pointer(); };
    if (shapes_.size() != 1 || has_frame(shapes_[0]) || std::any_of(types.begin(), types.end(), is_pointer)) return {};
    if (types.empty()) return {{}, INT64_MAX};
    int64_t item_bytes = 0;
    for (const ir::Type type : types) item_bytes += size_bytes(type.scalar);
    const bool recurs = !c_.active_instances.empty() && c_.active_instances.back()->cycle != nullptr;
    const int64_t room = (recurs ? limits::kRecursiveListBytes : limits::kStoredListBytes) / item_bytes;
    std::vector<Array> columns;
    for (const ir::Type type : types) {
      columns.push_back(contiguous_view(
          c_.b, {type.scalar}, c_.b.allocate(type.scalar, std::max<int64_t>(room, 1), "items"), {c_.b.integer(room)}));
    }
    return {std::move(columns), room};
  }

  // Gives the number of items.
  Value fill(const Columns& columns) {
    Builder& b = c_.b;
    const auto context = context_for(Use::Count);
    const auto refuse = [&] {
      b.raise({"ValueError"}, Message(fmt::format("this list must be stored, since it and another argument may change "
                                                  "what the other uses, and there is room for {}; use a loop",
                                                  counted(columns.room, "such item"))));
      return Binding{};
    };
    return fold(c_, list_, make_int(b.integer(0)), [&](const Value& so_far, const Value& item) -> Value {
      const Expr position = so_far.as<Number>().real;
      const Expr is_full = columns.room == 0 ? b.pool.boolean(true) : b.pool.equal(position, b.integer(columns.room));
      c_.flow.branch(
          is_full, refuse, [] { return Binding{}; }, kAnywhere);
      b.require_reachable();
      std::vector<Expr> leaves;
      c_.flow.shapes.collect(item, shapes_[0], leaves);
      for (size_t i = 0; i < leaves.size(); ++i)
        store_number(b, element_at(b, columns.arrays[i], 0, position),
                     widen(b, leaves[i]->type.scalar, leaves[i], nullptr));
      return make_int(b.pool.add(position, b.integer(1)));
    });
  }

  Value stored() {
    const Columns columns = make_columns();
    const Value count = fill(columns);
    if (columns.room == 0) return apply(Tuple{}, others_());
    std::vector<Value> sources{Value(Range{}, {make_int(c_.b.integer(0)), count, make_int(c_.b.integer(1))})};
    sources.insert(sources.end(), columns.arrays.begin(), columns.arrays.end());
    Value items = make_iterator(c_, Iterator::Kind::Zip, std::move(sources));
    items.as<Iterator>().shape = std::make_shared<const Value>(shapes_[0]);
    return apply(std::move(items), others_());
  }

  Checker& c_;
  const syntax::Call& node_;
  const Operand& callee_;
  FunctionRef<Arguments()> others_;
  Operand list_;
  /// The variables that both the list and the other arguments use, with their values before the call.
  std::vector<std::pair<Var, Value>> common_;
  /// The records and lists that both may reach, under any name.
  Objects common_objects_;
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
