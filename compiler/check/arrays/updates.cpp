#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/arrays/views.h"
#include "compiler/check/calls/calls.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/numpy/formulas.h"
#include "compiler/check/records/records.h"
#include "compiler/check/statements/statements.h"

namespace cudapy::check {
namespace {

using ir::AtomicOp;
using ir::Expr;
using ir::Kind;
using syntax::BinaryOp;

std::optional<AtomicOp> atomic_for(BinaryOp op) {
  switch (op) {
    case BinaryOp::Add: return AtomicOp::Add;
    case BinaryOp::Sub: return AtomicOp::Sub;
    case BinaryOp::BitAnd: return AtomicOp::And;
    case BinaryOp::BitOr: return AtomicOp::Or;
    case BinaryOp::BitXor: return AtomicOp::Xor;
    default: return std::nullopt;
  }
}

/// What the right side of an update does, besides giving its value.
class RightSide {
 public:
  explicit RightSide(Checker& c)
      : c_(c), first_(c.b.block->statements.size()), first_allocation_(c.b.allocations->size()) {}

  /// Call it once the right side has been lowered.
  void end() {
    const std::vector<ir::Stmt>& all = c_.b.block->statements;
    const auto is_quiet = [](const ir::Stmt& stmt) {
      return stmt.kind == Kind::Let || stmt.kind == Kind::Load || stmt.kind == Kind::Check;
    };
    const auto begin = all.begin() + static_cast<ptrdiff_t>(first_);
    if (std::all_of(begin, all.end(), is_quiet)) return;
    writes_ = accesses_in(c_, {{begin, all.end()}});
    std::erase_if(writes_, [](const auto& access) { return access.first == nullptr || !access.second; });
  }

  Expr may_change(const Array& place) const {
    if (writes_.empty()) return c_.b.pool.boolean(false);
    std::vector<Value> reachable = {place};
    for (const Frame* frame = c_.frame; frame != nullptr; frame = frame->parent) {
      for (Var symbol = 0; symbol < frame->scope->symbols.size(); ++symbol)
        reachable.push_back(c_.flow.get(frame->base + symbol).value);
    }
    return may_interfere(c_, {{ir::root_of(place.pointer), false}}, writes_, std::move(reachable));
  }

  /// Whether it may change a view in `formula`, other than one of an array that it has made itself.
  Expr may_change_operands(Value formula) const {
    const auto made = std::span(*c_.b.allocations).subspan(first_allocation_);
    Expr changes = c_.b.pool.boolean(false);
    for_views(formula, [&](const Array& view) {
      const auto is_own = [&](const ir::Stmt& stmt) { return stmt.results[0] == ir::root_of(view.pointer); };
      if (view.pointer->op != ir::Op::Constant && std::ranges::none_of(made, is_own))
        changes = c_.b.shallow(c_.b.pool.either(changes, may_change(view)));
    });
    return changes;
  }

  bool writes_through(const Array& view) const { return writes_.contains(ir::root_of(view.pointer)); }

 private:
  Checker& c_;
  size_t first_;
  size_t first_allocation_;
  Accesses writes_;
};

void refuse_own_changes(Checker& c, const RightSide& right_side, const Array& place) {
  refuse_if_threads_meet(c, right_side.may_change(place),
                         "its right side changes the same array; compute that first, into a variable");
}

// The method's own updates are atomic, and storing the record back over itself would undo those of other threads.
void update_by_method(Checker& c, const Operand& place, Assigner assign, const Operand& result) {
  const Array* returned = record_reference(result.value);
  const Expr is_other =
      returned == nullptr
          ? c.b.pool.boolean(true)
          : c.b.pool.make(ir::Op::NotEqual, {address_of(c.b, *returned), address_of(c.b, place.value.as<Array>())});
  c.b.when(is_other, [&] {
    branch_on_meeting(c, assign, result, [&] {
      refuse_if_threads_meet(c, c.b.pool.boolean(true),
                             "its method returns another record; change `self` and return it");
    });
  });
}

// A record's operator is a method, which reads the record where it lies. This finds its call from `first` on.
void mark_operator(Checker& c, size_t first, const Value& target) {
  const Array* record = record_reference(target);
  if (record == nullptr) return;
  const Expr pointer = c.b.pool.make(ir::Op::Advance, {record->pointer, record->offset});
  for (ir::Stmt& stmt : std::span(c.b.block->statements).subspan(first)) {
    const auto found = std::ranges::find(stmt.operands, pointer);
    if (stmt.kind != Kind::Call || found == stmt.operands.end()) continue;
    stmt.in_update = true;
    stmt.updated_operand = static_cast<uint32_t>(found - stmt.operands.begin());
    stmt.count = static_cast<uint32_t>(size_bytes(record->element));
  }
}

std::string without_spaces(const syntax::Expr& expr) {
  std::string text(expr.span.text());
  std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
  return text;
}

/// A right side that reads its target through operators and calls. It is evaluated as any other, while the values of
/// its parts are noted; from those it can be computed again for another value of the target.
class Formula {
 public:
  Formula(Checker& c, const syntax::Expr& target, const syntax::Expr& value) : c_(c), target_(target), root_(value) {
    if (value.kind != target.kind) find_readings(value);
  }

  bool reads_target() const { return !readings_.empty(); }

  Operand evaluate() {
    const Override noting(c_.noted, &noted_);
    return operand(c_, root_);
  }

  /// Whether computing it again has no effects. Beyond one operator that is worth it only for real numbers.
  bool can_repeat(const Element& element) const {
    if (element.record != nullptr || is_complex(element.scalar))
      return steps_.size() == 1 && root_.is<syntax::Binary>();
    return std::all_of(steps_.begin(), steps_.end(), [&](const syntax::Expr* step) {
      return !step->is<syntax::Call>() || is_pure(callee_of(*step));
    });
  }

  /// Whether it read the very element that it is stored in. An index may have changed in between.
  Expr read(const Array& place) {
    const Override checked_already(c_.b.checked, false);
    Expr is_same = c_.b.pool.boolean(true);
    for (const syntax::Expr* reading : readings_) {
      const auto* access = reading->get_if<syntax::Attribute>();
      const Operand base = present(c_, part(base_of(*reading)));
      const Operand index = access != nullptr ? Operand{text_value(access->name.text), access->name.span}
                                              : part(*reading->as<syntax::Subscript>().index);
      const Expr address = address_of(c_.b, select_view(c_, base, index).as<Array>());
      is_same = c_.b.shallow(c_.b.pool.both(is_same, c_.b.pool.equal(address, address_of(c_.b, place))));
    }
    return is_same;
  }

  /// The arrays among its parts, as the items of a tuple.
  Value operands() const {
    Value all = Tuple{};
    for (const syntax::Expr* step : steps_) {
      for (const syntax::Expr* each : parts_of(*step)) {
        if (std::ranges::count(steps_, each) == 0) all.items.push_back(noted_.at(each));
      }
    }
    return all;
  }

  void mark_operators(size_t first) {
    for (const syntax::Expr* reading : readings_) mark_operator(c_, first, noted_.at(reading));
  }

  Value compute(const Value& old) { return compute(root_, old).value; }

  /// For a target that is a whole array. Wherever it is read element by element, the formula `reads_old`.
  Value over_elements() { return over_elements(root_).value; }

  /// Whether those readings were of this view.
  Expr read_whole(const Array& view) {
    Expr is_same = c_.b.pool.boolean(true);
    for (const syntax::Expr* reading : readings_) {
      const Expr address = address_of(c_.b, noted_.at(reading).as<Array>());
      is_same = c_.b.shallow(c_.b.pool.both(is_same, c_.b.pool.equal(address, address_of(c_.b, view))));
    }
    return is_same;
  }

  /// Whether its readings are arrays of that many axes, and it works on them element by element.
  bool is_elementwise(size_t rank) const {
    const auto has_rank = [&](const syntax::Expr* reading) {
      const auto* array = noted_.at(reading).get_if<Array>();
      return array != nullptr && array->axes.size() == rank;
    };
    return is_elementwise(root_) && std::ranges::all_of(readings_, has_rank);
  }

  std::optional<Update::Direct> direct() {
    if (readings_.size() != 1) return std::nullopt;
    const auto adds_target = [&](const syntax::Expr* step) {
      const auto* sum = step->get_if<syntax::Binary>();
      return sum != nullptr && (sum->op == BinaryOp::Add || (sum->op == BinaryOp::Sub && leads_to_target(sum->left)));
    };
    const std::vector<const syntax::Expr*> parts = parts_of(root_);
    if (!noted_.at(readings_[0]).is<Number>()) return std::nullopt;
    if (steps_.size() > 1 && std::all_of(steps_.begin(), steps_.end(), adds_target))
      return Update::Direct{AtomicOp::Add, compute(make_int(c_.b.integer(0))).as<Number>()};
    if (steps_.size() > 1 || parts.size() != 2) return std::nullopt;
    const bool is_reversed = parts[1] == readings_[0];
    const Operand other = read_if_scalar_array(c_.b, present(c_, part(*parts[is_reversed ? 0 : 1])));
    const auto* amount = other.value.get_if<Number>();
    std::optional<AtomicOp> op;
    if (root_.is<syntax::Binary>()) {
      op = atomic_for(root_.as<syntax::Binary>().op);
    } else if (const auto* builtin = callee_of(root_).get_if<Builtin>()) {
      if (builtin->name == "builtins.min") op = AtomicOp::Min;
      if (builtin->name == "builtins.max") op = AtomicOp::Max;
    }
    if (amount == nullptr || !op || (op == AtomicOp::Sub && is_reversed)) return std::nullopt;
    return Update::Direct{*op, *amount, is_reversed};
  }

 private:
  static const syntax::Expr& base_of(const syntax::Expr& member) {
    return member.is<syntax::Attribute>() ? *member.as<syntax::Attribute>().value
                                          : *member.as<syntax::Subscript>().value;
  }

  static std::vector<const syntax::Expr*> parts_of(const syntax::Expr& expr) {
    if (const auto* binary = expr.get_if<syntax::Binary>()) return {binary->left, binary->right};
    if (const auto* unary = expr.get_if<syntax::Unary>(); unary != nullptr && unary->op != syntax::UnaryOp::Not)
      return {unary->operand};
    const auto* call = expr.get_if<syntax::Call>();
    const auto is_starred = [](const syntax::Expr* argument) { return argument->is<syntax::Starred>(); };
    if (call == nullptr || !call->keywords.empty() ||
        std::any_of(call->arguments.begin(), call->arguments.end(), is_starred))
      return {};
    return {call->arguments.begin(), call->arguments.end()};
  }

  static bool is_pure(const Value& callee) {
    const auto* builtin = callee.get_if<Builtin>();
    return callee.is<Type>() || (builtin != nullptr && !builtin->name.starts_with("cuda."));
  }

  const Value& callee_of(const syntax::Expr& call) const { return noted_.at(call.as<syntax::Call>().function); }
  Operand part(const syntax::Expr& expr) const { return {noted_.at(&expr), expr.span}; }

  bool leads_to_target(const syntax::Expr* expr) const {
    return std::count(steps_.begin(), steps_.end(), expr) + std::count(readings_.begin(), readings_.end(), expr) > 0;
  }

  bool find_readings(const syntax::Expr& expr) {
    if (expr.kind == target_.kind && without_spaces(expr) == without_spaces(target_)) {
      readings_.push_back(&expr);
      noted_[&base_of(expr)] = {};
      if (expr.is<syntax::Subscript>()) noted_[expr.as<syntax::Subscript>().index] = {};
      return true;
    }
    const std::vector<const syntax::Expr*> parts = parts_of(expr);
    bool found = false;
    for (const syntax::Expr* each : parts) found |= find_readings(*each);
    if (!found) return false;
    steps_.push_back(&expr);
    for (const syntax::Expr* each : parts) noted_[each] = {};
    if (expr.is<syntax::Call>()) noted_[expr.as<syntax::Call>().function] = {};
    return true;
  }

  bool is_elementwise(const syntax::Expr& step) const {
    const std::vector<const syntax::Expr*> parts = parts_of(step);
    const auto is_numeric = [&](const syntax::Expr* each) {
      const Value& value = if_present(noted_.at(each));
      return value.is<Number>() || value.is<None>() || is_scalar_array(value) || is_array_like(value);
    };
    if (!std::ranges::all_of(parts, is_numeric)) return false;
    if (const auto* binary = step.get_if<syntax::Binary>()) return binary->op != BinaryOp::MatMul;
    if (!step.is<syntax::Call>()) return true;
    const auto* builtin = callee_of(step).get_if<Builtin>();
    return builtin != nullptr && (builtin->name == "builtins.abs" ||
                                  (builtin->name.starts_with("numpy.") && is_ufunc(builtin->name.substr(6))));
  }

  Operand over_elements(const syntax::Expr& expr) {
    if (!leads_to_target(&expr) || (expr.kind != target_.kind && !is_elementwise(expr))) return part(expr);
    if (expr.kind == target_.kind) {
      const Array& reading = noted_.at(&expr).as<Array>();
      return {old_elements(c_, {reading}), expr.span};
    }
    Arguments parts;
    for (const syntax::Expr* each : parts_of(expr)) parts.positional.push_back(over_elements(*each));
    return apply(expr, std::move(parts));
  }

  Operand compute(const syntax::Expr& expr, const Value& old) {
    if (!leads_to_target(&expr)) return part(expr);
    if (expr.kind == target_.kind) return {old, expr.span};
    Arguments parts;
    for (const syntax::Expr* each : parts_of(expr)) parts.positional.push_back(compute(*each, old));
    return apply(expr, std::move(parts));
  }

  Operand apply(const syntax::Expr& expr, Arguments parts) {
    const Override at(c_.b.span, expr.span);
    if (const auto* binary = expr.get_if<syntax::Binary>())
      return {apply_binary(c_, binary->op, parts.positional[0], parts.positional[1]), expr.span};
    if (const auto* unary = expr.get_if<syntax::Unary>())
      return {apply_unary(c_, unary->op, parts.positional[0]), expr.span};
    return {call(c_, {callee_of(expr), expr.span}, std::move(parts)), expr.span};
  }

  Checker& c_;
  const syntax::Expr& target_;
  const syntax::Expr& root_;
  /// Where it reads the target, and the operations on the way from there to the root.
  std::vector<const syntax::Expr*> readings_;
  std::vector<const syntax::Expr*> steps_;
  std::map<const syntax::Expr*, Value> noted_;
};

}  // namespace

void branch_on_meeting(Checker& c, Assigner assign, const Operand& result, FunctionRef<void()> atomically) {
  Builder& b = c.b;
  ir::Stmt choice = ir::branch(b.span, b.pool.boolean(true), {}, {});
  choice.update = ir::kThreadsMeet;
  {
    const Override plain(b.block, &ir::Branch(choice).then());
    assign(result);
  }
  {
    const Override atomic(b.block, &ir::Branch(choice).otherwise());
    atomically();
  }
  b.emit(std::move(choice));
}

void update_element(Checker& c, const Operand& place, BinaryOp op, FunctionRef<Operand()> amount, Assigner assign) {
  const auto& element = place.value.as<Array>();
  const Operand old{read(c.b, element), place.span};
  RightSide right_side(c);
  const Operand by = read_if_scalar_array(c.b, present(c, amount()));
  right_side.end();
  if (const std::optional<Value> result = try_in_place(c, op, old, by))
    return update_by_method(c, place, assign, {*result, c.b.span});
  const size_t first = c.b.block->statements.size();
  const Operand result{apply_binary(c, op, old, by), c.b.span};
  if (c.b.is_local(element.pointer)) return assign(result);
  mark_operator(c, first, old.value);
  branch_on_meeting(c, assign, result, [&] {
    refuse_own_changes(c, right_side, element);
    const auto next = [&](const Value& seen) { return apply_binary(c, op, {seen, place.span}, by); };
    Update update{next};
    if (const auto atomic = atomic_for(op); atomic && by.value.is<Number>())
      update.direct = {*atomic, by.value.as<Number>()};
    update_atomically(c, element, update);
  });
}

Operand operand_after(Checker& c, Value read, const syntax::Expr& value) {
  RightSide right_side(c);
  Operand result = operand(c, value);
  right_side.end();
  for_views(read, [&](const Array& view) {
    if (!right_side.writes_through(view)) return;
    c.b.fail(Problem::ChangedInUse, value.span, "this changes an array that the update has already read",
             "compute it first, into a variable");
  });
  return result;
}

bool assign_as_update(Checker& c, const syntax::Expr& target, const syntax::Expr& value) {
  if (!target.is<syntax::Subscript>() && !target.is<syntax::Attribute>()) return false;
  Formula formula(c, target, value);
  if (!formula.reads_target()) return false;
  const size_t first = c.b.block->statements.size();
  RightSide right_side(c);
  const Operand result = formula.evaluate();
  right_side.end();
  with_target(c, target, [&](const std::optional<Value>& view, const Places* picked, Assigner assign) {
    if (picked != nullptr || (view && is_ndarray(*view) && !c.b.is_local(view->as<Array>().pointer))) {
      const Places places = picked != nullptr ? *picked : Places{view->as<Array>()};
      const size_t rank = places.picked ? places.shape.size() : places.view.axes.size();
      if (places.view.storage.list_depth > 0 || !formula.is_elementwise(rank)) return assign(result);
      const Expr is_own = places.picked ? nullptr : formula.read_whole(places.view);
      // The formula reads its operands again, which is too late if the right side has changed them.
      const Operand again{formula.over_elements(), result.span};
      const Expr is_late = right_side.may_change_operands(formula.operands());
      c.b.when(c.b.pool.logical_not(is_late), [&] { write_elements(c, places, again, is_own); });
      return c.b.when(is_late, [&] {
        branch_on_meeting(c, assign, result, [&] {
          refuse_if_threads_meet(c, c.b.pool.boolean(true),
                                 "its right side changes an array that it reads; compute that first, into a variable");
        });
      });
    }
    const auto* element = view ? view->get_if<Array>() : nullptr;
    if (element == nullptr || element->rank() > 0 || c.b.is_local(element->pointer) ||
        !formula.can_repeat(element->element))
      return assign(result);
    formula.mark_operators(first);
    branch_on_meeting(c, assign, result, [&] {
      const Expr is_same = formula.read(*element);
      c.b.when(c.b.pool.logical_not(is_same), [&] { assign(result); });
      c.b.when(is_same, [&] {
        refuse_own_changes(c, right_side, *element);
        update_atomically(c, *element, {[&](const Value& seen) { return formula.compute(seen); }, formula.direct()});
      });
    });
  });
  return true;
}

}  // namespace cudapy::check
