#include "compiler/gradient/slices.h"

#include <algorithm>
#include <utility>

#include "compiler/analysis/main_path.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/gradient/modules.h"
#include "compiler/ir/evaluate.h"
#include "compiler/passes/simplify.h"

namespace cudapy::gradient {
namespace {

using namespace ir;

bool mentions(Expr e, Expr leaf) {
  Dependence depends;
  depends.add(leaf);
  return depends(e);
}

// Puts the bodies of the route's loops in their places. Fails if one carries a value, or if there is another loop,
// which each element would have to run for itself.
bool open_loops(Block& block, const Route& route) {
  for (Stmt& stmt : std::exchange(block.statements, {})) {
    for (Block& inner : stmt.blocks) {
      if (!open_loops(inner, route)) return false;
    }
    if (stmt.kind != Kind::For) {
      block.statements.push_back(std::move(stmt));
      continue;
    }
    if (!stmt.results.empty() || std::ranges::count(route.variables, stmt.label, &Variable::loop) == 0) return false;
    splice(block, std::move(stmt.blocks[0]));
  }
  return true;
}

Expr count_of(Pool& pool, const Variable& variable) {
  return pool.make(Op::Max, {pool.sub(variable.end, variable.least), pool.integer(0)});
}

}  // namespace

std::optional<Slice> Slice::of(Pool& pool, const Route& route, std::map<uint32_t, size_t> sums, Block body,
                               FunctionRef<bool(const Stmt&)> is_steady) {
  Slice slice(pool, std::move(sums));
  if (!slice.solve(route)) return std::nullopt;
  walk(body, [&](Stmt& stmt) {
    if (stmt.kind != Kind::Atomic) return;
    if (slice.has_shares(stmt)) slice.span_ = stmt.span;
    if (!stmt.results.empty()) stmt = load(stmt.span, stmt.results[0], Access(stmt).pointer(), Access(stmt).index());
  });
  erase_statements(body, [&](const Stmt& stmt) { return effects_of(stmt).writes && !slice.has_shares(stmt); });
  opt::remove_dead_code(body);
  if (contains(body, [&](const Stmt& stmt) { return stmt.kind == Kind::Load && !is_steady(stmt); }))
    return std::nullopt;
  const bool is_in_loop = !route.variables.empty() && route.variables.back().loop != 0;
  if (is_in_loop && !open_loops(body, route)) return std::nullopt;
  slice.body_ = std::move(body);
  slice.lift_guards();
  return slice;
}

bool Slice::solve(const Route& route) {
  Pool& pool = *pool_;
  free_ = route.variables;
  outer_guard_ = inner_guard_ = pool.boolean(true);
  const auto is_fixed = [](const Variable& each) { return is_evaluable(each.least) && is_evaluable(each.end); };
  if (!std::ranges::all_of(free_, is_fixed)) return false;
  opt::Polynomials polynomials;
  for (const Expr position : route.positions) {
    const Expr element = element_.emplace_back(pool.value(kInt64));
    if (is_evaluable(position)) {
      outer_guard_ = pool.both(outer_guard_, pool.equal(element, position));
      continue;
    }
    const opt::Polynomial sum = polynomials(position);
    const auto is_alone = [&](const Variable& each) {
      const auto has_it = [&](Expr other) { return mentions(other, each.value); };
      const opt::Polynomial rest = sum - opt::Polynomial::of_atom(each.value);
      return rest.valid() && !has_it(rest.to_expr(pool)) && std::ranges::count_if(route.positions, has_it) == 1;
    };
    const auto chosen = std::ranges::find_if(free_, is_alone);
    if (chosen == free_.end()) return false;
    settled_.emplace_back(*chosen, pool.sub(element, (sum - opt::Polynomial::of_atom(chosen->value)).to_expr(pool)));
    free_.erase(chosen);
  }
  for (const auto& [variable, value] : settled_) {
    if (!is_known_outside(value, true)) return false;
    add_guard(pool.less_equal(variable.least, value));
    add_guard(pool.less(value, variable.end));
  }
  return true;
}

bool Slice::is_known_outside(Expr e, bool with_free) const {
  bool is_known = true;
  ExprSet seen;
  visit_once(e, seen, [&](Expr node) {
    if (node->op != Op::Value && node->op != Op::Special) return;
    is_known &= std::ranges::count(element_, node) != 0 ||
                (with_free && std::ranges::count(free_, node, &Variable::value) != 0);
  });
  return is_known;
}

// A limit on a free variable shortens its loop.
void Slice::add_guard(Expr condition) {
  Pool& pool = *pool_;
  for (Variable& each : free_) {
    if (condition->op == Op::Less && (*condition)[0] == each.value && is_evaluable((*condition)[1])) {
      each.end = pool.make(Op::Min, {each.end, (*condition)[1]});
      return;
    }
  }
  Expr& guard = is_known_outside(condition, false) ? outer_guard_ : inner_guard_;
  guard = pool.both(guard, condition);
}

// The kernel's own guard, as in `if idx < n`, is best tested before the loops.
void Slice::lift_guards() {
  Substitution solved(*pool_);
  for (const auto& [variable, value] : settled_) solved.bind(variable.value, value);
  solved.apply(body_);
  while (body_.statements.size() == 1 && body_.statements[0].kind == Kind::If) {
    Stmt guarded = body_.statements[0];
    const bool is_first = guarded.blocks[1].statements.empty();
    const Expr condition = is_first ? guarded.operands[0] : pool_->logical_not(guarded.operands[0]);
    if ((!is_first && !guarded.blocks[0].statements.empty()) || !is_known_outside(condition, true)) return;
    std::vector<Expr> parts;
    opt::append_conjuncts(condition, parts);
    for (const Expr part : parts) add_guard(part);
    body_ = std::move(guarded.blocks[is_first ? 0 : 1]);
  }
}

bool Slice::has_shares(const Stmt& stmt) const {
  const auto gives = [&](const Stmt& each) { return each.kind == Kind::Atomic && sums_.contains(each.update_number); };
  return gives(stmt) || std::ranges::any_of(stmt.blocks, [&](const Block& arm) { return contains(arm, gives); });
}

std::vector<Expr> Slice::add_up(Block& out, const Block& block, std::vector<Expr> totals) const {
  for (const Stmt& stmt : block.statements) {
    if (!has_shares(stmt)) {
      out.statements.push_back(stmt);
    } else if (stmt.kind == Kind::Atomic) {
      Expr& total = totals[sums_.at(stmt.update_number)];
      const Expr share = pool_->convert(Access(stmt).value(), total->type);
      total = named(*pool_, out, stmt.span, as_real(total) == 0 ? share : pool_->add(total, share), "total");
    } else {
      Stmt copy = header_of(stmt);
      for (const Block& arm : stmt.blocks) {
        Block made{{}, arm.yields};
        const std::vector<Expr> after = add_up(made, arm, totals);
        append(made.yields, after);
        copy.blocks.push_back(std::move(made));
      }
      for (Expr& total : totals) total = pool_->value(total->type, "total");
      append(copy.results, totals);
      out.statements.push_back(std::move(copy));
    }
  }
  return totals;
}

std::vector<Expr> Slice::add_in_loops(Block& out, size_t level, const std::vector<Expr>& totals) const {
  const auto renewed = [&] {
    std::vector<Expr> values;
    for (const Expr total : totals) values.push_back(pool_->value(total->type, "total"));
    return values;
  };
  const std::vector<Expr> results = renewed();
  Block inner;
  if (level == free_.size()) {
    inner.yields = add_up(inner, body_, totals);
    out.statements.push_back(branch(span_, inner_guard_, std::move(inner), {{}, totals}, results));
    return results;
  }
  const Variable& variable = free_[level];
  const Expr counter = pool_->value(kInt64, variable.loop != 0 ? variable.value->name : "thread");
  const std::vector<Expr> carried = renewed();
  inner.yields = add_in_loops(inner, level + 1, carried);
  Substitution counted(*pool_);
  counted.bind(variable.value, counter);
  counted.apply(inner);
  Stmt loop =
      for_loop(span_, pool_->label(), counter, variable.least, variable.end, pool_->integer(1), std::move(inner));
  append(loop.params, carried);
  append(loop.operands, totals);
  loop.results = results;
  out.statements.push_back(std::move(loop));
  return results;
}

std::vector<Expr> Slice::add_to(Block& out, const std::vector<Expr>& totals) const {
  Block guarded;
  guarded.yields = add_in_loops(guarded, 0, totals);
  std::vector<Expr> results;
  for (const Expr total : totals) results.push_back(pool_->value(total->type, "total"));
  Substitution own(*pool_);
  for (size_t axis = 0; axis < element_.size(); ++axis)
    own.bind(element_[axis], pool_->special(Special::GlobalIndex, static_cast<int>(axis)));
  out.statements.push_back(own.clone(branch(span_, outer_guard_, std::move(guarded), {{}, totals}, results)));
  return out.statements.back().results;
}

Expr Slice::elements() const {
  Expr count = pool_->integer(1);
  for (const auto& [variable, value] : settled_) count = pool_->mul(count, count_of(*pool_, variable));
  return count;
}

Expr Slice::threads_each() const {
  Expr count = pool_->integer(1);
  for (const Variable& variable : free_) {
    if (variable.loop == 0) count = pool_->mul(count, count_of(*pool_, variable));
  }
  return count;
}

}  // namespace cudapy::gradient
