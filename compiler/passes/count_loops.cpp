#include "compiler/passes/control_flow.h"

#include <algorithm>
#include <utility>

#include "compiler/analysis/addresses.h"
#include "compiler/analysis/flow_walker.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// `if limit <= counter: exit`, or with `<`, as a loop's first statement.
bool is_exit_test(const Stmt& stmt) {
  if (stmt.kind != Kind::If || !stmt.results.empty() || !stmt.blocks[1].statements.empty()) return false;
  const Expr condition = Branch(stmt).condition();
  const auto& arm = stmt.blocks[0].statements;
  return (condition->op == Op::Less || condition->op == Op::LessEqual) && (*condition)[1]->type == kInt64 &&
         arm.size() == 1 && arm[0].kind == Kind::Exit;
}

class LoopCounter : public FlowWalker {
 public:
  LoopCounter(FlowState& state, Context& context, const Block& body)
      : FlowWalker(state), addresses_(context.module, context.facts, body) {}

 protected:
  void visit(Stmt stmt, Block& out) override {
    if (stmt.kind == Kind::Loop) lift_limit(stmt, out);
    keep(std::move(stmt), out);
    if (out.statements.back().kind == Kind::Loop) count(out);
  }

 private:
  // The loop starts with these statements whatever happens, as with the load in `while p < ends[i]`.
  void lift_limit(Stmt& loop, Block& out) {
    Dependence varies;
    varies.add(loop.params);
    std::vector<Stmt>& body = loop.blocks[0].statements;
    const auto is_fixed = [&](const Stmt& stmt) {
      const bool reads_fixed =
          stmt.kind == Kind::Load && !stmt.is_volatile && addresses_.is_read_only(Access(stmt).root());
      return (stmt.kind == Kind::Let || stmt.kind == Kind::Check || reads_fixed) && !varies.any(stmt.operands);
    };
    const auto test = std::ranges::find_if_not(body, is_fixed);
    if (test == body.end() || !is_exit_test(*test)) return;
    for (Stmt& stmt : std::span(body.begin(), test)) keep(std::move(stmt), out);
    body.erase(body.begin(), test);
  }

  void count(Block& out) {
    Stmt& loop = out.statements.back();
    Block& body = loop.blocks[0];
    if (body.yields.empty() || body.statements.empty() || !is_exit_test(body.statements[0]) ||
        jumps_to(body, loop.label))
      return;
    const Expr test = Branch(body.statements[0]).condition();
    const auto place = std::ranges::find(loop.params, (*test)[1]) - loop.params.begin();
    if (place == std::ssize(loop.params)) return;
    const Expr counter = loop.params[place];
    const Polynomial stride = state_.polynomials(body.yields[place]) - Polynomial::of_atom(counter);
    if (!stride.valid()) return;
    const Expr step = stride.to_expr(pool_);
    const Expr stop = pool_.add((*test)[0], pool_.integer(test->op == Op::Less ? 1 : 0));
    Dependence varies;
    varies.add_defined(loop);
    if (varies(step) || varies(stop) || here_.range(step).low <= 0 ||
        !(here_.range((*test)[0]) + here_.range(step) + Range{0, 1}).fits(kInt64))
      return;

    // The counter is still carried, for its value after the loop; the body uses the loop's own.
    Stmt exit = std::move(body.statements[0].blocks[0].statements[0]);
    body.statements.erase(body.statements.begin());
    Substitution after(pool_);
    loop.results = after.renew(loop.params);
    exit.operands = after(std::move(exit.operands));
    loop.kind = Kind::For;
    loop.params[place] = pool_.value(kInt64);
    loop.params.insert(loop.params.begin(), counter);
    loop.operands.insert(loop.operands.begin(), {loop.operands[place], stop, step});
    out.statements.push_back(std::move(exit));
  }

  Addresses addresses_;
};

}  // namespace

void count_loops(Context& context, Block& body) {
  if (!contains(body, Kind::Loop)) return;
  FlowState state(context.pool, context.givens);
  LoopCounter counter(state, context, body);
  body = counter.run(std::move(body));
}

}  // namespace cudapy::opt
