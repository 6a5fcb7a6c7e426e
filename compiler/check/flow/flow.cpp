#include "compiler/check/flow/flow.h"
#include "compiler/check/numpy/small_arrays.h"

#include <algorithm>
#include <iterator>

namespace cudapy::check {
namespace {

using ir::Expr;

/// Stands for the value of the paths themselves, as of a conditional expression.
constexpr Var kOwnValue = UINT32_MAX;
/// A loop that takes more rounds to find its types is blamed for all the work in them.
constexpr int kUsualRounds = 4;

template <class Changes>
auto find_change(Changes& changes, Var var) {
  return std::partition_point(changes.begin(), changes.end(), [&](const auto& change) { return change.var < var; });
}

Expr pure_choice(ir::Pool& pool, Expr condition, Expr then, Expr otherwise) {
  if (then->type.is_bool() && ir::as_integer(otherwise) == 0) return pool.both(condition, then);
  if (then->type.is_bool() && ir::as_integer(then) == 1) return pool.either(condition, otherwise);
  return pool.select(condition, then, otherwise);
}

}  // namespace

Var Flow::declare(const Symbol* symbol, Life life) {
  variables_.push_back({symbol, life, {}});
  return variable_count() - 1;
}

Binding Flow::exchange(Var var, Binding binding) {
  if (holds_objects(binding.value)) {
    holders_.insert(var);
  } else {
    holders_.erase(var);
  }
  return std::exchange(variables_[var].binding, std::move(binding));
}

void Flow::set(Var var, Binding binding) {
  b_.spend(binding.value.items.empty() ? Work::Code : Work::Data, 2 * weight(binding.value));
  trail_.push_back({var, exchange(var, std::move(binding)), ++assignments_});
}

void Flow::undo(size_t trail) {
  for (; trail_.size() > trail; trail_.pop_back()) exchange(trail_.back().var, std::move(trail_.back().binding));
}

uint32_t Flow::context_for(const void* identity, size_t copy) {
  return contexts_.try_emplace({context, identity, copy}, static_cast<uint32_t>(contexts_.size() + 1)).first->second;
}

// Within an expression, the operands that wait may hold any older object.
uint32_t Flow::first_renamed(Point point) const {
  return point < kAfterFunction ? identities.first_unheld : identities.next_object();
}

Target Flow::open(Point point) {
  b_.require_reachable();
  b_.spend(Work::Code, Budget::kPathSteps);
  return {b_.pool.label(), point, trail_.size(), edges_.size(), variable_count(), b_.now(), first_renamed(point)};
}

bool Flow::is_live(Var var, Point point) const {
  const Variable& variable = variables_[var];
  if (variable.life != Life::AsSymbol) return variable.life == Life::Always;
  return point == kAnywhere || variable.symbol->is_live_at(point);
}

std::string_view Flow::name_of(Var var) const {
  return var != kOwnValue && variables_[var].symbol != nullptr ? variables_[var].symbol->name : std::string_view();
}

void Flow::jump(const Target& target, Binding value) {
  if (!b_.reachable) return;
  for (size_t i = trail_.size(); i-- > target.trail && trail_[i].serial > target.seen;) {
    const Var var = trail_[i].var;
    if (var < target.variables && is_live(var, target.point)) target.assigned.push_back(var);
  }
  target.seen = assignments_;
  sort_unique(target.assigned);
  Edge edge{target.label, b_.block, {}, std::move(value), {}};
  b_.spend(Work::Code, Budget::kPathSteps);
  for (const Var var : target.assigned) {
    // More than the time of the copy, since its memory is held until the paths meet.
    b_.spend(Work::Paths, 5 * weight(get(var).value));
    edge.changes.push_back({var, get(var)});
  }
  edges_.push_back(std::move(edge));
  b_.reachable = false;
}

void Flow::when(Expr condition, FunctionRef<void()> body, Point end) {
  branch(
      condition, [&] { return body(), Binding{}; }, [] { return Binding{}; }, end);
}

void Flow::leave_if(Expr condition, const Target& target, const Binding& value) {
  when(condition, [&] { jump(target, value); });
}

void Flow::run(ir::Block& block, FunctionRef<void()> body) {
  const Override inside(b_.block, &block);
  const Override reachable(b_.reachable, true);
  const size_t trail = trail_.size();
  const size_t edges = edges_.size();
  try {
    body();
  } catch (const Unreachable&) {  // NOLINT(bugprone-empty-catch): the path has ended, as it should.
  } catch (const CompileError& error) {
    b_.spend(Work::Code, Budget::kErrorSteps);
    if (!error_) error_ = error;
    // Their blocks may have been part of a statement that was never finished.
    edges_.resize(edges);
  }
  undo(trail);
}

std::optional<CompileError> Flow::attempt(ir::Block& block, FunctionRef<void()> body) {
  const Override first_error(error_, std::nullopt);
  run(block, body);
  return error_;
}

std::vector<Flow::Edge> Flow::take_edges(const Target& target) {
  const auto first = std::stable_partition(edges_.begin() + static_cast<ptrdiff_t>(target.edges), edges_.end(),
                                           [&](const Edge& edge) { return edge.label != target.label; });
  std::vector<Edge> taken(std::make_move_iterator(first), std::make_move_iterator(edges_.end()));
  edges_.erase(first, edges_.end());
  return taken;
}

const Binding& Flow::binding_on(const Edge& edge, Var var) const {
  if (var == kOwnValue) return edge.value;
  const auto found = find_change(edge.changes, var);
  return found != edge.changes.end() && found->var == var ? found->binding : get(var);
}

void Flow::collect(Edge& edge, const Merge& merge) {
  const Override inside(b_.block, edge.block);
  for (const Change& shape : merge) {
    const Binding& given = binding_on(edge, shape.var);
    const Override at(b_.span, given.origin.file != nullptr ? given.origin : b_.span);
    shapes.collect(given.value, shape.binding.value, edge.leaves);
  }
}

Renaming Flow::renaming_at(Point point, uint32_t first_object, const Merge& merged) {
  Renaming renaming;
  renaming.first = first_object;
  for (const Var var : holders_) {
    const auto found = find_change(merged, var);
    const bool is_dead = variables_[var].life == Life::AsSymbol && !is_live(var, point);
    if (is_dead || (found != merged.end() && found->var == var)) continue;
    b_.spend(Work::Paths, weight(get(var).value));
    const Objects objects = objects_in(get(var).value);
    renaming.kept.insert(renaming.kept.end(), objects.begin(), objects.end());
  }
  sort_unique(renaming.kept);
  return renaming;
}

bool Flow::add_identities(Merge& merged, const Edge& edge, Renaming& renaming) {
  Renaming::Values values;
  for (const Change& shape : merged) {
    if (holds_objects(shape.binding.value) || holds_objects(binding_on(edge, shape.var).value))
      values.emplace_back(shape.var, binding_on(edge, shape.var).value);
  }
  renaming.apply(identities, values);
  bool learnt = false;
  for (const auto& [var, value] : values)
    learnt = identities.add(find_change(merged, var)->binding.value, value) || learnt;
  return learnt;
}

Flow::Merge Flow::merge(const Target& target, std::vector<Edge>& edges) {
  Merge merged;
  if (edges.empty()) return merged;
  const Override purpose(b_.budget.purpose, b_.budget.purpose.value_or(edges.size() > 2 ? Work::Paths : Work::Code));
  std::vector<Var> changed{kOwnValue};
  for (const Edge& edge : edges) {
    for (const Change& change : edge.changes) changed.push_back(change.var);
  }
  sort_unique(changed);
  bool has_objects = false;
  for (const Var var : changed) {
    for (const Edge& edge : edges) has_objects = has_objects || holds_objects(binding_on(edge, var).value);
    Binding shape = binding_on(edges[0], var);
    for (size_t i = 1; i < edges.size(); ++i) shape = shapes.join(shape, binding_on(edges[i], var));
    shapes.punch_newer(shape.value, target.time);
    forget_identities(shape.value);
    merged.push_back({var, std::move(shape)});
  }
  if (has_objects) {
    Renaming renaming = renaming_at(target.point, target.first_object, merged);
    for (const Edge& edge : edges) add_identities(merged, edge, renaming);
  }
  for (Edge& edge : edges) collect(edge, merged);
  return merged;
}

Flow::Merge Flow::fill(Merge merge, FunctionRef<Expr(ir::Type, std::string_view)> next) const {
  for (Change& shape : merge) {
    const std::string_view name = name_of(shape.var);
    shape.binding.value = shapes.fill(std::move(shape.binding.value), [&](ir::Type type) { return next(type, name); });
  }
  return merge;
}

Binding Flow::adopt(Merge filled) {
  std::vector<Value*> values;
  for (Change& shape : filled) values.push_back(&shape.binding.value);
  rebuild_small_arrays(b_, values);
  for (Change& shape : filled) {
    name_small_arrays(b_, shape.binding.value, name_of(shape.var));
    if (shape.var == kOwnValue) return std::move(shape.binding);
    set(shape.var, std::move(shape.binding));
  }
  return {};
}

void Flow::close(std::vector<Edge>& edges, ir::Stmt& stmt, ir::Kind jump) {
  for (Edge& edge : edges) {
    if (edge.block == &stmt.blocks.front() || edge.block == &stmt.blocks.back()) {
      edge.block->yields = std::move(edge.leaves);
    } else {
      edge.block->statements.push_back(ir::jump(jump, stmt.span, stmt.label, std::move(edge.leaves)));
    }
  }
}

Binding Flow::finish(ir::Stmt stmt, Merge merge, std::vector<Edge>& edges) {
  close(edges, stmt, ir::Kind::Exit);
  Merge filled = fill(std::move(merge), [&](ir::Type type, std::string_view name) {
    return stmt.results.emplace_back(b_.pool.value(type, std::string(name)));
  });
  b_.emit(std::move(stmt));
  b_.reachable = !edges.empty();
  return adopt(std::move(filled));
}

Binding Flow::branch(Expr condition, Arm then, Arm otherwise, Point end) {
  if (const auto known = ir::as_integer(condition)) return *known != 0 ? then() : otherwise();
  const Target target = open(end);
  ir::Stmt stmt = ir::branch(b_.span, condition, {}, {});
  const ir::Branch arms(stmt);
  run(arms.then(), [&] { jump(target, then()); });
  run(arms.otherwise(), [&] { jump(target, otherwise()); });
  std::vector<Edge> edges = take_edges(target);
  Merge merged = merge(target, edges);
  if (edges.size() < 2 || !arms.then().statements.empty() || !arms.otherwise().statements.empty()) {
    return finish(std::move(stmt), std::move(merged), edges);
  }
  size_t next = 0;
  return adopt(fill(std::move(merged), [&](ir::Type /*type*/, std::string_view name) {
    const Expr chosen = pure_choice(b_.pool, condition, edges[0].leaves[next], edges[1].leaves[next]);
    ++next;
    return name.empty() ? b_.shallow(chosen) : b_.let(chosen, name);
  }));
}

Binding Flow::scope(Point end, FunctionRef<Binding(const Target&)> body) {
  const Target target = open(end);
  ir::Stmt stmt = ir::scope(b_.span, target.label, {});
  ir::Block& block = stmt.blocks[0];
  run(block, [&] { jump(target, body(target)); });
  std::vector<Edge> edges = take_edges(target);
  if (edges.size() != 1 || edges[0].block != &block) return finish(std::move(stmt), merge(target, edges), edges);
  // Nothing jumps to its end, so its statements need no scope around them.
  b_.spend(Work::Code, block.statements.size() / 4);
  std::move(block.statements.begin(), block.statements.end(), std::back_inserter(b_.block->statements));
  for (Change& change : edges[0].changes) set(change.var, std::move(change.binding));
  return std::move(edges[0].value);
}

Flow::Merge Flow::first_guess(const LoopPlan& plan) {
  const uint32_t loop = context_for(plan.identity);
  b_.spend(Work::Paths, plan.assigned.size());
  Merge carried;
  for (size_t i = 0; i < plan.assigned.size(); ++i) {
    const Var var = plan.assigned[i];
    if (!is_live(var, plan.head)) continue;
    Binding shape = get(var);
    shapes.punch_numbers(shape.value, true);
    if (const auto known = remembered_.find({loop, i}); known != remembered_.end())
      shape = shapes.join(shape, known->second);
    forget_identities(shape.value);
    carried.push_back({var, std::move(shape)});
  }
  std::sort(carried.begin(), carried.end(), [](const Change& x, const Change& y) { return x.var < y.var; });
  return carried;
}

// Without this, each round of an outer loop would find the types of an inner one anew: exponential in their depth.
void Flow::remember(const LoopPlan& plan, const Merge& carried) {
  const uint32_t loop = context_for(plan.identity);
  for (size_t i = 0; i < plan.assigned.size(); ++i) {
    const auto found = find_change(carried, plan.assigned[i]);
    if (found == carried.end() || found->var != plan.assigned[i] || has_frame(found->binding.value)) continue;
    // A small array would come back as a pointer that is not known.
    if (any_part(found->binding.value, [&](const Value& part) { return is_small(b_, part); })) continue;
    Binding& shape = remembered_[{loop, i}] = found->binding;
    shapes.punch_newer(shape.value, Builder::kTimeless);
  }
}

bool Flow::widen(Merge& carried, const Target& head, const std::vector<Edge>& edges, Renaming& renaming) {
  bool widened = false;
  for (const Edge& edge : edges) {
    for (const Change& change : edge.changes) {
      auto shape = find_change(carried, change.var);
      if (shape == carried.end() || shape->var != change.var)
        shape = carried.insert(shape, {change.var, get(change.var)});
      Binding joined = shapes.join(shape->binding, change.binding);
      shapes.punch_newer(joined.value, head.time);
      forget_identities(joined.value);
      identities.add(joined.value, shape->binding.value);
      widened = widened || joined.value != shape->binding.value;
      shape->binding = std::move(joined);
    }
  }
  add_identities(carried, {}, renaming);
  for (const Edge& edge : edges) widened = add_identities(carried, edge, renaming) || widened;
  return widened;
}

void Flow::loop(const LoopPlan& plan, FunctionRef<void(Expr, const Target&)> body) {
  const bool counted = !plan.range.empty();
  Merge carried = first_guess(plan);
  Renaming renaming = renaming_at(plan.head, first_renamed(plan.head), carried);
  add_identities(carried, {}, renaming);
  for (Change& shape : carried) renaming.assume_alone(identities, shape.var, shape.binding.value);
  for (int round = 0;; ++round) {
    const Override purpose(b_.budget.purpose, round < kUsualRounds ? b_.budget.purpose : Work::Types);
    const Target head = open(plan.head);
    const size_t allocations = b_.allocations->size();
    ir::Stmt stmt{.kind = counted ? ir::Kind::For : ir::Kind::Loop,
                  .span = b_.span,
                  .operands = plan.range,
                  .blocks = ir::Blocks(1),
                  .label = head.label};
    const auto parameter = [&](ir::Type type, std::string_view name) {
      return stmt.params.emplace_back(b_.pool.value(type, std::string(name)));
    };
    const Expr counter = counted ? parameter(ir::kInt64, plan.counter_name) : nullptr;
    const std::optional<CompileError> error = attempt(stmt.blocks[0], [&] {
      adopt(fill(carried, parameter));
      body(counter, head);
      jump(head);
    });
    std::vector<Edge> edges = take_edges(head);
    if (widen(carried, head, edges, renaming)) {
      edges_.resize(head.edges);
      b_.allocations->resize(allocations);
      continue;
    }
    remember(plan, carried);
    // The code around goes on, since its own types may yet widen and cure the error.
    if (!error_) error_ = error;
    Edge entry{head.label, b_.block, {}, {}, std::move(stmt.operands)};
    collect(entry, carried);
    stmt.operands = std::move(entry.leaves);
    for (Edge& edge : edges) collect(edge, carried);
    close(edges, stmt, ir::Kind::Continue);
    if (!counted) carried.clear();
    Merge filled = fill(std::move(carried), [&](ir::Type type, std::string_view name) {
      return stmt.results.emplace_back(b_.pool.value(type, std::string(name)));
    });
    b_.emit(std::move(stmt));
    adopt(std::move(filled));
    b_.reachable = counted;
    return;
  }
}

Flow::Body Flow::function_body(ir::Block& block, FunctionRef<void(const Target&)> body) {
  Target out = open(kAnywhere);
  out.variables = 0;
  Body result;
  result.error = attempt(block, [&] { body(out); });
  for (Edge& edge : take_edges(out)) result.exits.push_back({edge.block, std::move(edge.value)});
  return result;
}

}  // namespace cudapy::check
