#include "compiler/analysis/main_path.h"

#include <algorithm>
#include <array>
#include <utility>

#include "compiler/analysis/iterations_apart.h"
#include "compiler/analysis/thread_axes.h"
#include "compiler/ir/operands.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// Below this, a difference of two limits cannot wrap.
constexpr int64_t kModestLimit = int64_t{1} << 40;

// The copy that hoist_checks leaves for threads that fail its test is not unrolled.
bool has_main_loop(const Block& block) {
  return contains(block, [](const Stmt& stmt) { return is_loop(stmt) && !stmt.no_unroll; });
}

bool has_32_bits(Expr e) {
  if (e->op == Op::Abs || e->op == Op::Neg) return has_32_bits((*e)[0]);
  return e->op == Op::Convert && !(*e)[0]->type.is_float() && (*e)[0]->type.bits() <= 32;
}

bool is_among(const std::vector<const Facts::Array*>& arrays, const Facts::Array* array) {
  return std::ranges::find(arrays, array) != arrays.end();
}

// Whether each value that `block` yields is what `inner` makes of the same one of `carried`, or is that one unchanged
// on a path without `inner`.
bool passes_through(const Block& block, std::span<const Expr> carried, const Stmt& inner) {
  ExprMap origins;
  for (const Expr value : carried) origins[value] = value;
  Dependence moves;
  moves.add(carried);
  Dependence has_passed;
  has_passed.add(inner.results);
  bool holds = std::ssize(inner.results) == std::ssize(carried);
  const auto trace = [&](const auto& self, const Block& here) -> void {
    for (const Stmt& stmt : here.statements) {
      if (&stmt == &inner) {
        walk_uses(inner.blocks[0], [&](Expr e) { holds &= !moves(e); });
        for (size_t i = 0; i < inner.results.size(); ++i)
          origins[inner.results[i]] = origins[ForLoop(inner).initial()[i]];
        moves.add(inner.results);
        continue;
      }
      holds &= !moves.any(stmt.operands) && stmt.kind != Kind::Store;
      for (const Block& arm : stmt.blocks) self(self, arm);
      for (size_t i = 0; stmt.kind == Kind::If && i < stmt.results.size(); ++i) {
        const auto yielded = [&](int arm) {
          return completes(stmt.blocks[arm]) ? stmt.blocks[arm].yields[i] : nullptr;
        };
        if (std::ranges::none_of(std::array{yielded(0), yielded(1)}, [&](Expr e) { return e != nullptr && moves(e); }))
          continue;
        // A branch after the loop could keep some of its results and drop others.
        const auto has_inner = [&](const Block& arm) { return contains(arm, Kind::For); };
        holds &= std::ranges::any_of(stmt.blocks, has_inner) && yielded(0) != nullptr && yielded(1) != nullptr &&
                 origins[yielded(0)] == origins[yielded(1)];
        if (holds) origins[stmt.results[i]] = origins[yielded(0)];
        moves.add(stmt.results[i]);
        if (holds && has_passed(yielded(has_inner(stmt.blocks[0]) ? 0 : 1))) has_passed.add(stmt.results[i]);
      }
    }
  };
  trace(trace, block);
  for (size_t i = 0; i < carried.size(); ++i)
    holds &= origins[block.yields[i]] == carried[i] && has_passed(block.yields[i]);
  for (const Expr value : carried) holds &= std::ranges::count(ForLoop(inner).initial(), value) == 1;
  return holds;
}

void append_outermost_loops(const Block& block, std::vector<const Stmt*>& to) {
  for (const Stmt& stmt : block.statements) {
    if (is_loop(stmt)) {
      to.push_back(&stmt);
    } else {
      for (const Block& inner : stmt.blocks) append_outermost_loops(inner, to);
    }
  }
}

class PathFinder {
 public:
  /// Which loops of a nest the path has: all as one, or a part of a `SweptNest`.
  enum class Part : uint8_t { Whole, Outer, Table };

  PathFinder(Pool& pool, const Facts& facts, Part part) : pool_(pool), facts_(facts), part_(part), pure_(pool) {
    start_phase();
  }

  MainPath run(const std::array<Expr, 3>& threads, Block body) {
    for (int axis = 0; axis < facts_.launch.rank; ++axis) {
      const int64_t most = is_within_launch(threads[axis]) ? facts_.launch.most_threads[axis] : 0;
      path_.axes.push_back({{pool_.special(Special::GlobalIndex, axis)}, threads[axis], most});
    }
    path_.conditions = chain_divisions(pool_, body);
    Block straight;
    straighten(body, straight);
    part_ == Part::Table ? add_table(straight) : add_loops(straight);
    if (part_ != Part::Outer) split_axes(pool_, facts_, path_);
    note_sources_of_axes();
    return std::move(path_);
  }

 private:
  [[noreturn]] static void refuse(const Stmt& stmt, std::string reason) { throw Refusal{stmt.span, std::move(reason)}; }

  void add_loops(const Block& straight) {
    const auto last =
        std::ranges::find(straight.statements.rbegin(), straight.statements.rend(), Kind::For, &Stmt::kind);
    if (last == straight.statements.rend()) throw Refusal{};
    for (const Stmt& stmt : std::span(straight.statements.begin(), last.base())) {
      stmt.kind == Kind::For ? add_loop(stmt) : add(stmt, pool_.boolean(true));
    }
    path_.stays_to_end = phase_.stays;
    path_.rest.statements.assign(last.base(), straight.statements.end());
    pure_.apply(path_.rest);
  }

  // Gives the first loop of `straight`, after what leads to it. Its checks and stores are the outer path's business.
  const Stmt& add_until_loop(const Block& straight) {
    for (const Stmt& stmt : straight.statements) {
      if (stmt.kind == Kind::For) return stmt;
      add(stmt, pool_.boolean(true));
    }
    throw Refusal{};
  }

  void add_table(const Block& straight) {
    const ForLoop outer(add_until_loop(straight));
    const Expr count = iterations_of(outer.stmt);
    const Expr column = pool_.value(kInt64, outer.counter()->name);
    path_.swept_axis = static_cast<int>(path_.axes.size());
    path_.axes.push_back({{column}, count, as_integer(count).value_or(0)});
    pure_.bind(outer.counter(), pool_.add(pure(outer.stmt, outer.start()), pool_.mul(column, outer.step())));
    for (const Expr value : outer.carried()) path_.leaf_sources[value] = kResult;
    Block iteration;
    straighten(outer.stmt.blocks[0], iteration);
    add_loop(add_until_loop(iteration));
  }

  // A branch around a loop becomes a check of its condition, and then that arm.
  void straighten(const Block& block, Block& out) {
    for (const Stmt& stmt : block.statements) {
      if (stmt.kind == Kind::For || !std::ranges::any_of(stmt.blocks, has_main_loop)) {
        if (stmt.kind == Kind::Loop) refuse(stmt, Refusal::kUncounted);
        out.statements.push_back(stmt);
        continue;
      }
      if (stmt.kind != Kind::If) refuse(stmt, "threads may leave it early");
      if (std::ranges::all_of(stmt.blocks, has_main_loop)) refuse(stmt, "both arms of this branch have loops");
      const bool is_first = has_main_loop(stmt.blocks[0]);
      const Block& arm = stmt.blocks[is_first ? 0 : 1];
      if (!completes(arm) || jumps_out(arm)) refuse(stmt, "threads may leave it early");
      const Expr condition = Branch(stmt).condition();
      out.statements.push_back(
          {.kind = Kind::Check, .span = stmt.span, .operands = {is_first ? condition : pool_.logical_not(condition)}});
      straighten(arm, out);
      append_lets(out, stmt.span, stmt.results, arm.yields);
    }
  }

  void start_phase() { phase_ = {.stays = pool_.boolean(true)}; }
  bool is_in_loop() const { return phase_.counter != nullptr; }

  Expr pure(const Stmt& stmt, Expr e) {
    const Expr result = pure_(e);
    if (result->depth > 2 * kMaxExprDepth) refuse(stmt, "its arithmetic is too long");
    return result;
  }

  // A branch often guards against a zero, which sends the GPU's division and root down their slow paths.
  Expr with_easy_operands(Expr e, Expr when) {
    const uint32_t sources = path_.sources_of(when);
    if ((sources & kRead) == 0 || (sources & kCarried) != 0) return e;
    ExprMap done;
    return transform(pool_, e, done, [&](Expr node) {
      if (node->op != Op::Div && (node->op != Op::Math || node->math() != Math::Sqrt)) return node;
      std::vector<Expr> operands = node->operands;
      if ((sources & ~path_.sources_of(pure_(operands[0]))) != 0) return node;
      operands[0] = pool_.select(when, operands[0], pool_.real(1, node->type));
      return pool_.rebuild(node, std::move(operands));
    });
  }

  void add(const Stmt& stmt, Expr when) {
    if (part_ == Part::Table && (stmt.kind == Kind::Store || stmt.kind == Kind::Check)) return;
    switch (stmt.kind) {
      case Kind::Let: return pure_.bind(Let(stmt).name(), pure(stmt, with_easy_operands(Let(stmt).value(), when)));
      case Kind::Load: return add_read(stmt);
      case Kind::Store: return add_write(stmt, when);
      case Kind::Check:
        return require(stmt, pool_.either(pool_.logical_not(when), pure(stmt, Check(stmt).condition())));
      case Kind::If: return add_branch(stmt, when);
      case Kind::For: return add_inner_loop(stmt, when);
      case Kind::Loop: refuse(stmt, Refusal::kUncounted);
      case Kind::Atomic: refuse(stmt, "it has an atomic update");
      case Kind::Allocate: refuse(stmt, "it uses a local array");
      case Kind::Call:
      case Kind::CheckStack: refuse(stmt, "it calls a function that is too long, or recursive");
      default: refuse(stmt, "threads may leave it early");
    }
  }

  void add_branch(const Stmt& stmt, Expr when) {
    const Expr condition = pure(stmt, Branch(stmt).condition());
    std::vector<const Block*> yielding;
    for (const int arm : {0, 1}) {
      const Expr here = pool_.both(when, arm == 0 ? condition : pool_.logical_not(condition));
      const Block& block = stmt.blocks[arm];
      // A loop whose results are not used leaves only its checked copy behind.
      const bool is_checked_copy = !is_in_loop() && contains(block, Kind::For);
      if (is_checked_copy || (!block.statements.empty() && block.statements.back().kind == Kind::Fail)) {
        require(stmt, pool_.logical_not(here));
        continue;
      }
      for (const Stmt& inner : block.statements) add(inner, here);
      if (completes(block)) yielding.push_back(&block);
    }
    if (yielding.empty()) refuse(stmt, "it always raises");
    for (size_t i = 0; i < stmt.results.size(); ++i) {
      pure_.bind(stmt.results[i], pool_.select(condition, pure(stmt, yielding.front()->yields[i]),
                                               pure(stmt, yielding.back()->yields[i])));
    }
  }

  void require(const Stmt& stmt, Expr condition) {
    std::vector<Expr> parts;
    append_conjuncts(condition, parts);
    for (const Expr part : parts) {
      const uint32_t sources = path_.sources_of(part);
      if ((sources & (kCounter | kCarried | kResult)) == 0) {
        path_.conditions.push_back(part);
      } else if (is_in_loop()) {
        passes_ = pool_.both(passes_, part);
      } else if (written_.empty()) {
        phase_.stays = pool_.both(phase_.stays, part);
      } else {
        refuse(stmt, "what follows a store depends on a loop's result");
      }
    }
  }

  Cell cell_of(const Stmt& stmt) {
    const Access access(stmt);
    Cell cell{nullptr, pure(stmt, access.pointer()), pool_.convert(pure(stmt, access.index()), kInt64)};
    for (; cell.pointer->op == Op::Advance; cell.pointer = (*cell.pointer)[0])
      cell.offset = pool_.add(cell.offset, pool_.convert((*cell.pointer)[1], kInt64));
    cell.array = facts_.array_at(cell.pointer);
    if (cell.array == nullptr || cell.array->input->type.kind != DataType::Kind::Array ||
        cell.array->input->type.element.record != nullptr || stmt.misaligned || stmt.is_volatile || access.lanes() != 1)
      refuse(stmt, "it uses memory other than an argument that is an array of numbers");
    if (cell.array->overlaps != 0) refuse(stmt, "`" + cell.array->input->name + "` overlaps another argument");
    if ((path_.sources_of(cell.offset) & kCarried) != 0) refuse(stmt, "an index depends on the iteration before");
    return cell;
  }

  void add_read(const Stmt& stmt) {
    const Cell cell = cell_of(stmt);
    const Expr value = stmt.results[0];
    const uint32_t sources = path_.sources_of(cell.offset);
    const bool moves = (sources & kCounter) != 0;
    const auto is_to_array = [&](const Write& write) { return write.cell.array == cell.array; };
    if (moves ? std::ranges::any_of(phase_.writes, is_to_array) : is_among(written_, cell.array))
      refuse(stmt, "it reads `" + cell.array->input->name + "` after a store to it");
    if (!moves) phase_.reads.push_back(value);
    if (is_in_loop()) loop_cells_.push_back(cell);
    path_.reads[value] = cell;
    path_.leaf_sources[value] = kRead | (cell.array->written ? kWrittenArray : Source{});
    path_.reads_written_arrays |= cell.array->written;
  }

  void add_write(const Stmt& stmt, Expr when) {
    const Cell cell = cell_of(stmt);
    if ((path_.sources_of(when) & kCarried) != 0) refuse(stmt, "whether it stores depends on the iteration before");
    (is_in_loop() ? phase_.writes : phase_.writes_before)
        .push_back({stmt.span, cell, when, pure(stmt, Access(stmt).value())});
    if (is_in_loop()) loop_cells_.push_back(cell);
    written_.push_back(cell.array);
  }

  Expr iterations_of(const Stmt& stmt) {
    const ForLoop loop(stmt);
    const int64_t step = as_integer(loop.step()).value_or(0);
    if (step == 0 || step < -kLongestLoop || step > kLongestLoop || loop.counter()->type != kInt64)
      refuse(stmt, "its step is not a constant");
    if (jumps_out(stmt.blocks[0]) || !completes(stmt.blocks[0])) refuse(stmt, "threads may leave it early");
    const Expr start = pure(stmt, loop.start());
    const Expr stop = pure(stmt, loop.stop());
    const Expr length = step > 0 ? pool_.sub(stop, start) : pool_.sub(start, stop);
    Expr iterations = pool_.add(length, pool_.integer(std::abs(step) - 1));
    if (std::abs(step) > 1) iterations = pool_.make(Op::FloorDiv, {iterations, pool_.integer(std::abs(step))});
    for (const Expr limit : {start, stop}) {
      require(stmt, pool_.less(pool_.integer(-kModestLimit), limit));
      require(stmt, pool_.less(limit, pool_.integer(kModestLimit)));
    }
    require(stmt, pool_.less_equal(iterations, pool_.integer(kLongestLoop)));
    return iterations;
  }

  // Loops inside each other that only hand their values on are one loop, whose counter has theirs as its digits.
  void count_iterations(const Stmt& outermost) {
    Dependence varies;
    varies.add_defined(outermost);
    nest_ = {&outermost};
    std::vector<Expr> counts = {iterations_of(outermost)};
    phase_.iterations = counts[0];
    for (std::vector<const Stmt*> inner; part_ != Part::Outer; inner.clear()) {
      append_outermost_loops(nest_.back()->blocks[0], inner);
      if (inner.empty()) break;
      const Stmt& loop = *inner[0];
      if (inner.size() > 1 || loop.kind != Kind::For || varies.any(ForLoop(loop).range()) ||
          !passes_through(nest_.back()->blocks[0], ForLoop(*nest_.back()).carried(), loop))
        throw Refusal{outermost.span, "it has more to do than a loop inside it, or that loop's length changes", true};
      const Expr count = phase_.inner_length = iterations_of(loop);
      const Expr one = pool_.integer(1);
      require(loop, pool_.both(pool_.less_equal(one, count), pool_.less_equal(one, phase_.iterations)));
      counts.push_back(pool_.make(Op::Min, {pool_.make(Op::Max, {count, one}), pool_.integer(kLongestLoop)}));
      phase_.iterations = pool_.mul(phase_.iterations, count);
      require(loop, pool_.less_equal(phase_.iterations, pool_.integer(kLongestLoop)));
      nest_.push_back(&loop);
    }
    const ForLoop first(outermost);
    if (nest_.size() == 1 && as_integer(first.step()) == 1) {
      phase_.misalignment = as_integer(first.start()).value_or(0) & 3;
      phase_.start = pure(outermost, first.start());
      phase_.stop = pure(outermost, first.stop());
    }
    digits_.clear();
    Expr rest = phase_.counter = pool_.value(kInt64, first.counter()->name);
    path_.leaf_sources[phase_.counter] = kCounter;
    for (size_t level = nest_.size(); level-- > 0;) {
      const ForLoop loop(*nest_[level]);
      const Expr digit = level == 0 ? rest : pool_.make(Op::FloorMod, {rest, counts[level]});
      pure_.bind(loop.counter(), pool_.add(pure(loop.stmt, loop.start()), pool_.mul(digit, loop.step())));
      digits_.push_back({digit, counts[level]});
      if (level > 0) rest = pool_.make(Op::FloorDiv, {rest, counts[level]});
      if (level + 1 < nest_.size()) continue;
      phase_.inner = digit;
      phase_.outer = level > 0 ? rest : nullptr;
      phase_.inner_count = counts[level];
    }
  }

  void add_swept_loop(const Stmt& stmt) {
    const auto does_more = [](const Stmt& inner) {
      return inner.kind != Kind::Let && inner.kind != Kind::Load && inner.kind != Kind::If && inner.kind != Kind::For;
    };
    if (!is_in_loop() || std::exchange(has_swept_loop_, true) || contains(stmt.blocks[0], does_more)) throw Refusal{};
    for (const Expr result : stmt.results) path_.leaf_sources[result] = kCounter | kAnyAxis;
  }

  void add_inner_loop(const Stmt& stmt, Expr when) {
    if (part_ == Part::Outer) return add_swept_loop(stmt);
    if (!is_in_loop() || std::ranges::count(nest_, &stmt) == 0) refuse(stmt, "only some threads run it");
    const ForLoop loop(stmt);
    for (size_t i = 0; i < stmt.results.size(); ++i) pure_.bind(loop.carried()[i], pure(stmt, loop.initial()[i]));
    for (const Stmt& inner : stmt.blocks[0].statements) add(inner, when);
    for (size_t i = 0; i < stmt.results.size(); ++i) pure_.bind(stmt.results[i], pure(stmt, stmt.blocks[0].yields[i]));
  }

  void keep_iterations_apart(const Stmt& stmt) {
    for (const Write& write : phase_.writes) {
      const Expr apart = iterations_are_apart(pool_, path_, digits_, write.cell, loop_cells_);
      if (as_integer(apart) == 0)
        refuse(stmt, "one iteration may use an element of `" + write.cell.array->input->name + "` that another writes");
      if ((path_.sources_of(apart) & kResult) != 0) refuse(stmt, "a stride depends on a loop's result");
      require(stmt, apart);
    }
  }

  // No loop of a path is long enough for a sum of 32-bit terms to overflow, unless it starts far out.
  void drop_needless_overflow_checks(const Stmt& stmt) {
    constexpr int64_t kFarOut = int64_t{1} << 62;
    for (size_t i = 0; i < phase_.next.size(); ++i) {
      const Expr total = phase_.carried[i];
      Expr sum = phase_.next[i];
      if (sum->op == Op::Select && ((*sum)[1] == total || (*sum)[2] == total)) sum = (*sum)[(*sum)[1] == total ? 2 : 1];
      if (total->type != kInt64 || sum->op != Op::Add || ((*sum)[0] == total) == ((*sum)[1] == total)) continue;
      const Expr term = (*sum)[(*sum)[0] == total ? 1 : 0];
      if (!has_32_bits(term) || (path_.sources_of(phase_.initial[i]) & kResult) != 0) continue;
      Substitution known(pool_);
      known.bind(pool_.make(Op::AddFits, {total, term}), pool_.boolean(true));
      known.bind(pool_.make(Op::AddFits, {term, total}), pool_.boolean(true));
      if (known(passes_) == passes_) continue;
      passes_ = known(passes_);
      require(stmt, pool_.both(pool_.less(pool_.integer(-kFarOut), phase_.initial[i]),
                               pool_.less(phase_.initial[i], pool_.integer(kFarOut))));
    }
  }

  // One spelling for a running minimum or maximum of integers, whose operands may come in either order.
  Expr with_kept_first(Expr next, Expr kept) {
    const bool is_extreme = (next->op == Op::Min || next->op == Op::Max) && next->type.is_integer();
    return is_extreme && (*next)[1] == kept ? pool_.make(next->op, {kept, (*next)[0]}) : next;
  }

  void add_loop(const Stmt& stmt) {
    const ForLoop loop(stmt);
    const Block& body = stmt.blocks[0];
    phase_.span = stmt.span;
    count_iterations(stmt);
    for (const Expr initial : loop.initial()) phase_.initial.push_back(pure(stmt, initial));
    phase_.carried = copy_of(loop.carried());
    phase_.results = stmt.results;
    for (const Expr value : phase_.carried) {
      if (!value->type.is_number()) refuse(stmt, "it changes which array a name means");
      path_.leaf_sources[value] = kCarried;
    }
    passes_ = pool_.boolean(true);
    loop_cells_.clear();
    for (const Stmt& inner : body.statements) add(inner, pool_.boolean(true));
    for (size_t i = 0; i < body.yields.size(); ++i)
      phase_.next.push_back(with_kept_first(pure(stmt, body.yields[i]), phase_.carried[i]));
    keep_iterations_apart(stmt);
    drop_needless_overflow_checks(stmt);

    const bool checks_data = as_integer(passes_) != 1;
    if (checks_data) {
      if (!written_.empty()) refuse(stmt, "it has a check on data, and the kernel has stored by then");
      path_.leaf_sources[phase_.carried.emplace_back(pool_.value(kBool, "passed"))] = kCarried;
      phase_.initial.push_back(pool_.boolean(true));
      phase_.next.push_back(pool_.both(phase_.carried.back(), passes_));
      phase_.results.push_back(pool_.value(kBool, "passed"));
    }
    for (const Expr result : phase_.results) path_.leaf_sources[result] = kResult;
    path_.phases.push_back(std::move(phase_));
    start_phase();
    if (checks_data) phase_.stays = path_.phases.back().results.back();
  }

  void note_sources_of_axes() {
    for (size_t axis = path_.axes.size(); axis-- > 0;) {
      const ThreadAxis& each = path_.axes[axis];
      const auto bits_of = [&](int part) { return path_.leaf_sources[path_.axes[part].spellings[0]]; };
      const uint32_t bits = each.is_split() ? bits_of(each.high) | bits_of(each.low) : uint32_t{1} << axis;
      for (const Expr spelling : each.spellings) path_.leaf_sources[spelling] = bits;
    }
    path_.known_sources = {};
  }

  Pool& pool_;
  const Facts& facts_;
  Part part_;
  bool has_swept_loop_ = false;
  Substitution pure_;
  MainPath path_;
  Phase phase_;
  std::vector<const Facts::Array*> written_;
  /// Of the loop in hand: whether an iteration passes its checks on data, and all that it touches.
  Expr passes_ = nullptr;
  std::vector<Cell> loop_cells_;
  /// It and the loops that are one with it.
  std::vector<const Stmt*> nest_;
  std::vector<CounterDigit> digits_;
};

void append_unsplit(const std::vector<ThreadAxis>& axes, int axis, std::vector<int>& to) {
  if (!axes[axis].is_split()) return to.push_back(axis);
  append_unsplit(axes, axes[axis].low, to);
  append_unsplit(axes, axes[axis].high, to);
}

}  // namespace

uint32_t MainPath::sources_of(Expr e) const {
  if (const auto* known = known_sources.find(e)) return known->second;
  uint32_t sources = 0;
  if (const auto* leaf = leaf_sources.find(e)) {
    const auto* cell = reads.find(e);
    sources = leaf->second | (cell != nullptr ? sources_of(cell->second.offset) : 0);
  } else {
    for (const Expr operand : e->operands) sources |= sources_of(operand);
  }
  return known_sources[e] = sources;
}

std::vector<Cell> MainPath::cells_in(std::span<const Expr> exprs) const {
  std::vector<Cell> cells;
  ExprSet seen;
  const auto note = [&](Expr e) {
    if (const auto* cell = reads.find(e)) cells.push_back(cell->second);
  };
  for (const Expr e : exprs) visit_once(e, seen, note);
  for (size_t next = 0; next < cells.size();) visit_once(cells[next++].offset, seen, note);
  return cells;
}

std::vector<int> MainPath::axes_in(uint32_t mask) const {
  std::vector<int> found;
  for (int axis = 0; axis < std::ssize(axes) && axes[axis].spellings[0]->operands.empty(); ++axis)
    append_unsplit(axes, axis, found);
  std::erase_if(found, [&](int axis) { return (mask >> axis & 1) == 0; });
  return found;
}

std::variant<MainPath, Refusal> find_main_path(Pool& pool, const Facts& facts, const std::array<Expr, 3>& threads,
                                               const Block& body) {
  try {
    return PathFinder(pool, facts, PathFinder::Part::Whole).run(threads, body);
  } catch (const Refusal& refusal) {
    return refusal;
  }
}

std::optional<SweptNest> find_swept_nest(Pool& pool, const Facts& facts, const std::array<Expr, 3>& threads,
                                         const Block& body) {
  SweptNest nest;
  try {
    nest.outer = PathFinder(pool, facts, PathFinder::Part::Outer).run(threads, body);
    nest.table = PathFinder(pool, facts, PathFinder::Part::Table).run(threads, body);
  } catch (const Refusal&) {
    return std::nullopt;
  }
  const MainPath& table = nest.table;
  const Phase& inner = table.phases[0];
  const auto sources_of = [&](const std::vector<Expr>& exprs) {
    uint32_t sources = 0;
    for (const Expr e : exprs) sources |= table.sources_of(e);
    return sources;
  };
  const bool is_apart = (sources_of(inner.next) & (kResult | kWrittenArray)) == 0 &&
                        (sources_of(inner.initial) & kResult) == 0 && as_integer(inner.stays) == 1 &&
                        (sources_of(table.conditions) >> table.swept_axis & 1) == 0 &&
                        sources_of({inner.iterations, table.axes[table.swept_axis].count}) == 0;
  // A check on data in the inner loop would have added a result.
  const bool is_whole = std::ranges::all_of(inner.results, [&](Expr e) { return nest.outer.leaf_sources.contains(e); });
  // Each tile reads its first values afresh, after the stores of earlier tiles.
  const bool starts_stale = std::ranges::any_of(table.cells_in(inner.initial), [&](const Cell& cell) {
    return cell.array->written && (table.sources_of(cell.offset) >> table.swept_axis & 1) == 0;
  });
  if (!is_apart || !is_whole || starts_stale || nest.outer.phases.size() > 1 ||
      !nest.outer.phases[0].writes_before.empty())
    return std::nullopt;
  return nest;
}

void append_conjuncts(Expr condition, std::vector<Expr>& to) {
  if (condition->op == Op::And) {
    for (const Expr part : condition->operands) append_conjuncts(part, to);
  } else if (as_integer(condition) != 1 && std::ranges::find(to, condition) == to.end()) {
    to.push_back(condition);
  }
}

}  // namespace cudapy::opt
