#include "compiler/schedule/chooser.h"

#include <algorithm>
#include <bit>

#include "compiler/analysis/addresses.h"
#include "compiler/analysis/variation.h"
#include "compiler/analysis/weight.h"
#include "compiler/schedule/apply/jam.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// The back end's time grows with the copies' total weight; a body past the second limit gains nothing from them.
constexpr int kHeaviestTile = 800;
constexpr int kHeaviestWindows = 1800;
constexpr int kHeaviestBody = 400;
// Before its checks are gone. Past this, finding the interior is not worth the time.
constexpr int kHeaviestSource = 4 * kHeaviestBody;

// Larger tiles measured no faster, for want of registers.
constexpr int64_t kLargestTile = 16;
// Small blocks spread a small launch over more of the device.
constexpr int64_t kPlainBlockThreads = 128;
constexpr int64_t kTiledBlockThreads = 256;
// Few large blocks have few totals to apply, but leave few registers to a thread.
constexpr int kLightBody = 60;
constexpr int64_t kCombiningBlockThreads = 1024;
constexpr int64_t kManyAtomics = 16;
// On the CPU device a block is a piece of work for one core.
constexpr int64_t kCpuTile = 64;
constexpr int64_t kCpuBlockTiles = 64;

// Four blocks leave a thread 64 registers: enough if what its loops carry and load fits in this many.
constexpr int64_t kRegistersForFourBlocks = 48;

}  // namespace

Chooser::Chooser(Context& context)
    : context_(context),
      launch_(context.facts.launch),
      limits_{.copies = launch_.many_threads ? kLargestTile : 1,
              .block_threads = kPlainBlockThreads,
              .lengths = launch_.lengths,
              .brief = !launch_.hides_edges} {}

TilePlan Chooser::plain_plan() {
  context_.report.set_summary("plain: the launch is too small to gain from tuning");
  if (launch_.rank > 1) return {.lanes = {kWarp, kPlainBlockThreads / kWarp, 1}};
  return {.lanes = {kPlainBlockThreads, 1, 1}};
}

void Chooser::note_flattened() {
  limits_.copies = kLargestTile;
  limits_.lengths = {};
  flattened_ = true;
}

void Chooser::size_blocks(const Block& body, bool combines_atomics) {
  combines_atomics_ = combines_atomics;
  if (limits_.copies == 1) return;
  limits_.block_threads =
      combines_atomics && weight_of(body) < kLightBody ? kCombiningBlockThreads : kTiledBlockThreads;
}

bool Chooser::decline(Span span, const std::string& reason) {
  context_.report.say(span, "declined to run several threads as one: " + reason);
  limits_.copies = 1;
  return false;
}

bool Chooser::may_tile_source(const Block& body) {
  return weight_of(body) <= kHeaviestSource || decline({}, "the kernel is too long");
}

bool Chooser::may_tile_interior(const Block& interior) {
  const std::vector<Expr> indices = thread_indices(context_.pool);
  const auto divergent_along = [&](Expr index) { return first_divergent_loop(interior, {index}); };
  if (std::all_of(indices.begin(), indices.begin() + launch_.rank, divergent_along))
    return decline(divergent_along(indices[0])->span, "threads may leave this loop at different times");
  return weight_in_tile(context_.module, context_.facts, interior) <= kHeaviestBody ||
         decline({}, "its time goes to arithmetic");
}

TilePlan Chooser::single_plan(const Block& body) {
  limits_.copies = 1;
  return plans(body)[0];
}

TilePlan Chooser::cpu_plan(const Block& interior) {
  TilePlan plan{.axis = single_plan(interior).axis, .lanes = {kCpuBlockTiles, 1, 1}, .tile = {kCpuTile, 1, 1}};
  if (!launch_.many_threads && !flattened_) return {.axis = plan.axis, .lanes = {kWarp, 1, 1}};
  if (launch_.rank > 1) plan.lanes = {kCpuBlockTiles / 4, 4, 1};
  if (const uint16_t length = limits_.lengths[plan.axis[0]]; length != 0) {
    plan.tile[0] = length / 4;
    plan.lanes = {4, launch_.rank > 1 ? kCpuBlockTiles : 1, 1};
  }
  return plan;
}

bool Chooser::limit_copies(const Block& interior) {
  const bool are_few = limits_.copies == 1;
  if (!context_.switches.is_on("jam")) limits_.copies = 1;
  const bool has_own_rows = limits_.copies > 1 && loops_along_own_rows(interior);
  if (contains(interior, Kind::Allocate) || contains(interior, Kind::Call))
    decline({}, "each has local arrays or a stack of calls");
  if (are_few) decline({}, "there are too few of them");
  if (has_own_rows) decline({}, "each walks along a row of its own");
  int64_t atomics = 0;
  walk(interior, [&](const Stmt& stmt) { atomics += stmt.kind == Kind::Atomic; });
  if (combines_atomics_ && atomics >= kManyAtomics && limits_.copies > 1) decline({}, "each has many atomics");
  // A loop makes each real thread long, so it takes more of them to keep the device busy to the end.
  const bool stays_full = launch_.very_many_threads || flattened_;
  if (!stays_full && contains(interior, Kind::For)) limits_.copies = std::min<int64_t>(limits_.copies, 4);
  // So does much arithmetic.
  weight_ = std::max(weight_in_tile(context_.module, context_.facts, interior), 1);
  // A large window gains much from each further row of its tile.
  const int heaviest = 2 * weight_ < weight_of(interior) ? kHeaviestWindows : kHeaviestTile;
  const int affordable = (stays_full ? heaviest : heaviest / 4) / weight_;
  may_jam_ = limits_.copies > 1;
  limits_.copies = std::min<int64_t>(limits_.copies, std::bit_floor<uint32_t>(std::max(affordable, 1)));
  return limits_.copies > 1;
}

bool Chooser::allows(const TilePlan& plan, const Block& interior) const {
  constexpr int64_t kMostCopies = 32;
  const std::vector<Expr> indices = thread_indices(context_.pool);
  for (int real = 0; real < 3; ++real) {
    if (real >= launch_.rank && (plan.axis[real] != real || plan.lanes[real] * plan.tile[real] > 1)) return false;
    if (plan.tile[real] > 1 && (!may_jam_ || first_divergent_loop(interior, {indices[plan.axis[real]]}) != nullptr))
      return false;
  }
  return plan.block_threads() >= kWarp && plan.block_threads() <= kMaxBlockThreads && plan.copies() <= kMostCopies;
}

std::vector<Schedule> Chooser::alternatives(const TilePlan& chosen) const {
  static constexpr auto kTiles = std::to_array<Extents>(
      {{1, 1, 1}, {2, 1, 1}, {4, 1, 1}, {8, 1, 1}, {1, 4, 1}, {2, 2, 1}, {4, 2, 1}, {4, 4, 1}, {1, 1, 4}, {4, 2, 2}});
  std::vector<TilePlan> plans;
  for (const Extents& tile : kTiles) {
    if (tile[0] * tile[1] * tile[2] * weight_ <= 2 * kHeaviestWindows)
      plans.push_back({chosen.axis, chosen.lanes, tile});
  }
  if (chosen.tile[0] > 1) plans.push_back({chosen.axis, chosen.lanes, chosen.tile, !chosen.spread});
  const auto add_lanes = [&](int halved, int doubled) {
    TilePlan plan = chosen;
    if (halved >= 0) plan.lanes[halved] /= 2;
    if (doubled >= 0) plan.lanes[doubled] *= 2;
    if (plan.block_threads() != 0) plans.push_back(plan);
  };
  add_lanes(launch_.rank > 1 ? 1 : 0, -1);
  add_lanes(0, 1);
  add_lanes(1, 0);
  std::vector<Schedule> schedules;
  for (const TilePlan& plan : plans) schedules.push_back({plan});
  return schedules;
}

// A tile's threads would only crowd each other's rows out of the cache.
bool Chooser::loops_along_own_rows(const Block& body) {
  if (launch_.rank > 1) return false;
  Addresses addresses(context_.module, context_.facts, body);
  return contains(body, [&](const Stmt& loop) {
    return loop.kind == Kind::For && contains(loop.blocks[0], [&](const Stmt& stmt) {
             if (!is_access(stmt)) return false;
             const Polynomial distance = addresses.distance(stmt);
             return is_in_own_row(context_.pool, distance) &&
                    distance.coefficient_of(ForLoop(loop).counter()).as_constant() != 0;
           });
  });
}

bool Chooser::has_narrow_access(const Block& jammed) {
  return contains(jammed, [](const Stmt& stmt) {
    return is_access(stmt) && stmt.kind != Kind::Atomic && Access(stmt).lanes() == 1;
  });
}

// Left to itself, the back end saves registers by issuing some of the loop's loads late.
int Chooser::resident_blocks(const TilePlan& plan, const Block& jammed) {
  if (plan.tile[1] == 1 || !contains(jammed, Kind::For)) return 0;
  if (plan.copies() <= 4) return 2;
  const auto is_crowded = [](const Stmt& loop) {
    if (loop.kind != Kind::For) return false;
    int64_t registers = registers_for(loop.results);
    walk(loop.blocks[0],
         [&](const Stmt& stmt) { registers += stmt.kind == Kind::Load ? registers_for(stmt.results) : 0; });
    return registers > kRegistersForFourBlocks;
  };
  return contains(jammed, is_crowded) ? 3 : 4;
}

}  // namespace cudapy::opt
