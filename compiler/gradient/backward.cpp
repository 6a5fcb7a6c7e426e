#include "compiler/gradient/backward.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "compiler/analysis/polynomial.h"
#include "compiler/analysis/traits.h"
#include "compiler/gradient/gather.h"
#include "compiler/passes/bind_facts.h"
#include "compiler/passes/indices.h"
#include "compiler/passes/simplify.h"

namespace cudapy::gradient {
namespace {

using namespace ir;

constexpr int64_t kLastLane = 31;

class BackwardPlanner {
 public:
  BackwardPlanner(Module& module, const Memories& memories, const Slots& slots, Reversal reversal)
      : module_(module),
        pool_(*module.pool),
        request_(memories.request()),
        slots_(slots),
        rules_(reversal.rules),
        body_(std::move(reversal.body)) {}

  std::vector<Step> run() {
    expose_indices();
    std::vector<Touch> touches = find_touches(module_, request_, slots_, body_);
    Block clearing = put_off_zeros(touches);
    touches = find_touches(module_, request_, slots_, body_);
    for (const Touch& touch : touches) {
      if (touch.how != Touch::How::Reads) changed_.insert(request_.arrays[touch.array].memory);
    }
    add_gathers(touches);
    add_walk(Step::Role::Walk, "_backward", std::move(body_));
    add_walk(Step::Role::Clear, "_clear", std::move(clearing));
    return std::move(steps_);
  }

 private:
  // Leaves positions as sums of thread indices and counters, with no wrap of an index that cannot be negative. Nothing
  // else then tells how the threads are arranged.
  void expose_indices() {
    Module alone = module_;
    alone.functions = {{.body = std::move(body_)}};
    const opt::Traits none;
    opt::Context context{alone, pool_, none, {.launch = {.sizes = opt::Sizes::Below2To48}}};
    opt::bind_facts(context);
    body_ = std::move(alone.kernel().body);
    opt::simplify(pool_, context.givens, body_);
    opt::recognise_indices(pool_, body_);
    Substitution places(pool_);
    Expr in_block = pool_.integer(0);
    for (int axis = 2; axis >= 0; --axis) {
      const Expr threads = pool_.slot(slots_.extents + axis, kInt64);
      const Expr block = pool_.slot(slots_.block + axis, kInt64);
      const Expr index = request_.has_axis[axis] ? pool_.special(Special::GlobalIndex, axis) : pool_.integer(0);
      const Expr thread_index = pool_.make(Op::FloorMod, {index, block});
      places.bind(pool_.special(Special::GlobalIndex, axis), index);
      places.bind(pool_.special(Special::GridSize, axis), threads);
      places.bind(pool_.slot(kExtentSlot + axis, kInt64), threads);
      places.bind(pool_.special(Special::ThreadIndex, axis), thread_index);
      places.bind(pool_.special(Special::BlockIndex, axis), pool_.make(Op::FloorDiv, {index, block}));
      places.bind(pool_.special(Special::BlockDim, axis), block);
      places.bind(pool_.special(Special::GridDim, axis), pool_.make(Op::FloorDiv, {threads, block}));
      in_block = pool_.add(pool_.mul(in_block, block), thread_index);
      context.givens.ranges[block] = {1, opt::kMaxBlockThreads};
    }
    places.bind(pool_.special(Special::Lane), pool_.both(in_block, pool_.integer(kLastLane)));
    places.apply(body_);
    opt::simplify(pool_, context.givens, body_);
  }

  // Makes reads of the takes that come last. Gives the kernel that stores their zeros, where anything will see those.
  Block put_off_zeros(const std::vector<Touch>& touches) {
    std::map<uint32_t, std::vector<const Touch*>> by_memory;
    for (const Touch& touch : touches) by_memory[request_.arrays[touch.array].memory].push_back(&touch);
    std::set<uint32_t> put_off;
    std::set<uint32_t> cleared;
    for (const auto& [memory, all] : by_memory) {
      if (!takes_come_last(pool_, request_, all)) continue;
      const auto was_active = [&, own = memory](const ArrayUse& use) { return use.memory == own && use.is_active; };
      for (const Touch* touch : all) {
        if (touch->how != Touch::How::Takes) continue;
        put_off.insert(touch->number);
        if (std::ranges::any_of(request_.arrays, was_active)) cleared.insert(touch->number);
      }
    }
    Block clearing = body_;
    // No index or condition depends on an adjoint, so those that are taken here go unused.
    walk(clearing, [&](Stmt& stmt) {
      if (stmt.kind == Kind::Atomic && !stmt.results.empty() && !cleared.contains(stmt.update_number)) as_read(stmt);
    });
    erase_statements(
        clearing, [&](const Stmt& stmt) { return effects_of(stmt).writes && !cleared.contains(stmt.update_number); });
    walk(body_, [&](Stmt& stmt) {
      if (put_off.contains(stmt.update_number) && !stmt.results.empty()) as_read(stmt);
    });
    erase_statements(body_, [&](const Stmt& stmt) { return put_off.contains(stmt.update_number); });
    opt::remove_dead_code(body_);
    return clearing;
  }

  static void as_read(Stmt& take) {
    take = load(take.span, take.results[0], Access(take).pointer(), Access(take).index());
  }

  void add_gathers(const std::vector<Touch>& touches) {
    std::vector<Gather> gathers = find_gathers(module_, request_, slots_, rules_, body_, touches, changed_);
    const auto is_gathered = [&](uint32_t array) {
      return std::ranges::any_of(gathers,
                                 [&](const Gather& each) { return std::ranges::count(each.arrays, array) != 0; });
    };
    const bool walks = std::ranges::any_of(
        touches, [&](const Touch& touch) { return touch.how != Touch::How::Reads && !is_gathered(touch.array); });
    if (walks) std::erase_if(gathers, [](const Gather& each) { return each.is_elementwise; });
    erase_statements(body_, [&](const Stmt& stmt) {
      const std::optional<uint32_t> array = adjoint_touched(stmt, slots_);
      return array && is_gathered(*array);
    });
    for (Gather& gather : gathers) {
      const std::string suffix = "_gather_" + input_at(module_, request_.arrays[gather.arrays.front()].slot).name;
      Step& step = add_step(Step::Role::Gather, suffix, std::move(gather.body));
      if (gather.overwriting) step.overwriting = finished(suffix, std::move(*gather.overwriting));
      step.threads = gather.threads;
      step.pays = gather.pays;
    }
  }

  void add_walk(Step::Role role, const std::string& suffix, Block body) {
    opt::remove_dead_code(body);
    if (!contains(body, [&](const Stmt& stmt) { return effects_of(stmt).writes && adjoint_touched(stmt, slots_); }))
      return;
    Step& step = add_step(role, suffix, std::move(body));
    for (uint32_t axis = 0; axis < 3; ++axis) step.threads[axis] = pool_.slot(slots_.extents + axis, kInt64);
  }

  Step& add_step(Step::Role role, const std::string& suffix, Block body) {
    Step& step = steps_.emplace_back(Step{role, finished(suffix, std::move(body))});
    const opt::Traits traits = opt::traits_of(step.module);
    for (uint32_t array = 0; array < request_.arrays.size(); ++array) {
      const Input& input = input_at(module_, request_.arrays[array].slot);
      if (traits.accesses(input.slot)) step.needs.push_back(array);
      if (traits.accesses(slots_.adjoints[array]))
        (traits.writes(slots_.adjoints[array]) ? step.writes : step.reads).push_back(array);
    }
    return step;
  }

  Module finished(const std::string& suffix, Block body) {
    opt::remove_dead_code(body);
    walk(body, [&](Stmt& stmt) {
      if (stmt.kind == Kind::For && as_integer(ForLoop(stmt).step()) == -1 && may_ascend(stmt)) turn_round(stmt);
      if (const std::optional<uint32_t> array = adjoint_touched(stmt, slots_)) use_own_strides(stmt, *array);
    });
    make_updates(body);
    Substitution zeros(pool_);
    for (const Type type : {kFloat32, kFloat64}) zeros.bind(rules_.nothing(type), pool_.zero(type));
    zeros.apply(body);
    Module module = with_kernel(module_, module_.kernel().name + suffix, std::move(body));
    module.checked = false;
    // It uses no shared memory, but a global of that kind would make it count as cooperating.
    for (Global& global : module.globals) {
      if (global.space != Global::Space::Constant)
        global = {global.name, Global::Space::Constant, Scalar::UInt8, 1, {'\0'}};
    }
    return module;
  }

  // The optimiser's schedules suit loops that count up.
  bool may_ascend(const Stmt& loop) const {
    const auto is_ordered = [&](const Stmt& stmt) {
      if (!is_access(stmt)) return false;
      const std::optional<uint32_t> array = adjoint_touched(stmt, slots_);
      if (!array) return Access(stmt).root()->op == Op::Value;
      return stmt.kind == Kind::Load ? changed_.contains(request_.arrays[*array].memory) : stmt.atomic != AtomicOp::Add;
    };
    return std::ranges::all_of(ForLoop(loop).carried(), [](Expr value) { return value->name == kTotalName; }) &&
           !contains(loop.blocks[0], is_ordered);
  }

  void turn_round(Stmt& stmt) {
    opt::Polynomials polynomials;
    const ForLoop loop(stmt);
    const Expr least = (polynomials(loop.stop()) + 1).to_expr(pool_);
    loop.stop() = (polynomials(loop.start()) + 1).to_expr(pool_);
    loop.start() = least;
    loop.step() = pool_.integer(1);
  }

  // They are equal to the array's, but the optimiser knows only those of the memory that a kernel touches.
  void use_own_strides(Stmt& access, uint32_t array) {
    const Input& primal = input_at(module_, request_.arrays[array].slot);
    const Input& adjoint = input_at(module_, slots_.adjoints[array]);
    Substitution strides(pool_);
    for (int axis = 0; axis < primal.type.rank; ++axis)
      strides.bind(pool_.slot(primal.stride_slot(axis), kInt64), pool_.slot(adjoint.stride_slot(axis), kInt64));
    Access(access).pointer() = strides(Access(access).pointer());
    Access(access).index() = strides(Access(access).index());
  }

  // Gives each atomic a plain twin, for launches in which no threads meet there.
  void make_updates(Block& block) {
    for (Stmt& stmt : std::exchange(block.statements, {})) {
      for (Block& inner : stmt.blocks) make_updates(inner);
      if (stmt.kind == Kind::Atomic) {
        place_update(std::move(stmt), block);
      } else {
        block.statements.push_back(std::move(stmt));
      }
    }
  }

  void place_update(Stmt stmt, Block& out) {
    const Span span = stmt.span;
    const Expr pointer = Access(stmt).pointer();
    const Expr index = Access(stmt).index();
    const Expr value = Access(stmt).value();
    if (stmt.atomic == AtomicOp::Exchange && stmt.results.empty())
      return out.statements.push_back(store(span, pointer, index, value));
    const Expr old = pool_.value(value->type);
    out.statements.push_back(load(span, old, pointer, index));
    Stmt update = branch(span, pool_.boolean(true), {}, {});
    update.update = kThreadsMeet;
    if (stmt.atomic == AtomicOp::Add) {
      const Type wide = adjoint_type(value->type);
      const Expr sum = pool_.add(pool_.convert(old, wide), pool_.convert(value, wide));
      update.blocks[0].statements = {store(span, pointer, index, pool_.convert(sum, value->type))};
      update.blocks[1].statements = {std::move(stmt)};
      return out.statements.push_back(std::move(update));
    }
    // An update has no results, so what is taken passes through a cell, which the optimiser removes.
    const Expr cell = pool_.value(pointer->type, "taken");
    const Expr zero = pool_.integer(0);
    const Expr taken = std::exchange(stmt.results[0], pool_.value(value->type));
    update.blocks[0].statements = {store(span, pointer, index, value), store(span, cell, zero, old)};
    update.blocks[1].statements = {stmt, store(span, cell, zero, stmt.results[0])};
    out.statements.insert(out.statements.end(), {allocate(span, cell, 1), update, load(span, taken, cell, zero)});
  }

  Module& module_;
  Pool& pool_;
  const Request& request_;
  const Slots& slots_;
  Rules rules_;
  Block body_;
  /// The memories whose adjoints the reversal changes.
  std::set<uint32_t> changed_;
  std::vector<Step> steps_;
};

}  // namespace

std::vector<Step> backward_steps(Module& module, const Memories& memories, const Slots& slots, Reversal reversal) {
  return BackwardPlanner(module, memories, slots, std::move(reversal)).run();
}

}  // namespace cudapy::gradient
