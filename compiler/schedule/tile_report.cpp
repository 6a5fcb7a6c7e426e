#include "compiler/schedule/tile_plan.h"

#include <fmt/core.h>

#include <unordered_set>

#include "compiler/ir/operands.h"

namespace cudapy::opt {

using namespace ir;

void report_plan(Context& context, const TilePlan& plan) {
  std::string tile;
  for (int real = 0; real < 3; ++real) {
    if (plan.tile[real] > 1)
      tile += fmt::format("{}{} along id{}", tile.empty() ? "" : " by ", plan.tile[real], "xyz"[plan.axis[real]]);
  }
  context.report.set_summary(
      fmt::format("tuned: each real thread runs {} of yours{}; id{} runs along the warp, in blocks of {}",
                  plan.copies(), tile.empty() ? "" : " (" + tile + ")", "xyz"[plan.axis[0]], plan.block_threads()));
  if (plan.spread && plan.copies() > 1) {
    context.report.say({},
                       "declined wide loads and stores: the arrays are not aligned, or neighbouring threads do not "
                       "use neighbouring elements");
  }
}

void report_interior(Context& context, const Block& jammed, const Block& as_written) {
  std::unordered_set<uint32_t> kept;
  walk(jammed, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::Check) kept.insert(stmt.site);
    if (!is_access(stmt) || Access(stmt).lanes() < 2) return;
    context.report.say(stmt.span, fmt::format("{} is {} {} bytes at a time", context.name_of(Access(stmt).root()),
                                              stmt.kind == Kind::Load ? "loaded" : "stored", Access(stmt).bytes()));
  });
  walk(as_written, [&](const Stmt& stmt) {
    if (stmt.kind != Kind::Check) return;
    context.report.say(stmt.span, kept.contains(stmt.site)
                                      ? "a check stays in every thread: no test ahead of it can stand for it"
                                      : "checks are made once for each tile");
  });
}

}  // namespace cudapy::opt
