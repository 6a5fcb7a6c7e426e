#include "compiler/check/numbers/overflow.h"

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <utility>

#include "compiler/ir/node_map.h"

namespace cudapy::check {
namespace {

using ir::Block;
using ir::Expr;
using ir::Kind;
using ir::Op;
using ir::Stmt;
using Exprs = std::vector<Expr>;

constexpr std::string_view kTooLarge =
    "this integer does not fit in 64 bits; make it a float, or to let it wrap, mask it or cast it with `cp.uint64`";
/// A marked value gives way to its expression unless that would make others too deep.
constexpr uint32_t kDeepestUnnamed = ir::kMaxExprDepth / 4;

/// What its users need of an integer: so many low bits, up to 64, or one of these.
using Need = int;
/// The low bits, and a flag that says whether they are the whole value.
constexpr Need kFlagged = 65;
constexpr Need kWhole = 66;

Expr add_mark(Builder& b, Expr value, Mark mark) {
  if (!b.checks_numbers()) return value;
  mark.function = b.function;
  b.marks.push_back(mark);
  const Expr result = b.pool.value(ir::kInt64);
  b.emit({.kind = Kind::Let,
          .results = {result},
          .operands = {value},
          .overflow_mark = static_cast<uint32_t>(b.marks.size())});
  if (const std::optional<int64_t> first = b.first_value(value)) b.note_first_value(result, *first);
  return result;
}

bool is_mark(const Stmt& stmt) { return stmt.kind == Kind::Let && stmt.overflow_mark != 0; }
bool is_wide_integer(Expr e) { return e->type.is_integer() && e->type.bits() == 64; }
size_t first_carried_param(const Stmt& stmt) { return stmt.kind == Kind::For ? 1 : 0; }
size_t first_carried_operand(const Stmt& stmt) { return stmt.kind == Kind::For ? 3 : 0; }

Need need_of_operand(Expr e, size_t operand, Need need) {
  if (!e->type.is_integer() || !(*e)[operand]->type.is_integer()) return kWhole;
  const int64_t constant = e->operands.size() == 2 ? ir::as_integer((*e)[1]).value_or(-1) : -1;
  const auto bits_in = [](int64_t mask) { return 64 - std::countl_zero(static_cast<uint64_t>(mask)); };
  switch (e->op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Axis:
    case Op::Neg:
    case Op::Not:
    case Op::Or:
    case Op::Xor:
    case Op::Select: return need;
    case Op::And: return constant >= 0 ? std::min(need, bits_in(constant)) : need;
    case Op::FloorMod:
      return constant > 0 && (constant & (constant - 1)) == 0 ? std::min(need, bits_in(constant - 1)) : kWhole;
    case Op::ShiftLeft:
    case Op::Power: return operand == 0 ? need : kWhole;
    case Op::ShiftRight: return constant >= 0 && constant <= 64 - need ? need + static_cast<Need>(constant) : kWhole;
    case Op::Convert: return is_wide_integer(e) ? need : std::min(need, e->type.bits());
    default: return kWhole;
  }
}

/// Follows what is needed of each value back to where it was made.
class Needs {
 public:
  explicit Needs(Builder& b) : b_(b), module_(b.module), callers_(module_.functions.size()) {
    for (const ir::Function& function : module_.functions) {
      Exprs& results = returned_.emplace_back();
      for (const ir::Type type : function.results) results.push_back(b.pool.value(type));
    }
    for (size_t i = 0; i < module_.functions.size(); ++i) connect(module_.functions[i].body, i);
    while (!pending_.empty()) {
      const Expr e = pending_.back();
      pending_.pop_back();
      pass_back(e);
    }
    find_parts();
  }

  Need of(Expr e) const {
    const auto found = needs_.find(e);
    return found != needs_.end() ? found->second : 0;
  }
  /// Whether it may be only a part of its value, and so comes with a flag.
  bool has_flag(Expr e) const { return flagged_.contains(e); }
  /// Stand for the function's results.
  const Exprs& returned(size_t function) const { return returned_[function]; }

 private:
  void need(Expr e, Need wanted, Expr user = nullptr) {
    if (e->op == Op::Constant) return;
    if (wanted > 0 && !e->type.is_integer()) wanted = kWhole;
    if (wanted == kFlagged && user != nullptr) flag_users_[e].push_back(user);
    if (wanted <= of(e)) return;
    needs_[e] = wanted;
    pending_.push_back(e);
  }

  void flow(const Exprs& from, size_t first_source, const Exprs& to, size_t first_target) {
    for (size_t i = 0; first_source + i < from.size() && first_target + i < to.size(); ++i)
      sources_[to[first_target + i]].push_back(from[first_source + i]);
  }

  void arrive(const Stmt& target, const Exprs& values, size_t first = 0) {
    flow(values, first, target.results, 0);
    flow(values, first, target.params, first_carried_param(target));
  }

  void connect(const Block& body, size_t function) {
    std::unordered_map<ir::Label, const Stmt*> targets;
    ir::walk(body, [&](const Stmt& stmt) {
      if (is_loop(stmt) || stmt.kind == Kind::Scope) targets[stmt.label] = &stmt;
      for (const Block& block : stmt.blocks) arrive(stmt, block.yields);
      if (is_mark(stmt)) marks_[ir::Let(stmt).name()] = &stmt;
      size_t decisive = 0;
      if (stmt.kind == Kind::Let || is_loop(stmt)) {
        decisive = first_carried_operand(stmt);
        arrive(stmt, stmt.operands, decisive);
      } else if (jumps_to_label(stmt)) {
        arrive(*targets.at(stmt.label), stmt.operands);
      } else if (stmt.kind == Kind::Return) {
        flow(stmt.operands, 0, returned_[function], 0);
      } else if (stmt.kind == Kind::Call) {
        flow(stmt.operands, 0, module_.functions[stmt.callee].params, 0);
        for (size_t i = 0; i < stmt.results.size(); ++i) calls_[stmt.results[i]] = {stmt.callee, i};
        ++callers_[stmt.callee];
      } else {
        // What the message of a check shows need not be whole.
        decisive = stmt.kind == Kind::Check ? 1 : stmt.operands.size();
      }
      for (size_t i = 0; i < decisive; ++i) need(stmt.operands[i], kWhole);
    });
  }

  void pass_back(Expr e) {
    const Need wanted = of(e);
    for (size_t i = 0; i < e->operands.size(); ++i) need((*e)[i], need_of_operand(e, i, wanted), e);
    if (const auto mark = marks_.find(e); mark != marks_.end()) return pass_through_mark(*mark->second, wanted);
    if (const auto call = calls_.find(e); call != calls_.end()) {
      // A helper checks its own result only if every caller needs it whole. Otherwise those that do check a flag.
      const Expr result = returned_[call->second.first][call->second.second];
      if (wanted == kWhole && whole_calls_.insert(e)) ++whole_callers_[result];
      need(result, whole_callers_[result] == callers_[call->second.first] ? kWhole : std::min(wanted, kFlagged), e);
    }
    if (const auto sources = sources_.find(e); sources != sources_.end()) {
      for (const Expr source : sources->second) need(source, wanted, e);
    }
  }

  void pass_through_mark(const Stmt& stmt, Need wanted) {
    const Mark& mark = b_.marks[stmt.overflow_mark - 1];
    const Expr result = ir::Let(stmt).name();
    switch (mark.kind) {
      case Mark::Kind::Result: return need(ir::Let(stmt).value(), wanted, result);
      case Mark::Kind::LowBits: return need(ir::Let(stmt).value(), std::min(wanted, 64));
      case Mark::Kind::Masked:
        for (const Expr operand : mark.operands) need(operand, std::min(wanted, kFlagged), result);
        return;
      case Mark::Kind::Remainder: need(mark.operands[0], kFlagged); return need(mark.operands[1], kWhole);
    }
  }

  void find_parts() {
    for (const auto& [value, stmt] : marks_) {
      if (b_.marks[stmt->overflow_mark - 1].kind == Mark::Kind::Result) pending_.push_back(value);
    }
    while (!pending_.empty()) {
      const Expr e = pending_.back();
      pending_.pop_back();
      if (of(e) != kFlagged || !flagged_.insert(e)) continue;
      if (const auto users = flag_users_.find(e); users != flag_users_.end())
        pending_.insert(pending_.end(), users->second.begin(), users->second.end());
    }
  }

  Builder& b_;
  const ir::Module& module_;
  std::vector<Exprs> returned_;
  std::vector<size_t> callers_;
  ir::NodeMap<Exprs> sources_;
  std::unordered_map<Expr, const Stmt*> marks_;
  /// Of a call's result: the function, and which of its results.
  ir::NodeMap<std::pair<uint32_t, size_t>> calls_;
  ir::ExprSet whole_calls_;
  ir::NodeMap<size_t> whole_callers_;
  ir::NodeMap<Need> needs_;
  ir::NodeMap<Exprs> flag_users_;
  ir::ExprSet flagged_;
  Exprs pending_;
};

/// Rewrites one function. A flag travels beside its value, as one more result, parameter or operand.
class MarkRemover {
 public:
  MarkRemover(Builder& b, const Needs& needs, const std::vector<Exprs>& params, size_t function)
      : b_(b), pool_(b.pool), needs_(needs), params_(params), returned_(needs.returned(function)), unmarked_(pool_) {}

  void run(ir::Function& function) {
    receive_flags(function.params, 0, flagged_among(function.params));
    function.results.resize(function.results.size() + flagged_among(returned_).size(), ir::kBool);
    rewrite(function.body, {});
  }

 private:
  using Positions = std::vector<size_t>;

  Positions flagged_among(const Exprs& values) const {
    Positions positions;
    for (size_t i = 0; i < values.size(); ++i) {
      if (needs_.has_flag(values[i])) positions.push_back(i);
    }
    return positions;
  }

  Positions flagged_in(const Stmt& stmt) const {
    Positions positions;
    const size_t first = first_carried_param(stmt);
    for (size_t i = 0; i < std::max(stmt.results.size(), stmt.params.size() - first); ++i) {
      const bool as_result = i < stmt.results.size() && needs_.has_flag(stmt.results[i]);
      if (as_result || (is_loop(stmt) && needs_.has_flag(stmt.params[first + i]))) positions.push_back(i);
    }
    return positions;
  }

  Expr flag_of(Expr e) {
    if (!needs_.has_flag(e)) return pool_.boolean(true);
    if (const auto found = flags_.find(e); found != flags_.end()) return found->second;
    Expr flag = pool_.boolean(true);
    for (size_t i = 0; i < e->operands.size(); ++i) {
      if (need_of_operand(e, i, kFlagged) == kFlagged) flag = pool_.both(flag, flag_of((*e)[i]));
    }
    if (e->op == Op::Select) flag = pool_.select((*e)[0], flag_of((*e)[1]), flag_of((*e)[2]));
    return flags_[e] = flag;
  }

  void receive_flags(Exprs& values, size_t first, const Positions& positions) {
    for (const size_t i : positions) {
      const Expr flag = flags_[values[first + i]] = pool_.value(ir::kBool, "whole");
      values.push_back(flag);
    }
  }

  void send_flags(Exprs& values, size_t first, const Positions& positions) {
    for (const size_t i : positions) values.push_back(flag_of(values[first + i]));
  }

  void check(Expr is_whole, Span span, std::string_view function, std::string_view message, Block& out) {
    const Expr condition = unmarked_(is_whole);
    if (ir::as_integer(condition) == 1) return;
    const auto site = static_cast<uint32_t>(b_.module.sites.size());
    b_.module.sites.push_back({span, std::string(function), "OverflowError", {}, {{std::string(message)}}});
    out.statements.push_back({.kind = Kind::Check,
                              .span = span,
                              .operands = {condition, b_.thread()},
                              .site = site,
                              .has_quick_test = true});
  }

  void remove_mark(Stmt stmt, Block& out) {
    const Mark& mark = b_.marks[std::exchange(stmt.overflow_mark, 0) - 1];
    const Expr result = ir::Let(stmt).name();
    Expr& value = ir::Let(stmt).value();
    const Need need = needs_.of(result);
    const bool is_checked = mark.kind == Mark::Kind::Remainder ? need > 0 : need == kWhole;
    if (mark.kind != Mark::Kind::LowBits && (is_checked || needs_.has_flag(result))) {
      Expr is_whole = nullptr;
      if (mark.kind == Mark::Kind::Result) {
        is_whole = pool_.both(flag_of(value), mark.conditions[0]);
      } else {
        const Expr x = flag_of(mark.operands[0]);
        const Expr y = flag_of(mark.operands[1]);
        is_whole = pool_.either(pool_.both(x, pool_.either(y, mark.conditions[0])), pool_.both(y, mark.conditions[1]));
      }
      if (is_checked) {
        check(is_whole, stmt.span, mark.function, mark.message.empty() ? kTooLarge : mark.message, out);
      } else {
        name_flag(result, is_whole, stmt.span, out);
      }
    }
    value = unmarked_(value);
    if (value->depth <= kDeepestUnnamed) return unmarked_.bind(result, value);
    out.statements.push_back(std::move(stmt));
  }

  void name_flag(Expr value, Expr is_whole, Span span, Block& out) {
    const Expr flag = flags_[value] = pool_.value(ir::kBool, "whole");
    out.statements.push_back(ir::let(span, flag, unmarked_(is_whole)));
  }

  void rewrite_call(Stmt call, Block& out) {
    const Positions flagged = flagged_among(needs_.returned(call.callee));
    send_flags(call.operands, 0, flagged_among(params_[call.callee]));
    receive_flags(call.results, 0, flagged);
    call.operands = unmarked_(std::move(call.operands));
    out.statements.push_back(call);
    const std::string caller = b_.module.call_sites[call.call_site - 1].caller;
    for (const size_t i : flagged) {
      if (needs_.of(call.results[i]) == kWhole) check(flags_[call.results[i]], call.span, caller, kTooLarge, out);
    }
  }

  void rewrite_statement(Stmt stmt, Block& out) {
    if (is_mark(stmt)) return remove_mark(std::move(stmt), out);
    if (stmt.kind == Kind::Call) return rewrite_call(std::move(stmt), out);
    if (stmt.kind == Kind::Let && needs_.has_flag(ir::Let(stmt).name()))
      name_flag(ir::Let(stmt).name(), flag_of(ir::Let(stmt).value()), stmt.span, out);
    if (stmt.kind == Kind::Return) send_flags(stmt.operands, 0, flagged_among(returned_));
    if (jumps_to_label(stmt)) send_flags(stmt.operands, 0, targets_.at(stmt.label));
    const Positions flagged = stmt.blocks.empty() ? Positions() : flagged_in(stmt);
    if (is_loop(stmt) || stmt.kind == Kind::Scope) targets_[stmt.label] = flagged;
    if (is_loop(stmt)) {
      send_flags(stmt.operands, first_carried_operand(stmt), flagged);
      receive_flags(stmt.params, first_carried_param(stmt), flagged);
    }
    stmt.operands = unmarked_(std::move(stmt.operands));
    for (Block& inner : stmt.blocks) rewrite(inner, flagged);
    if (stmt.kind != Kind::Loop) receive_flags(stmt.results, 0, flagged);
    out.statements.push_back(std::move(stmt));
  }

  void rewrite(Block& block, const Positions& flagged) {
    Block out;
    out.statements.reserve(block.statements.size());
    for (Stmt& stmt : block.statements) rewrite_statement(std::move(stmt), out);
    block.statements = std::move(out.statements);
    if (!block.yields.empty()) send_flags(block.yields, 0, flagged);
    block.yields = unmarked_(std::move(block.yields));
  }

  Builder& b_;
  ir::Pool& pool_;
  const Needs& needs_;
  const std::vector<Exprs>& params_;
  const Exprs& returned_;
  ir::Substitution unmarked_;
  ir::ExprMap flags_;
  std::unordered_map<ir::Label, Positions> targets_;
};

}  // namespace

Expr mark_result(Builder& b, Expr value, Expr fits, std::string_view message) {
  if (ir::as_integer(fits) == 1) return value;
  return add_mark(b, value, {.kind = Mark::Kind::Result, .conditions = {fits}, .message = message});
}

Expr mark_low_bits(Builder& b, Expr value) {
  return b.age(value) == Builder::kTimeless ? value : add_mark(b, value, {.kind = Mark::Kind::LowBits});
}

Expr mark_masked(Builder& b, Expr x, Expr y, Expr x_is_mask, Expr y_is_mask) {
  return add_mark(b, b.pool.both(x, y), {Mark::Kind::Masked, {x, y}, {x_is_mask, y_is_mask}});
}

Expr mark_remainder(Builder& b, Expr x, Expr modulus) {
  ir::Pool& pool = b.pool;
  const Expr is_power_of_two = pool.equal(pool.both(modulus, pool.sub(modulus, b.integer(1))), b.integer(0));
  return add_mark(b, pool.make(Op::FloorMod, {x, modulus}),
                  {Mark::Kind::Remainder, {x, modulus}, {pool.boolean(false), is_power_of_two}});
}

void check_overflows(Builder& b) {
  if (b.marks.empty()) return;
  const Needs needs(b);
  std::vector<Exprs> params;
  for (const ir::Function& function : b.module.functions) params.push_back(function.params);
  for (size_t i = 0; i < params.size(); ++i) MarkRemover(b, needs, params, i).run(b.module.functions[i]);
}

}  // namespace cudapy::check
