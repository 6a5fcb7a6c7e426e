#include "compiler/passes/control_flow.h"

#include <algorithm>

#include "compiler/ir/call_graph.h"
#include "compiler/ir/module.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/simplify.h"

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr size_t kMaxGrowth = 4000;
constexpr size_t kSmallHelper = 12;
constexpr int kDeepestInlining = 48;

class Inliner {
 public:
  explicit Inliner(const Module& module)
      : module_(module),
        pool_(*module.pool),
        recursive_(call_graph_of(module).recursive),
        sizes_(module.functions.size()) {
    const size_t written = count_statements(module.kernel().body);
    largest_ = expanded_size(0) <= written + kMaxGrowth ? SIZE_MAX : kSmallHelper;
  }

  // `thread` has the calls that led to `block` pushed on it.
  Block expand(Block block, Expr thread, int depth) {
    Block out{{}, std::move(block.yields)};
    for (Stmt& stmt : block.statements) {
      if (stmt.kind == Kind::Call && may_inline(stmt.callee) && expanded_size(stmt.callee) <= largest_ &&
          depth < kDeepestInlining) {
        const Expr inside = pool_.enter_call(thread, stmt.call_site);
        splice(out, expand(body_for(stmt, inside), inside, depth + 1));
      } else {
        for (Block& inner : stmt.blocks) inner = expand(std::move(inner), thread, depth + 1);
        out.statements.push_back(std::move(stmt));
      }
      if (!completes(out)) return {std::move(out.statements), {}};
    }
    return out;
  }

 private:
  bool may_inline(uint32_t function) const {
    const Function& callee = module_.functions[function];
    return !recursive_[function] && !is_slow_path(callee) && !callee.is_native;
  }

  size_t expanded_size(uint32_t function) {
    if (sizes_[function] != 0) return sizes_[function];
    size_t size = 1;
    walk(module_.functions[function].body, [&](const Stmt& stmt) {
      size += stmt.kind == Kind::Call && may_inline(stmt.callee) ? expanded_size(stmt.callee) : 1;
    });
    return sizes_[function] = std::min<size_t>(size, UINT32_MAX);
  }

  Block body_for(const Stmt& call, Expr thread) {
    const Function& callee = module_.functions[call.callee];
    Substitution substitution(pool_);
    substitution.bind(pool_.special(Special::Thread), thread);
    Block out;
    append_lets(out, call.span, substitution.renew(callee.params), call.operands);
    const Label label = pool_.label();
    out.statements.push_back(
        scope(call.span, label, returning_to(label, substitution.clone(callee.body)), call.results));
    return out;
  }

  const Module& module_;
  Pool& pool_;
  std::vector<bool> recursive_;
  std::vector<size_t> sizes_;
  size_t largest_ = 0;
};

}  // namespace

void inline_calls(Module& module) {
  if (module.functions.size() == 1) return;
  Inliner inliner(module);
  module.kernel().body = inliner.expand(std::move(module.kernel().body), module.pool->special(Special::Thread), 0);
  remove_dead_functions(module);
}

}  // namespace cudapy::opt
