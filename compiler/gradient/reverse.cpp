#include "compiler/gradient/reverse.h"

#include <algorithm>
#include <set>
#include <utility>

#include "compiler/analysis/data_flow.h"

namespace cudapy::gradient {
namespace {

using namespace ir;

/// The shares that each value of the forward kernel has received so far, added up. One that has none is absent.
using Adjoints = std::map<Expr, Expr, ById>;

/// Goes back over a block in two sweeps. The first computes its values again, and runs no loop. The second takes its
/// statements from the last to the first, and does the same for the blocks inside them.
class Reverser {
 public:
  Reverser(const NormalForm& form, const Memories& memories, const Activity& activity, const Slots& slots, Log& log)
      : rules(*form.module.pool),
        form_(form),
        pool_(*form.module.pool),
        memories_(memories),
        activity_(activity),
        slots_(slots),
        log_(log),
        flow_(form.module.kernel().body) {}

  Block run() {
    Block body;
    Place place{body, Substitution(pool_), {0, pool_.integer(0)}};
    go_back(form_.module.kernel().body, {}, place);
    splice(opening_, std::move(body));
    return std::move(opening_);
  }

  Rules rules;

 private:
  /// Where code is being written, and what the forward kernel's values are called there.
  struct Place {
    Block& out;
    Substitution values;
    Frame frame;
    Adjoints adjoints;

    Place inside(Block& inner) const { return {inner, values, frame}; }
  };

  void recompute(const Block& block, Place& here) {
    for (const Stmt& stmt : block.statements) {
      if (stmt.results.empty() || stmt.kind == Kind::Allocate) continue;
      if (stmt.kind == Kind::If) {
        std::array<Block, 2> arms;
        for (const size_t arm : {0, 1}) {
          Place inner = here.inside(arms[arm]);
          recompute(stmt.blocks[arm], inner);
          arms[arm].yields = inner.values(stmt.blocks[arm].yields);
        }
        here.out.statements.push_back(branch(stmt.span, here.values(Branch(stmt).condition()), std::move(arms[0]),
                                             std::move(arms[1]), here.values.renew(stmt.results)));
      } else if (stmt.kind == Kind::Call && is_slope_mark(form_.module.functions[stmt.callee])) {
        here.values.bind(stmt.results[0], here.values(stmt.operands[0]));
      } else if (can_repeat(stmt)) {
        here.out.statements.push_back(here.values.clone(stmt));
      } else {
        recall(stmt.results, stmt.span, here);
      }
    }
  }

  // The backward kernel may be given copies of the arrays, at other addresses.
  bool can_repeat(const Stmt& stmt) const {
    return stmt.kind == Kind::Let ? !reads_address(Let(stmt).value())
                                  : stmt.kind == Kind::Load && memories_.can_repeat(stmt);
  }

  void recall(std::span<const Expr> values, Span span, Place& here) {
    for (const Expr value : values) here.values.bind(value, log_.read(here.out, span, here.frame, value));
  }

  void give(Place& here, Expr value, Expr share) {
    if (share == nullptr || !activity_.has_adjoint(value)) return;
    Expr& adjoint = here.adjoints[value];
    adjoint = adjoint == nullptr ? share : pool_.add(adjoint, share);
    if (adjoint->depth > kMaxExprDepth / 4) adjoint = named(pool_, here.out, span_, adjoint);
  }

  static Expr collect(Place& here, Expr value) {
    const auto found = here.adjoints.extract(value);
    return found ? found.mapped() : nullptr;
  }

  Expr collect_by_name(Place& here, Expr value) {
    const Expr adjoint = collect(here, value);
    return adjoint != nullptr ? named(pool_, here.out, span_, adjoint, name_for(value)) : nullptr;
  }

  std::vector<Expr> collect_all(Place& here, std::span<const Expr> values) {
    std::vector<Expr> adjoints;
    for (const Expr value : values) adjoints.push_back(collect_by_name(here, value));
    return adjoints;
  }

  static std::string name_for(Expr value) { return value->name.empty() ? "" : "d_" + value->name; }
  Expr or_zero(Expr adjoint, Expr value) {
    return adjoint != nullptr ? adjoint : pool_.zero(adjoint_type(value->type));
  }

  // Leaves the adjoints of the values from outside the block.
  void go_back(const Block& block, std::span<const Expr> of_yields, Place& here) {
    recompute(block, here);
    for (size_t i = 0; i < of_yields.size(); ++i) give(here, block.yields[i], of_yields[i]);
    for (auto stmt = block.statements.rbegin(); stmt != block.statements.rend(); ++stmt) {
      span_ = stmt->span;
      if (stmt->kind == Kind::Let) undo_let(*stmt, here);
      if (stmt->kind == Kind::Call) undo_call(*stmt, here);
      if (stmt->kind == Kind::If && !is_update(*stmt)) undo_branch(*stmt, here);
      if (stmt->kind == Kind::For) undo_loop(*stmt, here);
      if (is_access(*stmt) && activity_.is_active(*stmt)) undo_access(*stmt, here);
    }
  }

  void undo_let(const Stmt& stmt, Place& here) {
    const Expr adjoint = collect_by_name(here, Let(stmt).name());
    if (adjoint == nullptr) return;
    for (const Share& share : rules.shares(Let(stmt).value(), Let(stmt).name(), adjoint))
      give(here, share.operand, here.values(share.amount));
  }

  void undo_call(const Stmt& stmt, Place& here) {
    std::vector<Expr> adjoints = collect_all(here, stmt.results);
    if (std::ranges::count(adjoints, nullptr) == std::ssize(adjoints)) return;
    for (size_t i = 0; i < adjoints.size(); ++i) adjoints[i] = or_zero(adjoints[i], stmt.results[i]);
    for (const Share& share : rules.shares(form_.module.functions[stmt.callee], stmt.operands, stmt.results, adjoints))
      give(here, share.operand, here.values(share.amount));
  }

  Expr adjoint_of_root(Expr root) {
    if (const std::optional<uint32_t> array = memories_.array_at(root)) {
      const bool is_wide = memories_.request().arrays[*array].is_wide;
      return pool_.slot(slots_.adjoints[*array], is_wide ? pointer_to(widened(root->type.scalar)) : root->type);
    }
    if (const auto* known = local_adjoints_.find(root)) return known->second;
    const Stmt& made = *std::ranges::find(form_.module.kernel().body.statements, std::vector{root}, &Stmt::results);
    const Expr adjoint = pool_.value(root->type, name_for(root));
    const Expr k = pool_.value(kInt64);
    const Expr minus_one = pool_.integer(-1);
    opening_.statements.push_back(allocate(made.span, adjoint, made.count));
    opening_.statements.push_back(for_loop(made.span, pool_.label(), k, pool_.integer(int64_t{made.count} - 1),
                                           minus_one, minus_one,
                                           {{store(made.span, adjoint, k, pool_.zero({root->type.scalar}))}}));
    return local_adjoints_[root] = adjoint;
  }

  Expr adjoint_pointer(Expr pointer, Place& here) {
    if (pointer->op == Op::Bitcast) return pool_.bitcast(adjoint_pointer((*pointer)[0], here), pointer->type);
    if (pointer->op != Op::Advance) return adjoint_of_root(pointer);
    return pool_.make(Op::Advance, {adjoint_pointer((*pointer)[0], here), here.values((*pointer)[1])});
  }

  // A guess at whether threads store different values to one element: the index comes from data, is clamped or rounded,
  // or drops a digit of a thread's. No other use of that memory could make sense of such a race.
  bool may_race(const Stmt& store) const {
    if (!activity_.is_only_stored(store)) return false;
    std::set<Op> ops;
    bool is_rounded = false;
    const auto follow = [&](Expr e, size_t /*operand*/) {
      ops.insert(e->op);
      is_rounded |= e->type.is_float();
      return true;
    };
    const std::vector<Expr> leaves = flow_.origins({Access(store).pointer(), Access(store).index()}, follow);
    const auto has = [&](Special which, int axis) {
      return std::ranges::count(leaves, pool_.special(which, axis)) != 0;
    };
    for (int axis = 0; axis < 3; ++axis) {
      const bool has_index =
          has(Special::GlobalIndex, axis) || (has(Special::ThreadIndex, axis) && has(Special::BlockIndex, axis));
      if (memories_.request().has_axis[axis] && !has_index) return true;
    }
    return is_rounded || ops.contains(Op::Min) || ops.contains(Op::Max) || ops.contains(Op::Abs) ||
           ops.contains(Op::FloorDiv) != ops.contains(Op::FloorMod) ||
           ops.contains(Op::And) != ops.contains(Op::ShiftRight) ||
           std::ranges::any_of(leaves, [](Expr leaf) { return leaf->op == Op::Value; });
  }

  // The adjoint goes to a thread whose value the element has kept. The backward kernel sees it as the launch left it.
  Stmt if_it_won(const Stmt& store, Stmt take, Place& here) {
    const Access access(store);
    const Type element{access.element()};
    const Expr kept = pool_.value(element, "kept");
    here.out.statements.push_back(load(span_, kept, here.values(access.pointer()), here.values(access.index())));
    const Expr theirs = pool_.convert(kept, adjoint_type(element));
    const Expr own = pool_.convert(here.values(access.value()), adjoint_type(element));
    const Expr are_nan = pool_.both(pool_.make(Op::NotEqual, {own, own}), pool_.make(Op::NotEqual, {theirs, theirs}));
    const Expr result = std::exchange(take.results[0], pool_.value(take.results[0]->type));
    return branch(span_, pool_.either(pool_.equal(own, theirs), are_nan), {{take}, take.results},
                  {{}, {pool_.zero(result->type)}}, {result});
  }

  void undo_access(const Stmt& stmt, Place& here) {
    const Access access(stmt);
    if (access.root()->op == Op::Address) return;
    if (access.lanes() != 1) throw InternalError("a wide access before the optimiser");
    const Expr share = stmt.kind == Kind::Load ? collect(here, stmt.results[0]) : nullptr;
    if (stmt.kind == Kind::Load && share == nullptr) return;
    const Expr pointer = adjoint_pointer(access.pointer(), here);
    const Type element{pointer->type.scalar};
    const Expr index = here.values(access.index());
    const Expr old = pool_.value(element);
    const Expr found = pool_.convert(old, adjoint_type({access.element()}));
    std::vector<Stmt>& out = here.out.statements;
    if (access.root()->op != Op::Slot) {
      out.push_back(load(span_, old, pointer, index));
      out.back().misaligned = stmt.misaligned;
      if (stmt.kind != Kind::Atomic) {
        const Expr next = share != nullptr ? pool_.convert(pool_.add(found, share), element) : pool_.zero(element);
        out.push_back(store(span_, pointer, index, next));
        out.back().misaligned = stmt.misaligned;
      }
    } else if (stmt.kind == Kind::Load) {
      out.push_back(atomic(span_, AtomicOp::Add, pointer, index, {pool_.convert(share, element)}));
    } else if (stmt.kind == Kind::Store) {
      Stmt take = atomic(span_, AtomicOp::Exchange, pointer, index, {pool_.zero(element)}, {old});
      out.push_back(may_race(stmt) ? if_it_won(stmt, std::move(take), here) : std::move(take));
    } else {
      out.push_back(load(span_, old, pointer, index));
    }
    if (stmt.kind == Kind::Load) return;
    const bool subtracts = stmt.kind == Kind::Atomic && stmt.atomic == AtomicOp::Sub;
    give(here, access.value(), subtracts ? pool_.make(Op::Neg, {found}) : found);
  }

  void undo_branch(const Stmt& stmt, Place& here) {
    const std::vector<Expr> of_results = collect_all(here, stmt.results);
    std::array<Block, 2> arms;
    std::array<Adjoints, 2> given;
    for (const size_t arm : {0, 1}) {
      Place inner = here.inside(arms[arm]);
      go_back(stmt.blocks[arm], of_results, inner);
      given[arm] = std::move(inner.adjoints);
    }
    span_ = stmt.span;
    Adjoints shares = given[0];
    shares.insert(given[1].begin(), given[1].end());
    std::vector<Expr> results;
    for (auto& [value, share] : shares) {
      // As for a sum that only one arm adds to. It stays the same expression, so that a loop can tell.
      if (given[0][value] == given[1][value]) continue;
      for (const size_t arm : {0, 1}) arms[arm].yields.push_back(or_zero(given[arm][value], value));
      share = results.emplace_back(pool_.value(adjoint_type(value->type), name_for(value)));
    }
    here.out.statements.push_back(
        branch(span_, here.values(Branch(stmt).condition()), std::move(arms[0]), std::move(arms[1]), results));
    for (const auto& [value, share] : shares) give(here, value, share);
  }

  static void carry(Stmt& loop, Expr value, Expr initial, Expr next, Expr result) {
    loop.params.push_back(value);
    loop.operands.push_back(initial);
    loop.blocks[0].yields.push_back(next);
    loop.results.push_back(result);
  }

  // Fills in the counter and range of `back`, and tells `inner` the forward counter and the frame.
  void count_down(const Stmt& stmt, Stmt& back, Place& here, Place& inner) {
    const ForLoop loop(stmt);
    const Log::Loop& logged = log_.loop(stmt.label);
    const std::vector<Expr> range = here.values(copy_of(loop.range()));
    const Expr minus_one = pool_.integer(-1);
    const Expr counter = pool_.value(kInt64, loop.counter()->name);
    const bool ends_early = form_.early_ends.contains(stmt.label);
    Expr iteration = counter;
    back.params = {counter};
    if (!ends_early && range[2] == pool_.integer(1)) {
      back.operands = {pool_.add(range[1], minus_one), pool_.add(range[0], minus_one), minus_one};
      inner.values.bind(loop.counter(), counter);
      iteration = pool_.sub(counter, range[0]);
    } else {
      const Expr length =
          ends_early ? log_.read(here.out, span_, here.frame, logged.iterations) : length_of_range(pool_, range);
      back.operands = {pool_.add(length, minus_one), minus_one, minus_one};
      inner.values.bind(loop.counter(),
                        pool_.add(range[0], pool_.mul(pool_.convert(counter, range[0]->type), range[2])));
    }
    if (logged.length != nullptr) {
      inner.frame = log_.frame_of(stmt.label, here.frame, iteration);
      return;
    }
    const Expr base = pool_.value(kUInt32, "frame");
    inner.frame = {stmt.label, pool_.convert(base, kInt64)};
    const Expr last = log_.read(here.out, span_, here.frame, logged.last);
    const Expr previous = log_.read(inner.out, span_, inner.frame, logged.previous);
    carry(back, base, last, previous, pool_.value(kUInt32));
  }

  void undo_loop(const Stmt& stmt, Place& here) {
    const std::span<const Expr> carried = ForLoop(stmt).carried();
    const std::vector<Expr> of_results = collect_all(here, stmt.results);
    Stmt back{.kind = Kind::For, .span = span_, .blocks = Blocks(1), .label = pool_.label()};
    Place inner = here.inside(back.blocks[0]);
    count_down(stmt, back, here, inner);
    recall(carried, span_, inner);
    std::vector<Expr> of_next;
    for (size_t i = 0; i < carried.size(); ++i) {
      const bool has_adjoint = activity_.has_adjoint(carried[i]) || of_results[i] != nullptr;
      of_next.push_back(has_adjoint ? pool_.value(adjoint_type(carried[i]->type), "d_" + carried[i]->name) : nullptr);
    }
    go_back(stmt.blocks[0], of_next, inner);
    span_ = stmt.span;

    std::vector<Share> shares;
    for (size_t i = 0; i < carried.size(); ++i) {
      if (of_next[i] == nullptr) continue;
      const Expr initial = or_zero(of_results[i], carried[i]);
      const Expr of_carried = or_zero(collect(inner, carried[i]), carried[i]);
      shares.push_back({ForLoop(stmt).initial()[i], of_results[i]});
      if (of_carried == of_next[i]) {
        // A sum has the same adjoint in every iteration.
        here.out.statements.push_back(let(span_, of_next[i], initial));
      } else {
        shares.back().amount = pool_.value(initial->type, of_next[i]->name);
        carry(back, of_next[i], initial, of_carried, shares.back().amount);
      }
    }
    for (const auto& [value, share] : inner.adjoints) {
      const Expr total = pool_.value(share->type, std::string(kTotalName));
      shares.push_back({value, pool_.value(share->type, name_for(value))});
      carry(back, total, pool_.zero(share->type), pool_.add(total, share), shares.back().amount);
    }
    here.out.statements.push_back(std::move(back));
    for (const Share& share : shares) give(here, share.operand, share.amount);
  }

  const NormalForm& form_;
  Pool& pool_;
  const Memories& memories_;
  const Activity& activity_;
  const Slots& slots_;
  Log& log_;
  opt::DataFlow flow_;
  /// Makes and zeroes the adjoints of local arrays.
  Block opening_;
  ExprMap local_adjoints_;
  Span span_;
};

}  // namespace

Reversal reverse(const NormalForm& form, const Memories& memories, const Activity& activity, const Slots& slots,
                 Log& log) {
  Reverser reverser(form, memories, activity, slots, log);
  Block body = reverser.run();
  return {std::move(body), reverser.rules};
}

}  // namespace cudapy::gradient
