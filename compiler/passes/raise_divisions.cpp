#include "compiler/passes/indices.h"

#include <utility>

#include "compiler/ir/rewrite.h"

namespace cudapy::opt {

using namespace ir;

void raise_divisions(Pool& pool, Block& block) {
  Block out;
  out.statements.reserve(block.statements.size());
  for (Stmt& stmt : block.statements) {
    if (is_loop(stmt)) {
      Dependence varies;
      varies.add_defined(stmt);
      Substitution raised(pool);
      bool any = false;
      visit_nodes(stmt.blocks[0], [&](Expr e) {
        if ((e->op != Op::FloorDiv && e->op != Op::FloorMod) || (*e)[1]->op == Op::Constant || varies(e)) return;
        out.statements.push_back(let(stmt.span, pool.value(e->type), raised(e)));
        raised.bind(e, out.statements.back().results[0]);
        any = true;
      });
      if (any) raised.apply(stmt.blocks[0]);
    }
    for (Block& inner : stmt.blocks) raise_divisions(pool, inner);
    out.statements.push_back(std::move(stmt));
  }
  block.statements = std::move(out.statements);
}

}  // namespace cudapy::opt
