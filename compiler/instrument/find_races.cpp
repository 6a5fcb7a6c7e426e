#include "compiler/instrument/find_races.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "compiler/instrument/race_reports.h"
#include "compiler/ir/rewrite.h"
#include "compiler/support/limits.h"

namespace cudapy::instrument {
namespace {

using namespace ir;

constexpr std::string_view kDetectorText =
#include "embedded/compiler/instrument/device/detector.h.inc"
    ;

constexpr Type kWordsType = pointer_to(Scalar::UInt64);
constexpr int64_t kWarpLanes = 32;
/// Of the detector's `Thread`, without its `lane_times`.
constexpr uint32_t kThreadWords = 17;
/// Without calls that `Thread` stays in registers, which a light kernel needs; a long one would take long to build.
constexpr size_t kMostInlinedWatches = 6;

class RaceFinder {
 public:
  RaceFinder(Module& module, const Request& request, Watches watches)
      : module_(module),
        pool_(*module.pool),
        request_(request),
        watches_(std::move(watches)),
        site_bits_(static_cast<int>(std::bit_width(watches_.count))),
        first_site_(static_cast<uint32_t>(module.sites.size())) {}

  Shadows run() {
    lay_out();
    find_users();
    // The reporters' sites come after those of the accesses.
    module_.sites.resize(first_site_ + watches_.count);
    std::vector<Block> bodies;
    for (size_t index = 0; index < users_.size(); ++index) {
      function_ = &module_.functions[index];
      state_ = pool_.value(kWordsType, "races");
      if (index != 0 && users_[index]) function_->params.push_back(state_);
      Block& body = bodies.emplace_back();
      if (index == 0) start(body);
      splice(body, rewritten(function_->body));
      if (completes(body)) end_thread(body);
    }
    for (size_t index = 0; index < bodies.size(); ++index) module_.functions[index].body = std::move(bodies[index]);
    std::ranges::move(added_, std::back_inserter(module_.functions));
    const std::string_view pragma = "#pragma once\n";
    module_.native_code = kDetectorText.substr(kDetectorText.find(pragma) + pragma.size());
    return shadows_;
  }

 private:
  /// Where a region and its shadow are.
  struct Place {
    Expr begin = nullptr;
    Expr cells = nullptr;
    Expr shadow = nullptr;
  };

  bool has(Feature feature) const { return (watches_.features & feature) != 0; }

  // A block's words are its tables, and then the shadows of its shared memory.
  void lay_out() {
    shadows_.slot_count = request_.free_slot + 1;
    block_words_ = (has(kFences) ? 3 * (request_.block_threads + kWarpLanes + 1) : 0) +
                   (has(kMasks) ? request_.block_threads * kWarpLanes : 0);
    for (const Region& region : watches_.regions) {
      Place& place = places_.emplace_back();
      if (region.touches == 0) continue;
      if (region.is_shared) {
        const Global& global = module_.globals[region.memory];
        const int64_t cells = (bytes_of(global) + region.cell_bytes - 1) / region.cell_bytes;
        place = {pool_.bitcast(pool_.address(region.memory, global.element), kInt64), pool_.integer(cells),
                 pool_.integer(block_words_)};
        block_words_ += cells * region.words_per_cell();
      } else {
        const uint32_t slot = std::exchange(shadows_.slot_count, shadows_.slot_count + 3);
        shadows_.memories.push_back({region.memory, region.cell_bytes, region.words_per_cell(), slot});
        place = {pool_.slot(slot, kInt64), pool_.slot(slot + 1, kInt64), pool_.slot(slot + 2, kInt64)};
      }
    }
  }

  int64_t bytes_of(const Global& global) const {
    if (global.space == Global::Space::SharedAtLaunch) return request_.shared_bytes;
    return global.space == Global::Space::Shared ? global.count * size_bytes(global.element) : 0;
  }

  // Shared memory is much the quicker place, but other blocks cannot read there what this one has released, and
  // fewer blocks could wait for each other.
  Expr place_block_words() {
    constexpr int64_t kPaddingBytes = 16;
    if (block_words_ == 0) return pool_.zero(kWordsType);
    int64_t shared_bytes = 8 * block_words_ + kPaddingBytes;
    for (const Global& global : module_.globals) shared_bytes += bytes_of(global) + kPaddingBytes;
    if (!has(kFences) && !has(kGridBarriers) && shared_bytes <= limits::kSharedArrayBytes) {
      module_.globals.push_back({.name = "shadow", .element = Scalar::UInt64, .count = block_words_});
      return pool_.address(static_cast<uint32_t>(module_.globals.size() - 1), Scalar::UInt64);
    }
    shadows_.words_per_block = block_words_;
    return pool_.make(Op::Advance, {pool_.slot(request_.free_slot, kWordsType),
                                    pool_.mul(block_number(), pool_.integer(block_words_))});
  }

  Expr block_number() {
    Expr number = pool_.integer(0);
    for (int axis = 2; axis >= 0; --axis)
      number = pool_.add(pool_.mul(number, blocks_along(pool_, axis)), pool_.special(Special::BlockIndex, axis));
    return number;
  }

  void start(Block& body) {
    span_ = function_->span;
    Expr blocks = pool_.integer(1);
    Expr thread = pool_.integer(0);
    for (int axis = 2; axis >= 0; --axis) {
      blocks = pool_.mul(blocks, blocks_along(pool_, axis));
      thread = pool_.add(pool_.mul(thread, pool_.slot(kBlockSlot + axis, kInt64)),
                         pool_.special(Special::ThreadIndex, axis));
    }
    body.statements.push_back(allocate(span_, state_, kThreadWords + (has(kMasks) ? kWarpLanes : 0)));
    if (request_.races == Races::InSharedMemory)
      return tell(body, fmt::format("start_in_turn<{}>", block_words_), {thread});
    const Expr words = place_block_words();
    // Where no two blocks meet, each can pass for the first, which leaves more bits for the time.
    const bool blocks_meet = !shadows_.memories.empty();
    tell(body, "start",
         {words, pool_.integer(shadows_.words_per_block), blocks_meet ? blocks : pool_.integer(1),
          blocks_meet ? block_number() : pool_.integer(0), thread});
  }

  // The functions that need the thread's state.
  void find_users() {
    users_.resize(module_.functions.size());
    const auto uses = [&](const Stmt& stmt) {
      return watches_.of_access.contains(&stmt) || watches_.acquiring.contains(&stmt) || stmt.kind == Kind::Sync ||
             stmt.kind == Kind::Atomic || (stmt.kind == Kind::Call && users_[stmt.callee]);
    };
    for (bool grew = true; std::exchange(grew, false);) {
      for (size_t index = 0; index < users_.size(); ++index) {
        if (!users_[index] && contains(module_.functions[index].body, uses)) users_[index] = grew = true;
      }
    }
  }

  // A lane that has returned counts as having reached the barriers of its warp.
  void end_thread(Block& out) {
    if (has(kMasks) && function_ == &module_.kernel()) tell(out, "post_lane_times");
  }

  Block rewritten(const Block& block) {
    Block out{{}, block.yields};
    for (const Stmt& stmt : block.statements) {
      Stmt copy = header_of(stmt);
      for (const Block& inner : stmt.blocks) copy.blocks.push_back(rewritten(inner));
      span_ = stmt.span;
      const bool calls_user = stmt.kind == Kind::Call && users_[stmt.callee];
      if (calls_user) copy.operands.push_back(state_);
      if (const auto found = watches_.of_access.find(&stmt); found != watches_.of_access.end()) {
        for (const Watch& watch : found->second) watch_access(out, stmt, watch);
      }
      if (has(kFences) && (stmt.kind == Kind::Atomic || effects_of(stmt).is_barrier)) tell(out, "release");
      if (stmt.kind == Kind::Return) end_thread(out);
      if (calls_user && stmt.in_update)
        tell(out, "set_updated",
             {pool_.bitcast(stmt.operands[stmt.updated_operand], kInt64), pool_.integer(stmt.count)});
      out.statements.push_back(std::move(copy));
      if (calls_user && stmt.in_update) tell(out, "set_updated", {pool_.integer(0), pool_.integer(0)});
      if (calls_user && watches_.grid_barriers.contains(&module_.functions[stmt.callee]))
        tell(out, "after_grid_barrier");
      if (watches_.acquiring.contains(&stmt)) tell(out, "acquire");
      if (stmt.kind == Kind::Sync) after_sync(out, stmt);
    }
    return out;
  }

  void after_sync(Block& out, const Stmt& stmt) {
    const Effects effects = effects_of(stmt);
    if (is_fence(stmt) && !watches_.grid_barriers.contains(function_))
      tell(out, "after_fence", {pool_.boolean(stmt.sync != SyncOp::FenceBlock)});
    if (effects.meets_block) return tell(out, "after_barrier");
    if (effects.cooperates && has(kFences)) tell(out, "after_warp_operation");
    if (!effects.is_barrier) return;
    const Expr mask = stmt.operands[0];
    if (as_integer(mask) == UINT32_MAX) return tell(out, "after_warp_barrier");
    Block all_lanes;
    tell(all_lanes, "after_warp_barrier");
    Block some_lanes;
    tell(some_lanes, "post_lane_times");
    some_lanes.statements.push_back(stmt);
    tell(some_lanes, "read_lane_times", {mask});
    some_lanes.statements.push_back(stmt);
    const Expr is_whole = pool_.equal(mask, pool_.integer(UINT32_MAX, mask->type));
    out.statements.push_back(branch(span_, is_whole, std::move(all_lanes), std::move(some_lanes)));
  }

  Expr stored_bits(Expr value) {
    const int bits = value->type.bits();
    const Scalar word = bits == 16 ? Scalar::UInt16 : bits == 32 ? Scalar::UInt32 : Scalar::UInt64;
    return pool_.convert(value->type.is_float() ? pool_.bitcast(value, {word}) : value, kUInt64);
  }

  void watch_access(Block& out, const Stmt& stmt, const Watch& watch) {
    const Access access(stmt);
    const Region& region = watches_.regions[watch.region];
    const Place& place = places_[watch.region];
    module_.sites[first_site_ + sites_used_] = site_of_access(module_, *function_, span_, watch);
    const Expr site = pool_.integer(++sites_used_);
    const int bytes = size_bytes(access.element());
    const std::string touch =
        fmt::format("{}touch<{}, {}, {}, {}, {}, {}>", watches_.count > kMostInlinedWatches ? "call_" : "",
                    static_cast<int>(watch.touch), bytes, region.touches, region.words_per_cell(),
                    std::countr_zero(static_cast<unsigned>(region.cell_bytes)), region.is_shared);
    for (int64_t lane = 0; lane < access.lanes(); ++lane) {
      const Expr index = pool_.add(pool_.convert(access.index(), kInt64), pool_.integer(lane));
      const Expr address = pool_.add(pool_.bitcast(access.pointer(), kInt64), pool_.mul(index, pool_.integer(bytes)));
      const Expr bits =
          watch.touch == Touch::Store ? stored_bits(access.values()[lane]) : pool_.convert(address, kUInt64);
      const Expr other = pool_.value(kUInt64, "other");
      tell(out, touch, {place.shadow, place.cells, pool_.sub(address, place.begin), bits, site}, {other});
      Stmt report{.kind = Kind::Call, .span = span_, .operands = {other, site, address}};
      report.callee = reporter_of(watch.array);
      out.statements.push_back(
          branch(span_, pool_.make(Op::NotEqual, {other, pool_.zero(kUInt64)}), {{std::move(report)}}, {}));
    }
  }

  uint32_t add(Function function) {
    added_.push_back(std::move(function));
    return static_cast<uint32_t>(module_.functions.size() + added_.size() - 1);
  }

  uint32_t reporter_of(Expr array) {
    uint32_t& reporter = reporters_[array];
    const bool blocks_meet = !shadows_.memories.empty();
    if (reporter == 0) {
      reporter = add(
          race_reporter(module_, array, {first_site_, site_bits_}, blocks_meet ? pool_.integer(0) : block_number()));
    }
    return reporter;
  }

  // Calls a function of the detector.
  void tell(Block& out, const std::string& name, std::vector<Expr> operands = {}, std::vector<Expr> results = {}) {
    operands.insert(operands.begin(), state_);
    uint32_t& callee = natives_[name];
    if (callee == 0) {
      Function native{.name = fmt::format("cpy::races::Detector<{}, {}, {}>::{}", site_bits_, watches_.features,
                                          request_.block_threads, name),
                      .is_native = true};
      for (const Expr operand : operands) native.params.push_back(pool_.value(operand->type));
      for (const Expr result : results) native.results.push_back(result->type);
      callee = add(std::move(native));
    }
    out.statements.push_back({.kind = Kind::Call,
                              .span = span_,
                              .results = std::move(results),
                              .operands = std::move(operands),
                              .callee = callee});
  }

  Module& module_;
  Pool& pool_;
  const Request& request_;
  const Watches watches_;
  const int site_bits_;
  const uint32_t first_site_;
  uint32_t sites_used_ = 0;
  Shadows shadows_;
  std::vector<Place> places_;
  int64_t block_words_ = 0;
  std::vector<bool> users_;
  /// They join the module last, since the watches point into its functions.
  std::vector<Function> added_;
  std::map<std::string, uint32_t> natives_;
  NodeMap<uint32_t> reporters_;

  // Where the rewriting is.
  Function* function_ = nullptr;
  Expr state_ = nullptr;
  Span span_;
};

}  // namespace

Shadows find_races(Module& module, const Request& request) {
  Watches watches = choose_watches(module, request);
  if (watches.count == 0) return {.slot_count = request.free_slot};
  return RaceFinder(module, request, std::move(watches)).run();
}

}  // namespace cudapy::instrument
