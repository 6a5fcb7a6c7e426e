#include "compiler/passes/control_flow.h"

#include "compiler/ir/operands.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr ptrdiff_t kLongestGroup = 32;

bool can_group(const Stmt& stmt) {
  return stmt.kind == Kind::Check && stmt.has_quick_test && Check(stmt).condition()->op == Op::Or;
}

}  // namespace

void group_checks(Pool& pool, Block& body) {
  for (Stmt& stmt : body.statements) {
    for (Block& inner : stmt.blocks) group_checks(pool, inner);
  }
  if (std::ranges::none_of(body.statements, can_group)) return;
  std::vector<Stmt> out;
  for (auto next = body.statements.begin(); next != body.statements.end();) {
    auto end = std::find_if_not(next, next + std::min(kLongestGroup, body.statements.end() - next), can_group);
    if (end == next) {
      out.push_back(std::move(*next++));
      continue;
    }
    ExprSet tests;
    Expr all_pass = pool.boolean(true);
    for (auto check = next; check != end; ++check) {
      const Expr test = (*Check(*check).condition())[0];
      if (tests.insert(test)) all_pass = pool.both(all_pass, test);
      check->has_quick_test = false;
    }
    // The index in `bins[int(x)]` needs no branch of its own.
    if (end != body.statements.end() && end->kind == Kind::Check && Check(*end).condition()->op == Op::InBounds)
      all_pass = pool.both(all_pass, Check(*end++).condition());
    const Span span = next->span;
    out.push_back(
        branch(span, pool.logical_not(all_pass), {{std::make_move_iterator(next), std::make_move_iterator(end)}}, {}));
    next = end;
  }
  body.statements = std::move(out);
}

}  // namespace cudapy::opt
