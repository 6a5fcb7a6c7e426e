#include <fmt/core.h>

#include "compiler/check/arrays/arrays.h"
#include "compiler/check/builtins/table.h"
#include "compiler/check/calls/calls.h"
#include "compiler/check/expressions/expressions.h"
#include "compiler/check/numbers/numbers.h"
#include "compiler/check/records/records.h"
#include "compiler/check/statements/statements.h"

namespace cudapy::check {
namespace {

using syntax::StmtKind;

void lower_assignment(Checker& c, const syntax::Assign& stmt) {
  if (stmt.targets.size() == 1 && assign_as_update(c, *stmt.targets[0], *stmt.value)) return;
  const Operand value = operand(c, *stmt.value);
  if (c.integer_division == stmt.value && stmt.targets[0]->is<syntax::Name>()) {
    const auto* dividend = stmt.value->as<syntax::Binary>().left->get_if<syntax::Name>();
    if (dividend != nullptr && dividend->id == stmt.targets[0]->as<syntax::Name>().id)
      warn_of_true_division(c, stmt.span);
  }
  for (const syntax::Expr* target : stmt.targets) assign(c, *target, value);
}

void lower_annotated(Checker& c, const syntax::AnnAssign& stmt) {
  const std::optional<Operand> value = stmt.value != nullptr ? std::optional(operand(c, *stmt.value)) : std::nullopt;
  if (const auto* name = stmt.target->get_if<syntax::Name>()) {
    const std::optional<DataType> type = annotation_type(c, *stmt.annotation);
    const std::optional<uint32_t> symbol = c.frame->scope->local(name->id);
    if (type && symbol) c.frame->declared[*symbol] = {*type, stmt.span.end};
  }
  if (value) assign(c, *stmt.target, *value);
}

void lower_if(Checker& c, const syntax::If& stmt, size_t index) {
  if (index == stmt.branches.size()) return lower_block(c, stmt.orelse);
  const syntax::If::Branch& branch = stmt.branches[index];
  const ir::Expr test = condition(c, *branch.test);
  const Override at(c.b.span, branch.test->span);
  c.flow.branch(
      test, [&] { return lower_block(c, branch.body), Binding{}; },
      [&] { return lower_if(c, stmt, index + 1), Binding{}; }, stmt.span.end);
}

LoopPlan plan_for(Checker& c, const syntax::Stmt& loop) {
  LoopPlan plan{&loop, loop.span.begin};
  const Scope& scope = *c.frame->scope;
  for (const uint32_t symbol : scope.assigned_in.at(&loop)) {
    if (scope.symbols[symbol].is_local) plan.assigned.push_back(c.frame->base + symbol);
  }
  return plan;
}

void lower_iteration(Checker& c, const syntax::Block& body, const Target& done, const Target& next) {
  const Override loop(c.frame->loop, {&done, &next, c.frame->loop.is_rolled});
  lower_block(c, body);
}

void lower_while(Checker& c, const syntax::While& stmt) {
  const auto repeat = [&](const Target& done, const Target& ended) {
    c.flow.loop(plan_for(c, stmt), [&](ir::Expr /*counter*/, const Target& next) {
      c.flow.leave_if(c.b.pool.logical_not(condition(c, *stmt.test)), ended);
      lower_iteration(c, stmt.body, done, next);
    });
    return Binding{};
  };
  c.flow.scope(stmt.span.end, [&](const Target& done) {
    if (stmt.orelse.empty()) return repeat(done, done);
    c.flow.scope(stmt.orelse[0]->span.begin, [&](const Target& ended) { return repeat(done, ended); });
    lower_block(c, stmt.orelse);
    return Binding{};
  });
}

bool has_loop_over_tuple(const syntax::Block& block) {
  return std::ranges::any_of(block, [](const syntax::Stmt* stmt) {
    if (const auto* choice = stmt->get_if<syntax::If>()) {
      return has_loop_over_tuple(choice->orelse) ||
             std::ranges::any_of(choice->branches,
                                 [](const syntax::If::Branch& each) { return has_loop_over_tuple(each.body); });
    }
    const auto* loop = stmt->get_if<syntax::For>();
    return loop != nullptr && (!loop->iterable->is<syntax::Call>() || has_loop_over_tuple(loop->body));
  });
}

// Loops over `(-1, 0, 1)` within one another would multiply their code, so each runs over the range of those ints.
// If something needs the constants, the kernel is checked again: see `Choices`.
std::optional<Value> as_range(Checker& c, const syntax::For& stmt, const Value& tuple) {
  if (!tuple.is<Tuple>() || tuple.items.size() < 3 || c.b.choices.unrolls_tuples || c.frame->owner.library != nullptr ||
      (!c.frame->loop.is_rolled && !has_loop_over_tuple(stmt.body)))
    return std::nullopt;
  // The loop could change a list that has a name.
  if (tuple.as<Tuple>().form != Tuple::Form::Tuple && !stmt.iterable->is<syntax::List>()) return std::nullopt;
  constexpr int64_t kLargest = INT32_MAX;
  std::vector<int64_t> items;
  for (const Value& item : tuple.items) {
    const int64_t known = constant_integer(item).value_or(kLargest);
    if (known <= -kLargest || known >= kLargest || item != Value(make_int(c.b.integer(known)))) return std::nullopt;
    items.push_back(known);
  }
  const int64_t step = items[1] - items[0];
  if (step == 0 ||
      std::ranges::adjacent_find(items, [&](int64_t x, int64_t y) { return y - x != step; }) != items.end())
    return std::nullopt;
  c.b.has_rolled_tuple = true;
  return Value(Range{}, {tuple.items[0], make_int(c.b.integer(items.back() + (step > 0 ? 1 : -1))),
                         make_int(c.b.integer(step))});
}

void lower_for(Checker& c, const syntax::For& stmt) {
  if (stmt.is_async) unsupported(c, stmt.span, "`async for`", "use a plain `for`");
  Operand iterable = operand(c, *stmt.iterable);
  const std::optional<Value> range = as_range(c, stmt, iterable.value);
  if (range) iterable.value = *range;
  const Override rolled(c.frame->loop.is_rolled, c.frame->loop.is_rolled || range);
  const Override at(c.b.span, Span{stmt.span.file, stmt.span.begin, stmt.iterable->span.end});
  LoopPlan plan = plan_for(c, stmt);
  if (const auto* name = stmt.target->get_if<syntax::Name>()) plan.counter_name = name->id;
  Identities& identities = c.flow.identities;
  const bool is_held = holds_objects(iterable.value) || has_frame(iterable.value);
  const Override unheld(identities.first_unheld, is_held ? identities.next_object() : identities.first_unheld);
  const uint32_t start = identities.now();
  const uint32_t context = c.flow.context;
  c.flow.scope(stmt.span.end, [&](const Target& done) {
    bool is_unrolled = true;
    iterate(c, iterable, plan, [&](Value item, const Target& next) {
      is_unrolled = c.flow.context != context;
      assign(c, *stmt.target, {std::move(item), stmt.target->span});
      lower_iteration(c, stmt.body, done, next);
    });
    // Only a record that has an iteration to itself can tell which changes it has missed.
    require_unchanged(c, iterable, start, [&](const Value& part) { return part.is<Tuple>() || !is_unrolled; });
    lower_block(c, stmt.orelse);
    return Binding{};
  });
}

void lower_assert(Checker& c, const syntax::Assert& stmt) {
  if (!c.b.checked) return;
  if (stmt.test->is<syntax::Tuple>()) {
    c.b.fail(Problem::AssertedTuple, stmt.test->span, "this assertion tests a tuple, so it always holds",
             "drop the parentheses: `assert condition, \"message\"`");
  }
  const ir::Expr holds = condition(c, *stmt.test);
  const auto raise = [&] {
    Value text = Text{};
    append_text(
        c, text,
        stmt.message != nullptr ? operand(c, *stmt.message) : Operand{text_value(std::string(stmt.test->span.text()))});
    report_text(c, text, [&](Message message) { c.b.raise({"AssertionError"}, std::move(message)); });
    return Binding{};
  };
  c.flow.branch(
      holds, [] { return Binding{}; }, raise, stmt.span.end);
  if (ir::as_integer(holds) || c.b.block->statements.empty()) return;
  // Where the message takes no work, the branch is a plain check.
  ir::Stmt& last = c.b.block->statements.back();
  if (last.kind != ir::Kind::If || !last.results.empty()) return;
  const std::vector<ir::Stmt>& otherwise = ir::Branch(last).otherwise().statements;
  if (otherwise.size() == 1 && otherwise[0].kind == ir::Kind::Fail) last = ir::check(holds, otherwise[0]);
}

void lower_raise(Checker& c, const syntax::Raise& stmt) {
  const char* fix = "name an exception: `raise ValueError(\"message\")`";
  if (stmt.exception == nullptr) unsupported(c, stmt.span, "`raise` with no exception", fix);
  const Value raised = evaluate(c, *stmt.exception);
  if (!raised.is<Exception>()) {
    c.b.fail(Problem::NotAnException, stmt.exception->span,
             fmt::format("only an exception can be raised, but this is {}", describe(raised)), fix);
  }
  report_text(c, raised.items.empty() ? Text{} : raised.items[0],
              [&](Message message) { c.b.raise(raised.as<Exception>(), std::move(message)); });
}

void lower_def(Checker& c, const syntax::FunctionDef& def) {
  std::vector<Operand> decorators;
  for (const syntax::Expr* decorator : def.decorators) decorators.push_back(operand(c, *decorator));
  Operand function{make_closure(c, def), def.name.span};
  for (size_t i = decorators.size(); i-- > 0;) {
    const Override at(c.b.span, decorators[i].span);
    function.value = call(c, decorators[i], {{function}});
  }
  assign_name(c, def.name.text, def.name.span, function);
}

void lower_import(Checker& c, const syntax::Import& stmt) {
  for (const syntax::Import::Alias& alias : stmt.names) {
    const std::string& path = stmt.is_from ? stmt.module : alias.name.text;
    const std::string root = path.substr(0, path.find('.'));
    if (stmt.level > 0 || !is_known_builtin(root))
      unsupported(c, stmt.span, "this `import`", "move it to the top of the file");
    const std::string name = stmt.is_from ? path + "." + alias.name.text : alias.alias.text.empty() ? root : path;
    assign_name(c, bound_name(alias), stmt.span, {builtin_value(c, name, alias.name.span), alias.name.span});
  }
}

[[noreturn]] void refuse(Checker& c, const syntax::Stmt& stmt, std::string_view what,
                         std::string fix = "move it out of the kernel") {
  const auto line = static_cast<uint32_t>(stmt.span.text().substr(0, stmt.span.text().find('\n')).size());
  unsupported(c, {stmt.span.file, stmt.span.begin, stmt.span.begin + line}, what, std::move(fix));
}

void lower_statement(Checker& c, const syntax::Stmt& stmt) {
  const Override at(c.b.span, stmt.span);
  const Override numbered(c.b.statement, ++c.b.statements_begun);
  c.step();
  switch (stmt.kind) {
    case StmtKind::ExprStmt: {
      const syntax::Expr& expr = *stmt.as<syntax::ExprStmt>().value;
      const Override discarded(c.discarded, &expr);
      if (expr.is<syntax::Constant>()) return;
      const Value value = evaluate(c, expr);
      if (expr.is<syntax::Attribute>() && value.is<Builtin>()) {
        c.b.fail(Problem::NotCalled, expr.span, "this function is named but not called",
                 fmt::format("add parentheses: `{}()`", expr.span.text()));
      }
      return;
    }
    case StmtKind::Assign: return lower_assignment(c, stmt.as<syntax::Assign>());
    case StmtKind::AugAssign: return assign_augmented(c, stmt.as<syntax::AugAssign>());
    case StmtKind::AnnAssign: return lower_annotated(c, stmt.as<syntax::AnnAssign>());
    case StmtKind::If: return lower_if(c, stmt.as<syntax::If>(), 0);
    case StmtKind::While: return lower_while(c, stmt.as<syntax::While>());
    case StmtKind::For: return lower_for(c, stmt.as<syntax::For>());
    case StmtKind::Break: return c.flow.jump(*c.frame->loop.done);
    case StmtKind::Continue: return c.flow.jump(*c.frame->loop.next);
    case StmtKind::Return: {
      const syntax::Expr* value = stmt.as<syntax::Return>().value;
      return give_result(c, value != nullptr ? operand(c, *value) : Operand{None{true}, stmt.span});
    }
    case StmtKind::Assert: return lower_assert(c, stmt.as<syntax::Assert>());
    case StmtKind::Raise: return lower_raise(c, stmt.as<syntax::Raise>());
    case StmtKind::FunctionDef: return lower_def(c, stmt.as<syntax::FunctionDef>());
    case StmtKind::Import: return lower_import(c, stmt.as<syntax::Import>());
    case StmtKind::Pass:
    case StmtKind::Global: return;
    case StmtKind::ClassDef: refuse(c, stmt, "a `class` definition", "define it outside the kernel, with `@cp.struct`");
    case StmtKind::Delete:
      refuse(c, stmt, "a `del` statement", "remove it: variables need no freeing, and arrays keep their size");
    case StmtKind::With: refuse(c, stmt, "a `with` statement");
    case StmtKind::Try:
      refuse(c, stmt, "a `try` statement",
             "test the condition with `if` first; an exception ends the thread and is raised in Python");
    case StmtKind::Match: refuse(c, stmt, "a `match` statement", "use `if` and `elif`");
    case StmtKind::TypeAlias: refuse(c, stmt, "a `type` statement");
  }
}

}  // namespace

void lower_block(Checker& c, const syntax::Block& block) {
  for (const syntax::Stmt* stmt : block) {
    if (!c.b.reachable) return;
    const size_t first = c.b.block->statements.size();
    lower_statement(c, *stmt);
    const Override at(c.b.span, stmt->span);
    if (!stmt->is<syntax::If>() && !stmt->is<syntax::While>() && !stmt->is<syntax::For>()) note_stores(c, first);
  }
}

void give_result(Checker& c, Operand result) {
  const Frame& frame = *c.frame;
  const std::optional<DataType>& declared = frame.typing->result;
  const std::string_view name = frame.definition->name();
  if (result.value.is<None>()) {
    if (declared && declared->kind != DataType::Kind::Void) result.value = None{true};
  } else if (frame.is_kernel) {
    c.b.fail(Problem::KernelReturnsValue, result.span,
             fmt::format("the kernel `{}` returns a value, but a kernel has no result", name),
             "store the value in an array that is passed as an argument: `out[idx] = ...`");
  } else if (declared) {
    result.value = to_declared(c, result, *declared, frame.definition->numba, fmt::format("the result of `{}`", name));
  }
  if (!frame.handed_back.empty()) {
    std::vector<Variable> parameters;
    for (const uint32_t parameter : frame.handed_back) parameters.push_back({c.frame, parameter});
    const Tuple otherwise{.identity = {objects_apart_from(c, result, parameters)}};
    result.value = Value(Tuple{Tuple::Form::Outcome}, {result.value});
    for (const uint32_t parameter : frame.handed_back) {
      const std::optional<Var> original = original_of({c.frame, parameter});
      result.value.items.push_back(original ? c.flow.get(*original).value.items[1]
                                            : c.flow.get(frame.base + parameter).value);
    }
    for (const Variable parameter : parameters)
      result.value.items.emplace_back(make_int(offset_in_callers_record(c, result.home, parameter)));
    result.value.items.emplace_back(otherwise);
  }
  c.flow.jump(*frame.out, {std::move(result.value), result.span});
}

}  // namespace cudapy::check
