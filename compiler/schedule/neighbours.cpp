#include <algorithm>

#include "compiler/schedule/candidates.h"

namespace cudapy::opt {
namespace {

template <class Layout>
class Varier {
 public:
  Varier(const Schedule& schedule, const Layout& layout) : schedule_(schedule), layout_(layout) {}

  /// Adds the layout as `change` leaves it, with as many resident threads as before unless that changes them.
  void add(FunctionRef<void(Layout&)> change) {
    Layout layout = layout_;
    change(layout);
    if (layout.block_threads() == 0) return;
    if (layout.resident == layout_.resident)
      layout.resident = std::max<int64_t>(layout_.resident * layout_.block_threads() / layout.block_threads(), 1);
    const Schedule varied{layout, schedule_.parts, schedule_.reading};
    // A number that was halved to nothing.
    if (to_text(varied).find(" 0") == std::string::npos) found.push_back(varied);
  }

  void double_and_halve(int64_t Layout::*number) {
    add([number](Layout& layout) { layout.*number *= 2; });
    add([number](Layout& layout) { layout.*number /= 2; });
  }

  std::vector<Schedule> found;

 private:
  const Schedule& schedule_;
  const Layout& layout_;
};

void vary(Varier<StagedTiles>& varier) {
  varier.double_and_halve(&StagedTiles::resident);
  varier.add([](StagedTiles& tiles) { --tiles.resident; });
  varier.add([](StagedTiles& tiles) { tiles.stages = tiles.stages == 2 ? 4 : 2; });
  varier.add([](StagedTiles& tiles) { tiles.unroll = tiles.depth /= 2; });
  varier.add([](StagedTiles& tiles) { tiles.unroll = tiles.depth *= 2; });
  for (const int side : {0, 1}) {
    varier.add([side](StagedTiles& tiles) { tiles.lanes[side] *= 2; });
    varier.add([side](StagedTiles& tiles) { tiles.lanes[side] /= 2; });
    varier.add([side](StagedTiles& tiles) { tiles.each[side] /= 2; });
    varier.add([side](StagedTiles& tiles) { tiles.each[side] *= 2; });
  }
}

void vary(Varier<NarrowTiles>& varier) {
  varier.add([](NarrowTiles& tiles) { --tiles.stages; });
  varier.add([](NarrowTiles& tiles) { ++tiles.stages; });
  for (const int64_t groups : {1, 2}) {
    for (const int64_t columns : {64, 128, 256}) {
      varier.add([=](NarrowTiles& tiles) { tiles = {groups, 1, columns, 3, 1, tiles.by_groups}; });
      varier.add([=](NarrowTiles& tiles) { tiles = {groups, 2, columns, 3, 1, tiles.by_groups}; });
    }
  }
}

void vary(Varier<SharedRows>& varier) {
  // These keep the length of a chunk.
  varier.add([](SharedRows& rows) { rows.each *= 2, (rows.far > 1 ? rows.far : rows.near) /= 2; });
  varier.add(
      [](SharedRows& rows) { rows.each /= 2, (rows.near == 1 || rows.near == kWarp ? rows.far : rows.near) *= 2; });
  varier.double_and_halve(&SharedRows::rows);
  varier.double_and_halve(&SharedRows::resident);
  varier.add([](SharedRows& rows) { rows.near /= 2, rows.rows *= 2, rows.far *= rows.far > 1 ? 2 : 1; });
  varier.add([](SharedRows& rows) { rows.near *= 2, rows.rows /= 2, rows.far /= rows.far > 1 ? 2 : 1; });
  varier.double_and_halve(&SharedRows::copies);
  for (const auto number : {&SharedRows::each, &SharedRows::far}) {
    varier.add([number](SharedRows& rows) { rows.*number /= 2, rows.is_whole = false; });
    varier.add([number](SharedRows& rows) { rows.*number *= 2, rows.is_whole = false; });
  }
}

void vary(Varier<Windows>& varier) {
  for (const int64_t each : {4, 8, 12, 20}) varier.add([each](Windows& windows) { windows.each = each; });
  for (const auto number : {&Windows::unroll, &Windows::depth, &Windows::resident, &Windows::warps})
    varier.double_and_halve(number);
}

void vary(Varier<Patches>& varier) {
  for (const auto number : {&Patches::across, &Patches::down, &Patches::threads, &Patches::resident})
    varier.double_and_halve(number);
}

}  // namespace

std::vector<Schedule> neighbours(const Schedule& schedule, const LaunchFacts& launch) {
  std::vector<Schedule> found;
  for (const int64_t parts : {schedule.parts / 2, schedule.parts * 2}) {
    if (parts > 0 && (schedule.parts > 1 || launch.thread_bits <= kFewThreadBits))
      found.push_back({schedule.layout, parts, schedule.reading});
  }
  const auto add_variations = [&]<class Layout>(const Layout& layout) {
    if constexpr (requires { layout.resident; }) {
      Varier varier(schedule, layout);
      vary(varier);
      std::ranges::copy(varier.found, std::back_inserter(found));
    }
  };
  std::visit(add_variations, schedule.layout);
  const auto* own = schedule.as<SharedRows>();
  std::erase_if(found, [&](const Schedule& each) {
    const auto* rows = each.as<SharedRows>();
    return rows != nullptr && rows->is_whole && rows->chunk() < own->chunk();
  });
  return found;
}

}  // namespace cudapy::opt
