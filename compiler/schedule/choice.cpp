#include "compiler/schedule/choice.h"

#include <algorithm>

#include "compiler/schedule/apply/apply.h"
#include "compiler/schedule/candidates.h"

namespace cudapy::opt {
namespace {

// Each takes up to a second to compile.
constexpr size_t kMostTimed = 15;

std::vector<Schedule> legal_among(std::vector<Schedule> schedules, const Summaries& summaries, const Facts& facts) {
  std::erase_if(schedules, [&](const Schedule& schedule) {
    const Summary* summary = summaries.of(schedule);
    return summary == nullptr || !is_legal(schedule, *summary, facts);
  });
  return schedules;
}

std::optional<Schedule> likeliest(const Summaries& summaries, const Context& context) {
  const std::vector<Schedule> legal = legal_among(candidates(summaries, context).likely, summaries, context.facts);
  return legal.empty() ? std::nullopt : std::optional(legal[0]);
}

bool shares_nothing(const Schedule& schedule) {
  return schedule.as<Unshared>() != nullptr || schedule.as<TilePlan>() != nullptr;
}

}  // namespace

SharedChoice choose_schedule(const Summaries& summaries, const Context& context, const std::vector<Schedule>& forced) {
  SharedChoice choice{.others = legal_among(forced, summaries, context.facts)};
  if (!forced.empty() && shares_nothing(forced[0])) return choice;
  if (!choice.others.empty()) {
    choice.chosen = choice.others[0];
    return choice;
  }
  const Candidates all = candidates(summaries, context);
  std::vector<Schedule> others = legal_among(all.likely, summaries, context.facts);
  if (!others.empty()) choice.chosen = others[0];
  std::ranges::copy(legal_among(all.possible, summaries, context.facts), std::back_inserter(others));
  // The first of each kind, and then the neighbours of the chosen one.
  for (const Schedule& other : others) {
    const auto is_alike = [&](const Schedule& each) {
      return each.layout.index() == other.layout.index() && each.reading == other.reading;
    };
    if (std::ranges::none_of(choice.others, is_alike)) choice.others.push_back(other);
  }
  if (!choice.chosen) return choice;
  // With few threads that could take minutes.
  if (context.facts.launch.thread_bits > kFewThreadBits) choice.others.push_back({Unshared()});
  std::ranges::copy(legal_among(neighbours(*choice.chosen, context.facts.launch), summaries, context.facts),
                    std::back_inserter(choice.others));
  choice.others.resize(std::min(choice.others.size(), kMostTimed));
  return choice;
}

void suggest_reorder(Context& context, const Summaries& summaries, const Summaries& reordered) {
  const std::optional<Schedule> better = likeliest(reordered, context);
  if (!better || (better->parts == 1 && better->as<NarrowTiles>() == nullptr && better->as<SharedRows>() == nullptr))
    return;
  const Summary& summary = *reordered.of(*better);
  if (summaries.of(*better) == nullptr) return;
  for (size_t i = 0; i < summary.folds.size(); ++i) {
    if (summary.folds[i].in_order || !summaries.of(*better)->folds.at(i).in_order) continue;
    context.report.say(summary.path.phases[i].span,
                       better->as<NarrowTiles>() != nullptr
                           ? "with `reorder=True`, the matrix units would do this sum, many times as fast"
                           : "with `reorder=True`, many real threads would add up this loop together");
  }
}

void explain_unshared(Context& context, const Summary& summary) {
  const Phase& phase = summary.path.phases[0];
  if (!summary.reuse && summary.path.axes_in(kAnyAxis).size() > 1 &&
      (summary.path.sources_of(phase.iterations) & kAnyAxis) != 0)
    context.report.say(phase.span, "declined to share the loop among real threads: its length differs between them");
}

}  // namespace cudapy::opt
