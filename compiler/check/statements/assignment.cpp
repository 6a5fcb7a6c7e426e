#include <fmt/core.h>

#include <algorithm>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/arrays/views.h"
#include "compiler/check/calls/calls.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/formulas.h"
#include "compiler/check/records/records.h"
#include "compiler/check/staging/staging.h"
#include "compiler/check/statements/statements.h"

namespace cudapy::check {
namespace {

/// An Attribute or Subscript whose operands have been evaluated.
struct Member {
  const syntax::Expr& node;
  Operand base;
  /// For an attribute, its name as a Text.
  Operand index;
  /// Where `base` is in memory: the view that is meant.
  std::optional<Value> view;
  /// In place of that, for an index that has arrays.
  std::optional<Places> picked;
};

Member evaluate_member(Checker& c, const syntax::Expr& target) {
  const Override at(c.b.span, target.span);
  const auto* access = target.get_if<syntax::Attribute>();
  Member member{
      target, present(c, base_operand(c, access != nullptr ? *access->value : *target.as<syntax::Subscript>().value))};
  member.index = access != nullptr ? Operand{text_value(access->name.text), access->name.span}
                                   : operand(c, *target.as<syntax::Subscript>().index);
  refresh(c, member.base.value, member.base.home, member.base.span);
  if (access == nullptr) unflatten(c, member.base, member.index);
  const Value& base = member.base.value;
  const bool has_fields = base.is<Array>() && base.as<Array>().element.record != nullptr;
  if (base.is<Lazy>()) require_writable(c, member.base);
  if (access == nullptr && picks_elements(base, member.index.value)) {
    member.picked = places_of(c, member.base, member.index);
  } else if (has_fields || (access == nullptr && (base.is<Array>() || base.is<Ragged>()))) {
    member.view = select_view(c, member.base, member.index);
  }
  return member;
}

// After `v = v.shift(1)`, a parameter still stands for the caller's record.
void rebind(Checker& c, std::string_view name, Operand value) {
  const std::optional<Variable> variable = find_variable(c.frame, name);
  const std::optional<Var> original = variable ? original_of(*variable) : std::nullopt;
  if (!original) return assign_name(c, name, c.b.span, value);
  forget_if_assigned(c, value.home, value.value);
  Value pair = c.flow.get(*original).value;
  const ir::Expr offset = offset_in_callers_record(c, value.home, *variable);
  pair.items[0] = make_bool(c.b.pool.equal(offset, c.b.integer(0)));
  const bool is_whole =
      record_element(value.value) != nullptr && *record_element(value.value) == pair.items[1].as<Struct>().element;
  const Objects apart = objects_apart_from(c, value, is_whole ? std::vector{*variable} : std::vector<Variable>{});
  assign_name(c, name, c.b.span, value);
  // The parameter may now reach the caller's record in a way that nothing follows.
  for_identities(pair, [&](Identity& identity) {
    if (identity.missed == 0 && overlap(identity.objects, apart)) identity.missed = c.flow.identities.now();
  });
  c.flow.set(*original, {std::move(pair)});
}

// An array field of a Struct, with one item replaced.
Value with_item(Checker& c, const Operand& items, const std::vector<Value>& indices, size_t axis, Span span,
                const Operand& value) {
  if (axis == indices.size()) {
    Field like;
    const Value* part = &items.value;
    for (; part->is<Tuple>() && !part->items.empty(); part = part->items.data())
      like.shape.push_back(static_cast<int64_t>(part->items.size()));
    like.element = part->is<Struct>() ? part->as<Struct>().element
                                      : Element{part->is<Number>() ? part->as<Number>().width : Scalar::Bool};
    return field_value(c, like, value);
  }
  if (!items.value.is<Tuple>()) refuse_subscript(c, items);
  const ir::Expr position = tuple_position(c, items.value, {indices[axis], span});
  Value result = items.value;
  for (size_t i = 0; i < result.items.size(); ++i) {
    const Value& old = items.value.items[i];
    const auto replaced = [&] { return Binding{with_item(c, {old, items.span}, indices, axis + 1, span, value)}; };
    const ir::Expr is_meant = c.b.pool.equal(position, c.b.integer(static_cast<int64_t>(i)));
    result.items[i] = choose(c, is_meant, replaced, [&] { return Binding{old}; });
  }
  return result;
}

void change_field(Checker& c, const Operand& field, Value changed) {
  for_identities(changed, [&](Identity& identity) { identity = *own_identity(field.value); });
  change_objects(c, field, own_identity(field.value)->objects);
  write_back(c, field, changed);
}

[[noreturn]] void refuse_member(Checker& c, const Member& member) {
  const Value& base = member.base.value;

  if (base.is<Tuple>()) {
    c.b.fail(Problem::Immutable, member.node.span,
             fmt::format("{} is a tuple, whose items cannot be changed", quoted(member.base.span)),
             "build a new tuple, or use an array");
  }
  if (member.node.is<syntax::Subscript>()) refuse_subscript(c, member.base);
  c.b.fail(Problem::Immutable, member.node.span, what_is(member.base) + ", whose attributes a kernel cannot change",
           "keep the value in a variable, or store it in an array");
}

void assign_field(Checker& c, const Member& member, const Operand& value) {
  Identities& identities = c.flow.identities;
  const Value& base = member.base.value;
  const Record& record = *base.as<Struct>().element.record;
  const std::optional<HostValue> setter =
      record.host_class ? c.host.attribute(*record.host_class, "__setattr__") : std::nullopt;
  if (setter && std::holds_alternative<host::Function>(*setter)) {
    unsupported(c, c.b.span, "assigning to a field of a class that is frozen or has a `__setattr__`",
                fmt::format("build a new `{}` instead", record.name));
  }
  const size_t field = selected_field(c, base.as<Struct>().element, member.index);
  Value changed = base;
  Value& item = changed.items[field] = field_value(c, record.fields[field], value);
  // An instance of a class takes the object itself, where NumPy overwrites the one that it has.
  if (!record.host_class || !is_temporary(c.b, value.value))
    identities.add(item, record.host_class ? value.value : base.items[field]);
  identities.identify(item);
  Objects objects = own_identity(base)->objects;
  if (!record.host_class) unite(objects, objects_in(item));
  if (!record.host_class) for_identities(item, [](Identity& identity) { identity.missed = 0; });
  change_objects(c, member.base, objects);
  write_back(c, member.base, changed);
}

void assign_member(Checker& c, const Member& member, Operand value) {
  const Override at(c.b.span, member.node.span);
  const Value& base = member.base.value;
  refresh(c, value.value, value.home, value.span);
  require_current(c, value.value, value.span);
  if (member.view) return store_selected(c, base, member.index.value, {*member.view, member.node.span}, value);
  if (member.picked) return write_elements(c, *member.picked, value);
  if (base.is<Struct>()) return assign_field(c, member, value);
  if (base.is<Tuple>() && base.as<Tuple>().form == Tuple::Form::List && member.node.is<syntax::Subscript>())
    return assign_list_item(c, member.base, member.index, value);
  if (!is_field(base)) refuse_member(c, member);
  const Value& index = member.index.value;
  if (index.is<Tuple>() && index.as<Tuple>().form != Tuple::Form::Tuple)
    unsupported(c, member.index.span, "storing to an array field through a list of indices", "loop over them");
  const bool is_all = index.is<Ellipsis>() || index == Value(Slice{}, {None{}, None{}, None{}});
  const std::vector<Value> indices = is_all              ? std::vector<Value>()
                                     : index.is<Tuple>() ? index.items
                                                         : std::vector{index};
  change_field(c, member.base, with_item(c, member.base, indices, 0, member.index.span, value));
}

std::vector<Value> unpack(Checker& c, const syntax::Exprs& targets, const Operand& value) {
  const auto starred =
      std::find_if(targets.begin(), targets.end(), [](const syntax::Expr* e) { return e->is<syntax::Starred>(); });
  if (starred == targets.end()) return items_of(c, value, targets.size());
  std::vector<Value> items = items_of(c, value);
  if (items.size() + 1 < targets.size()) {
    c.b.fail(Problem::WrongUnpacking, value.span,
             fmt::format("at least {} are needed here, but there are {}", counted(targets.size() - 1, "value"),
                         items.size()),
             "remove some of the targets");
  }
  const auto first = items.begin() + (starred - targets.begin());
  const auto last = items.end() - (targets.end() - starred - 1);
  Value rest(Tuple{Tuple::Form::List}, {first, last});
  items.insert(items.erase(first, last), std::move(rest));
  return items;
}

void assign_unpacked(Checker& c, const syntax::Exprs& targets, const Operand& value) {
  std::vector<Value> items = unpack(c, targets, value);
  // Records that are bound for memory are read before any is written, so that `p[i], p[j] = p[j], p[i]` swaps.
  for (size_t i = 0; i < targets.size(); ++i) {
    const Array* record = record_reference(items[i]);
    if (record == nullptr || targets[i]->is<syntax::Name>()) continue;
    Value copy = snapshot(c.b, *record);
    if (targets[i]->is<syntax::Attribute>()) c.flow.identities.add(copy, items[i]);
    items[i] = std::move(copy);
  }
  const syntax::Exprs* written = value.node != nullptr ? syntax::written_items(*value.node) : nullptr;
  if (written != nullptr && written->size() != targets.size()) written = nullptr;
  const auto are_items = [](const syntax::Exprs& all) {
    return std::all_of(all.begin(), all.end(), [](const syntax::Expr* e) { return e->is<syntax::Subscript>(); });
  };
  // So too in an array field.
  const bool swaps = written != nullptr && are_items(targets) && are_items(*written);
  for (size_t i = 0; i < targets.size(); ++i) {
    const syntax::Expr* node = written != nullptr ? (*written)[i] : nullptr;
    if (swaps && items[i].is<Struct>()) c.flow.identities.stamp(items[i]);
    assign(c, *targets[i], {std::move(items[i]), node != nullptr ? node->span : value.span, node});
  }
}

Value apply_in_place(Checker& c, syntax::BinaryOp op, const Operand& old, const Operand& amount) {
  const Operand self = present(c, old);
  if (is_ndarray(self.value)) return finish(c, in_place_formula(c, op, {as_formula(c, self), self.span}, amount));
  const std::optional<Value> result = try_in_place(c, op, self, amount);
  return result ? *result : apply_binary(c, op, self, amount);
}

}  // namespace

void set_variable(Checker& c, Variable variable, Span span, Value value) {
  const std::string_view name = variable.frame->scope->symbols[variable.symbol].name;
  if (variable.var() < c.first_own_variable) {
    unsupported(c, span, fmt::format("changing the outer variable `{}` from a recursive function", name),
                "return the new value instead");
  }
  for_leaves(value, [&](ir::Expr& leaf) { leaf = c.b.let(leaf, name); });
  name_small_arrays(c.b, value, name);
  c.flow.identities.note_view(value);
  c.flow.identities.identify(value);
  c.flow.identities.catch_up(value);
  c.flow.set(variable.var(), {std::move(value), span});
}

void warn_of_true_division(Checker& c, Span span) {
  const Frame& frame = *c.frame;
  if (frame.loop.next == nullptr || !frame.definition->has_signature_comment) return;
  c.b.warn(Problem::TrueDivisionInLoop, span, "`/` gives a float, so this integer variable becomes a float in the loop",
           "write `//` to divide integers as Python 2 did; if a float is meant, start the variable as one");
}

void assign_name(Checker& c, std::string_view name, Span span, const Operand& value) {
  const std::optional<Variable> variable = find_variable(c.frame, name);
  if (!variable) {
    unsupported(c, span, fmt::format("assigning to the outside variable `{}`", name),
                "store results in an array that is passed as an argument");
  }
  const auto declared = variable->frame->declared.find(variable->symbol);
  const bool converts =
      declared != variable->frame->declared.end() && (variable->frame != c.frame || span.end >= declared->second.from);
  const bool keeps = !converts || value.value.is<None>();
  const bool had_objects = original_of(*variable) || holds_objects(c.flow.get(variable->var()).value);
  set_variable(c, *variable, span,
               keeps ? value.value
                     : to_declared(c, value, declared->second.type, false, fmt::format("the variable `{}`", name)));
  if (had_objects) c.flow.identities.note_assignment(variable->var());
  if (const std::optional<Var> original = original_of(*variable)) {
    c.flow.set(*original, {Value(Tuple{}, {make_bool(c.b.pool.boolean(false)), c.flow.get(*original).value.items[1]})});
  }
}

void assign(Checker& c, const syntax::Expr& target, Operand value) {
  c.step();
  c.b.spend(Work::Data, weight(value.value));
  if (const auto* name = target.get_if<syntax::Name>()) return rebind(c, name->id, std::move(value));
  if (const auto* starred = target.get_if<syntax::Starred>()) return assign(c, *starred->value, std::move(value));
  if (const syntax::Exprs* targets = syntax::written_items(target)) return assign_unpacked(c, *targets, value);
  assign_member(c, evaluate_member(c, target), std::move(value));
}

void with_target(Checker& c, const syntax::Expr& target,
                 FunctionRef<void(const std::optional<Value>&, const Places*, Assigner)> visit) {
  const Member member = evaluate_member(c, target);
  visit(member.view, member.picked ? &*member.picked : nullptr,
        [&](const Operand& value) { assign_member(c, member, value); });
}

void assign_augmented(Checker& c, const syntax::AugAssign& stmt) {
  const syntax::Expr& target = *stmt.target;
  if (target.is<syntax::Name>()) {
    Operand old = operand(c, target);
    refuse_lost_update(c, old, stmt.span);
    const Operand amount = operand(c, *stmt.value);
    refresh(c, old.value, old.home, old.span);
    if (update_named_array(c, old, stmt.op, amount)) return;
    if (is_field(if_present(old.value))) {
      const Operand field = present(c, old);
      return change_field(
          c, field, with_item(c, field, {}, 0, stmt.span, {apply_in_place(c, stmt.op, field, amount), stmt.span}));
    }
    if (stmt.op == syntax::BinaryOp::Div && is_integral(old.value) && is_integral(amount.value))
      warn_of_true_division(c, stmt.span);
    c.returned = {};
    Operand result{apply_in_place(c, stmt.op, old, amount), stmt.span};
    if (is_changeable(result.value)) result.home = std::move(c.returned);
    if (const auto* list = if_present(old.value).get_if<Tuple>(); list != nullptr && result.value.is<Tuple>()) {
      // Python extends a list in place.
      change_objects(c, old, list->identity.objects);
      result.value.as<Tuple>().identity = {list->identity.objects, c.flow.identities.now()};
    }
    return assign(c, target, std::move(result));
  }
  Member member = evaluate_member(c, target);
  if (member.picked)
    return update_places(c, *member.picked, target.span, stmt.op,
                         operand_after(c, {Tuple{}, {member.picked->view, member.index.value}}, *stmt.value));
  if (member.view && is_array(*member.view)) {
    refuse_update_of_list(c, member.base.value, member.index.value, target.span);
    return update_view(c, {*member.view, target.span}, stmt.op, operand(c, *stmt.value));
  }
  if (member.view) {
    return update_element(
        c, {*member.view, target.span}, stmt.op, [&] { return operand(c, *stmt.value); },
        [&](const Operand& result) { assign_member(c, member, result); });
  }
  if (!member.base.value.is<Struct>() && !member.base.value.is<Tuple>()) refuse_member(c, member);
  Operand old{subscript(c, member.base, member.index), target.span};
  if (is_changeable(old.value)) old.home = home_of_member(c, member.base, member.index);
  const Operand amount = operand(c, *stmt.value);
  if (old.value.is<Lazy>()) require_writable(c, old);
  if (update_named_array(c, old, stmt.op, amount)) return;
  if (old.value.is<Tuple>() && old.value.as<Tuple>().form == Tuple::Form::List)
    unsupported(c, stmt.span, "extending a list within a list", "make a new one: `a[i] = a[i] + [x]`");
  const Operand result{apply_in_place(c, stmt.op, old, amount), stmt.span};
  // The right side may have changed other fields of the record.
  refresh(c, member.base.value, member.base.home, member.base.span);
  assign_member(c, member, result);
}

std::optional<Var> original_of(Variable variable) {
  const auto found = variable.frame->originals.find(variable.symbol);
  return found != variable.frame->originals.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace cudapy::check
