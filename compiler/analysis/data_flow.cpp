#include "compiler/analysis/data_flow.h"

#include "compiler/ir/operands.h"

#include <unordered_map>

namespace cudapy::opt {

using namespace ir;

DataFlow::DataFlow(const Block& body) { add_block(body); }

DataFlow::DataFlow(const Module& module) {
  std::vector<std::vector<const Stmt*>> returns(module.functions.size());
  std::vector<const Stmt*> calls;
  for (size_t index = 0; index < module.functions.size(); ++index) {
    add_block(module.functions[index].body);
    walk(module.functions[index].body, [&](const Stmt& stmt) {
      if (stmt.kind == Kind::Return) returns[index].push_back(&stmt);
      if (stmt.kind == Kind::Call) calls.push_back(&stmt);
    });
  }
  for (const Stmt* call : calls) {
    add(module.functions[call->callee].params, call->operands);
    for (const Stmt* returned : returns[call->callee]) add(call->results, returned->operands);
  }
}

void DataFlow::add_block(const Block& body) {
  std::unordered_map<Label, const Stmt*> targets;
  const auto pass_on = [&](const Stmt& target, std::span<const Expr> values) {
    add(target.results, values);
    if (is_loop(target)) add(AnyLoop(target).carried(), values);
  };
  walk(body, [&](const Stmt& stmt) {
    if (!stmt.blocks.empty()) targets[stmt.label] = &stmt;
    for (const Block& block : stmt.blocks) pass_on(stmt, block.yields);
    switch (stmt.kind) {
      case Kind::Let:
      case Kind::Loop: return pass_on(stmt, stmt.operands);
      case Kind::For:
        sources_[ForLoop(stmt).counter()] = {ForLoop(stmt).start(), ForLoop(stmt).step()};
        return pass_on(stmt, ForLoop(stmt).initial());
      case Kind::Exit:
      case Kind::Continue: return pass_on(*targets.at(stmt.label), stmt.operands);
      default: return;
    }
  });
}

void DataFlow::add(std::span<const Expr> targets, std::span<const Expr> from) {
  for (size_t i = 0; i < std::min(from.size(), targets.size()); ++i) sources_[targets[i]].push_back(from[i]);
}

const std::vector<Expr>& DataFlow::sources(Expr value) const {
  static const std::vector<Expr> none;
  const auto found = value->op == Op::Value ? sources_.find(value) : sources_.end();
  return found != sources_.end() ? found->second : none;
}

std::vector<Expr> DataFlow::roots(std::vector<Expr> pointers) const {
  return origins(std::move(pointers), [](Expr e, size_t index) { return (*e)[index]->type.is_pointer(); });
}

}  // namespace cudapy::opt
