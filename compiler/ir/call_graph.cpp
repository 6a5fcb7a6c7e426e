#include "compiler/ir/call_graph.h"

#include <algorithm>
#include <utility>

namespace cudapy::ir {
namespace {

/// Tarjan's strongly connected components.
class CallGraphBuilder {
 public:
  explicit CallGraphBuilder(const Module& module) : module_(module), marks_(module.functions.size()) {
    graph_.callers.resize(marks_.size());
    graph_.recursive.resize(marks_.size());
  }

  CallGraph build() {
    visit(0);
    return std::move(graph_);
  }

 private:
  struct Mark {
    uint32_t order = 0;
    uint32_t lowest = 0;
    bool on_stack = false;
  };

  void visit(uint32_t function) {
    Mark& mark = marks_[function];
    mark.order = mark.lowest = ++visited_;
    mark.on_stack = true;
    stack_.push_back(function);
    walk(module_.functions[function].body, [&](const Stmt& stmt) {
      if (stmt.kind != Kind::Call) return;
      ++graph_.callers[stmt.callee];
      if (marks_[stmt.callee].order == 0) visit(stmt.callee);
      if (!marks_[stmt.callee].on_stack) return;
      mark.lowest = std::min(mark.lowest, marks_[stmt.callee].lowest);
      graph_.recursive[function] = true;
    });
    for (; mark.lowest == mark.order && mark.on_stack; stack_.pop_back()) {
      marks_[stack_.back()].on_stack = false;
      graph_.callees_first.push_back(stack_.back());
    }
  }

  const Module& module_;
  std::vector<Mark> marks_;
  std::vector<uint32_t> stack_;
  uint32_t visited_ = 0;
  CallGraph graph_;
};

}  // namespace

bool CallGraph::has_recursion() const { return std::find(recursive.begin(), recursive.end(), true) != recursive.end(); }

CallGraph call_graph_of(const Module& module) { return CallGraphBuilder(module).build(); }

}  // namespace cudapy::ir
