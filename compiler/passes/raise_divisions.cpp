#include "compiler/passes/indices.h"

#include <utility>

#include "compiler/ir/rewrite.h"

namespace cudapy::opt {

using namespace ir;

void raise_divisions(Pool& pool, Block& block) {
  for (Stmt& stmt : std::exchange(block.statements, {})) {
    if (is_loop(stmt)) {
      Dependence varies;
      varies.add_defined(stmt);
      Substitution raised(pool);
      bool any = false;
      visit_nodes(stmt.blocks[0], [&](Expr e) {
        if ((e->op != Op::FloorDiv && e->op != Op::FloorMod) || (*e)[1]->op == Op::Constant || varies(e)) return;
        block.statements.push_back(let(stmt.span, pool.value(e->type), raised(e)));
        raised.bind(e, block.statements.back().results[0]);
        any = true;
      });
      if (any) raised.apply(stmt.blocks[0]);
    }
    for (Block& inner : stmt.blocks) raise_divisions(pool, inner);
    block.statements.push_back(std::move(stmt));
  }
}

}  // namespace cudapy::opt
