#include "compiler/analysis/variation.h"

#include "compiler/ir/operands.h"

namespace cudapy::opt {
namespace {

using namespace ir;

void follow(const Block& block, Dependence& varies) {
  for (const Stmt& stmt : block.statements) {
    const bool operands_vary = varies.any(stmt.kind == Kind::For ? ForLoop(stmt).range() : std::span(stmt.operands));
    // What a loop carries is taken to vary, which spares a search for a fixed point.
    for (size_t i = 0; i < stmt.params.size(); ++i) {
      if (operands_vary || stmt.kind == Kind::Loop || i > 0) varies.add(stmt.params[i]);
    }
    bool results_vary = operands_vary || (stmt.kind != Kind::Let && stmt.kind != Kind::Load && stmt.kind != Kind::If);
    for (const Block& inner : stmt.blocks) {
      follow(inner, varies);
      results_vary |= varies.any(inner.yields);
    }
    if (results_vary) varies.add(stmt.results);
  }
}

}  // namespace

Dependence variation_with(const std::vector<Expr>& leaves, const Block& body) {
  Dependence varies;
  varies.add(leaves);
  follow(body, varies);
  return varies;
}

std::vector<Expr> thread_indices(Pool& pool) {
  return {pool.special(Special::GlobalIndex, 0), pool.special(Special::GlobalIndex, 1),
          pool.special(Special::GlobalIndex, 2)};
}

}  // namespace cudapy::opt
