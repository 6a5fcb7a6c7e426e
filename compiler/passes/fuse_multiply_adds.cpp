#include "compiler/passes/preparation.h"

#include <algorithm>
#include <optional>

#include "compiler/analysis/data_flow.h"
#include "compiler/analysis/variation.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

bool is_float_sum(Expr e) { return (e->op == Op::Add || e->op == Op::Sub) && e->type.is_float(); }

/// A product that the user named is fused only if that is its one use, so that the name never has two values.
class Fuser {
 public:
  Fuser(Pool& pool, const Block& body, bool regroups) : pool_(pool), regroups_(regroups) {
    walk_uses(body, [&](Expr e) { ++uses_[e]; });
    visit_nodes(body, [&](Expr e) {
      for (const Expr operand : e->operands) ++uses_[operand];
    });
  }

  void run(Block& block) {
    for (Stmt& stmt : block.statements) {
      for (Expr& operand : stmt.operands) operand = fuse(operand);
      // The limit on depth keeps a long chain of named steps from becoming one expression.
      const bool used_once = stmt.kind == Kind::Let && uses_[Let(stmt).name()] == 1;
      if (used_once && Let(stmt).value()->depth < kMaxExprDepth / 2) named_[Let(stmt).name()] = Let(stmt).value();
      for (Block& inner : stmt.blocks) run(inner);
    }
    for (Expr& yielded : block.yields) yielded = fuse(yielded);
  }

 private:
  Expr value_of(Expr e) const {
    const auto* found = named_.find(e);
    return found != nullptr ? found->second : e;
  }

  Expr product_in(Expr e) const { return value_of(e)->op == Op::Mul ? value_of(e) : nullptr; }

  // `start` plus or minus `sum` by multiply-adds alone, if that is a sum of products; otherwise null.
  Expr add_products(Expr start, Expr sum, bool subtracts) {
    if (sum->op == Op::Neg) return add_products(start, (*sum)[0], !subtracts);
    if (sum->op == Op::Fma) start = add_products(start, (*sum)[2], subtracts);
    if (start == nullptr || (sum->op != Op::Fma && sum->op != Op::Mul)) return nullptr;
    return pool_.make(Op::Fma, {subtracts ? pool_.make(Op::Neg, {(*sum)[0]}) : (*sum)[0], (*sum)[1], start});
  }

  Expr regrouped(Expr e) {
    if (!regroups_ || (*e)[0] == (*e)[1] || e->depth > kMaxExprDepth / 2) return e;
    Expr sum = add_products((*e)[0], value_of((*e)[1]), e->op == Op::Sub);
    if (sum == nullptr && e->op == Op::Add) sum = add_products((*e)[1], value_of((*e)[0]), false);
    return sum != nullptr ? sum : e;
  }

  Expr fuse_sum(Expr e) {
    if (!is_float_sum(e)) return e;
    const Expr left = product_in((*e)[0]);
    const Expr right = product_in((*e)[1]);
    // A product minus itself must stay exactly 0.
    if (left == right) return left == nullptr ? regrouped(e) : e;
    const auto signed_as_right = [&](Expr x) { return e->op == Op::Sub ? pool_.make(Op::Neg, {x}) : x; };
    if (left != nullptr) return pool_.make(Op::Fma, {(*left)[0], (*left)[1], signed_as_right((*e)[1])});
    return pool_.make(Op::Fma, {signed_as_right((*right)[0]), (*right)[1], (*e)[0]});
  }

  Expr fuse(Expr e) {
    return transform(pool_, e, done_, [this](Expr node) { return fuse_sum(node); });
  }

  Pool& pool_;
  bool regroups_;
  NodeMap<int> uses_;
  ExprMap named_;
  ExprMap done_;
};

class AccumulationFuser {
 public:
  AccumulationFuser(Pool& pool, const Block& body) : pool_(pool), flow_(body) {}

  void run(Block& block) {
    for (Stmt& stmt : block.statements) {
      if (stmt.kind == Kind::Load) loads_[stmt.results[0]] = &stmt;
      if (stmt.kind == Kind::Let && !loops_.empty())
        fuse(Let(stmt).value(), [&](Expr old) { return comes_round(old, Let(stmt).name()); });
      if (stmt.kind == Kind::Store && !loops_.empty())
        fuse(Access(stmt).value(), [&](Expr old) { return is_reloaded(old, stmt); });
      if (is_loop(stmt)) loops_.push_back({&stmt});
      for (Block& inner : stmt.blocks) run(inner);
      if (is_loop(stmt)) loops_.pop_back();
    }
  }

 private:
  struct Enclosing {
    const Stmt* loop;
    std::optional<Dependence> moves;
  };

  /// Keeps the time linear in a loop of very many statements.
  static constexpr size_t kLongestSearch = 1024;

  template <class Test>
  void fuse(Expr& sum, const Test& accumulates) {
    for (size_t side = 0; is_float_sum(sum) && side < (sum->op == Op::Add ? 2U : 1U); ++side) {
      const Expr old = (*sum)[side];
      const Expr product = (*sum)[1 - side];
      if (old->op != Op::Value || product->op != Op::Mul || !accumulates(old)) continue;
      const Expr factor = sum->op == Op::Sub ? pool_.make(Op::Neg, {(*product)[0]}) : (*product)[0];
      sum = pool_.make(Op::Fma, {factor, (*product)[1], old});
    }
  }

  // Whether `old` is the same variable as `next`, and a loop leads from `next` back to it with only sums on the way.
  bool comes_round(Expr old, Expr next) const {
    std::vector<Expr> pending = {old};
    ExprSet seen;
    for (size_t i = 0; i < pending.size() && i < kLongestSearch; ++i) {
      const Expr e = pending[i];
      if (e == next) return true;
      if (!seen.insert(e)) continue;
      if (is_float_sum(e) || e->op == Op::Select) pending.insert(pending.end(), e->operands.begin(), e->operands.end());
      if (e->op == Op::Value && e->name == next->name)
        pending.insert(pending.end(), flow_.sources(e).begin(), flow_.sources(e).end());
    }
    return false;
  }

  // Whether `old` was loaded from where `store` goes, and some loop comes back to that place.
  bool is_reloaded(Expr old, const Stmt& store) {
    const auto load = loads_.find(old);
    if (load == loads_.end() || !is_same(Access(*load->second).pointer(), Access(store).pointer()) ||
        !is_same(Access(*load->second).index(), Access(store).index()))
      return false;
    for (Enclosing& each : loops_) {
      if (!each.moves) each.moves = variation_with(each.loop->params, each.loop->blocks[0]);
      if (!(*each.moves)(Access(store).pointer()) && !(*each.moves)(Access(store).index())) return true;
    }
    return false;
  }

  // An element that is written out twice has its indices loaded twice.
  bool is_same(Expr a, Expr b) const {
    if (a == b) return true;
    const bool are_loaded = loads_.contains(a) && loads_.contains(b);
    const std::vector<Expr>& first = are_loaded ? loads_.find(a)->second->operands : a->operands;
    const std::vector<Expr>& second = are_loaded ? loads_.find(b)->second->operands : b->operands;
    return a->op == b->op && !first.empty() &&
           std::ranges::equal(first, second, [this](Expr x, Expr y) { return is_same(x, y); });
  }

  Pool& pool_;
  DataFlow flow_;
  NodeMap<const Stmt*> loads_;
  std::vector<Enclosing> loops_;
};

}  // namespace

void fuse_multiply_adds(Module& module) {
  for (Function& function : module.functions) {
    if (module.fuses_any) {
      Fuser(*module.pool, function.body, module.reorder).run(function.body);
    } else if (contains(function.body, is_loop)) {
      AccumulationFuser(*module.pool, function.body).run(function.body);
    }
  }
}

}  // namespace cudapy::opt
