#include "compiler/passes/preparation.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "compiler/analysis/addresses.h"
#include "compiler/analysis/data_flow.h"
#include "compiler/analysis/positions.h"
#include "compiler/analysis/stretches.h"
#include "compiler/analysis/thread_axes.h"
#include "compiler/ir/evaluate.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/bind_facts.h"
#include "compiler/passes/control_flow.h"
#include "compiler/passes/indices.h"
#include "compiler/passes/simplify.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// Of the conditions passed on the way to a store: the kernel's guards, and the latest.
constexpr ptrdiff_t kOldestKept = 12;
constexpr ptrdiff_t kNewestKept = 20;

/// The updates of one array: of an input, or of a shared array within one stretch between barriers.
struct Group {
  const Input* input = nullptr;
  Touches touches;
  std::set<uint32_t> updates;
  bool is_traceable = true;
  /// Where an input is reached as one row of bytes, or for a shared array: the size of each store.
  int flat_bytes = 0;
  /// The number of barriers before its stores, while they agree.
  std::optional<uint32_t> segment;
};

class Survey : public FlowWalker {
 public:
  Survey(FlowState& state, Context& context)
      : FlowWalker(state),
        module_(context.module),
        flow_(module_),
        addresses_(module_, context.facts, module_.kernel().body),
        stretches_(stretches_of(module_.kernel().body)) {}

  /// By whether it is shared, the slot or global, and the stretch.
  std::map<std::tuple<bool, uint64_t, uint32_t>, Group> groups;
  NodeMap<Progression> progressions;
  /// The inputs that atomics, or updates that are not followed here, can change.
  std::set<uint64_t> contested_inputs;
  std::set<uint64_t> contested_globals;
  std::set<uint32_t> meeting_updates;

  /// For a statement that the walk does not reach, or cannot follow.
  void note_opaque(const Stmt& stmt) {
    if (stmt.kind != Kind::Atomic && (stmt.kind != Kind::Store || stmt.update_number == 0)) return;
    for (const Expr root : flow_.roots({Access(stmt).pointer()})) {
      if (root->op == Op::Slot) contested_inputs.insert(root->payload);
      if (root->op == Op::Address) contested_globals.insert(memory_of(root));
      if ((root->op == Op::Slot || root->op == Op::Address) && stmt.kind == Kind::Store)
        meeting_updates.insert(stmt.update_number);
    }
  }

 protected:
  void visit(Stmt stmt, Block& out) override {
    const size_t outer = steady_.size();
    if (is_loop(stmt)) enter_loop(stmt);
    const Stretch stretch = stmt.kind == Kind::Store ? stretches_[stores_seen_++] : Stretch();
    if (stmt.kind == Kind::Store && stmt.update_number != 0) note(stmt, stretch);
    if (stmt.kind == Kind::Atomic) note_opaque(stmt);
    keep(std::move(stmt), out);
    steady_.resize(outer);
  }

 private:
  // All the arrays that are sized at launch are one memory.
  uint64_t memory_of(Expr global) const {
    return module_.globals[global->payload].space == Global::Space::SharedAtLaunch ? module_.globals.size()
                                                                                   : global->payload;
  }

  static bool is_uniform(const Polynomial& p) {
    return p.valid() && p.find_atom([](Expr atom) { return !is_evaluable(atom); }) == nullptr;
  }

  void add_progression(Expr value, const Polynomial& first, const Polynomial& step, std::optional<Polynomial> count) {
    const Expr steps = pool_.value(kInt64);
    const Progression progression{first + step * Polynomial::of_atom(steps), steps, std::move(count)};
    progressions[value] = progression;
    progressions[steps] = progression;
  }

  // `range(first, first + n)` and `range(first, min(first + n, end))` give each thread a run of its own.
  void enter_counted_loop(const Stmt& loop) {
    const Polynomial first = state_.polynomials(ForLoop(loop).start());
    const Polynomial step = state_.polynomials(ForLoop(loop).step());
    if (!is_uniform(step) || ForLoop(loop).counter()->type != kInt64) return;
    const Expr stop = ForLoop(loop).stop();
    std::optional<Polynomial> count;
    for (const Expr end : stop->op == Op::Min ? stop->operands : std::vector{stop}) {
      const Polynomial length = state_.polynomials(end) - first;
      if (is_uniform(length) && step.as_constant() > 0) {
        count =
            state_.polynomials(pool_.make(Op::FloorDiv, {(length + step - 1).to_expr(pool_), ForLoop(loop).step()}));
      }
    }
    const bool is_dense = step == 1 || step == -1;
    if (!is_dense || (count && !is_uniform(first))) add_progression(ForLoop(loop).counter(), first, step, count);
  }

  // As in `while i < n: ...; i += step`.
  void enter_carried(Expr value, Expr first) {
    std::optional<Polynomial> step;
    for (const Expr next : flow_.sources(value)) {
      if (next == first) continue;
      const Polynomial change = state_.polynomials(next) - Polynomial::of_atom(value);
      if (!is_uniform(change) || change != step.value_or(change)) return;
      step = change;
    }
    if (step && *step != 1 && *step != -1) add_progression(value, state_.polynomials(first), *step, std::nullopt);
  }

  // Whether it follows from the launch and the number of iterations alone.
  bool is_in_step(Expr value) {
    const auto follows = [&](Expr e) {
      bool found = true;
      ExprSet seen;
      visit_once(e, seen, [&](Expr node) {
        found &= !node->operands.empty() || node->op == Op::Constant || node->op == Op::Slot || node == value;
      });
      return found;
    };
    return std::ranges::all_of(flow_.sources(value), follows);
  }

  void enter_loop(const Stmt& loop) {
    const bool keeps_step = has_barrier_in_each_iteration(loop);
    const size_t first = loop.kind == Kind::For ? 1 : 0;
    for (size_t i = 0; i < loop.params.size(); ++i) {
      const Expr value = loop.params[i];
      if (keeps_step && is_in_step(value)) {
        steady_.push_back(value);
      } else if (i < first) {
        enter_counted_loop(loop);
      } else if (value->type == kInt64) {
        enter_carried(value, AnyLoop(loop).initial()[i - first]);
      }
    }
  }

  void note_ranges(Touch& touch, Expr e, ExprSet& seen) {
    visit_once(e, seen, [&](Expr node) {
      if (node->type != kInt64) return;
      touch.ranges[node] = here_.range(node);
      if (progressions.contains(node) && progressions[node].steps != node)
        note_ranges(touch, Polynomial(progressions[node].value).to_expr(pool_), seen);
      // A test such as `idx % 32 == 0` stands for the remainder that goes with a quotient.
      if (node->op != Op::FloorDiv && node->op != Op::ShiftRight) return;
      const Expr divisor =
          node->op == Op::FloorDiv ? (*node)[1] : pool_.make(Op::ShiftLeft, {pool_.integer(1), (*node)[1]});
      for (const Expr rest : {pool_.make(Op::FloorMod, {(*node)[0], divisor}),
                              pool_.both((*node)[0], pool_.sub(divisor, pool_.integer(1)))})
        touch.ranges[rest] = here_.range(rest);
    });
  }

  Touch touch_at(std::vector<Polynomial> positions) {
    Touch touch{std::move(positions)};
    const std::vector<Polynomial>& relations = here_.relations();
    for (ptrdiff_t i = 0; i < std::ssize(relations); ++i) {
      if (i == kOldestKept) i = std::max(i, std::ssize(relations) - kNewestKept);
      touch.relations.push_back(relations[i]);
    }
    ExprSet seen;
    for (const Polynomial& position : touch.positions)
      position.find_atom([&](Expr atom) { return note_ranges(touch, atom, seen), false; });
    for (int axis = 0; axis < 3; ++axis) {
      for (const Special which : {Special::GlobalIndex, Special::ThreadIndex, Special::BlockIndex})
        note_ranges(touch, pool_.special(which, axis), seen);
    }
    return touch;
  }

  // Along the input's own axes, which a view may have turned or stretched. Nothing if what is left over may lead out of
  // the element, as after `reshape`.
  std::optional<std::vector<Polynomial>> positions_in(const Input& input, Axes axes, int store_bytes) {
    const int64_t element_bytes = size_bytes(input.type.element);
    std::vector<Polynomial> positions(input.type.rank);
    for (auto& [position, stride] : axes.all) {
      for (int axis = 0; axis < input.type.rank; ++axis) {
        const Expr own = pool_.slot(input.stride_slot(axis), kInt64);
        positions[axis] = positions[axis] + position * in_elements(stride.coefficient_of(own), element_bytes);
        stride = stride.replace(own, 0);
      }
      axes.rest_bytes = axes.rest_bytes + position * stride;
    }
    const bool is_inside = here_.range(axes.rest_bytes).within({0, element_bytes - store_bytes});
    return is_inside ? std::optional(std::move(positions)) : std::nullopt;
  }

  static Polynomial in_elements(const Polynomial& bytes, int64_t element_bytes) {
    Polynomial elements = bytes.constant() / element_bytes;
    for (Polynomial::Term term : bytes.terms()) {
      term.coefficient /= element_bytes;
      if (term.coefficient != 0) elements = elements + Polynomial::of_term(term);
    }
    return elements * element_bytes == bytes ? elements : bytes + Polynomial(INT64_MAX);
  }

  void note(const Stmt& access, Stretch stretch) {
    const Expr root = Access(access).root();
    const bool is_shared = root->op == Op::Address;
    if (is_shared && stretch.is_split) return note_opaque(access);
    const auto input = std::ranges::find(module_.inputs, root->payload, &Input::slot);
    if (!is_shared &&
        (root->op != Op::Slot || input == module_.inputs.end() || input->type.kind != DataType::Kind::Array))
      return note_opaque(access);
    Group& group = groups[{is_shared, is_shared ? memory_of(root) : root->payload, is_shared ? stretch.number : 0}];
    group.input = is_shared ? nullptr : &*input;
    group.updates.insert(access.update_number);
    const Polynomial distance = addresses_.distance(access);
    const int bytes = size_bytes(Access(access).element());
    const auto positions = is_shared ? std::nullopt : positions_in(*input, addresses_.axes(access), bytes);
    const int flat_bytes = positions ? 0 : bytes;
    if (group.touches.all.empty()) {
      group.touches = {.is_shared = is_shared, .steady = is_shared ? steady_ : std::vector<Expr>()};
      group.flat_bytes = flat_bytes;
      group.segment = stretch.barriers_before;
    }
    if (group.segment != stretch.barriers_before || group.touches.steady != steady_) group.touches.steady.clear();
    group.is_traceable &= flat_bytes == group.flat_bytes && (positions || !access.misaligned);
    if (group.is_traceable)
      group.touches.all.push_back(touch_at(positions.value_or(std::vector{in_elements(distance, bytes)})));
  }

  const Module& module_;
  DataFlow flow_;
  Addresses addresses_;
  std::vector<Stretch> stretches_;
  size_t stores_seen_ = 0;
  std::vector<Expr> steady_;
};

// A copy in which all updates are plain, and their stores have their numbers, from 1.
Module with_plain_updates(Module& module, uint32_t& count) {
  walk_functions(module, [&](Stmt& stmt) {
    if (is_update(stmt)) stmt.update_number = ++count;
  });
  Module copy = module;
  walk_functions(copy, [](Stmt& stmt) {
    if (!is_update(stmt)) return;
    stmt.blocks[1] = {};
    walk(stmt.blocks[0],
         [&](Stmt& inner) { inner.update_number = inner.kind == Kind::Store ? stmt.update_number : 0; });
  });
  return copy;
}

// Leaves the indices of threads as sums and products of a thread's place and the launch's slots. They are the same as
// before where the condition that it gives holds.
Expr expose_indices(Context& context) {
  Pool& pool = context.pool;
  inline_calls(context.module);
  enclose_returns(context.module);
  bind_facts(context);
  Block& body = context.module.kernel().body;
  remove_jumps(pool, body);
  simplify(pool, context.givens, body);
  recognise_indices(pool, body);
  Substitution sizes(pool);
  for (int axis = 0; axis < 3; ++axis) {
    const Expr threads = pool.slot(kExtentSlot + axis, kInt64);
    const Expr block = pool.slot(kBlockSlot + axis, kInt64);
    sizes.bind(pool.special(Special::GridSize, axis), threads);
    sizes.bind(pool.special(Special::BlockDim, axis), block);
    sizes.bind(pool.special(Special::GridDim, axis), pool.make(Op::FloorDiv, {threads, block}));
    context.givens.ranges[block] = {1, kMaxBlockThreads};
  }
  sizes.apply(body);
  simplify(pool, context.givens, body);
  Expr are_same = pool.boolean(true);
  for (const Expr condition : chain_divisions(pool, body)) are_same = pool.both(are_same, condition);
  return are_same;
}

// The bit that stands for a separation, which is shared once there are too many.
uint32_t add_separation(Module& module, const Group& group, Expr condition) {
  if (module.separations.size() < kMostSeparations) module.separations.push_back({{}, module.pool->boolean(true)});
  Separation& separation = module.separations.back();
  separation.condition = module.pool->both(separation.condition, condition);
  if (group.input != nullptr) separation.arrays.push_back(group.input->slot);
  return uint32_t{1} << (module.separations.size() - 1);
}

}  // namespace

void find_meetings(Module& module) {
  if (!contains(module, is_update)) return;
  uint32_t count = 0;
  Module plain = with_plain_updates(module, count);
  const Traits none;
  // No launch that could end has more threads, and longer arrays change no position.
  Context context{plain, *plain.pool, none, {.launch = {.sizes = Sizes::Below2To48}}};
  const Expr are_exposed = expose_indices(context);
  FlowState state(context.pool, context.givens);
  FlowWalker::find_carried_ranges(state, plain.kernel().body);
  Survey survey(state, context);
  for (size_t i = 1; i < plain.functions.size(); ++i)
    walk(plain.functions[i].body, [&](const Stmt& stmt) { survey.note_opaque(stmt); });
  survey.run(plain.kernel().body);

  std::vector<uint32_t> needs(count + 1);
  for (const uint32_t update : survey.meeting_updates) needs[update] = kThreadsMeet;
  for (const auto& [key, group] : survey.groups) {
    const auto& [is_shared, memory, stretch] = key;
    const bool is_contested = (is_shared ? survey.contested_globals : survey.contested_inputs).contains(memory);
    const Expr condition =
        group.is_traceable && !is_contested
            ? context.pool.both(are_exposed, condition_of_keeping_apart(context.pool, context.givens, group.touches,
                                                                        survey.progressions))
            : context.pool.boolean(false);
    if (is_shared && as_integer(condition) == 1) continue;
    const uint32_t need = as_integer(condition) == 0 ? kThreadsMeet : add_separation(module, group, condition);
    for (const uint32_t update : group.updates) needs[update] |= need;
  }
  for (Function& function : module.functions)
    settle_updates(function.body,
                   [&](Stmt& update) { return (update.update = needs[update.update_number]) == 0 ? 0 : -1; });
}

}  // namespace cudapy::opt
