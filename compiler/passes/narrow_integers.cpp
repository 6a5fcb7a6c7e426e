#include "compiler/passes/indices.h"

#include <bit>
#include <utility>

#include "compiler/analysis/flow_walker.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// The low bits of these depend on the low bits of their operands alone.
bool is_modular(Op op) {
  return op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Neg || op == Op::And || op == Op::Or ||
         op == Op::Xor || op == Op::Not;
}

bool keeps_meaning_on_small_operands(Op op) {
  return op == Op::FloorDiv || op == Op::FloorMod || op == Op::ShiftRight || op == Op::Min || op == Op::Max ||
         op == Op::Abs || op == Op::WrapIndex;
}

bool compares(Op op) {
  return op == Op::Equal || op == Op::NotEqual || op == Op::Less || op == Op::LessEqual || op == Op::InBounds;
}

/// Bounds an integer that a nest of loops only hands on or replaces, such as the index of a minimum, by all that it can
/// be given. Walking the nest finds nothing, since the range in each loop waits for that in the other.
class HandedOnBounder : public FlowWalker {
 public:
  using FlowWalker::FlowWalker;

  void bound(const Block& body) {
    std::unordered_set<Label> targets;
    walk(body, [&](const Stmt& stmt) {
      if (stmt.kind == Kind::Exit || stmt.kind == Kind::Continue) targets.insert(stmt.label);
    });
    std::vector<Expr> values;
    walk(body, [&](const Stmt& stmt) {
      if (stmt.kind == Kind::Let && Let(stmt).name()->type == kInt64 && Let(stmt).value()->op == Op::Select)
        sources_[values.emplace_back(Let(stmt).name())] = {Let(stmt).value(), Let(stmt).value()};
      if (stmt.kind != Kind::For || targets.contains(stmt.label) || !completes(stmt.blocks[0])) return;
      const AnyLoop loop(stmt);
      for (size_t i = 0; i < stmt.results.size(); ++i) {
        if (stmt.results[i]->type != kInt64) continue;
        for (const Expr value : {loop.carried()[i], stmt.results[i]})
          sources_[values.emplace_back(value)] = {loop.initial()[i], stmt.blocks[0].yields[i]};
      }
    });
    for (const Expr value : values) {
      Range& known = state_.givens.ranges.try_emplace(value, Range::of(kInt64)).first->second;
      if (!known.fits(kInt32)) known = intersect(known, hull_of_sources(value));
    }
  }

 private:
  Range hull_of_sources(Expr value) {
    constexpr int kMostSources = 200;
    std::optional<Range> all;
    ExprSet seen;
    std::vector<Expr> left = {value};
    for (int count = 0; !left.empty(); ++count) {
      if (count == kMostSources) return Range::of(kInt64);
      const Expr e = left.back();
      left.pop_back();
      if (!seen.insert(e)) continue;
      if (const auto found = sources_.find(e); found != sources_.end()) {
        left.insert(left.end(), found->second.begin(), found->second.end());
      } else if (e->op == Op::Select) {
        left.insert(left.end(), {(*e)[1], (*e)[2]});
      } else {
        all = hull(all.value_or(here_.range(e)), here_.range(e));
      }
    }
    return all.value_or(Range::of(kInt64));
  }

  NodeMap<std::array<Expr, 2>> sources_;
};

/// Rewrites expressions. Values keep their types, and are converted where they are used.
class ExpressionNarrower : public FlowWalker {
 public:
  using FlowWalker::FlowWalker;

  /// The counted loops whose bounds and counter fit in 32 bits.
  std::unordered_set<Label> narrow_loops;
  bool only_proves = false;

 protected:
  void visit(Stmt stmt, Block& out) override {
    if (stmt.kind == Kind::For) {
      const ForLoop loop(stmt);
      const Range step = here_.range(loop.step());
      const Range overshoot = step.low >= 0 ? Range{0, step.high - 1} : Range{step.low + 1, 0};
      const Range reached = hull(here_.range(loop.start()), here_.range(loop.stop()) + overshoot);
      stmt.proven = (step.low >= 0 || loop.step()->op == Op::Constant) && reached.fits(loop.counter()->type);
      if (stmt.proven && reached.fits(kInt32) && step.fits(kInt32)) narrow_loops.insert(stmt.label);
    }
    keep(std::move(stmt), out);
  }

  std::vector<Expr> lowered(const std::vector<Expr>& exprs) override {
    if (epoch_ != here_.epoch()) {
      epoch_ = here_.epoch();
      same_ = ExprMap();
      low_ = ExprMap();
    }
    std::vector<Expr> result = exprs;
    for (Expr& e : result) e = same_type(e);
    return result;
  }

 private:
  bool is_small(Expr e) { return e->type.is_integer() && here_.range(e).fits(kInt32); }
  bool has_small_operands(Expr e) {
    return std::ranges::all_of(e->operands, [this](Expr x) { return is_small(x); });
  }

  bool is_proven(Expr e, Type type) {
    if (!e->type.is_integer()) return false;
    const Range a = here_.range((*e)[0]);
    const Range b = here_.range(e->operands.back());
    if (e->op == Op::ShiftLeft || e->op == Op::ShiftRight) return b.within({0, type.bits() - 1});
    if (!a.fits(type) || !b.fits(type)) return false;
    switch (e->op) {
      case Op::Add: return (a + b).fits(type);
      case Op::Sub: return (a + -b).fits(type);
      case Op::Mul: return (a * b).fits(type);
      case Op::Neg: return (-a).fits(type);
      case Op::FloorDiv:
      case Op::FloorMod: return a.low >= 0 && b.low > 0;
      default: return false;
    }
  }

  // The operation of `e` on these operands, which have its operands' values or their low 32 bits.
  Expr remake(Expr e, std::vector<Expr> operands) {
    const Type type = operands.back()->type;
    const int64_t divisor = as_integer(operands.back()).value_or(0);
    if ((e->op == Op::FloorDiv || e->op == Op::FloorMod) && divisor > 0 && (divisor & (divisor - 1)) == 0) {
      if (e->op == Op::FloorMod) return pool_.make(Op::And, {operands[0], pool_.integer(divisor - 1, type)});
      return pool_.make(Op::ShiftRight, {operands[0], pool_.integer(std::countr_zero<uint64_t>(divisor), type)}, true);
    }
    if (e->op == Op::ShiftLeft || is_modular(e->op) || keeps_meaning_on_small_operands(e->op)) {
      return pool_.make(e->op, std::move(operands), is_proven(e, type));
    }
    return pool_.rebuild(e, std::move(operands));
  }

  Expr with_operands(Expr e, Expr (ExpressionNarrower::*rewrite)(Expr)) {
    std::vector<Expr> operands = e->operands;
    for (Expr& operand : operands) operand = (this->*rewrite)(operand);
    return remake(e, std::move(operands));
  }

  Expr at_full_width(Expr e) { return with_operands(e, &ExpressionNarrower::same_type); }

  Expr low_bits(Expr e) {
    if (e->type.bits() < 64 || e->operands.empty()) return pool_.convert(same_type(e), kInt32);
    if (const auto found = low_.find(e); found != low_.end()) return found->second;
    Expr result = nullptr;
    if (is_modular(e->op) || (e->op == Op::ShiftLeft && here_.range((*e)[1]).within({0, 31})) ||
        (keeps_meaning_on_small_operands(e->op) && has_small_operands(e) && is_small(e))) {
      result = with_operands(e, &ExpressionNarrower::low_bits);
    } else if (e->op == Op::Select) {
      result = pool_.make(Op::Select, {same_type((*e)[0]), low_bits((*e)[1]), low_bits((*e)[2])});
    } else if (e->op == Op::Convert && !(*e)[0]->type.is_float()) {
      result = low_bits((*e)[0]);
    } else {
      result = pool_.convert(at_full_width(e), kInt32);
    }
    return low_[e] = result;
  }

  // A small number compares with a wide launch constant as it does with that constant clamped, which is done once.
  Expr clamped_for(Expr wide, Expr small) {
    if (wide->op != Op::Slot || wide->type != kInt64 || !here_.range(small).within({INT32_MIN + 1, INT32_MAX - 1}))
      return nullptr;
    const Expr raised = pool_.make(Op::Max, {wide, pool_.integer(INT32_MIN)});
    return pool_.convert(pool_.make(Op::Min, {raised, pool_.integer(INT32_MAX)}), kInt32);
  }

  Expr comparison(Expr e) {
    const auto side = [&](size_t i) {
      return is_small((*e)[i]) ? low_bits((*e)[i]) : clamped_for((*e)[i], (*e)[1 - i]);
    };
    const Expr a = side(0);
    const Expr b = a != nullptr ? side(1) : nullptr;
    return b != nullptr ? pool_.make(e->op, {a, b}) : at_full_width(e);
  }

  Expr narrowed(Expr e) {
    const Type from = (*e)[0]->type;
    const bool from_wide = from.is_integer() && from.bits() == 64;
    if (compares(e->op) && from_wide) return comparison(e);
    if (e->op == Op::Convert && from_wide && (is_small((*e)[0]) || (e->type.is_integer() && e->type.bits() <= 32))) {
      return pool_.convert(low_bits((*e)[0]), e->type);
    }
    if (e->type.is_integer() && e->type.bits() == 64 && is_small(e)) return pool_.convert(low_bits(e), e->type);
    return at_full_width(e);
  }

  Expr proved(Expr e) {
    if (e->op == Op::InBounds && here_.range((*e)[0]).low >= 0)
      return pool_.less(same_type((*e)[0]), same_type((*e)[1]));
    return e->proven ? e : at_full_width(e);
  }

  Expr same_type(Expr e) {
    if (e->operands.empty()) return e;
    if (const auto found = same_.find(e); found != same_.end()) return found->second;
    const Expr result = only_proves ? proved(e) : narrowed(e);
    return same_[e] = result;
  }

  uint64_t epoch_ = 0;
  ExprMap same_;
  ExprMap low_;
};

/// Gives 32-bit types to the values that fit. The conversions at their definitions and uses then fold away.
class ValueNarrower {
 public:
  ValueNarrower(Pool& pool, const Givens& givens, const std::unordered_set<Label>& narrow_loops)
      : pool_(pool), givens_(givens), narrow_loops_(narrow_loops), substitution_(pool) {}

  void run(Block& block, const std::vector<Expr>& receivers) {
    for (Stmt& stmt : block.statements) {
      stmt.operands = substitution_(std::move(stmt.operands));
      retype(stmt);
    }
    block.yields = substitution_(std::move(block.yields));
    convert_to(block.yields, receivers);
  }

 private:
  bool fits(Expr value) const {
    const auto found = givens_.ranges.find(value);
    return value->type == kInt64 && found != givens_.ranges.end() && found->second.fits(kInt32);
  }

  void narrow(Expr& value) {
    const Expr small = pool_.value(kInt32, value->name);
    substitution_.bind(value, pool_.convert(small, value->type));
    value = small;
  }

  // Matches the two lists from their ends.
  void convert_to(std::vector<Expr>& values, const std::vector<Expr>& receivers) {
    for (size_t back = 1; back <= std::min(values.size(), receivers.size()); ++back) {
      Expr& value = values[values.size() - back];
      value = pool_.convert(value, receivers[receivers.size() - back]->type);
    }
  }

  void retype_loop(Stmt& stmt) {
    const bool counted = stmt.kind == Kind::For;
    if (counted && narrow_loops_.contains(stmt.label)) {
      narrow(ForLoop(stmt).counter());
      for (Expr& bound : ForLoop(stmt).range()) bound = pool_.convert(bound, kInt32);
    }
    const std::span<Expr> params = AnyLoop(stmt).carried();
    for (size_t i = 0; i < params.size(); ++i) {
      if (!fits(params[i])) continue;
      narrow(params[i]);
      if (counted) narrow(stmt.results[i]);
    }
    const std::vector<Expr>& carried = receivers_[stmt.label] = copy_of(params);
    convert_to(stmt.operands, carried);
    run(stmt.blocks[0], carried);
  }

  void retype(Stmt& stmt) {
    switch (stmt.kind) {
      case Kind::For:
      case Kind::Loop: return retype_loop(stmt);
      case Kind::Exit:
      case Kind::Continue: return convert_to(stmt.operands, receivers_[stmt.label]);
      case Kind::Let:
      case Kind::If:
      case Kind::Scope:
        for (Expr& result : stmt.results) {
          if (fits(result)) narrow(result);
        }
        if (stmt.kind == Kind::Let) convert_to(stmt.operands, stmt.results);
        if (stmt.kind == Kind::Scope) receivers_[stmt.label] = stmt.results;
        for (Block& inner : stmt.blocks) run(inner, stmt.results);
        return;
      default: return;
    }
  }

  Pool& pool_;
  const Givens& givens_;
  const std::unordered_set<Label>& narrow_loops_;
  Substitution substitution_;
  std::unordered_map<Label, std::vector<Expr>> receivers_;
};

}  // namespace

void prove_arithmetic(Pool& pool, const Givens& givens, Block& body) {
  FlowState state(pool, givens);
  FlowWalker::find_carried_ranges(state, body);
  ExpressionNarrower expressions(state);
  expressions.only_proves = true;
  body = expressions.run(std::move(body));
}

void narrow_integers(Pool& pool, const Givens& givens, Block& body) {
  FlowState state(pool, givens);
  // The second time finds what an inner loop takes over from an outer one.
  for (int time = 0; time < 2; ++time) FlowWalker::find_carried_ranges(state, body);
  HandedOnBounder(state).bound(body);
  ExpressionNarrower expressions(state);
  body = expressions.run(std::move(body));
  ValueNarrower(pool, state.givens, expressions.narrow_loops).run(body, {});
}

}  // namespace cudapy::opt
