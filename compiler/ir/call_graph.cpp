#include "compiler/ir/call_graph.h"

#include <algorithm>
#include <utility>

namespace cudapy::ir {
namespace {

/// Tarjan's strongly connected components.
struct CallGraphBuilder {
  struct Mark {
    uint32_t order = 0;
    uint32_t lowest = 0;
    bool on_stack = false;
  };

  void visit(uint32_t function) {
    Mark& mark = marks[function];
    mark.order = mark.lowest = ++visited;
    mark.on_stack = true;
    stack.push_back(function);
    walk(module.functions[function].body, [&](const Stmt& stmt) {
      if (stmt.kind != Kind::Call) return;
      ++graph.callers[stmt.callee];
      if (marks[stmt.callee].order == 0) visit(stmt.callee);
      if (!marks[stmt.callee].on_stack) return;
      mark.lowest = std::min(mark.lowest, marks[stmt.callee].lowest);
      graph.recursive[function] = true;
    });
    for (; mark.lowest == mark.order && mark.on_stack; stack.pop_back()) {
      marks[stack.back()].on_stack = false;
      graph.callees_first.push_back(stack.back());
    }
  }

  const Module& module;
  std::vector<Mark> marks = std::vector<Mark>(module.functions.size());
  CallGraph graph{std::vector<uint32_t>(marks.size()), std::vector<bool>(marks.size())};
  std::vector<uint32_t> stack;
  uint32_t visited = 0;
};

}  // namespace

bool CallGraph::has_recursion() const { return std::ranges::find(recursive, true) != recursive.end(); }

CallGraph call_graph_of(const Module& module) {
  CallGraphBuilder builder{module};
  builder.visit(0);
  return std::move(builder.graph);
}

}  // namespace cudapy::ir
