#include "compiler/passes/tidy.h"

#include "compiler/ir/rewrite.h"
#include "compiler/passes/convert_branches.h"
#include "compiler/passes/overwrite_stores.h"
#include "compiler/passes/remove_jumps.h"
#include "compiler/passes/share_loads.h"
#include "compiler/passes/simplify.h"

namespace cudapy::opt {

void tidy(Context& context, ir::Block& body) {
  remove_jumps(context.pool, body);
  simplify(context.pool, context.givens, body);
  // Shared loads make checks and addresses equal, and leave arms light enough to convert; the simplifier sees to that.
  const size_t before = ir::count_statements(body);
  const bool branches = ir::contains(body, ir::Kind::If);
  if (context.runs(Pass::ShareLoads)) share_loads(context, body);
  if (context.runs(Pass::OverwriteStores)) overwrite_stores(context, body);
  if (context.runs(Pass::ConvertBranches)) convert_branches(context.pool, body);
  if (branches || ir::count_statements(body) != before) simplify(context.pool, context.givens, body);
}

}  // namespace cudapy::opt
