#include "compiler/schedule/tile_plan.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "compiler/analysis/addresses.h"
#include "compiler/analysis/slopes.h"
#include "compiler/analysis/variation.h"
#include "compiler/ir/operands.h"
#include "compiler/schedule/apply/jam.h"

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr int64_t kSectorBytes = 32;
constexpr int64_t kLineBytes = 128;
// The channels of a pixel, say: too few for a tile, which then lies along the next axis.
constexpr int64_t kShortAxis = 4;
// The copies in a stencil's tile, in a brief launch: more would make its edges take longer than its interior.
constexpr int64_t kBriefTile = 4;
// A warp's atomics on one cell take turns, which costs as much as if each touched several sectors.
constexpr int64_t kContendedBytes = 4 * kSectorBytes;
constexpr double kIterationsOfALoop = 16;

template <class Visit>
void for_each_access(const Block& block, double frequency, const Visit& visit) {
  for (const Stmt& stmt : block.statements) {
    if (is_access(stmt) && Access(stmt).root()->op != Op::Value) visit(stmt, frequency);
    const bool repeats = (stmt.kind == Kind::For && !stmt.no_unroll) || stmt.kind == Kind::Loop;
    for (const Block& inner : stmt.blocks)
      for_each_access(inner, frequency * (repeats ? kIterationsOfALoop : 1), visit);
  }
}

struct Walk {
  Expr root;
  Kind kind;
  double frequency;
  Polynomial distance;
  Axes axes;
  /// By the user's axis, in bytes, without their signs.
  std::array<int64_t, 3> strides;
};

class Planner {
 public:
  Planner(Context& context, const Block& body, const TileLimits& limits)
      : context_(context),
        body_(body),
        limits_(limits),
        rank_(context.facts.launch.rank),
        indices_(thread_indices(context.pool)) {
    Addresses addresses(context.module, context.facts, body);
    for_each_access(body, 1, [&](const Stmt& stmt, double frequency) {
      walks_.push_back({Access(stmt).root(), stmt.kind, frequency, addresses.distance(stmt), addresses.axes(stmt), {}});
    });
    for (int axis = 0; axis < rank_; ++axis) {
      Slopes slopes(indices_[axis], body);
      for (Walk& walk : walks_) walk.strides[axis] = std::abs(slopes.of(walk.axes));
    }
    std::stable_sort(order_.begin(), order_.begin() + rank_,
                     [this](int a, int b) { return cost_along(a) < cost_along(b); });
  }

  std::vector<TilePlan> run() {
    const bool is_short = length(0) <= kShortAxis;
    if (limits_.copies == 1 || is_short || first_divergent_loop(body_, {indices_[order_[0]]}) != nullptr)
      return {plan(1, false)};
    if (own_row() != nullptr) return {plan(1, false)};
    const int64_t most = std::min(limits_.copies, length(0) / 4);
    const int64_t wide = std::min(merging_width(), most);
    const auto reads_bytes = [this](const Walk& walk) {
      return walk.kind == Kind::Load && walk.strides[order_[0]] == 1;
    };
    const int64_t spread = std::min<int64_t>(std::ranges::any_of(walks_, reads_bytes) ? 8 : 4, most);
    // Along a short axis, most spread tiles would hold an end of it. Atomics gain more than that from lying side by
    // side.
    if (rank_ > 1 && length(0) != kFar && !contains(body_, Kind::Atomic) && (wide > 1 || limits_.brief))
      return {plan(std::max<int64_t>(wide, 1), false)};
    if (wide == 0) return {plan(spread, true)};
    return {plan(wide, false), plan(spread, true)};
  }

 private:
  int64_t length(int real) const {
    if (real >= rank_) return 1;
    return limits_.lengths[order_[real]] != 0 ? limits_.lengths[order_[real]] : kFar;
  }

  // In sectors that a warp touches. A store that fills a part of one costs more than a load.
  double cost_along(int axis) const {
    double cost = 0;
    for (const Walk& walk : walks_) {
      const bool contends = walk.kind == Kind::Atomic && walk.strides[axis] == 0;
      const int64_t bytes = contends ? kContendedBytes : std::clamp<int64_t>(walk.strides[axis], 1, kSectorBytes);
      cost += walk.frequency * static_cast<double>(bytes) * (walk.kind == Kind::Load ? 2 : 3);
    }
    return cost;
  }

  // One of many loads with which each thread of a warp reads a row of its own; or null. More such threads to a real one
  // would only crowd the cache.
  const Walk* own_row() const {
    constexpr int64_t kShortestRow = 8;
    if (rank_ == 1 || contains(body_, Kind::For)) return nullptr;
    std::map<std::tuple<Expr, Expr>, int64_t> loads;
    for (const Walk& walk : walks_) {
      const Polynomial step = walk.distance.coefficient_of(indices_[order_[0]]);
      if (walk.kind != Kind::Load || walk.strides[order_[0]] < kSectorBytes || !step.valid() || step == 0) continue;
      if (++loads[{walk.root, walk.distance.without_constant().to_expr(context_.pool)}] == kShortestRow) return &walk;
    }
    return nullptr;
  }

  // The fewest neighbours that fill the widest access to some array; 0 if none can be merged.
  int64_t merging_width() const {
    int64_t width = 0;
    for (const Walk& walk : walks_) {
      const Facts::Array* array = context_.facts.array_at(walk.root);
      const int64_t stride = walk.strides[order_[0]];
      if (array == nullptr || walk.kind == Kind::Atomic || stride == 0 || stride > kLineBytes) continue;
      int64_t neighbours = array->alignment_bytes / std::gcd<int64_t>(array->alignment_bytes, stride);
      // Stores that lie more than a sector apart across the warp each fill only a part of one.
      while (walk.kind == Kind::Store && neighbours > 1 && neighbours * stride > kSectorBytes) neighbours /= 2;
      if (array->alignment_bytes > size_bytes(walk.root->type.scalar))
        width = width == 0 ? neighbours : std::min(width, neighbours);
    }
    return width;
  }

  // The least stride along `axis` of an access that the warp cannot walk along; 0 if there is none.
  int64_t transposed_stride(int axis) const {
    for (const Walk& walk : walks_) {
      if (walk.strides[order_[0]] == kFar && walk.strides[axis] != 0 && walk.strides[axis] <= kWidestBytes)
        return walk.strides[axis];
    }
    return 0;
  }

  // How many rows along `axis` to put in a tile, for the sake of the loads that they share. The cache serves a few
  // rows of wide loads well enough; what rows save is instructions, for narrow loads and tall stencils.
  int64_t sharing_rows(int axis, bool spread) const {
    std::set<std::tuple<Expr, Expr>> rows;
    for (const Walk& walk : walks_) {
      if (walk.kind == Kind::Load && walk.distance.valid())
        rows.emplace(walk.root, walk.distance.without_constant().to_expr(context_.pool));
    }
    int64_t best = 1;
    std::set<std::tuple<Expr, Expr>> followed;
    for (const Walk& walk : walks_) {
      if (walk.kind != Kind::Load || walk.strides[order_[0]] == 0) continue;
      if (walk.strides[axis] == 0 && walk.frequency > 1) return 4;
      const Polynomial next = (walk.distance + walk.distance.coefficient_of(indices_[axis])).without_constant();
      if (!next.valid() || next.terms() == walk.distance.terms() ||
          !rows.contains({walk.root, next.to_expr(context_.pool)}))
        continue;
      followed.emplace(walk.root, next.to_expr(context_.pool));
      const bool small_elements = size_bytes(walk.root->type.scalar) < 4;
      best = std::max<int64_t>(best, (small_elements ? 2 : 1) * (spread ? 2 : 1));
    }
    // In three dimensions, each row also needs its own neighbours in the other planes.
    return followed.size() > (rank_ == 2 ? 3 : 4) ? 4 : best;
  }

  TilePlan plan(int64_t width, bool spread) const {
    TilePlan plan{.axis = order_, .tile = {width, 1, 1}, .spread = spread};
    int64_t along_warp = rank_ == 1 ? limits_.block_threads : kWarp;
    int64_t transposed = 0;
    for (int real = 1; real < rank_ && transposed == 0; ++real) {
      transposed = transposed_stride(order_[real]);
      if (transposed != 0) std::swap(plan.axis[1], plan.axis[real]);
    }
    if (transposed != 0 && spread) {
      plan.tile = {1, kSectorBytes / std::gcd(kSectorBytes, transposed), 1};
    } else if (transposed != 0) {
      along_warp = kWarp / 2;
      plan.tile[1] = kWidestBytes / std::gcd(kWidestBytes, transposed);
    } else if (rank_ > 1 && length(0) <= kShortAxis) {
      plan.tile[1] = 8;
    } else if (const Walk* row = own_row()) {
      plan.tile[1] = row->strides[order_[1]] == 0 ? 8 : 1;
    } else if (rank_ > 1) {
      plan.tile[1] = sharing_rows(order_[1], spread);
      // A square block rereads the least in a loop whose loads serve whole rows and columns.
      if (plan.tile[1] > 1 && !spread && contains(body_, Kind::For)) along_warp = kWarp / 2;
      if (limits_.brief && width > 1) shorten_edges(plan, along_warp);
    }
    if (plan.tile[1] > 1 && first_divergent_loop(body_, {indices_[plan.axis[1]]}) != nullptr) plan.tile[1] = 1;
    while (plan.copies() > limits_.copies)
      plan.tile[plan.tile[0] > std::max<int64_t>(plan.tile[1], 4) || plan.tile[1] == 1 ? 0 : 1] /= 2;
    // Threads that are close in two dimensions are likelier to leave a loop together.
    if (rank_ > 1 && contains(body_, Kind::Loop)) along_warp = 8;
    fill_block(plan, along_warp);
    return plan;
  }

  void shorten_edges(TilePlan& plan, int64_t& along_warp) const {
    const bool loops = contains(body_, Kind::For);
    if (plan.spread) {
      // Where the rows end, spread tiles make edges of most of a block. Tall ones make none.
      plan.tile = {1, loops ? 2 * kBriefTile : kBriefTile, 1};
    } else if (!loops) {
      if (plan.tile[1] > 1) plan.tile = {std::min(plan.tile[0], kBriefTile), 1, 1};
      // A warp that spanned a short row would always have its ends to do.
      if (length(0) != kFar) along_warp = kWarp / 4;
    }
  }

  void fill_block(TilePlan& plan, int64_t along_warp) const {
    const auto room = [&](int real) {
      const auto place = std::ranges::find(order_, plan.axis[real]) - order_.begin();
      return length(static_cast<int>(place));
    };
    plan.tile[1] = std::min(plan.tile[1], std::max<int64_t>(room(1) / 4, 1));
    // Later rounds give the first axes what the others could not take.
    for (const Extents& wanted : {Extents{along_warp, rank_ == 3 ? 4 : kFar, kFar}, Extents{along_warp, kFar, kFar},
                                  Extents{kFar, kFar, kFar}}) {
      for (int real = 0; real < 3; ++real) {
        const int64_t most = std::min(room(real) / plan.tile[real], wanted[real]);
        while (plan.lanes[real] < most && plan.block_threads() < limits_.block_threads) plan.lanes[real] *= 2;
      }
    }
    while (plan.block_threads() < kWarp) plan.lanes[0] *= 2;
  }

  Context& context_;
  const Block& body_;
  const TileLimits& limits_;
  int rank_;
  std::vector<Expr> indices_;
  std::vector<Walk> walks_;
  /// The user's axes, the best one for the warp first.
  std::array<int, 3> order_ = {0, 1, 2};
};

}  // namespace

std::vector<TilePlan> plan_tiles(Context& context, const Block& body, const TileLimits& limits) {
  return Planner(context, body, limits).run();
}

double memory_cost(Context& context, const Block& jammed, const TilePlan& plan, Expr first) {
  Addresses addresses(context.module, context.facts, jammed);
  Slopes slopes(first, jammed);
  const int64_t lanes = std::min(kWarp, plan.lanes[0]);
  double cost = 0;
  for_each_access(jammed, 1, [&](const Stmt& stmt, double frequency) {
    const int64_t stride = std::abs(slopes.of(addresses.axes(stmt))) * (plan.spread ? 1 : plan.tile[0]);
    const int64_t lines = std::clamp<int64_t>(stride * lanes / kLineBytes, 1, lanes) * (kWarp / lanes);
    // Each costs an instruction, and a turn in the cache for each line that the warp touches.
    cost += frequency * static_cast<double>(2 + lines * (stmt.kind == Kind::Load ? 1 : 2));
  });
  return cost / static_cast<double>(plan.copies());
}

}  // namespace cudapy::opt
