#include "compiler/schedule/schedule.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "compiler/analysis/facts.h"

namespace cudapy::opt {
namespace {

std::vector<int64_t*> numbers_of(Schedule& schedule) {
  if (auto* tiles = std::get_if<StagedTiles>(&schedule)) {
    auto& [lanes, each, depth, unroll, resident, on_matrix_units] = *tiles;
    return {lanes.data(), &lanes[1], each.data(), &each[1], &depth, &unroll, &resident};
  }
  auto& [near, rows, far, each, resident] = std::get<SharedRows>(schedule);
  return {&near, &rows, &far, &each, &resident};
}

}  // namespace

std::string to_text(const Schedule& schedule) {
  Schedule copy = schedule;
  const auto* tiles = std::get_if<StagedTiles>(&schedule);
  std::string text = tiles == nullptr ? "rows" : tiles->on_matrix_units ? "matrix" : "tiles";
  for (const int64_t* number : numbers_of(copy)) text += fmt::format(" {}", *number);
  return text;
}

Schedule parse_schedule(std::string_view text) {
  std::istringstream words{std::string(text)};
  std::string kind;
  words >> kind;
  Schedule schedule = kind == "rows" ? Schedule(SharedRows()) : StagedTiles{.on_matrix_units = kind == "matrix"};
  bool is_valid = true;
  for (int64_t* number : numbers_of(schedule))
    is_valid &= words >> *number && *number <= kMaxBlockThreads && std::has_single_bit(static_cast<uint32_t>(*number));
  if (!is_valid || to_text(schedule) != text) {
    throw std::invalid_argument(fmt::format("'{}' is not a schedule; write powers of two, as in '{}' or '{}'", text,
                                            to_text(StagedTiles()), to_text(SharedRows())));
  }
  return schedule;
}

}  // namespace cudapy::opt
