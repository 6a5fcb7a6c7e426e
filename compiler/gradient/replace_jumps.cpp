#include "compiler/gradient/normal_form.h"

#include <set>
#include <utility>

#include "compiler/gradient/modules.h"

namespace cudapy::gradient {
namespace {

using namespace ir;

using Targets = std::set<Label>;

/// Where a thread is going: the label of a jump, or 0 to go on as usual; and the operands of each possible jump.
struct Course {
  Expr label = nullptr;
  std::map<Label, std::vector<Expr>> operands;
};

/// A block from which a jump can lead to some `Targets` yields its usual values, and then a Course for them.
class JumpReplacer {
 public:
  JumpReplacer(Pool& pool, const Block& body) : pool_(pool) {
    walk(body, [&](const Stmt& stmt) {
      if (jumps_to_label(stmt)) jump_operands_[stmt.label] = stmt.operands;
    });
  }

  /// `like` has the types of the usual values.
  Block replace(std::span<Stmt> statements, std::vector<Expr> yields, std::span<const Expr> like,
                const Targets& targets) {
    Block out;
    const auto finish = [&](std::vector<Expr> usual, const Course& course) {
      out.yields = packed(std::move(usual), course, targets);
      return std::move(out);
    };
    for (size_t i = 0; i < statements.size(); ++i) {
      Stmt& stmt = statements[i];
      if (jumps_to_label(stmt)) return finish(zeros(like), {number(stmt.label), {{stmt.label, stmt.operands}}});
      if (stmt.kind == Kind::Fail) {
        out.statements.push_back(check(pool_.boolean(false), std::move(stmt)));
        return finish(zeros(like), {});
      }
      const bool goes_on = completes(stmt);
      const Span span = stmt.span;
      const Course course = place(std::move(stmt), out);
      if (!goes_on) return finish(zeros(like), course);
      if (course.operands.empty()) continue;
      Block rest = replace(statements.subspan(i + 1), std::move(yields), like, targets);
      Block skipped{{}, packed(zeros(like), course, targets)};
      out.yields = values_like(skipped.yields);
      out.statements.push_back(
          branch(span, pool_.equal(course.label, number(0)), std::move(rest), std::move(skipped), out.yields));
      return out;
    }
    return finish(std::move(yields), {});
  }

  std::map<Label, EarlyEnd> early_ends;

 private:
  Expr number(Label label) { return pool_.integer(label, kInt32); }

  std::vector<Expr> zeros(std::span<const Expr> like) {
    std::vector<Expr> all;
    for (const Expr e : like) all.push_back(pool_.zero(e->type));
    return all;
  }

  std::vector<Expr> values_like(std::span<const Expr> like) {
    std::vector<Expr> all;
    for (const Expr e : like) all.push_back(pool_.value(e->type));
    return all;
  }

  std::vector<Expr> packed(std::vector<Expr> usual, const Course& course, const Targets& targets) {
    if (targets.empty()) return usual;
    usual.push_back(course.label != nullptr ? course.label : number(0));
    for (const Label target : targets) {
      const auto given = course.operands.find(target);
      append(usual, given != course.operands.end() ? given->second : zeros(jump_operands_.at(target)));
    }
    return usual;
  }

  Course unpacked(std::span<const Expr> values, const Targets& targets) const {
    if (targets.empty()) return {};
    Course course{values[0]};
    values = values.subspan(1);
    for (const Label target : targets) {
      const size_t count = jump_operands_.at(target).size();
      course.operands[target] = copy_of(values.first(count));
      values = values.subspan(count);
    }
    return course;
  }

  // Of the jumps that leave its blocks, which may be to the statement itself.
  static Targets targets_in(const Stmt& stmt) {
    Targets targets;
    for (const Block& block : stmt.blocks) {
      walk(block, [&](const Stmt& inner) {
        if (jumps_to_label(inner)) targets.insert(inner.label);
      });
    }
    for (const Block& block : stmt.blocks) {
      walk(block, [&](const Stmt& inner) {
        if (!inner.blocks.empty()) targets.erase(inner.label);
      });
    }
    return targets;
  }

  Course place(Stmt stmt, Block& out) {
    if (stmt.blocks.empty() || is_update(stmt)) {
      out.statements.push_back(std::move(stmt));
      return {};
    }
    if (stmt.kind == Kind::If) return place_branch(std::move(stmt), out);
    if (is_loop(stmt)) return place_loop(std::move(stmt), out);
    const Course course = absorb_own_jumps(stmt, stmt.results);
    append_lets(out, stmt.span, stmt.results, splice(out, std::move(stmt.blocks[0])));
    return course;
  }

  Course place_branch(Stmt stmt, Block& out) {
    const Targets targets = targets_in(stmt);
    for (Block& arm : stmt.blocks) arm = replace(arm.statements, arm.yields, stmt.results, targets);
    const std::vector<Expr> more = values_like(packed({}, {}, targets));
    append(stmt.results, more);
    out.statements.push_back(std::move(stmt));
    return unpacked(more, targets);
  }

  // Leaves the body of a Scope or a loop yielding what it hands on by either way, and gives the other jumps' course.
  Course absorb_own_jumps(Stmt& stmt, std::span<const Expr> like) {
    const Targets targets = targets_in(stmt);
    Block& body = stmt.blocks[0];
    body = replace(body.statements, body.yields, like, targets);
    Course course = unpacked(std::span(body.yields).subspan(like.size()), targets);
    body.yields.resize(like.size());
    if (!targets.contains(stmt.label)) return course;
    const Expr has_jumped = pool_.equal(course.label, number(stmt.label));
    for (size_t i = 0; i < like.size(); ++i)
      body.yields[i] = pool_.select(has_jumped, course.operands[stmt.label][i], body.yields[i]);
    course.operands.erase(stmt.label);
    course.label = named(pool_, body, stmt.span, pool_.select(has_jumped, number(0), course.label));
    return course;
  }

  Course place_loop(Stmt loop, Block& out) {
    const bool is_endless = loop.kind == Kind::Loop;
    if (is_endless) {
      loop.kind = Kind::For;
      loop.results = values_like(loop.params);
      loop.params.insert(loop.params.begin(), pool_.value(kInt64));
      loop.operands.insert(loop.operands.begin(), {pool_.integer(0), pool_.integer(INT64_MAX), pool_.integer(1)});
    }
    const Course inside = absorb_own_jumps(loop, loop.results);
    Targets targets;
    for (const auto& [target, operands] : inside.operands) targets.insert(target);
    std::vector<Expr> more = packed({}, inside, targets);
    if (is_endless && more.empty()) more = {number(0)};
    if (!more.empty()) early_ends[loop.label] = {loop.results.size(), is_endless};
    const std::vector<Expr> results = values_like(more);
    append(loop.blocks[0].yields, more);
    append(loop.operands, zeros(more));
    append(loop.params, values_like(more));
    append(loop.results, results);
    out.statements.push_back(std::move(loop));
    return unpacked(results, targets);
  }

  Pool& pool_;
  /// Of any one jump to each label, for their types.
  std::map<Label, std::vector<Expr>> jump_operands_;
};

}  // namespace

std::map<Label, EarlyEnd> replace_jumps(Pool& pool, Block& body) {
  JumpReplacer replacer(pool, body);
  body = replacer.replace(body.statements, {}, {}, {});
  return std::move(replacer.early_ends);
}

}  // namespace cudapy::gradient
