#include "compiler/ir/stmt.h"

#include <utility>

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

bool completes(const Stmt& stmt) {
  switch (stmt.kind) {
    case Kind::Fail:
    case Kind::Loop:
    case Kind::Exit:
    case Kind::Continue:
    case Kind::Return: return false;
    case Kind::If: return completes(stmt.blocks[0]) || completes(stmt.blocks[1]);
    case Kind::Scope: {
      bool exits = false;
      walk(stmt.blocks[0], [&](const Stmt& inner) { exits |= inner.kind == Kind::Exit && inner.label == stmt.label; });
      return exits || completes(stmt.blocks[0]);
    }
    default: return true;
  }
}

bool completes(const Block& block) { return block.statements.empty() || completes(block.statements.back()); }

}  // namespace cudapy::ir
