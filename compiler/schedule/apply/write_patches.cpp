#include "compiler/schedule/apply/write_patches.h"

#include <algorithm>
#include <map>

#include "compiler/schedule/apply/finish_run.h"
#include "compiler/schedule/apply/jam.h"
#include "compiler/schedule/apply/map_threads.h"
#include "compiler/schedule/terms.h"

namespace cudapy::opt {
namespace {

using namespace ir;

class PatchWriter {
 public:
  PatchWriter(Draft& draft, const MainPath& path, const Patches& patches)
      : draft_(draft), pool_(draft.pool), path_(path), phase_(path.phases[0]), patches_(patches), plane_(draft, path) {}

  Mapping run() {
    const Expr count = place();
    std::vector<PathThread> threads;
    Exprs on_path;
    for (int64_t copy = 0; copy < patches_.across * patches_.down; ++copy) {
      PathThread& thread = threads.emplace_back(thread_at(draft_.number(copy)));
      thread(phase_.reads);
      Exprs values = thread(phase_.initial);
      for (int64_t i = 0; i < as_integer(phase_.iterations); ++i) {
        PathThread iteration = thread;
        iteration.bind(phase_.counter, draft_.number(i));
        iteration.bind(phase_.carried, values);
        values = draft_.name(iteration(phase_.next));
      }
      thread.bind(phase_.results, values);
      on_path.push_back(is_on_path(thread));
    }
    finish(threads, on_path);
    return draft_.grid_of(patches_.threads,
                          {draft_.ceil_div(count, patches_.threads), draft_.number(1), draft_.number(1)});
  }

 private:
  // The patches count along the rows of a plane, then down it, and then through the planes. Gives their number.
  Expr place() {
    std::vector<int> axes = path_.axes_in(kAnyAxis);
    const int stored = stored_axis(pool_, path_, axes);
    std::stable_partition(axes.begin(), axes.end(), [&](int axis) { return axis == stored; });
    const int64_t most = most_positions(draft_.context.facts.launch, path_).value_or(0);
    const Expr block = draft_.name_up_to(most / patches_.threads, real_block_index(draft_.context, 0), "block");
    Expr number = pool_.add(draft_.times(block, patches_.threads), draft_.real_thread(patches_.threads));
    Expr count = draft_.number(1);
    for (const int64_t size : {patches_.across, patches_.down}) {
      if (axes.empty()) break;
      const Expr along = draft_.name_up_to(most, draft_.ceil_div(path_.axes[axes[0]].count, size), "patches");
      const Expr patch = axes.size() > 1 ? pool_.make(Op::FloorMod, {number, along}) : number;
      sides_.push_back({axes[0], draft_.times(draft_.name_up_to(most + patches_.threads, patch, "patch"), size)});
      number = pool_.make(Op::FloorDiv, {number, along});
      count = pool_.mul(count, draft_.ceil_div(path_.axes[axes[0]].count, size));
      axes.erase(axes.begin());
    }
    plane_.place(axes, draft_.name_up_to(most + patches_.threads, number, "plane"));
    return pool_.mul(count, count_along(pool_, path_, axes));
  }

  PathThread thread_at(Expr copy) {
    const std::array within = {draft_.digit(copy, 1, patches_.across),
                               draft_.digit(copy, patches_.across, patches_.down)};
    PathThread thread = plane_;
    for (size_t side = 0; side < sides_.size(); ++side)
      thread.place({sides_[side].axis}, pool_.add(sides_[side].first, within[side]));
    thread.settle();
    return thread;
  }

  // Conditions on the same axes are joined first, so that a row or a column has one.
  Expr is_on_path(PathThread& thread) {
    std::map<uint32_t, Exprs> by_axes;
    for (const Expr condition : path_.conditions) by_axes[path_.sources_of(condition) & kAnyAxis].push_back(condition);
    Exprs parts = thread.inside();
    for (const auto& [axes, conditions] : by_axes) parts.push_back(thread(all_of(pool_, conditions)));
    parts.push_back(thread(path_.stays_to_end));
    return all_of(pool_, parts);
  }

  void finish(std::vector<PathThread> threads, const Exprs& on_path) {
    const Block rest = rest_of(path_);
    Exprs conditions;
    for (const Expr each : on_path) append_conjuncts(each, conditions);
    const auto together = [&] {
      std::vector<PathThread> own = threads;
      std::vector<Substitution> copies;
      for (PathThread& thread : own) copies.push_back(thread.prepare(rest));
      draft_.append(jam(pool_, rest, copies));
    };
    const auto apart = [&] {
      Expr strays = pool_.zero(kUInt32);
      for (size_t copy = 0; copy < threads.size(); ++copy) {
        const Expr is_stray = pool_.both(all_of(pool_, threads[copy].inside()), pool_.logical_not(on_path[copy]));
        const Expr bit = pool_.integer(int64_t{1} << copy, kUInt32);
        strays = draft_.name(pool_.either(strays, pool_.select(is_stray, bit, pool_.zero(kUInt32))), "strays");
        draft_.when(on_path[copy], [&] { draft_.append(threads[copy].prepare(rest).clone(rest)); });
      }
      const Expr count = pool_.convert(pool_.math(Math::Popc, kInt32, {strays}), kInt64);
      draft_.loop(draft_.number(0), count, 1, Draft::Unroll::Never, {strays}, [&](Expr /*number*/, const Exprs& left) {
        thread_at(draft_.plus(pool_.convert(pool_.math(Math::Ffs, kInt32, {left[0]}), kInt64), -1)).run_as_written();
        return Exprs{pool_.both(left[0], pool_.sub(left[0], pool_.integer(1, kUInt32)))};
      });
    };
    draft_.when(draft_.name_all_of(conditions), together, apart);
  }

  struct Side {
    int axis;
    Expr first;
  };

  Draft& draft_;
  Pool& pool_;
  const MainPath& path_;
  const Phase& phase_;
  const Patches& patches_;
  /// Placed along the other axes, and no further.
  PathThread plane_;
  std::vector<Side> sides_;
};

}  // namespace

bool is_legal(const Patches& patches, const MainPath& path) {
  constexpr int64_t kMostCopies = 32;
  constexpr int64_t kMostSteps = 1024;
  const int64_t copies = patches.across * patches.down;
  return has_one_reading_loop(path) && copies <= kMostCopies &&
         as_integer(path.phases[0].iterations).value_or(kLongestLoop) <= kMostSteps / copies &&
         (patches.down == 1 || path.axes_in(kAnyAxis).size() > 1) && patches.threads >= kWarp &&
         patches.threads * patches.resident <= kMaxBlockThreads;
}

Mapping write_patches(Draft& draft, const MainPath& path, const Patches& patches) {
  return PatchWriter(draft, path, patches).run();
}

}  // namespace cudapy::opt
