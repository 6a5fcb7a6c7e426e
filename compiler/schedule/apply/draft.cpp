#include "compiler/schedule/apply/draft.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "compiler/schedule/apply/map_threads.h"

namespace cudapy::opt {

using namespace ir;

std::vector<Exprs> in_groups(const Exprs& values, size_t count) {
  std::vector<Exprs> groups(count);
  for (size_t i = 0; i < values.size(); ++i) groups[i * count / values.size()].push_back(values[i]);
  return groups;
}

Exprs joined(const std::vector<Exprs>& groups) {
  Exprs values;
  for (const Exprs& group : groups) values.insert(values.end(), group.begin(), group.end());
  return values;
}

Expr Draft::name(Expr e, const std::string& name) {
  if (e->operands.empty()) return e;
  const Expr value = pool.value(e->type, name);
  append(let(span_, value, e));
  return value;
}

Exprs Draft::name(Exprs exprs) {
  for (Expr& e : exprs) e = name(e);
  return exprs;
}

Expr Draft::name_all_of(const Exprs& conditions) {
  Expr all = pool.boolean(true);
  for (const Expr condition : conditions) all = pool.both(all->depth > kMaxExprDepth ? name(all) : all, condition);
  return name(all);
}

Expr Draft::real_thread(int64_t block_threads) {
  const Expr thread = pool.special(Special::RealThreadIndex);
  context.givens.ranges[thread] = {0, block_threads - 1};
  return pool.convert(thread, kInt64);
}

Mapping Draft::grid_of(int64_t block_threads, const std::array<Expr, 3>& blocks) const {
  return {.block = {block_threads, 1, 1}, .covered = {1, 1, 1}, .threads = blocks, .shared_bytes = bytes_at_launch_};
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
  stmt.no_unroll = unroll != Unroll::Freely;
  stmt.unrolls_late = unroll == Unroll::Wholly;
  stmt.params.insert(stmt.params.end(), carried.begin(), carried.end());
  stmt.operands.insert(stmt.operands.end(), initial.begin(), initial.end());
  Exprs results = stmt.results = results_like(initial);
  append(std::move(stmt));
  return results;
}

void Draft::repeat(int64_t count, FunctionRef<void(Expr)> body) {
  if (count == 1) return body(number(0));
  loop(number(0), number(count), 1, Unroll::Never, {}, [&](Expr counter, const Exprs& none) {
    body(counter);
    return none;
  });
}

Expr Draft::local_array(const std::string& name, Type type, int64_t count) {
  const Expr array = pool.value(pointer_to(type.scalar), name);
  append(allocate(span_, array, static_cast<uint32_t>(count)));
  return array;
}

Expr Draft::shared_at_launch(Type type, int64_t count) {
  std::vector<Global>& globals = context.module.globals;
  if (memory_at_launch_ == nullptr) {
    memory_at_launch_ = pool.address(static_cast<uint32_t>(globals.size()), Scalar::UInt8);
    globals.push_back({"", Global::Space::SharedAtLaunch});
  }
  const Expr start = pool.make(Op::Advance, {memory_at_launch_, number(bytes_at_launch_)});
  bytes_at_launch_ += (count * size_bytes(type.scalar) + kWidestBytes - 1) & -kWidestBytes;
  return pool.bitcast(start, pointer_to(type.scalar));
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

Expr Draft::as_unsigned(Expr e) {
  const Type type = context.facts.launch.sizes == Sizes::Below2To30 ? kUInt32 : kUInt64;
  if (e->op != Op::Add && e->op != Op::Sub && e->op != Op::Mul) return pool.convert(e, type);
  return pool.make(e->op, {as_unsigned((*e)[0]), as_unsigned((*e)[1])});
}

// One unsigned minimum keeps it among the places that the array spans. No array is empty.
Expr Draft::clamped(const Polynomial& place, Expr last, Expr wanted) {
  Expr index = as_unsigned(place.to_expr(pool));
  if (wanted != nullptr) index = pool.select(wanted, index, pool.zero(index->type));
  return pool.convert(pool.make(Op::Min, {index, as_unsigned(last)}), kInt64);
}

Draft::Reach Draft::reach_of(const Cell& cell) {
  const Facts::Array& array = *cell.array;
  const Input& input = *array.input;
  const int64_t parts = size_bytes(input.type.element) / size_bytes(cell.pointer->type.scalar);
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
  return {times(lowest, parts), times(count, parts)};
}

Draft::Located Draft::locate(const Cell& cell, Expr offset, Expr wanted) {
  const Facts::Array& array = *cell.array;
  const Reach reach = reach_of(cell);
  const Polynomial place = polynomials_(pool.sub(offset, reach.lowest));
  const int64_t widest = array.whole_windows ? array.alignment_bytes / size_bytes(cell.pointer->type.scalar) : 1;
  const int64_t width = std::clamp<int64_t>(widest, 1, context.givens.multiple_of(place.without_constant()));
  const int64_t within = place.constant() & (width - 1);
  return {pool.make(Op::Advance, {cell.pointer, reach.lowest}),
          clamped(place - within, plus(reach.count, -width), wanted), width, within};
}

Expr Draft::read(const Cell& cell, Expr offset, Expr wanted) {
  const auto [pointer, index, width, within] = locate(cell, offset, wanted);
  const std::pair key(cell.pointer->id, index->id);
  for (const Open& open : open_) {
    if (const auto found = open.loaded.find(key); found != open.loaded.end()) return found->second[within];
  }
  if (cell.array->written) open_.back().of_written_arrays.push_back(key);
  Exprs values = load(pointer, index, width);
  return (open_.back().loaded[key] = std::move(values))[within];
}

Expr Draft::address_of(const Cell& cell, Expr offset, int64_t count) {
  return pool.make(Op::Advance,
                   {cell.pointer, clamped(polynomials_(offset), plus(reach_of(cell).count, -count), nullptr)});
}

void Draft::forget_loads_of_written_arrays() {
  for (Open& open : open_) {
    for (const auto& key : std::exchange(open.of_written_arrays, {})) open.loaded.erase(key);
  }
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

void PathThread::place_as(const PathThread& other) {
  std::copy_n(other.indices_.begin(), places_.size(), places_.begin());
  settle();
}

Expr PathThread::position() const {
  Pool& pool = draft_->pool;
  Expr position = draft_->number(0);
  const std::vector<int> axes = path_->axes_in(kAnyAxis);
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis)
    position = pool.add(pool.mul(position, path_->axes[*axis].count), places_[*axis]);
  return position;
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

void PathThread::run_as_written() {
  Substitution substitution(draft_->pool);
  bind_thread(draft_->pool, substitution, indices_);
  Block copy = substitution.clone(draft_->context.module.kernel().body);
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
                                           [](const ThreadAxis& axis) { return is_within_launch(axis.count); });
  const auto bits =
      (are_as_launched ? launch.thread_bits : kMostBits) + std::ranges::count_if(path.axes, &ThreadAxis::is_split);
  return bits <= kMostBits ? std::optional(int64_t{1} << bits) : std::nullopt;
}

}  // namespace cudapy::opt
