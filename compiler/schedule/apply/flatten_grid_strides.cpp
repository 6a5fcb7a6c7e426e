#include "compiler/schedule/apply/recount_threads.h"

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/analysis/addresses.h"
#include "compiler/analysis/variation.h"
#include "compiler/ir/evaluate.h"
#include "compiler/ir/operands.h"
#include "compiler/passes/speculate.h"
#include "compiler/passes/unroll_loops.h"

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr int64_t kMostThreads = (int64_t{1} << 30) - 1;

// The loop in `if start < stop: for ...`, where the branch changes nothing; else `stmt`.
const Stmt& without_guard(const Stmt& stmt) {
  if (stmt.kind != Kind::If || stmt.blocks[0].statements.size() + stmt.blocks[1].statements.size() != 1) return stmt;
  const bool in_first = !stmt.blocks[0].statements.empty();
  const Stmt& loop = stmt.blocks[in_first ? 0 : 1].statements[0];
  const Expr condition = Branch(stmt).condition();
  if (loop.kind != Kind::For || condition->op != (in_first ? Op::Less : Op::LessEqual)) return stmt;
  return (*condition)[in_first ? 0 : 1] == ForLoop(loop).start() &&
                 (*condition)[in_first ? 1 : 0] == ForLoop(loop).stop()
             ? loop
             : stmt;
}

/// `for counter in range(index + offset, index + offset + count, gridsize)`
struct GridLoop {
  int axis;
  Expr counter;
  Expr offset;
  Expr count;
};

class Flattener {
 public:
  Flattener(Context& context, Block& body)
      : context_(context),
        pool_(context.pool),
        state_(pool_, context.givens),
        body_(body),
        indices_(thread_indices(pool_)),
        stays_in_rows_(pool_.boolean(true)) {}

  std::optional<ThreadCounts> run() {
    const Block* iteration = find_loops();
    if (std::ssize(loops_) != context_.facts.launch.rank) return std::nullopt;
    const auto is_index = [&](Expr e) { return std::ranges::count(indices_, e) > 0; };
    if (uses_node(*iteration, is_index)) return decline("it uses the thread's own index");

    Substitution as_thread(pool_);
    std::vector<Sweep> sweeps;
    Expr fits = pool_.boolean(true);
    Expr product = pool_.integer(1);
    Expr is_iteration = pool_.boolean(true);
    for (const GridLoop& loop : loops_) {
      const Expr index = indices_[loop.axis];
      as_thread.bind(loop.counter, pool_.add(index, loop.offset));
      sweeps.push_back({index, 0, state_.here.exact(loop.count) - 1});
      product = pool_.mul(product, loop.count);
      for (const Expr count : {loop.count, product}) {
        fits = pool_.both(fits, pool_.both(pool_.less(pool_.integer(0), count),
                                           pool_.less_equal(count, pool_.integer(kMostThreads))));
      }
      is_iteration = pool_.both(is_iteration, pool_.less(index, loop.count));
    }
    Block flat = as_thread.clone(*iteration);
    simplify(pool_, context_.givens, flat);
    while (unroll_short_loops(context_, flat, Unrolling::Short)) simplify(pool_, context_.givens, flat);
    Speculator speculator(state_, context_, flat, sweeps);
    speculator.assume_extreme_data();
    const size_t mark = state_.here.mark();
    state_.here.assume(is_iteration, true);
    flat = speculator.run(std::move(flat));
    state_.here.rewind(mark);
    if (contains(flat, &Effects::faults)) return decline("a check in it depends on the data");
    if (!iterations_are_independent(flat)) return decline("its iterations may depend on each other");

    Substitution constants(pool_);
    for (int axis = 0; axis < 3; ++axis)
      constants.bind(pool_.special(Special::GridSize, axis), pool_.slot(kExtentSlot + axis, kInt64));
    fits = pool_.both(fits, stays_in_rows_);
    const Expr test = constants(pool_.both(fits, speculator.requirements().test(pool_, state_.here, sweeps)));
    if (!is_evaluable(test) || as_integer(test) == 0) return decline("its checks cannot be made ahead of it");
    ThreadCounts counts{};
    for (int axis = 0; axis < 3; ++axis) counts[axis] = pool_.slot(kExtentSlot + axis, kInt64);
    for (const GridLoop& loop : loops_) {
      const Expr count = pool_.make(
          Op::Min, {pool_.make(Op::Max, {constants(loop.count), pool_.integer(1)}), pool_.integer(kMostThreads)});
      counts[loop.axis] = pool_.select(test, count, counts[loop.axis]);
    }
    // Only the threads that `counts` names run, so each arm has just its own.
    Stmt choice = branch(span_, test, std::move(flat), std::move(body_));
    choice.likely = true;
    body_ = Block{{std::move(choice)}};
    context_.report.say(span_, "each iteration of the grid-stride loop became a thread of its own");
    return counts;
  }

 private:
  std::nullopt_t decline(const std::string& reason) {
    context_.report.say(span_, "declined to make threads of the grid-stride loop's iterations: " + reason);
    return std::nullopt;
  }

  // Gives the innermost loop's body.
  const Block* find_loops() {
    const Block* block = &body_;
    while (block->statements.size() == 1) {
      const Stmt& loop = without_guard(block->statements[0]);
      const Expr step = loop.kind == Kind::For && loop.results.empty() ? ForLoop(loop).step() : nullptr;
      if (step == nullptr || step->op != Op::Special || step->special() != Special::GridSize ||
          jumps_out(loop.blocks[0]))
        break;
      const int axis = step->axis();
      const Polynomial offset = state_.here.exact(ForLoop(loop).start()) - Polynomial::of_atom(indices_[axis]);
      const Polynomial count = state_.here.exact(ForLoop(loop).stop()) - offset;
      if (!state_.here.range(offset).fits(kInt32) || !state_.here.range(count).fits(kInt64) ||
          !is_evaluable(offset.to_expr(pool_)) || !is_evaluable(count.to_expr(pool_)) ||
          std::ranges::count(loops_, axis, &GridLoop::axis) > 0) {
        break;
      }
      loops_.push_back({axis, ForLoop(loop).counter(), offset.to_expr(pool_), count.to_expr(pool_)});
      span_ = loop.span;
      block = loop.blocks.data();
    }
    return block;
  }

  // Whether different iterations are sure to be at least `reach_bytes` apart.
  bool separates(const Polynomial& distance, const Facts::Array& array, int64_t reach_bytes, Dependence& varies) {
    Polynomial rest = distance;
    std::vector<std::pair<Polynomial, const GridLoop*>> strides;
    for (const GridLoop& loop : loops_) {
      strides.emplace_back(distance.coefficient_of(indices_[loop.axis]), &loop);
      rest = rest.replace(indices_[loop.axis], 0);
    }
    if (!rest.valid() || rest.find_atom([&](Expr atom) { return varies(atom); }) != nullptr) return false;
    std::stable_partition(strides.begin(), strides.end(),
                          [](const auto& stride) { return stride.first.as_constant().has_value(); });
    if (std::abs(strides[0].first.as_constant().value_or(0)) < reach_bytes || strides.size() > 2) return false;
    if (strides.size() == 1) return true;
    // Rows do not meet if they are a whole row of iterations apart, or are those of a contiguous array.
    const GridLoop& across = *strides[0].second;
    const Polynomial row = strides[0].first * state_.here.exact(across.count);
    const Polynomial spare = strides[1].first - row;
    if (strides[0].first.constant() > 0 && spare.as_constant().value_or(-1) >= 0) return true;
    const Expr row_stride = pool_.slot(array.input->stride_slot(0), kInt64);
    const Polynomial row_bytes = Polynomial::of_atom(row_stride) * size_bytes(array.input->type.element);
    if (!array.contiguous || array.input->type.rank < 2 || strides[1].first != row_bytes) return false;
    // A flat view can run on into the next row.
    const Expr steps = pool_.make(
        Op::FloorDiv, {(row_bytes - reach_bytes).to_expr(pool_), pool_.integer(std::abs(strides[0].first.constant()))});
    stays_in_rows_ = pool_.both(stays_in_rows_, pool_.less_equal(pool_.sub(across.count, pool_.integer(1)), steps));
    return true;
  }

  bool iterations_are_independent(const Block& iteration) {
    bool independent = !contains(iteration, is_memory_barrier);
    Dependence varies;
    varies.add(indices_);
    for (const Stmt& stmt : iteration.statements) varies.add_defined(stmt);
    Addresses addresses(context_.module, context_.facts, iteration);
    std::map<uint32_t, std::vector<const Stmt*>> by_root;
    walk(iteration, [&](const Stmt& stmt) {
      if (is_access(stmt)) by_root[Access(stmt).root()->id].push_back(&stmt);
    });
    for (const auto& [id, accesses] : by_root) {
      const Expr root = root_of(Access(*accesses[0]).pointer());
      if (addresses.is_read_only(root) || (root->op == Op::Value && addresses.is_known(root))) continue;
      const Facts::Array* array = context_.facts.array_at(root);
      independent = independent && array != nullptr && array->overlaps == 0 &&
                    is_private_to_iteration(accesses, *array, addresses, varies);
    }
    return independent;
  }

  bool is_private_to_iteration(const std::vector<const Stmt*>& accesses, const Facts::Array& array,
                               Addresses& addresses, Dependence& varies) {
    const auto commutes = [&](const Stmt* stmt) {
      return stmt->kind == Kind::Atomic && stmt->atomic == accesses[0]->atomic && stmt->atomic < AtomicOp::Inc;
    };
    if (std::ranges::all_of(accesses, commutes)) return true;
    const Address first = addresses.of(*accesses[0]);
    int64_t begin = first.offset_bytes;
    int64_t end = begin;
    for (const Stmt* access : accesses) {
      const Address address = addresses.of(*access);
      if (address.symbolic == nullptr || address.symbolic != first.symbolic) return false;
      begin = std::min(begin, address.offset_bytes);
      end = std::max(end, address.offset_bytes + address.size_bytes);
    }
    return separates(addresses.distance(*accesses[0]), array, end - begin, varies);
  }

  Context& context_;
  Pool& pool_;
  FlowState state_;
  Block& body_;
  std::vector<Expr> indices_;
  /// What a launch must meet for `separates` to be right.
  Expr stays_in_rows_;
  std::vector<GridLoop> loops_;
  Span span_;
};

}  // namespace

std::optional<ThreadCounts> flatten_grid_strides(Context& context, Block& body) {
  if (context.facts.launch.sizes != Sizes::Below2To30 || context.facts.launch.rank > 2 || !contains(body, Kind::For))
    return std::nullopt;
  return Flattener(context, body).run();
}

}  // namespace cudapy::opt
