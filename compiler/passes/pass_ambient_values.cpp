#include "compiler/passes/lowering.h"

#include <array>
#include <map>
#include <tuple>

#include "compiler/ir/print.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

using Leaves = std::map<std::tuple<Op, uint64_t, Scalar>, Expr>;

std::string parameter_name(const Module& module, Expr leaf) {
  if (leaf->op == Op::Slot) return slot_name(module, static_cast<uint32_t>(leaf->payload));
  constexpr std::array kNames = {"id",        "gridsize.", "threadIdx.", "blockIdx.",
                                 "blockDim.", "gridDim.",  "laneid",     "thread"};
  static_assert(kNames.size() == static_cast<size_t>(Special::Thread) + 1);
  const std::string name = kNames.at(static_cast<size_t>(leaf->special()));
  return leaf->special() < Special::Lane ? name + "xyz"[leaf->axis()] : name;
}

std::vector<Leaves> ambient_values(const Module& module) {
  std::vector<Leaves> used(module.functions.size());
  std::vector<std::vector<size_t>> callers(used.size());
  std::vector<size_t> pending;
  for (size_t index = 1; index < used.size(); ++index) {
    visit_nodes(module.functions[index].body, [&](Expr e) {
      if (e->op == Op::Slot || e->op == Op::Special) used[index][{e->op, e->payload, e->type.scalar}] = e;
    });
    walk(module.functions[index].body, [&](const Stmt& stmt) {
      if (stmt.kind == Kind::Call) callers[stmt.callee].push_back(index);
    });
    pending.push_back(index);
  }
  while (!pending.empty()) {
    const size_t callee = pending.back();
    pending.pop_back();
    for (const size_t caller : callers[callee]) {
      const size_t before = used[caller].size();
      if (caller != callee) used[caller].insert(used[callee].begin(), used[callee].end());
      if (used[caller].size() != before) pending.push_back(caller);
    }
  }
  return used;
}

}  // namespace

void pass_ambient_values(Module& module) {
  if (module.functions.size() == 1) return;
  Pool& pool = *module.pool;
  const std::vector<Leaves> used = ambient_values(module);
  for (size_t index = 0; index < used.size(); ++index) {
    Function& function = module.functions[index];
    walk(function.body, [&](Stmt& stmt) {
      if (stmt.kind != Kind::Call) return;
      for (const auto& [key, leaf] : used[stmt.callee]) {
        stmt.operands.push_back(leaf->type == kThread ? pool.enter_call(leaf, stmt.call_site) : leaf);
      }
    });
    Substitution substitution(pool);
    for (const auto& [key, leaf] : used[index]) {
      function.params.push_back(pool.value(leaf->type, parameter_name(module, leaf)));
      substitution.bind(leaf, function.params.back());
    }
    substitution.apply(function.body);
  }
}

}  // namespace cudapy::opt
