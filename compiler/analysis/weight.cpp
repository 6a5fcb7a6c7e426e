#include "compiler/analysis/weight.h"

#include <map>

#include "compiler/analysis/addresses.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

int weight_of_node(Expr e) {
  if (e->operands.empty() || e->op == Op::Convert || e->op == Op::Bitcast || !e->type.is_number()) return 0;
  const int precision = e->type == kFloat64 ? 2 : 1;
  switch (e->op) {
    case Op::Math: {
      const int cost = describe(e->math()).cost;
      return cost > 1 ? cost * precision : cost;
    }
    case Op::Div: return 10 * precision;
    case Op::Power: return 20;
    case Op::FloorDiv:
    case Op::FloorMod: return e->type.is_float() ? 40 : (*e)[1]->op == Op::Constant ? 2 : 20;
    default: return 1;
  }
}

void add_weight(const Block& block, ExprSet& seen, int& total) {
  const auto add = [&](Expr e) { visit_once(e, seen, [&](Expr node) { total += weight_of_node(node); }); };
  for (const Stmt& stmt : block.statements) {
    // Only its quick test is made as a rule, and it shares a branch with others.
    if (stmt.kind == Kind::Check && stmt.has_quick_test) {
      total += 2;
      continue;
    }
    if (stmt.kind == Kind::Check) {
      add(Check(stmt).condition());
    } else {
      for (const Expr operand : is_access(stmt) ? Access(stmt).values() : std::span(stmt.operands)) add(operand);
    }
    total += stmt.kind == Kind::Let ? 0 : is_access(stmt) ? 2 : stmt.kind == Kind::Call ? 40 : 6;
    for (const Block& inner : stmt.blocks) add_weight(inner, seen, total);
  }
  for (const Expr yielded : block.yields) add(yielded);
}

}  // namespace

int weight_of(const Block& block) {
  ExprSet seen;
  int total = 0;
  add_weight(block, seen, total);
  return total;
}

int weight_in_tile(const Module& module, const Facts& facts, const Block& block) {
  constexpr int kNarrowestWindow = 5;
  Addresses addresses(module, facts, block);
  std::map<std::pair<Expr, Expr>, int> stretches;
  for (const Stmt& stmt : block.statements) {
    const Address address = stmt.kind == Kind::Load ? addresses.of(stmt) : Address();
    if (address.symbolic != nullptr) ++stretches[{address.root, address.symbolic}];
  }
  int weight = weight_of(block);
  for (const auto& [stretch, loads] : stretches) weight -= loads >= kNarrowestWindow ? 2 * (loads - 1) : 0;
  return weight;
}

int64_t registers_for(const std::vector<Expr>& values) {
  int64_t bytes = 0;
  for (const Expr value : values) bytes += size_bytes(value->type.scalar);
  return (bytes + 3) / 4;
}

}  // namespace cudapy::opt
