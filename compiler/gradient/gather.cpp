#include "compiler/gradient/gather.h"

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/gradient/modules.h"
#include "compiler/gradient/slices.h"

namespace cudapy::gradient {
namespace {

using namespace ir;

// Each route repeats some of the reversal.
constexpr size_t kMostRoutes = 32;
constexpr size_t kMostGatheredStatements = 2000;
// A gather with fewer threads than this is slower than atomics, unless each has little to do.
constexpr int64_t kEnoughElements = 2048;
constexpr int64_t kFewThreadsEach = 256;

/// An array that may be gathered. An axis on which all positions are constants, such as that of a point's coordinates,
/// gets no threads: each thread has a sum for each of those *channels*.
struct Target {
  uint32_t array = 0;
  const Input* adjoint = nullptr;
  /// For the threads' x, y and z.
  std::vector<int> axes;
  std::vector<const Touch*> touches;
  std::vector<Route> routes;

  Route route_of(const Touch& touch) const {
    Route route{touch.variables};
    for (const int axis : axes) route.positions.push_back((*touch.positions)[axis]);
    return route;
  }
};

class Gatherer {
 public:
  Gatherer(const Module& module, const Request& request, const Slots& slots, const Rules& rules, const Block& body,
           const std::set<uint32_t>& changed)
      : module_(module),
        pool_(*module.pool),
        request_(request),
        slots_(slots),
        rules_(rules),
        body_(body),
        changed_(changed),
        span_(module.kernel().span) {}

  std::optional<Target> target_for(uint32_t array, const std::vector<Touch>& touches) const {
    const ArrayUse& use = request_.arrays[array];
    Target target{array};
    for (const Touch& touch : touches) {
      if (request_.arrays[touch.array].memory != use.memory) continue;
      if (touch.how != Touch::How::Gives || (touch.array == array && !touch.positions)) return std::nullopt;
      if (touch.array == array) target.touches.push_back(&touch);
    }
    if (target.touches.empty() || use.overlaps_itself || !use.may_gather) return std::nullopt;
    target.adjoint = &input_at(module_, slots_.adjoints[array]);
    for (int axis = target.adjoint->type.rank - 1; axis >= 0; --axis) {
      const auto is_channel = [&](const Touch* touch) {
        return as_integer((*touch->positions)[axis]).value_or(-1) >= 0;
      };
      if (!std::ranges::all_of(target.touches, is_channel)) target.axes.push_back(axis);
    }
    for (const Touch* touch : target.touches) {
      const Route route = target.route_of(*touch);
      if (std::ranges::count(target.routes, route) == 0) target.routes.push_back(route);
    }
    if (target.axes.size() > 3 || target.routes.size() > kMostRoutes) return std::nullopt;
    return target;
  }

  /// The targets have the same routes.
  std::optional<Gather> gather(const std::vector<Target>& targets) {
    sums_.clear();
    std::vector<Slice> slices;
    for (const Route& route : targets.front().routes) {
      std::map<uint32_t, size_t> sums;
      for (const Target& target : targets) {
        for (const Touch* touch : target.touches) {
          if (target.route_of(*touch) == route) sums[touch->number] = sum_for(target, *touch);
        }
      }
      auto slice = Slice::of(pool_, route, std::move(sums), body_, [&](const Stmt& load) { return is_steady(load); });
      if (!slice) return std::nullopt;
      slices.push_back(std::move(*slice));
    }
    Gather made{.is_elementwise = slices.size() == 1 && slices[0].is_elementwise()};
    const std::vector<Expr> totals = add_up(slices, made.body);
    if (slices.size() > 1 && count_statements(made.body) > kMostGatheredStatements) return std::nullopt;
    const auto has_channels = [](const Target& target) { return std::ssize(target.axes) < target.adjoint->type.rank; };
    if (std::ranges::none_of(targets, has_channels)) store_sums(made.overwriting.emplace(made.body), totals, false);
    store_sums(made.body, totals, true);
    size_launch(targets, slices, made);
    return made;
  }

 private:
  struct Sum {
    const Target* target;
    std::vector<Expr> positions;

    bool operator==(const Sum&) const = default;
  };

  size_t sum_for(const Target& target, const Touch& touch) {
    Sum sum{&target, *touch.positions};
    for (size_t k = 0; k < target.axes.size(); ++k)
      sum.positions[target.axes[k]] = pool_.special(Special::GlobalIndex, static_cast<int>(k));
    if (std::ranges::count(sums_, sum) == 0) sums_.push_back(sum);
    return std::ranges::find(sums_, sum) - sums_.begin();
  }

  bool is_steady(const Stmt& load) const {
    const std::optional<uint32_t> array = adjoint_touched(load, slots_);
    return array ? !changed_.contains(request_.arrays[*array].memory) : Access(load).root()->op != Op::Value;
  }

  std::vector<Expr> add_up_carefully(const std::vector<Slice>& slices, Block& out) {
    std::vector<Expr> totals;
    for (const Sum& sum : sums_) totals.push_back(pool_.zero(adjoint_type({sum.target->adjoint->type.element.scalar})));
    for (const Slice& slice : slices) totals = slice.add_to(out, totals);
    return totals;
  }

  // Testing each adjoint for 0 would halve the speed of a product. The tests matter only where a sum would be NaN
  // without them, so the loops run without, and again with them if that happens.
  std::vector<Expr> add_up(const std::vector<Slice>& slices, Block& out) {
    std::vector<Expr> totals = add_up_carefully(slices, out);
    const auto is_test = [&](Expr e) { return e->op == Op::Select && (*e)[1] == rules_.nothing(e->type); };
    if (!contains(out, Kind::For) || !uses_node(out, is_test)) return totals;
    ExprMap done;
    const auto hastily = [&](Expr e) {
      if (is_test(e)) return (*e)[2];
      const bool adds_product = e->op == Op::Add && e->type.is_float() && (*e)[1]->op == Op::Mul;
      return adds_product ? pool_.make(Op::Fma, {(*(*e)[1])[0], (*(*e)[1])[1], (*e)[0]}) : e;
    };
    walk_uses(out, [&](Expr& e) { e = transform(pool_, e, done, hastily); });
    Expr are_numbers = pool_.boolean(true);
    for (const Expr total : totals)
      are_numbers = named(pool_, out, span_, pool_.both(are_numbers, pool_.equal(total, total)));
    Block again;
    again.yields = add_up_carefully(slices, again);
    const std::vector<Expr> results = Substitution(pool_).renew(totals);
    out.statements.push_back(branch(span_, are_numbers, {{}, totals}, std::move(again), results));
    out.statements.back().likely = true;
    return results;
  }

  void store_sums(Block& out, const std::vector<Expr>& totals, bool adds) {
    for (size_t i = 0; i < sums_.size(); ++i) {
      const Input& adjoint = *sums_[i].target->adjoint;
      const Type element{adjoint.type.element.scalar};
      const Expr pointer = pool_.slot(adjoint.slot, pointer_to(element.scalar));
      Expr index = pool_.integer(0);
      Expr is_inside = pool_.boolean(true);
      for (int axis = 0; axis < adjoint.type.rank; ++axis) {
        const Expr position = sums_[i].positions[axis];
        index = pool_.along_axis(index, position, pool_.slot(adjoint.stride_slot(axis), kInt64));
        is_inside = pool_.both(is_inside, pool_.less(position, pool_.slot(adjoint.extent_slot(axis), kInt64)));
      }
      Block stores;
      Expr total = totals[i];
      if (adds) {
        const Expr old = pool_.value(element);
        stores.statements.push_back(load(span_, old, pointer, index));
        total = pool_.add(pool_.convert(old, total->type), total);
      }
      stores.statements.push_back(store(span_, pointer, index, pool_.convert(total, element)));
      out.statements.push_back(branch(span_, is_inside, std::move(stores), {}));
    }
  }

  void size_launch(const std::vector<Target>& targets, const std::vector<Slice>& slices, Gather& made) {
    made.threads.fill(pool_.integer(1));
    for (const Target& target : targets) {
      made.arrays.push_back(target.array);
      for (size_t k = 0; k < target.axes.size(); ++k) {
        const Expr extent = pool_.slot(target.adjoint->extent_slot(target.axes[k]), kInt64);
        made.threads[k] = pool_.make(Op::Max, {made.threads[k], extent});
      }
    }
    const Expr threads = pool_.mul(pool_.mul(made.threads[0], made.threads[1]), made.threads[2]);
    made.pays = pool_.boolean(true);
    for (const Slice& slice : slices) {
      const Expr few_idle = pool_.less_equal(
          threads, pool_.add(pool_.mul(slice.elements(), pool_.integer(4)), pool_.integer(kEnoughElements)));
      const Expr enough = pool_.either(pool_.less_equal(pool_.integer(kEnoughElements), slice.elements()),
                                       pool_.less_equal(slice.threads_each(), pool_.integer(kFewThreadsEach)));
      made.pays = pool_.both(made.pays, pool_.both(few_idle, enough));
    }
  }

  const Module& module_;
  Pool& pool_;
  const Request& request_;
  const Slots& slots_;
  const Rules& rules_;
  const Block& body_;
  const std::set<uint32_t>& changed_;
  Span span_;
  std::vector<Sum> sums_;
};

}  // namespace

std::vector<Gather> find_gathers(const Module& module, const Request& request, const Slots& slots, const Rules& rules,
                                 const Block& body, const std::vector<Touch>& touches,
                                 const std::set<uint32_t>& changed) {
  Gatherer gatherer(module, request, slots, rules, body, changed);
  // Arrays with the same routes share a kernel, and with that its loads and arithmetic.
  std::vector<std::vector<Target>> groups;
  for (uint32_t array = 0; array < request.arrays.size(); ++array) {
    std::optional<Target> target = gatherer.target_for(array, touches);
    if (!target || !gatherer.gather({*target})) continue;
    const auto suits = [&](const std::vector<Target>& group) {
      const auto overlaps = [&](const Target& other) {
        return request.arrays[other.array].memory == request.arrays[array].memory;
      };
      return std::ranges::is_permutation(group.front().routes, target->routes) && std::ranges::none_of(group, overlaps);
    };
    const auto group = std::ranges::find_if(groups, suits);
    (group != groups.end() ? *group : groups.emplace_back()).push_back(std::move(*target));
  }
  std::vector<Gather> gathers;
  for (const std::vector<Target>& group : groups) {
    if (std::optional<Gather> gather = gatherer.gather(group)) gathers.push_back(std::move(*gather));
  }
  return gathers;
}

}  // namespace cudapy::gradient
