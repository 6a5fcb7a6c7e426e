#include "compiler/schedule/schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <sstream>
#include <stdexcept>

namespace cudapy::opt {
namespace {

constexpr int64_t kLargestNumber = 1 << 15;

/// Where the words and numbers of a line are kept.
struct Fields {
  std::string_view kind;
  std::vector<int64_t*> numbers;
  /// Left out when they are 1, or false.
  std::vector<std::pair<std::string_view, int64_t*>> counts;
  std::vector<std::pair<std::string_view, bool*>> flags;
  /// The one number that need not be a power of two.
  const int64_t* free = nullptr;
  std::array<int, 3>* axes = nullptr;
  Reading* reading = nullptr;
};

Fields fields_of(Unshared& /*unshared*/) { return {.kind = "unshared"}; }

Fields fields_of(TilePlan& plan) {
  Fields fields{.kind = "threads", .flags = {{"spread", &plan.spread}}, .axes = &plan.axis};
  for (Extents* extents : {&plan.lanes, &plan.tile}) {
    for (int64_t& extent : *extents) fields.numbers.push_back(&extent);
  }
  return fields;
}

Fields fields_of(StagedTiles& tiles) {
  auto& [lanes, each, depth, unroll, resident, on_matrix_units, stages] = tiles;
  return {on_matrix_units ? "matrix" : "tiles",
          {lanes.data(), &lanes[1], each.data(), &each[1], &depth, &unroll, &resident},
          {{"stages", &stages}},
          {},
          &resident};
}

Fields fields_of(NarrowTiles& tiles) {
  auto& [groups, slabs, columns, stages, resident, by_groups] = tiles;
  return {"narrow", {&groups, &slabs, &columns, &stages, &resident}, {}, {{"hopper", &by_groups}}, &stages};
}

Fields fields_of(SharedRows& shared) {
  auto& [near, rows, far, each, resident, copies, each_of_long, is_whole] = shared;
  return {"rows",
          {&near, &rows, &far, &each, &resident},
          {{"copies", &copies}, {"long", &each_of_long}},
          {{"whole", &is_whole}}};
}

Fields fields_of(Windows& windows) {
  auto& [warps, each, depth, unroll, resident] = windows;
  return {"windows", {&warps, &each, &depth, &unroll, &resident}, {}, {}, &each};
}

Fields fields_of(Patches& patches) {
  auto& [across, down, threads, resident] = patches;
  return {"patches", {&across, &down, &threads, &resident}};
}

Fields all_fields_of(Schedule& schedule) {
  Fields fields = std::visit([](auto& layout) { return fields_of(layout); }, schedule.layout);
  fields.counts.emplace_back("parts", &schedule.parts);
  fields.reading = &schedule.reading;
  return fields;
}

const auto& examples() {
  static const auto all = std::to_array<Schedule>({{Unshared()},
                                                   {TilePlan{.lanes = {kWarp, 4, 1}}},
                                                   {StagedTiles()},
                                                   {StagedTiles{.on_matrix_units = true}},
                                                   {NarrowTiles()},
                                                   {SharedRows()},
                                                   {Windows()},
                                                   {Patches()}});
  return all;
}

bool read_fields(std::istream& words, const Fields& fields) {
  bool is_valid = true;
  const auto read = [&](int64_t* number) {
    is_valid &= words >> *number && *number > 0 && *number <= kLargestNumber &&
                (number == fields.free || std::has_single_bit(static_cast<uint64_t>(*number)));
  };
  std::string word;
  if (fields.axes != nullptr) {
    if (!(words >> word) || !std::ranges::is_permutation(word, std::string_view("xyz"))) return false;
    std::ranges::transform(word, fields.axes->begin(), [](char letter) { return letter - 'x'; });
  }
  std::ranges::for_each(fields.numbers, read);
  while (words >> word) {
    for (const auto& [name, count] : fields.counts) {
      if (name == word) read(count);
    }
    for (const auto& [name, flag] : fields.flags) *flag |= name == word;
    if (const auto* found = std::ranges::find(kReadings, word); found != kReadings.end())
      *fields.reading = static_cast<Reading>(found - kReadings.begin());
  }
  return is_valid;
}

Schedule parse_line(const std::string& line) {
  std::string all;
  for (Schedule schedule : examples()) {
    all += fmt::format("{}'{}'", all.empty() ? "" : ", ", to_text(schedule));
    std::istringstream words(line);
    std::string kind;
    const Fields fields = all_fields_of(schedule);
    if (words >> kind && kind == fields.kind && read_fields(words, fields) && to_text(schedule) == line)
      return schedule;
  }
  throw std::invalid_argument(fmt::format("'{}' is not a schedule; write powers of two, as in {}", line, all));
}

}  // namespace

std::string to_text(const Schedule& schedule) {
  Schedule copy = schedule;
  const Fields fields = all_fields_of(copy);
  std::string text(fields.kind);
  if (fields.axes != nullptr) {
    text += ' ';
    for (const int axis : *fields.axes) text += "xyz"[axis];
  }
  for (const int64_t* number : fields.numbers) text += fmt::format(" {}", *number);
  for (const auto& [name, count] : fields.counts) text += *count != 1 ? fmt::format(" {} {}", name, *count) : "";
  for (const auto& [name, flag] : fields.flags) text += *flag ? fmt::format(" {}", name) : "";
  if (schedule.reading != Reading::Unrolled)
    text += fmt::format(" {}", kReadings[static_cast<size_t>(schedule.reading)]);
  return text;
}

std::vector<Schedule> parse_schedules(std::string_view text) {
  std::vector<Schedule> schedules;
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line, ';');) schedules.push_back(parse_line(line));
  return schedules;
}

}  // namespace cudapy::opt
