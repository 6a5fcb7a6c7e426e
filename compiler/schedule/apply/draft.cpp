#include "compiler/schedule/apply/draft.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "compiler/schedule/apply/map_threads.h"
#include "compiler/schedule/tile_plan.h"

namespace cudapy::opt {

using namespace ir;

Expr Draft::name(Expr e, const std::string& name) {
  if (e->operands.empty()) return e;
  const Expr value = pool.value(e->type, name);
  append(let(span_, value, e));
  return value;
}

Expr Draft::name_up_to(int64_t most, Expr e, const std::string& name) {
  return define_within(context, open_.back().block, name, e, {0, most});
}

Expr Draft::digit(Expr e, int64_t below, int64_t base) {
  if (base == 1) return number(0);
  const Expr shifted = pool.make(Op::ShiftRight, {e, number(std::countr_zero(static_cast<uint64_t>(below)))});
  return pool.make(Op::And, {shifted, number(base - 1)});
}

Block Draft::nested(FunctionRef<Exprs()> write) {
  open_.emplace_back();
  Exprs yields = write();
  Block block = std::move(open_.back().block);
  open_.pop_back();
  block.yields = std::move(yields);
  return block;
}

Exprs Draft::results_like(const Exprs& values) {
  Exprs results;
  for (const Expr value : values) results.push_back(pool.value(value->type, value->name));
  return results;
}

Exprs Draft::choose(Expr condition, FunctionRef<Exprs()> then, Exprs otherwise) {
  Exprs results = results_like(otherwise);
  append(branch(span_, condition, nested(then), {{}, std::move(otherwise)}, results));
  return results;
}

void Draft::when(Expr condition, FunctionRef<void()> then) {
  as_integer(condition) == 1 ? then() : when(condition, then, [] {});
}

void Draft::when(Expr condition, FunctionRef<void()> then, FunctionRef<void()> otherwise) {
  const auto arm = [this](FunctionRef<void()> write) {
    return nested([&] {
      write();
      return Exprs();
    });
  };
  Block first = arm(then);
  append(branch(span_, condition, std::move(first), arm(otherwise)));
}

Exprs Draft::load_ahead(Expr condition, FunctionRef<Exprs()> compute) {
  Block loads = nested(compute);
  const Exprs values = std::exchange(loads.yields, {});
  Block skipped;
  for (const Stmt& stmt : loads.statements)
    loads.yields.insert(loads.yields.end(), stmt.results.begin(), stmt.results.end());
  for (const Expr loaded : loads.yields) skipped.yields.push_back(pool.zero(loaded->type));
  Substitution after(pool);
  Exprs results = after.renew(loads.yields);
  append(branch(span_, condition, std::move(loads), std::move(skipped), std::move(results)));
  return after(values);
}

Exprs Draft::loop(Expr start, Expr stop, int64_t step, Unroll unroll, Exprs initial,
                  FunctionRef<Exprs(Expr, Exprs)> body) {
  const Expr counter = pool.value(kInt64, "step");
  const Exprs carried = results_like(initial);
  Stmt stmt =
      for_loop(span_, pool.label(), counter, start, stop, number(step), nested([&] { return body(counter, carried); }));
  stmt.no_unroll = unroll == Unroll::Never;
  stmt.params.insert(stmt.params.end(), carried.begin(), carried.end());
  stmt.operands.insert(stmt.operands.end(), initial.begin(), initial.end());
  Exprs results = stmt.results = results_like(initial);
  append(std::move(stmt));
  return results;
}

Expr Draft::shared_array(const std::string& name, Type type, int64_t count) {
  std::vector<Global>& globals = context.module.globals;
  globals.push_back({name, Global::Space::Shared, type.scalar, count});
  return pool.address(static_cast<uint32_t>(globals.size() - 1), type.scalar);
}

Exprs Draft::load(Expr pointer, Expr index, int64_t count) {
  const int64_t width = std::min<int64_t>(count, kWidestBytes / size_bytes(pointer->type.scalar));
  Exprs values;
  for (int64_t first = 0; first < count; first += width) {
    Stmt stmt{.kind = Kind::Load, .span = span_, .operands = {pointer, plus(index, first)}};
    for (int64_t i = 0; i < width; ++i) stmt.results.push_back(values.emplace_back(pool.value({pointer->type.scalar})));
    append(std::move(stmt));
  }
  return values;
}

void Draft::store(Expr pointer, Expr index, const Exprs& values) {
  const int64_t width = std::min<int64_t>(std::ssize(values), kWidestBytes / size_bytes(pointer->type.scalar));
  for (int64_t first = 0; first < std::ssize(values); first += width) {
    Stmt stmt{.kind = Kind::Store, .span = span_, .operands = {pointer, plus(index, first)}};
    stmt.operands.insert(stmt.operands.end(), values.begin() + first, values.begin() + first + width);
    append(std::move(stmt));
  }
}

Expr Draft::sync(SyncOp op, Exprs operands, Type result) {
  const Expr value = pool.value(result);
  append(ir::sync(span_, op, std::move(operands), {value}));
  return value;
}

Expr Draft::low_word(Expr e) {
  if (e->op != Op::Add && e->op != Op::Sub && e->op != Op::Mul) return pool.convert(e, kUInt32);
  return pool.make(e->op, {low_word((*e)[0]), low_word((*e)[1])});
}

// One unsigned minimum keeps the address among those that the array spans. The array is not empty, and spans less than
// 2^30 elements.
Expr Draft::read(const Cell& cell, Expr offset, Expr wanted) {
  const Facts::Array& array = *cell.array;
  const Input& input = *array.input;
  const int64_t bytes = size_bytes(cell.pointer->type.scalar);
  const int64_t parts = size_bytes(input.type.element) / bytes;
  Expr lowest = number(0);
  Expr count = number(1);
  for (int axis = 0; axis < input.type.rank; ++axis) {
    const Expr extent = pool.slot(input.extent_slot(axis), kInt64);
    if (array.contiguous || array.whole_windows) {
      count = pool.mul(count, extent);
      continue;
    }
    const int back = input.type.rank - 1 - axis;
    const bool is_known = back < ArrayFacts::kKnownAxes && array.strides[back] != ArrayFacts::kUnknown;
    const Expr stride = is_known ? number(array.strides[back]) : pool.slot(input.stride_slot(axis), kInt64);
    lowest = pool.add(lowest, pool.mul(plus(extent, -1), pool.make(Op::Min, {stride, number(0)})));
    count = pool.add(count, pool.mul(plus(extent, -1), pool.make(Op::Abs, {stride})));
  }
  const Polynomial place = polynomials_(pool.sub(offset, times(lowest, parts)));
  const int64_t width =
      !array.whole_windows
          ? 1
          : std::clamp<int64_t>(array.alignment_bytes / bytes, 1, context.givens.multiple_of(place.without_constant()));
  const int64_t within = place.constant() & (width - 1);
  Expr index = low_word((place - within).to_expr(pool));
  if (wanted != nullptr) index = pool.select(wanted, index, pool.zero(kUInt32));
  index = pool.make(Op::Min, {index, low_word(plus(times(count, parts), -width))});

  const std::pair key(cell.pointer->id, index->id);
  for (const Open& open : open_) {
    if (const auto found = open.loaded.find(key); found != open.loaded.end()) return found->second[within];
  }
  const Expr start = pool.make(Op::Advance, {cell.pointer, times(lowest, parts)});
  Exprs values = load(start, pool.convert(index, kInt64), width);
  return (open_.back().loaded[key] = std::move(values))[within];
}

PathThread::PathThread(Draft& draft, const MainPath& path)
    : draft_(&draft), path_(&path), values_(draft.pool), places_(path.axes.size(), draft.number(0)) {}

void PathThread::place(const std::vector<int>& axes, Expr position) {
  Pool& pool = draft_->pool;
  for (const int axis : axes) {
    const Expr count = path_->axes[axis].count;
    if (axis == axes.back()) {
      places_[axis] = position;
      inside_.push_back(pool.less(position, count));
    } else {
      places_[axis] = pool.make(Op::FloorMod, {position, count});
      position = pool.make(Op::FloorDiv, {position, count});
    }
  }
}

void PathThread::settle() {
  Pool& pool = draft_->pool;
  indices_.fill(draft_->number(0));
  for (size_t axis = places_.size(); axis-- > 0;) {
    const ThreadAxis& each = path_->axes[axis];
    if (each.is_split()) {
      places_[axis] = pool.add(pool.mul(places_[each.high], path_->axes[each.low].count), places_[each.low]);
      inside_.push_back(pool.less(places_[axis], each.count));
    }
    if (each.spellings[0]->op == Op::Special) indices_[axis] = places_[axis];
    for (const Expr spelling : each.spellings) bind(spelling, places_[axis]);
  }
  bind_thread(pool, values_, indices_);
}

void PathThread::bind(Expr from, Expr to) {
  values_.bind(from, to);
  seen_.insert(from);
}

void PathThread::bind(const Exprs& from, const Exprs& to) {
  for (size_t i = 0; i < from.size(); ++i) bind(from[i], to[i]);
}

Expr PathThread::operator()(Expr e) {
  visit_once(e, seen_, [this](Expr node) {
    if (const auto* cell = path_->reads.find(node))
      values_.bind(node, draft_->read(cell->second, (*this)(cell->second.offset), wanted));
  });
  return values_(e);
}

Exprs PathThread::operator()(Exprs exprs) {
  for (Expr& e : exprs) e = (*this)(e);
  return exprs;
}

Substitution& PathThread::prepare(const Block& block) {
  visit_nodes(block, [this](Expr e) {
    if (path_->reads.contains(e)) (*this)(e);
  });
  return values_;
}

void PathThread::run_as_written(const Block& body) {
  Substitution substitution(draft_->pool);
  bind_thread(draft_->pool, substitution, indices_);
  Block copy = substitution.clone(body);
  walk(copy, [](Stmt& stmt) { stmt.no_unroll = stmt.kind == Kind::For; });
  draft_->append(std::move(copy));
}

Expr count_along(Pool& pool, const MainPath& path, const std::vector<int>& axes) {
  Expr count = pool.integer(1);
  for (const int axis : axes) count = pool.mul(count, path.axes[axis].count);
  return count;
}

Expr all_of(Pool& pool, const Exprs& conditions) {
  Expr all = pool.boolean(true);
  for (const Expr condition : conditions) all = pool.both(all, condition);
  return all;
}

Block block_of(const std::vector<Write>& writes) {
  Block block;
  for (const Write& write : writes) {
    Stmt stmt = store(write.span, write.cell.pointer, write.cell.offset, write.value);
    if (as_integer(write.when) != 1) stmt = branch(write.span, write.when, {{std::move(stmt)}}, {});
    block.statements.push_back(std::move(stmt));
  }
  return block;
}

// Each split rounds a count up, to less than twice as many.
std::optional<int64_t> most_positions(const LaunchFacts& launch, const MainPath& path) {
  constexpr int kMostBits = 30;
  const bool are_as_launched = std::all_of(path.axes.begin(), path.axes.begin() + launch.rank,
                                           [](const ThreadAxis& axis) { return axis.count->op == Op::Slot; });
  const auto bits =
      (are_as_launched ? launch.thread_bits : kMostBits) + std::ranges::count_if(path.axes, &ThreadAxis::is_split);
  return bits <= kMostBits ? std::optional(int64_t{1} << bits) : std::nullopt;
}

}  // namespace cudapy::opt
