#include "compiler/ir/rewrite.h"

#include <iterator>

namespace cudapy::ir {
namespace {

bool has_label(Kind kind) { return kind == Kind::Scope || kind == Kind::For || kind == Kind::Loop; }

bool leaves(const Stmt& stmt, std::vector<Label>& inside) {
  if (stmt.kind == Kind::Return) return true;
  if (jumps_to_label(stmt)) return std::ranges::find(inside, stmt.label) == inside.end();
  if (has_label(stmt.kind)) inside.push_back(stmt.label);
  for (const Block& block : stmt.blocks) {
    for (const Stmt& inner : block.statements) {
      if (leaves(inner, inside)) return true;
    }
  }
  if (has_label(stmt.kind)) inside.pop_back();
  return false;
}

}  // namespace

void Substitution::bind(std::span<const Expr> from, std::span<const Expr> to) {
  for (size_t i = 0; i < to.size(); ++i) bind(from[i], to[i]);
}

std::vector<Expr> Substitution::renew(std::span<const Expr> values) {
  std::vector<Expr> renewed;
  renewed.reserve(values.size());
  for (const Expr value : values) renewed.push_back(pool_->value(value->type, value->name));
  bind(values, renewed);
  return renewed;
}

Expr Substitution::operator()(Expr e) {
  return transform(*pool_, e, done_, [](Expr same) { return same; });
}

std::vector<Expr> Substitution::operator()(std::vector<Expr> exprs) {
  for (Expr& e : exprs) e = (*this)(e);
  return exprs;
}

void Substitution::apply(Block& block) {
  walk_uses(block, [this](Expr& e) { e = (*this)(e); });
}

Stmt Substitution::clone(const Stmt& stmt) {
  Stmt copy = header_of(stmt);
  copy.operands = (*this)(stmt.operands);
  if (has_label(stmt.kind)) copy.label = labels_[stmt.label] = pool_->label();
  if (jumps_to_label(stmt) && labels_.contains(stmt.label)) copy.label = labels_[stmt.label];
  copy.params = renew(stmt.params);
  for (const Block& inner : stmt.blocks) copy.blocks.push_back(clone(inner));
  copy.results = renew(stmt.results);
  return copy;
}

Block Substitution::clone(const Block& block) {
  Block copy;
  copy.statements.reserve(block.statements.size());
  for (const Stmt& stmt : block.statements) copy.statements.push_back(clone(stmt));
  copy.yields = (*this)(block.yields);
  return copy;
}

void Dependence::add(std::span<const Expr> leaves) {
  for (const Expr leaf : leaves) add(leaf);
}

void Dependence::add_defined(const Stmt& stmt) {
  add(stmt.results);
  add(stmt.params);
  for (const Block& block : stmt.blocks) {
    for (const Stmt& inner : block.statements) add_defined(inner);
  }
}

bool Dependence::operator()(Expr e) {
  if (const auto found = known_.find(e); found != known_.end()) return found->second;
  if (e->operands.empty()) return false;
  const bool depends = any(e->operands);
  return known_[e] = depends;
}

bool Dependence::any(std::span<const Expr> exprs) {
  return std::ranges::any_of(exprs, [this](Expr e) { return (*this)(e); });
}

Stmt header_of(const Stmt& stmt) {
  return {stmt.kind,          stmt.span,
          stmt.results,       stmt.operands,
          stmt.params,        {},
          stmt.label,         stmt.site,
          stmt.callee,        stmt.call_site,
          stmt.count,         stmt.atomic,
          stmt.sync,          stmt.misaligned,
          stmt.is_volatile,   stmt.in_range,
          stmt.proven,        stmt.no_unroll,
          stmt.likely,        stmt.has_quick_test,
          stmt.tile_thread,   stmt.update,
          stmt.update_number, stmt.overflow_mark,
          stmt.list_mark,     stmt.statement,
          stmt.in_update,     stmt.updated_operand,
          stmt.unrolls_late};
}

std::vector<Expr> splice(Block& to, Block from) {
  std::move(from.statements.begin(), from.statements.end(), std::back_inserter(to.statements));
  return std::move(from.yields);
}

void append_lets(Block& to, Span span, std::span<const Expr> names, std::span<const Expr> values) {
  for (size_t i = 0; i < values.size(); ++i) to.statements.push_back(let(span, names[i], values[i]));
}

size_t count_statements(const Block& block) {
  size_t count = 0;
  walk(block, [&](const Stmt&) { ++count; });
  return count;
}

void settle_updates(Block& body, FunctionRef<int(Stmt&)> choose) {
  if (!contains(body, is_update)) return;
  for (Stmt& stmt : std::exchange(body.statements, {})) {
    const int arm = is_update(stmt) ? choose(stmt) : -1;
    for (Block& inner : stmt.blocks) settle_updates(inner, choose);
    if (arm < 0) {
      body.statements.push_back(std::move(stmt));
    } else {
      splice(body, std::move(stmt.blocks[arm]));
    }
  }
}

bool jumps_to(const Block& block, Label label) {
  return contains(block, [label](const Stmt& stmt) { return jumps_to_label(stmt) && stmt.label == label; });
}

bool jumps_out(const Stmt& stmt) {
  std::vector<Label> inside;
  return leaves(stmt, inside);
}

bool jumps_out(const Block& block) {
  return std::ranges::any_of(block.statements, [](const Stmt& s) { return jumps_out(s); });
}

}  // namespace cudapy::ir
