#include "compiler/passes/lowering.h"

#include <algorithm>
#include <set>

#include "compiler/analysis/data_flow.h"
#include "compiler/analysis/variation.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// A back end may take a loop without effects to end, and drop it. One that is not heading for a limit may well not end.
bool may_spin_unseen(const Stmt& loop) {
  const Block& body = loop.blocks[0];
  const auto is_limit = [](Expr e) { return e->op == Op::Less || e->op == Op::LessEqual || e->op == Op::InBounds; };
  return !uses_node(body, is_limit) && !contains(body, &Effects::writes) && !contains(body, &Effects::synchronises);
}

class Poller {
 public:
  explicit Poller(Context& context) : context_(context), flow_(context.module) {}

  bool examine(Stmt& loop) {
    Survey survey;
    survey_block(loop.blocks[0], false, survey);
    bool waits = false;
    if (!survey.reads.empty()) {
      ExprSet deciding;
      for (const Expr origin : flow_.origins(survey.conditions, [](Expr, size_t) { return true; }))
        deciding.insert(origin);
      Dependence varies = variation_with(loop.params, loop.blocks[0]);
      // Such a loop may come back to an address. One that stores, as a sort does, is at work and not waiting.
      const bool only_looks = !contains(loop.blocks[0], Kind::Store);
      for (const auto& [read, in_helper] : survey.reads) {
        if (!deciding.contains(read->results[0])) continue;
        waits = true;
        read->is_volatile |= read->kind == Kind::Load && (in_helper || only_looks || !varies.any(read->operands));
      }
    }
    if (!waits && !context_.facts.launch.for_cpu && !may_spin_unseen(loop)) return false;
    auto& body = loop.blocks[0].statements;
    body.insert(body.begin(),
                {.kind = Kind::Poll, .span = loop.span, .operands = {context_.pool.special(Special::Thread)}});
    return waits;
  }

 private:
  struct Survey {
    std::vector<Expr> conditions;
    /// Of what another thread may write, and whether that happens in a helper.
    std::vector<std::pair<Stmt*, bool>> reads;
    std::set<uint32_t> helpers;
  };

  bool others_may_write(Expr root) const {
    if (root->op == Op::Address) return context_.module.globals[root->payload].space != Global::Space::Constant;
    if (const Facts::Array* array = context_.facts.array_at(root)) return array->written || array->overlaps != 0;
    if (root->op == Op::Slot && root->payload == kScratchSlot) return context_.traits.syncs_grid;
    return root->op == Op::Slot && context_.traits.writes(static_cast<uint32_t>(root->payload));
  }

  void survey_block(Block& block, bool in_helper, Survey& survey) {
    walk(block, [&](Stmt& stmt) {
      if (stmt.kind == Kind::If) survey.conditions.push_back(Branch(stmt).condition());
      if (effects_of(stmt).reads && !stmt.results.empty()) {
        const std::vector<Expr> roots = flow_.roots({Access(stmt).pointer()});
        const auto shared = [this](Expr root) { return others_may_write(root); };
        if (std::ranges::any_of(roots, shared)) survey.reads.emplace_back(&stmt, in_helper);
      }
      if (stmt.kind == Kind::Call && survey.helpers.insert(stmt.callee).second) {
        survey_block(context_.module.functions[stmt.callee].body, true, survey);
      }
    });
  }

  Context& context_;
  DataFlow flow_;
};

}  // namespace

bool poll_waits(Context& context) {
  if (!contains(context.module, Kind::Loop)) return false;
  Poller poller(context);
  bool waits = false;
  walk_functions(context.module, [&](Stmt& stmt) {
    if (stmt.kind == Kind::Loop) waits |= poller.examine(stmt);
  });
  return waits;
}

}  // namespace cudapy::opt
