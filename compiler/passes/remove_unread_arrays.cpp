#include "compiler/passes/memory.h"

#include "compiler/ir/rewrite.h"
#include "compiler/passes/simplify.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// Every use counts, except as the array that a store writes.
void note_uses(const Block& block, ExprSet& used) {
  const auto note = [&](Expr e) { visit_once(e, used, [](Expr) {}); };
  for (const Stmt& stmt : block.statements) {
    const bool is_store = stmt.kind == Kind::Store;
    for (size_t i = is_store ? 1 : 0; i < stmt.operands.size(); ++i) note(stmt.operands[i]);
    if (is_store) {
      Expr pointer = Access(stmt).pointer();
      for (; pointer->op == Op::Advance; pointer = (*pointer)[0]) note((*pointer)[1]);
      if (pointer->op != Op::Value) note(pointer);
    }
    for (const Block& inner : stmt.blocks) note_uses(inner, used);
  }
  for (const Expr yielded : block.yields) note(yielded);
}

void remove_stores(Block& block, const ExprSet& unread) {
  std::erase_if(block.statements,
                [&](const Stmt& stmt) { return stmt.kind == Kind::Store && unread.contains(Access(stmt).root()); });
  for (Stmt& stmt : block.statements) {
    for (Block& inner : stmt.blocks) remove_stores(inner, unread);
  }
}

}  // namespace

void remove_unread_arrays(Block& body) {
  if (!contains(body, Kind::Allocate)) return;
  ExprSet used;
  note_uses(body, used);
  ExprSet unread;
  walk(body, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::Allocate && !used.contains(stmt.results[0])) unread.insert(stmt.results[0]);
  });
  remove_stores(body, unread);
  remove_dead_code(body);
}

}  // namespace cudapy::opt
