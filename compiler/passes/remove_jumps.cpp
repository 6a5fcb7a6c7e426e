#include "compiler/passes/control_flow.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// Each jump removed nests the rest one level deeper, and later passes recurse on that.
constexpr int kMaxNesting = 24;

bool is_jump_to(const Stmt& stmt, Label label) { return jumps_to_label(stmt) && stmt.label == label; }

/// Rewrites blocks whose end is the same place as a jump to `label`, with values like `outcome`.
class TailJumps {
 public:
  TailJumps(Pool& pool, Label label, std::vector<Expr> outcome)
      : pool_(pool), label_(label), outcome_(std::move(outcome)) {}

  void remove(Block& block, int depth) {
    auto& statements = block.statements;
    const auto first = std::ranges::find_if(statements, [&](const Stmt& stmt) {
      const auto jumps = [&](const Block& inner) { return jumps_to(inner, label_); };
      return is_jump_to(stmt, label_) || std::ranges::any_of(stmt.blocks, jumps);
    });
    if (first == statements.end()) return;
    if (is_jump_to(*first, label_)) {
      block.yields = std::move(first->operands);
      statements.pop_back();
      return;
    }
    if (first->kind != Kind::If || depth >= kMaxNesting) return;
    const auto after = std::next(first);
    if (completes(first->blocks[0]) && completes(first->blocks[1]) && after != statements.end()) return;

    Block rest{{std::make_move_iterator(after), std::make_move_iterator(statements.end())}, std::move(block.yields)};
    statements.erase(after, statements.end());
    Stmt& branch = statements.back();
    for (Block& arm : branch.blocks) {
      if (completes(arm)) append_rest(arm, branch, rest);
      remove(arm, depth + 1);
    }
    branch.results = Substitution(pool_).renew(outcome_);
    block.yields = completes(branch) ? branch.results : std::vector<Expr>();
  }

 private:
  void append_rest(Block& arm, const Stmt& branch, Block& rest) {
    Substitution results(pool_);
    const std::vector<Expr> named = results.renew(branch.results);
    append_lets(arm, branch.span, named, arm.yields);
    Block moved{std::exchange(rest.statements, {}), rest.yields};
    if (!named.empty()) results.apply(moved);
    arm.yields = splice(arm, std::move(moved));
  }

  Pool& pool_;
  Label label_;
  std::vector<Expr> outcome_;
};

void remove_in(Pool& pool, Block& block, int depth) {
  for (Stmt& stmt : std::exchange(block.statements, {})) {
    for (Block& inner : stmt.blocks) remove_in(pool, inner, depth + 1);
    if (stmt.kind == Kind::Scope || is_loop(stmt)) {
      TailJumps(pool, stmt.label, stmt.kind == Kind::Loop ? stmt.params : stmt.results).remove(stmt.blocks[0], depth);
    }
    if (stmt.kind != Kind::Scope || jumps_to(stmt.blocks[0], stmt.label)) {
      block.statements.push_back(std::move(stmt));
      continue;
    }
    append_lets(block, stmt.span, stmt.results, splice(block, std::move(stmt.blocks[0])));
  }
}

}  // namespace

void remove_jumps(Pool& pool, Block& body) { remove_in(pool, body, 0); }

Block returning_to(Label label, Block body) {
  walk(body, [&](Stmt& stmt) {
    if (stmt.kind == Kind::Return) stmt = jump(Kind::Exit, stmt.span, label, stmt.operands);
  });
  return body;
}

void enclose_returns(Module& module) {
  Function& kernel = module.kernel();
  if (!contains(kernel.body, Kind::Return)) return;
  const Label label = module.pool->label();
  Block body = returning_to(label, std::exchange(kernel.body, {}));
  kernel.body.statements.push_back(scope(kernel.span, label, std::move(body)));
}

}  // namespace cudapy::opt
