#include "compiler/passes/lowering.h"

#include "compiler/ir/rewrite.h"

namespace cudapy::opt {

void flatten_axes(ir::Module& module) {
  ir::Pool& pool = *module.pool;
  const auto rule = [&](ir::Expr e) {
    return e->op == ir::Op::Axis ? pool.add((*e)[0], pool.mul((*e)[1], (*e)[2])) : e;
  };
  ir::ExprMap done;
  for (ir::Function& function : module.functions)
    walk_uses(function.body, [&](ir::Expr& e) { e = transform(pool, e, done, rule); });
}

}  // namespace cudapy::opt
