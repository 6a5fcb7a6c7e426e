#include "compiler/check/values/builder.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/support/limits.h"

namespace cudapy::check {

Message& Message::add(std::string_view text) {
  if (parts.empty() || parts.back().value) parts.emplace_back();
  parts.back().text += text;
  return *this;
}

Message& Message::add(const Number& number, char conversion, std::string spec) {
  ir::MessagePart& part = add("").parts.back();
  part.value = number.is_complex() ? number.width : number.is_unsigned ? Scalar::UInt64 : number.real->type.scalar;
  part.conversion = conversion;
  part.spec = std::move(spec);
  values.push_back(number.real);
  if (number.is_complex()) values.push_back(number.imag);
  return *this;
}

Message& Message::add(ir::Expr integer) { return add(Number{.real = integer}); }

ir::Expr Builder::word_number(const std::string& text) {
  return integer(words_.try_emplace(text, static_cast<int64_t>(words_.size())).first->second);
}

std::optional<Word> Builder::as_word(const Value& value) {
  if (value.is<Word>()) return value.as<Word>();
  const std::optional<std::string> text = literal_text(value);
  return text ? std::optional(Word{{*text}, word_number(*text)}) : std::nullopt;
}

void Builder::require_reachable() const {
  if (!reachable) throw Unreachable{};
}

void Builder::emit(ir::Stmt stmt) {
  require_reachable();
  spend(Work::Code, Budget::kStatementSteps + stmt.operands.size());
  if (stmt.kind == ir::Kind::Let && stmt.results[0]->type == ir::kInt64)
    named_integers[stmt.results[0]] = stmt.operands[0];
  stmt.statement = statement;
  // Reports name the user's line, and not one of the library's.
  stmt.span = span;
  for (size_t i = calls.size(); i-- > 0 && stmt.span.file != nullptr && stmt.span.file->name() == ir::kLibraryFile;)
    stmt.span = calls[i].span;
  block->statements.push_back(std::move(stmt));
}

ir::Expr Builder::let(ir::Expr e, std::string_view name) {
  if (e->depth == 0) return e;
  const ir::Expr result = pool.value(e->type, std::string(name));
  emit(ir::let(span, result, e));
  if (const std::optional<int64_t> first = first_value(e)) note_first_value(result, *first);
  return result;
}

void Builder::note_first_value(ir::Expr e, int64_t value) { first_values_[e] = pool.integer(value, e->type); }

std::optional<int64_t> Builder::first_value(ir::Expr e) {
  if (!e->type.is_integer()) return std::nullopt;
  return ir::as_integer(ir::transform(pool, e, first_values_, [](ir::Expr same) { return same; }));
}

ir::Expr Builder::shallow(ir::Expr e) {
  spend(Work::Code, 1);
  return e->depth >= ir::kMaxExprDepth / 2 ? let(e) : e;
}

void Builder::shallow(Value& value) {
  for_own_leaves(value, [&](ir::Expr& leaf) { leaf = shallow(leaf); });
}

ir::Expr Builder::load(ir::Expr pointer, ir::Expr index, bool misaligned) {
  const ir::Expr result = pool.value({pointer->type.scalar});
  emit({.kind = ir::Kind::Load, .results = {result}, .operands = {pointer, index}, .misaligned = misaligned});
  return result;
}

ir::Expr Builder::allocate(Scalar element, int64_t count, std::string_view name) {
  const ir::Expr pointer = pool.value(ir::pointer_to(element), std::string(name));
  allocations->push_back(ir::allocate(span, pointer, static_cast<uint32_t>(count)));
  ages_.resize(pointer->id + 1);
  ages_[pointer->id] = kAllocated;
  return pointer;
}

ir::Expr Builder::constant_table(Scalar element, std::string bytes, std::string_view name) {
  std::vector<ir::Global>& globals = module.globals;
  const auto same = [&](const ir::Global& global) {
    return global.space == ir::Global::Space::Constant && global.element == element && global.bytes == bytes;
  };
  spend(Work::Data, globals.size() / 8);
  // An empty table still needs an address.
  if (bytes.empty()) bytes.resize(size_bytes(element));
  const auto index = static_cast<uint32_t>(std::find_if(globals.begin(), globals.end(), same) - globals.begin());
  if (index == globals.size()) {
    const auto count = static_cast<int64_t>(bytes.size()) / size_bytes(element);
    globals.push_back({std::string(name), ir::Global::Space::Constant, element, count, std::move(bytes)});
  }
  return pool.address(index, element);
}

void Builder::repeat(ir::Expr count, FunctionRef<void(ir::Expr)> body) {
  const ir::Expr counter = pool.value(ir::kInt64, "k");
  ir::Stmt loop = ir::for_loop(span, pool.label(), counter, integer(0), count, integer(1), {});
  {
    const Override inside(block, loop.blocks.data());
    body(counter);
  }
  emit(std::move(loop));
}

void Builder::when(ir::Expr condition, FunctionRef<void()> body) {
  if (const auto known = ir::as_integer(condition)) return *known != 0 ? body() : void();
  ir::Stmt branch = ir::branch(span, condition, {}, {});
  {
    const Override inside(block, &ir::Branch(branch).then());
    body();
  }
  emit(std::move(branch));
}

uint32_t Builder::site(const Exception& exception, std::vector<ir::MessagePart> message) {
  module.sites.push_back({span, std::string(function), exception.base, exception.host_class, std::move(message)});
  return static_cast<uint32_t>(module.sites.size() - 1);
}

void Builder::report(ir::Kind kind, ir::Expr condition, const Exception& exception, Message message) {
  if (kind != ir::Kind::Print && message.values.size() > limits::kFaultValues) {
    fail(Problem::MessageTooLong, span,
         fmt::format("the message of an exception can show at most {} numbers", limits::kFaultValues),
         "`print` the others first");
  }
  ir::Stmt stmt{.kind = kind, .site = site(exception, std::move(message.parts))};
  if (condition != nullptr) stmt.operands.push_back(condition);
  stmt.operands.push_back(thread());
  stmt.operands.insert(stmt.operands.end(), message.values.begin(), message.values.end());
  emit(std::move(stmt));
}

void Builder::check(ir::Expr condition, std::string_view exception, Message message) {
  if (must_check(condition)) report(ir::Kind::Check, condition, {std::string(exception)}, std::move(message));
}

void Builder::raise(const Exception& exception, Message message) {
  report(ir::Kind::Fail, nullptr, exception, std::move(message));
  reachable = false;
}

void Builder::print(Message message) { report(ir::Kind::Print, nullptr, {}, std::move(message)); }

Diagnostic Builder::with_calls(Diagnostic diagnostic) const {
  // Of a long chain, the innermost calls and the kernel's own tell the most.
  constexpr size_t kInnermost = 7;
  for (size_t i = calls.size(); i-- > 0;) {
    if (i == 0 || calls.size() - i <= kInnermost) diagnostic.notes.push_back(calls[i]);
  }
  if (diagnostic.span.file == nullptr) diagnostic.span = span;
  return diagnostic;
}

void Builder::fail(Problem kind, Span at, std::string message, std::string fix, std::vector<Note> notes) const {
  require_reachable();
  throw CompileError(with_calls({kind, at, std::move(message), std::move(fix), std::move(notes)}));
}

void Builder::exceed(Problem kind, std::string message, std::string fix) const {
  throw LimitExceeded{with_calls({kind, span, std::move(message), std::move(fix)})};
}

void Builder::spend(Work work, size_t steps) {
  if (!budget.spend(work, steps)) throw LimitExceeded{with_calls(budget.overrun(span))};
}

void Builder::warn(Problem kind, Span at, std::string message, std::string fix) {
  constexpr size_t kMostWarnings = 100;
  // The atomic arm of an update computes its right side again, at the span of the whole statement.
  const auto same = [&](const Diagnostic& given) {
    const bool is_within = given.span.file == at.file && given.span.begin >= at.begin && given.span.end <= at.end;
    return given.span == at || (is_within && given.message == message);
  };
  if (module.warnings.size() < kMostWarnings && std::none_of(module.warnings.begin(), module.warnings.end(), same)) {
    module.warnings.push_back({kind, at, std::move(message), std::move(fix), {}});
  }
}

uint32_t Builder::now() { return pool.value(ir::kBool)->id + kAllocated; }

bool Builder::is_local(ir::Expr pointer) {
  if (age(pointer) != kAllocated) return false;
  const ir::Expr root = ir::root_of(pointer);
  return root->op == ir::Op::Select ? is_local((*root)[1]) && is_local((*root)[2]) : root->op == ir::Op::Value;
}

uint32_t Builder::age(ir::Expr e) {
  if (e->id < ages_.size() && ages_[e->id] != 0) return ages_[e->id];
  uint32_t newest = e->op == ir::Op::Value ? e->id + kAllocated + 1 : kTimeless;
  for (const ir::Expr operand : e->operands) newest = std::max(newest, age(operand));
  if (e->id >= ages_.size()) ages_.resize(e->id + 1);
  return ages_[e->id] = newest;
}

}  // namespace cudapy::check
