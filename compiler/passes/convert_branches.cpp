#include "compiler/passes/control_flow.h"

#include <algorithm>
#include <utility>

#include "compiler/analysis/weight.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr int kCheapArms = 18;
constexpr ptrdiff_t kLongestLead = 32;

bool is_let(const Stmt& stmt) { return stmt.kind == Kind::Let; }

bool same_address(const Stmt& a, const Stmt& b) {
  return a.kind == b.kind && Access(a).is_at(b) && a.misaligned == b.misaligned && !a.is_volatile && !b.is_volatile;
}

// The end of the statements at the start of `arm` that only read.
auto end_of_lead(Block& arm) {
  const auto limit = arm.statements.begin() + std::min<ptrdiff_t>(kLongestLead, std::ssize(arm.statements));
  return std::find_if(arm.statements.begin(), limit,
                      [](const Stmt& stmt) { return !is_let(stmt) && (stmt.kind != Kind::Load || stmt.is_volatile); });
}

void raise_loads(Stmt& branch, Block& out) {
  Block& second = branch.blocks[1];
  const auto first_end = end_of_lead(branch.blocks[0]);
  for (auto ours = branch.blocks[0].statements.begin(); ours != first_end; ++ours) {
    if (ours->kind != Kind::Load) continue;
    const auto second_end = end_of_lead(second);
    const auto theirs =
        std::find_if(second.statements.begin(), second_end, [&](const Stmt& s) { return same_address(*ours, s); });
    if (theirs == second_end) continue;
    ours->in_range &= theirs->in_range;
    *theirs = let(theirs->span, theirs->results[0], ours->results[0]);
    out.statements.push_back(*ours);
    ours->results.clear();
  }
  std::erase_if(branch.blocks[0].statements,
                [](const Stmt& stmt) { return stmt.kind == Kind::Load && stmt.results.empty(); });
}

// Gives the stores in reverse order.
std::vector<Stmt> sink_stores(Pool& pool, Stmt& branch) {
  std::vector<Stmt> sunk;
  auto& first = branch.blocks[0].statements;
  auto& second = branch.blocks[1].statements;
  for (;;) {
    const auto ours = std::find_if_not(first.rbegin(), first.rend(), is_let);
    const auto theirs = std::find_if_not(second.rbegin(), second.rend(), is_let);
    if (ours == first.rend() || theirs == second.rend() || ours->kind != Kind::Store || !same_address(*ours, *theirs))
      return sunk;
    branch.blocks[0].yields.push_back(Access(*ours).value());
    branch.blocks[1].yields.push_back(Access(*theirs).value());
    branch.results.push_back(pool.value(Access(*ours).value()->type));
    Access(sunk.emplace_back(*ours)).value() = branch.results.back();
    first.erase(std::next(ours).base());
    second.erase(std::next(theirs).base());
  }
}

bool is_cheap(const Stmt& branch) {
  const auto only_computes = [](const Stmt& stmt) {
    return is_let(stmt) || (stmt.kind == Kind::Check && stmt.has_quick_test);
  };
  for (const Block& arm : branch.blocks) {
    if (!std::ranges::all_of(arm.statements, only_computes)) return false;
  }
  return weight_of(branch.blocks[0]) + weight_of(branch.blocks[1]) <= kCheapArms;
}

}  // namespace

void predicate_check(Pool& pool, Expr guard, Stmt& check) {
  const Expr condition = Check(check).condition();
  const Expr skipped = pool.logical_not(guard);
  if (!check.has_quick_test) {
    Check(check).condition() = pool.either(skipped, condition);
  } else if (condition->op == Op::Or) {
    Check(check).condition() = pool.either((*condition)[0], pool.either(skipped, (*condition)[1]));
  } else {
    Check(check).condition() = pool.either(condition, skipped);
  }
}

void convert_branches(Pool& pool, Block& body) {
  for (Stmt& stmt : std::exchange(body.statements, {})) {
    for (Block& inner : stmt.blocks) convert_branches(pool, inner);
    if (stmt.kind != Kind::If) {
      body.statements.push_back(std::move(stmt));
      continue;
    }
    raise_loads(stmt, body);
    const std::vector<Stmt> sunk = sink_stores(pool, stmt);
    if (is_cheap(stmt)) {
      for (const int arm : {0, 1}) {
        const Expr taken = arm == 0 ? Branch(stmt).condition() : pool.logical_not(Branch(stmt).condition());
        for (Stmt& inner : stmt.blocks[arm].statements) {
          if (inner.kind == Kind::Check) predicate_check(pool, taken, inner);
        }
      }
      const std::vector<Expr> then = splice(body, std::move(stmt.blocks[0]));
      const std::vector<Expr> otherwise = splice(body, std::move(stmt.blocks[1]));
      for (size_t i = 0; i < then.size(); ++i) {
        body.statements.push_back(
            let(stmt.span, stmt.results[i], pool.select(Branch(stmt).condition(), then[i], otherwise[i])));
      }
    } else {
      body.statements.push_back(std::move(stmt));
    }
    body.statements.insert(body.statements.end(), sunk.rbegin(), sunk.rend());
  }
}

}  // namespace cudapy::opt
