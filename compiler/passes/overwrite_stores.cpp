#include "compiler/passes/memory.h"

#include <algorithm>
#include <utility>

#include "compiler/analysis/addresses.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr size_t kFarthest = 32;

class Overwriter {
 public:
  Overwriter(Context& context, const Block& body) : addresses_(context.module, context.facts, body) {}

  void run(Block& block) {
    auto& statements = block.statements;
    for (size_t position = 0; position < statements.size(); ++position) {
      if (statements[position].kind == Kind::Store && sink(statements, position)) statements[position].operands.clear();
      for (Block& inner : statements[position].blocks) run(inner);
    }
    std::erase_if(statements, [](const Stmt& stmt) { return stmt.kind == Kind::Store && stmt.operands.empty(); });
  }

 private:
  static bool overwrites(const Stmt& later, const Stmt& store) {
    return later.kind == Kind::Store && Access(later).is_at(store);
  }

  bool is_unaware(const Stmt& stmt, const Stmt& store) const {
    return stmt.kind == Kind::Let || (stmt.kind == Kind::Load && !stmt.is_volatile &&
                                      !addresses_.may_share_memory(Access(stmt).root(), Access(store).root()));
  }

  // Says whether the store at `position` is no longer needed there.
  bool sink(std::vector<Stmt>& statements, size_t position) {
    const Stmt& store = statements[position];
    const auto first = statements.begin() + static_cast<ptrdiff_t>(position) + 1;
    const auto limit = statements.begin() + static_cast<ptrdiff_t>(std::min(statements.size(), position + kFarthest));
    const auto next = std::find_if_not(first, limit, [&](const Stmt& stmt) { return is_unaware(stmt, store); });
    if (next == limit) return false;
    if (overwrites(*next, store)) return true;
    const auto is_overwrite = [&](const Stmt& stmt) { return overwrites(stmt, store); };
    if (next->kind != Kind::If || !(contains(next->blocks[0], is_overwrite) || contains(next->blocks[1], is_overwrite)))
      return false;
    // In an arm that overwrites it, it goes when that arm's turn comes.
    for (Block& arm : next->blocks) arm.statements.insert(arm.statements.begin(), store);
    return true;
  }

  Addresses addresses_;
};

}  // namespace

void overwrite_stores(Context& context, Block& body) { Overwriter(context, body).run(body); }

}  // namespace cudapy::opt
