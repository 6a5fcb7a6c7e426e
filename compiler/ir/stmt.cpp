#include "compiler/ir/stmt.h"

#include <array>
#include <utility>

#include "compiler/ir/rewrite.h"
#include "compiler/support/diagnostic.h"

namespace cudapy::ir {

Blocks::Blocks() noexcept = default;
Blocks::Blocks(size_t count) : vector(count) {}
Blocks::Blocks(std::initializer_list<Block> blocks) : vector(blocks) {}
Blocks::Blocks(const Blocks& other) = default;
Blocks::Blocks(Blocks&& other) noexcept = default;
Blocks& Blocks::operator=(const Blocks& other) = default;
Blocks& Blocks::operator=(Blocks&& other) noexcept = default;

// It must not allocate either. So on the way down, each statement's own `blocks` keep the way back.
Blocks::~Blocks() {
  if (empty()) return;
  std::vector<Block> outer;
  while (!empty() || !outer.empty()) {
    if (empty()) {
      swap(outer);
      outer.swap(back().statements.back().blocks);
    } else if (back().statements.empty()) {
      pop_back();
    } else if (Blocks& inner = back().statements.back().blocks; inner.empty()) {
      back().statements.pop_back();
    } else {
      outer.swap(inner);
      swap(outer);
    }
  }
}

Stmt let(Span span, Expr result, Expr value) {
  return {.kind = Kind::Let, .span = span, .results = {result}, .operands = {value}};
}

Stmt load(Span span, Expr result, Expr pointer, Expr index) {
  return {.kind = Kind::Load, .span = span, .results = {result}, .operands = {pointer, index}};
}

Stmt store(Span span, Expr pointer, Expr index, Expr value) {
  return {.kind = Kind::Store, .span = span, .operands = {pointer, index, value}};
}

Stmt atomic(Span span, AtomicOp op, Expr pointer, Expr index, std::vector<Expr> values, std::vector<Expr> results) {
  values.insert(values.begin(), {pointer, index});
  return {
      .kind = Kind::Atomic, .span = span, .results = std::move(results), .operands = std::move(values), .atomic = op};
}

Stmt sync(Span span, SyncOp op, std::vector<Expr> operands, std::vector<Expr> results) {
  return {.kind = Kind::Sync, .span = span, .results = std::move(results), .operands = std::move(operands), .sync = op};
}

Stmt allocate(Span span, Expr pointer, uint32_t count) {
  return {.kind = Kind::Allocate, .span = span, .results = {pointer}, .count = count};
}

Stmt check(Expr condition, Stmt failure) {
  failure.kind = Kind::Check;
  failure.operands.insert(failure.operands.begin(), condition);
  return failure;
}

Stmt failure_of(Stmt check) {
  check.kind = Kind::Fail;
  check.operands.erase(check.operands.begin());
  return check;
}

Stmt scope(Span span, Label label, Block body, std::vector<Expr> results) {
  Stmt stmt{.kind = Kind::Scope, .span = span, .results = std::move(results), .label = label};
  stmt.blocks.push_back(std::move(body));
  return stmt;
}

Stmt for_loop(Span span, Label label, Expr counter, Expr start, Expr stop, Expr step, Block body) {
  Stmt stmt{.kind = Kind::For, .span = span, .operands = {start, stop, step}, .params = {counter}, .label = label};
  stmt.blocks.push_back(std::move(body));
  return stmt;
}

Stmt branch(Span span, Expr condition, Block then, Block otherwise, std::vector<Expr> results) {
  Stmt stmt{.kind = Kind::If, .span = span, .results = std::move(results), .operands = {condition}};
  stmt.blocks.reserve(2);
  stmt.blocks.push_back(std::move(then));
  stmt.blocks.push_back(std::move(otherwise));
  return stmt;
}

Stmt jump(Kind kind, Span span, Label label, std::vector<Expr> values) {
  return {.kind = kind, .span = span, .operands = std::move(values), .label = label};
}

std::string_view name_of(AtomicOp op) {
  constexpr std::array kNames = {"Add", "Sub", "Min", "Max", "NanMin",   "NanMax",     "And",
                                 "Or",  "Xor", "Inc", "Dec", "Exchange", "CompareSwap"};
  static_assert(kNames.size() == static_cast<size_t>(AtomicOp::CompareSwap) + 1);
  return kNames[static_cast<size_t>(op)];
}

void refuse_view() { throw InternalError("a statement is taken for one of another kind"); }

Effects effects_of(const Stmt& stmt) {
  switch (stmt.kind) {
    case Kind::Load: return {.reads = true, .sees_others = stmt.is_volatile, .is_removable = true};
    case Kind::Store: return {.writes = true};
    case Kind::Atomic: return {.reads = true, .writes = true, .sees_others = !stmt.results.empty()};
    case Kind::Sync:
      return {.synchronises = true,
              .cooperates = stmt.sync < SyncOp::FenceBlock,
              .is_barrier = stmt.sync <= SyncOp::WarpBarrier,
              .meets_block = stmt.sync <= SyncOp::BarrierOr,
              .sees_others = true};
    case Kind::Poll: return {.sees_others = true};
    case Kind::Check:
    case Kind::Fail:
    case Kind::CheckStack: return {.faults = true};
    case Kind::Let:
    case Kind::Allocate:
    case Kind::If:
    case Kind::Scope:
    case Kind::For: return {.is_removable = true};
    case Kind::Call:
    case Kind::Print:
    case Kind::Loop:
    case Kind::Exit:
    case Kind::Continue:
    case Kind::Return: break;
  }
  return {};
}

bool completes(const Stmt& stmt) {
  switch (stmt.kind) {
    case Kind::Fail:
    case Kind::Loop:
    case Kind::Exit:
    case Kind::Continue:
    case Kind::Return: return false;
    case Kind::If: return completes(stmt.blocks[0]) || completes(stmt.blocks[1]);
    case Kind::Scope: return jumps_to(stmt.blocks[0], stmt.label) || completes(stmt.blocks[0]);
    default: return true;
  }
}

bool completes(const Block& block) { return block.statements.empty() || completes(block.statements.back()); }

}  // namespace cudapy::ir
