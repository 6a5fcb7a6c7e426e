#include "compiler/gradient/normal_form.h"

#include <utility>

#include "compiler/gradient/derivatives.h"
#include "compiler/gradient/gradient.h"
#include "compiler/gradient/modules.h"
#include "compiler/ir/call_graph.h"
#include "compiler/passes/control_flow.h"
#include "compiler/passes/simplify.h"

namespace cudapy::gradient {
namespace {

using namespace ir;

class FullInliner {
 public:
  explicit FullInliner(const Module& module)
      : module_(module), pool_(*module.pool), recursive_(call_graph_of(module).recursive) {}

  Block expand(Block block, Expr thread) {
    Block out{{}, std::move(block.yields)};
    for (Stmt& stmt : block.statements) {
      if (stmt.kind == Kind::Call && !recursive_[stmt.callee] && is_seen_through(module_.functions[stmt.callee])) {
        const Expr inside = pool_.enter_call(thread, stmt.call_site);
        splice(out, expand(body_for(stmt, inside), inside));
      } else {
        for (Block& inner : stmt.blocks) inner = expand(std::move(inner), thread);
        out.statements.push_back(std::move(stmt));
      }
      if (!completes(out)) return {std::move(out.statements), {}};
    }
    return out;
  }

 private:
  static constexpr size_t kMostStatements = 100'000;

  Block body_for(const Stmt& call, Expr thread) {
    const Function& callee = module_.functions[call.callee];
    statements_ += count_statements(callee.body);
    if (statements_ > kMostStatements) refuse(call.span, "a kernel that is this long once its helpers are written out");
    Substitution substitution(pool_);
    substitution.bind(pool_.special(Special::Thread), thread);
    Block out;
    append_lets(out, call.span, substitution.renew(callee.params), call.operands);
    Block body = substitution.clone(callee.body);
    // A refusal should name the user's line.
    if (is_in_library(callee)) walk(body, [&](Stmt& stmt) { stmt.span = call.span; });
    const Label label = pool_.label();
    out.statements.push_back(scope(call.span, label, opt::returning_to(label, std::move(body)), call.results));
    return out;
  }

  const Module& module_;
  Pool& pool_;
  std::vector<bool> recursive_;
  size_t statements_ = 0;
};

// Whether its atomic arm only adds, and so says all that the update does in any order of threads.
bool is_sum(const Module& module, const Stmt& update) {
  const Block& arm = Branch(update).otherwise();
  return contains(arm, Kind::Atomic) && !contains(arm, [&](const Stmt& stmt) {
           if (stmt.kind == Kind::Atomic) return stmt.atomic != AtomicOp::Add && stmt.atomic != AtomicOp::Sub;
           return stmt.kind == Kind::Loop || (has_site(stmt.kind) && module.sites[stmt.site].exception == "TypeError");
         });
}

void add_stand_ins(const Module& module, Block& block) {
  for (Stmt& stmt : std::exchange(block.statements, {})) {
    if (!is_update(stmt)) {
      for (Block& inner : stmt.blocks) add_stand_ins(module, inner);
    } else {
      const bool adds = is_sum(module, stmt);
      Block model = Substitution(*module.pool).clone(stmt.blocks[adds ? 1 : 0]);
      erase_statements(model, [](const Stmt& inner) { return has_site(inner.kind); });
      walk(model, [&](Stmt& inner) {
        if (!effects_of(inner).writes) return;
        inner.update_number = adds ? kSumStandIn : kOrderedStandIn;
        inner.span = stmt.span;
      });
      // Only integers use the old value of a sum, for a check.
      if (!contains(model, [](const Stmt& inner) { return inner.kind == Kind::Atomic && !inner.results.empty(); }))
        splice(block, std::move(model));
    }
    block.statements.push_back(std::move(stmt));
  }
}

class OperationNamer {
 public:
  explicit OperationNamer(Pool& pool) : pool_(pool) {}

  // Takes a copy of what is known, since the names made in a block end with it.
  void run(Block& block, ExprMap done) {
    Block out;
    Span span;
    const auto rule = [&](Expr e) { return e->type.is_float() || reads_address(e) ? named(pool_, out, span, e) : e; };
    for (Stmt& stmt : block.statements) {
      span = stmt.span;
      for (Expr& operand : stmt.operands) operand = transform(pool_, operand, done, rule);
      for (Block& inner : stmt.blocks) run(inner, done);
      if (stmt.kind == Kind::Let && Let(stmt).name()->type.is_float()) {
        done[Let(stmt).name()] = Let(stmt).value();
      } else if (const Expr earlier = loaded_already(stmt, out)) {
        done[stmt.results[0]] = earlier;
      } else if (only_chooses(stmt)) {
        for (size_t i = 0; i < stmt.results.size(); ++i) {
          const Expr chosen = pool_.select(stmt.operands[0], stmt.blocks[0].yields[i], stmt.blocks[1].yields[i]);
          out.statements.push_back(let(span, stmt.results[i], chosen));
        }
      } else {
        out.statements.push_back(std::move(stmt));
      }
    }
    for (const Expr yielded : block.yields) out.yields.push_back(transform(pool_, yielded, done, rule));
    block = std::move(out);
  }

 private:
  // So that `a[i] * a[i]` is seen to be a square.
  static Expr loaded_already(const Stmt& stmt, const Block& before) {
    constexpr size_t kFarthest = 16;
    if (stmt.kind != Kind::Load || stmt.is_volatile) return nullptr;
    for (size_t back = 1; back <= std::min(kFarthest, before.statements.size()); ++back) {
      const Stmt& other = before.statements[before.statements.size() - back];
      if (other.kind != Kind::Load && other.kind != Kind::Let && other.kind != Kind::Check) break;
      if (other.kind == Kind::Load && other.operands == stmt.operands &&
          other.results[0]->type == stmt.results[0]->type)
        return other.results[0];
    }
    return nullptr;
  }

  static bool only_chooses(const Stmt& stmt) {
    return stmt.kind == Kind::If && !is_update(stmt) && stmt.blocks[0].statements.empty() &&
           stmt.blocks[1].statements.empty();
  }

  Pool& pool_;
};

}  // namespace

NormalForm normalise(Module module) {
  Pool& pool = *module.pool;
  Block expanded = FullInliner(module).expand(module.kernel().body, pool.special(Special::Thread));
  module.kernel().body = std::move(expanded);
  opt::remove_dead_functions(module);
  opt::enclose_returns(module);
  Block& body = module.kernel().body;
  opt::remove_jumps(pool, body);
  opt::remove_dead_code(body);
  resolve_pointers(module);
  add_stand_ins(module, body);
  std::map<Label, EarlyEnd> early_ends = replace_jumps(pool, body);
  OperationNamer(pool).run(body, {});
  return {std::move(module), std::move(early_ends)};
}

}  // namespace cudapy::gradient
