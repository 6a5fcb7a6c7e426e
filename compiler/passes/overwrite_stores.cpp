#include "compiler/passes/memory.h"

#include <algorithm>

#include "compiler/analysis/addresses.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr size_t kFarthest = 32;

// Says whether the store at `position` is no longer needed there.
bool sink_store(const Addresses& addresses, std::vector<Stmt>& statements, size_t position) {
  const Stmt& store = statements[position];
  const auto is_unaware = [&](const Stmt& stmt) {
    return stmt.kind == Kind::Let || (stmt.kind == Kind::Load && !stmt.is_volatile &&
                                      !addresses.may_share_memory(Access(stmt).root(), Access(store).root()));
  };
  const auto overwrites = [&](const Stmt& stmt) { return stmt.kind == Kind::Store && Access(stmt).is_at(store); };
  const auto first = statements.begin() + static_cast<ptrdiff_t>(position) + 1;
  const auto limit = statements.begin() + static_cast<ptrdiff_t>(std::min(statements.size(), position + kFarthest));
  const auto next = std::find_if_not(first, limit, is_unaware);
  if (next == limit) return false;
  if (overwrites(*next)) return true;
  if (next->kind != Kind::If || !(contains(next->blocks[0], overwrites) || contains(next->blocks[1], overwrites)))
    return false;
  // In an arm that overwrites it, it goes when that arm's turn comes.
  for (Block& arm : next->blocks) arm.statements.insert(arm.statements.begin(), store);
  return true;
}

void overwrite_in(const Addresses& addresses, Block& block) {
  for (size_t position = 0; position < block.statements.size(); ++position) {
    Stmt& stmt = block.statements[position];
    if (stmt.kind == Kind::Store && sink_store(addresses, block.statements, position)) stmt.operands.clear();
    for (Block& inner : stmt.blocks) overwrite_in(addresses, inner);
  }
  std::erase_if(block.statements, [](const Stmt& stmt) { return stmt.kind == Kind::Store && stmt.operands.empty(); });
}

}  // namespace

void overwrite_stores(Context& context, Block& body) { overwrite_in({context.module, context.facts, body}, body); }

}  // namespace cudapy::opt
