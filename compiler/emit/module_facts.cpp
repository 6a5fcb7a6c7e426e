#include "compiler/emit/module_facts.h"

#include <algorithm>
#include <unordered_set>

namespace cudapy::emit {
namespace {

// Return addresses, alignment, and the frames of the math library and of the fault report.
constexpr int64_t kLeafCallBytes = 192;
// A frame saves at most 255 registers; the rest is room for spills.
constexpr int64_t kMaxSavedBytes = 4096;
constexpr int64_t kMaxMarginBytes = 1 << 30;

/// Supposes that half of a function's values, at 8 bytes each, end up on the stack.
int64_t saved_bytes(const ir::Function& function) {
  std::unordered_set<ir::Expr> seen;
  std::vector<ir::Expr> pending;
  ir::walk_uses(function.body, [&](ir::Expr e) { pending.push_back(e); });
  while (!pending.empty()) {
    const ir::Expr e = pending.back();
    pending.pop_back();
    if (e->op == ir::Op::Constant || !seen.insert(e).second) continue;
    pending.insert(pending.end(), e->operands.begin(), e->operands.end());
  }
  return 4 * static_cast<int64_t>(seen.size());
}

/// Tarjan's strongly connected components, with the frame of each function and of all that it may inline.
class CallGraphBuilder {
 public:
  explicit CallGraphBuilder(const ir::Module& module) : module_(module), nodes_(module.functions.size()) {}

  CallGraph build() {
    visit(0);
    CallGraph graph;
    for (uint32_t i = 0; i < nodes_.size(); ++i) {
      graph.reachable.push_back(nodes_[i].order != 0);
      graph.recursive.push_back(nodes_[i].recursive);
    }
    if (std::find(graph.recursive.begin(), graph.recursive.end(), true) == graph.recursive.end()) return graph;
    // Only calls within a cycle are checked, so the way to the first of them must fit as well.
    int64_t recursive_frame = 0;
    int64_t other_frame = 0;
    for (uint32_t i = 1; i < nodes_.size(); ++i) {
      int64_t& largest = nodes_[i].recursive ? recursive_frame : other_frame;
      if (graph.reachable[i]) largest = std::max(largest, frame_of(i).total());
    }
    const int64_t margin = kLeafCallBytes + recursive_frame + other_frame;
    graph.stack_margin_bytes = static_cast<uint32_t>(std::min(margin, kMaxMarginBytes));
    return graph;
  }

 private:
  struct Frame {
    int64_t arrays = 0;
    int64_t saved = 0;

    int64_t total() const { return arrays + saved; }
  };

  struct Node {
    uint32_t order = 0;
    uint32_t lowest = 0;
    bool on_stack = false;
    bool recursive = false;
    std::optional<Frame> frame;
  };

  void visit(uint32_t function) {
    Node& node = nodes_[function];
    node.order = node.lowest = ++visited_;
    node.on_stack = true;
    stack_.push_back(function);
    ir::walk(module_.functions[function].body, [&](const ir::Stmt& stmt) {
      if (stmt.kind != ir::Kind::Call) return;
      if (nodes_[stmt.index].order == 0) visit(stmt.index);
      if (!nodes_[stmt.index].on_stack) return;
      node.lowest = std::min(node.lowest, nodes_[stmt.index].lowest);
      node.recursive = true;
    });
    while (node.lowest == node.order && node.on_stack) {
      nodes_[stack_.back()].on_stack = false;
      stack_.pop_back();
    }
  }

  Frame frame_of(uint32_t function) {
    std::optional<Frame>& known = nodes_[function].frame;
    if (known) return *known;
    Frame frame{.saved = saved_bytes(module_.functions[function])};
    ir::walk(module_.functions[function].body, [&](const ir::Stmt& stmt) {
      Frame more;
      if (stmt.kind == ir::Kind::Allocate)
        more.arrays = int64_t{stmt.index} * size_bytes(stmt.results[0]->type.scalar) + 16;
      if (stmt.kind == ir::Kind::Call && !nodes_[stmt.index].recursive) more = frame_of(stmt.index);
      frame.arrays = std::min(frame.arrays + more.arrays, kMaxMarginBytes);
      frame.saved = std::min(frame.saved + more.saved, kMaxSavedBytes);
    });
    known = frame;
    return frame;
  }

  const ir::Module& module_;
  std::vector<Node> nodes_;
  std::vector<uint32_t> stack_;
  uint32_t visited_ = 0;
};

}  // namespace

bool may_wait(const ir::Stmt& stmt) {
  return stmt.kind == ir::Kind::Poll || (stmt.kind == ir::Kind::Sync && !cooperates(stmt)) ||
         (stmt.kind == ir::Kind::Load && stmt.is_volatile) || (stmt.kind == ir::Kind::Atomic && !stmt.results.empty());
}

bool threads_communicate(const ir::Module& module) {
  return any_statement(module, [](const ir::Stmt& stmt) {
    // Votes and shuffles order no memory.
    return cooperates(stmt) ? stmt.sync <= ir::SyncOp::WarpBarrier : may_wait(stmt) && stmt.kind != ir::Kind::Poll;
  });
}

ir::Expr root_of(ir::Expr pointer) {
  while (derives_pointer(pointer)) pointer = (*pointer)[0];
  return pointer;
}

CallGraph call_graph_of(const ir::Module& module) { return CallGraphBuilder(module).build(); }

}  // namespace cudapy::emit
