#include "compiler/passes/control_flow.h"

#include <utility>

#include "compiler/passes/speculate.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// Each loop is compiled twice, so this bounds the back end's extra work.
constexpr size_t kMostCopiedStatements = 600;

class LoopVersioner : public FlowWalker {
 public:
  LoopVersioner(FlowState& state, Context& context) : FlowWalker(state), context_(context) {}

 protected:
  void visit(Stmt stmt, Block& out) override {
    if (stmt.kind != Kind::For || !may_copy(stmt)) return keep(std::move(stmt), out);
    Block fast;
    fast.statements.push_back(Substitution(pool_).clone(stmt));
    fast.yields = fast.statements[0].results;
    Speculator speculator(state_, context_, fast);
    fast = speculator.run(std::move(fast));
    const Expr test = speculator.requirements().test(pool_, here_);
    if (speculator.requirements().size() == 0 || as_integer(test) == 0) return keep(std::move(stmt), out);

    const Span span = stmt.span;
    copied_ += count_statements(stmt.blocks[0]);
    context_.report.say(span, "one test ahead of the loop stands for its checks");
    const std::vector<Expr> results = std::exchange(stmt.results, Substitution(pool_).renew(stmt.results));
    Block checked{{}, stmt.results};
    checked.statements.push_back(std::move(stmt));
    walk(checked, [this](Stmt& loop) {
      if (loop.kind != Kind::For) return;
      loop.no_unroll = true;
      versioned_.insert(loop.label);
    });
    // Loops further inside the fast copy may have checks that only they can hoist.
    for (const Stmt& loop : fast.statements) {
      if (loop.kind == Kind::For) versioned_.insert(loop.label);
    }
    keep(branch(span, test, std::move(fast), std::move(checked), results), out);
  }

 private:
  bool may_copy(const Stmt& loop) const {
    const Block& body = loop.blocks[0];
    return !versioned_.contains(loop.label) && copied_ + count_statements(body) <= kMostCopiedStatements &&
           !contains(body, [](const Stmt& stmt) { return stmt.kind == Kind::Sync || stmt.kind == Kind::Call; });
  }

  Context& context_;
  std::unordered_set<Label> versioned_;
  size_t copied_ = 0;
};

}  // namespace

void hoist_checks(Context& context, Block& body) {
  if (!contains(body, Kind::For)) return;
  FlowState state(context.pool, context.givens);
  body = LoopVersioner(state, context).run(std::move(body));
}

}  // namespace cudapy::opt
