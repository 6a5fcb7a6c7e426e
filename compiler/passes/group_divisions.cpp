#include "compiler/passes/group_divisions.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compiler/analysis/variation.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// The operands of a group stay in registers until its test.
constexpr size_t kLargestDivisionGroup = 8;
// Bounds the recursion through the statements of a stretch.
constexpr size_t kLongestDivisionStretch = 1000;

// A GPU makes these exact with a branch.
bool is_exact_division(Expr e) {
  if (e->op == Op::Math) return e->math() == Math::Sqrt;
  // The back end multiplies by the inverse of a power of two.
  int exponent = 0;
  return e->op == Op::Div && std::abs(std::frexp(as_real((*e)[1]).value_or(0), &exponent)) != 0.5;
}

/// Writes a stretch of lets, loads and checks again. Each statement comes when it is first needed, and checks last.
class DivisionGrouper {
 public:
  /// `moves` is null outside loops. The back end takes a division that does not move out of its loop.
  DivisionGrouper(Pool& pool, Dependence* moves, std::vector<Stmt> stretch, Block& out)
      : pool_(pool), moves_(moves), stretch_(std::move(stretch)), out_(out), quick_(pool) {}

  /// `later` are the operands of what follows the stretch.
  void run(Span span, std::span<Expr> later) {
    for (size_t i = 0; i < stretch_.size(); ++i) {
      const int level = level_of(stretch_[i].operands, stretch_[i].span);
      for (const Expr result : stretch_[i].results) {
        levels_[result] = level;
        unwritten_[result] = i;
      }
    }
    level_of(later, span);
    const auto has_partner = [&](const Member& member) { return group_of(member.operation).size() > 1; };
    if (std::ranges::none_of(members_, has_partner)) {
      splice(out_, {std::move(stretch_)});
      return;
    }
    is_written_.resize(stretch_.size());
    for (size_t i = 0; i < stretch_.size(); ++i)
      stretch_[i].kind == Kind::Check ? prepare(stretch_[i].operands) : write(i);
    prepare(later);
    for (size_t i = 0; i < stretch_.size(); ++i) write(i);
    for (Expr& e : later) e = quick_(e);
  }

 private:
  struct Member {
    Expr operation;
    Span span;
  };

  bool is_member(Expr e) { return is_exact_division(e) && (moves_ == nullptr || (*moves_)(e)); }

  /// The most divisions that any of them waits for, one after another.
  int level_of(std::span<const Expr> exprs, Span span) {
    int highest = 0;
    for (const Expr e : exprs) {
      if (!levels_.contains(e)) {
        const int level = level_of(e->operands, span) + (is_member(e) ? 1 : 0);
        levels_[e] = level;
        if (is_member(e)) members_.push_back({e, span});
      }
      highest = std::max(highest, levels_[e]);
    }
    return highest;
  }

  /// It, and others of its level that are still to be made. None of them needs another.
  std::vector<Member> group_of(Expr operation) {
    std::vector<Member> group = {*std::ranges::find(members_, operation, &Member::operation)};
    for (const Member& other : members_) {
      const Expr e = other.operation;
      if (group.size() < kLargestDivisionGroup && e != operation && !prepared_.contains(e) &&
          levels_[e] == levels_[operation])
        group.push_back(other);
    }
    return group;
  }

  void write(size_t index) {
    if (is_written_[index]) return;
    is_written_[index] = true;
    Stmt stmt = stretch_[index];
    prepare(stmt.operands);
    stmt.operands = quick_(std::move(stmt.operands));
    out_.statements.push_back(std::move(stmt));
  }

  void prepare(std::span<const Expr> exprs) {
    for (const Expr e : exprs) {
      if (!prepared_.insert(e)) continue;
      if (const auto* found = unwritten_.find(e)) write(found->second);
      is_member(e) ? write_group(group_of(e)) : prepare(e->operands);
    }
  }

  void write_group(const std::vector<Member>& group) {
    for (const Member& member : group) prepared_.insert(member.operation);
    for (const Member& member : group) prepare(member.operation->operands);
    if (group.size() == 1) return;
    Block quick;
    Block exact;
    Expr all_are_quick = pool_.boolean(true);
    std::vector<Expr> results;
    for (const auto& [operation, span] : group) {
      std::vector<Expr> operands = quick_(operation->operands);
      const bool is_root = operation->op == Op::Math;
      exact.yields.push_back(pool_.rebuild(operation, operands));
      quick.yields.push_back(pool_.value(operation->type));
      out_.statements.push_back(
          let(span, quick.yields.back(),
              pool_.math(is_root ? Math::QuickSqrt : Math::QuickDivide, operation->type, operands)));
      if (!is_root) operands.push_back(quick.yields.back());
      all_are_quick =
          pool_.both(all_are_quick, pool_.math(is_root ? Math::IsQuickRoot : Math::IsQuickQuotient, kBool, operands));
      quick_.bind(operation, results.emplace_back(pool_.value(operation->type)));
    }
    out_.statements.push_back(
        branch(group[0].span, pool_.logical_not(all_are_quick), std::move(exact), std::move(quick), results));
  }

  Pool& pool_;
  Dependence* moves_;
  std::vector<Stmt> stretch_;
  Block& out_;
  Substitution quick_;
  NodeMap<int> levels_;
  NodeMap<size_t> unwritten_;
  std::vector<Member> members_;
  std::vector<bool> is_written_;
  ExprSet prepared_;
};

bool may_join_stretch(const Module& module, const Stmt& stmt, const std::vector<Stmt>& stretch) {
  if (stretch.size() >= kLongestDivisionStretch) return false;
  if (stmt.kind != Kind::Load) return stmt.kind == Kind::Let || stmt.kind == Kind::Check;
  // In an unchecked kernel, a `raise` may be what keeps a load in range.
  return !stmt.is_volatile &&
         ((stmt.in_range && module.checked) || std::ranges::count(stretch, Kind::Check, &Stmt::kind) == 0);
}

void group_divisions_in(const Module& module, Block& block, Dependence* moves, bool everywhere) {
  for (Stmt& stmt : block.statements) {
    Dependence in_loop = is_loop(stmt) ? variation_with(stmt.params, stmt.blocks[0]) : Dependence();
    for (Block& inner : stmt.blocks) group_divisions_in(module, inner, is_loop(stmt) ? &in_loop : moves, everywhere);
  }
  if (moves == nullptr && !everywhere) return;
  std::vector<Stmt> stretch;
  for (Stmt& stmt : std::exchange(block.statements, {})) {
    if (may_join_stretch(module, stmt, stretch)) {
      stretch.push_back(std::move(stmt));
      continue;
    }
    DivisionGrouper(*module.pool, moves, std::exchange(stretch, {}), block).run(stmt.span, stmt.operands);
    block.statements.push_back(std::move(stmt));
  }
  const Span span = stretch.empty() ? Span() : stretch.back().span;
  DivisionGrouper(*module.pool, moves, std::move(stretch), block).run(span, block.yields);
}

}  // namespace

void group_divisions(const Module& module, Block& body, bool everywhere) {
  if (uses_node(body, &is_exact_division)) group_divisions_in(module, body, nullptr, everywhere);
}

}  // namespace cudapy::opt
