#include "compiler/schedule/apply/slide_windows.h"

#include <algorithm>

#include "compiler/schedule/apply/finish_run.h"
#include "compiler/schedule/apply/map_threads.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// The terms that one wide load brings.
constexpr int64_t kWindowRun = 4;

int64_t staged_terms(const Windows& windows) { return kWarp * windows.each + windows.depth; }

class WindowSlider {
 public:
  WindowSlider(Draft& draft, const MainPath& path, const Sliding& sliding, const Windows& windows)
      : draft_(draft),
        pool_(draft.pool),
        path_(path),
        phase_(path.phases[0]),
        sliding_(sliding),
        windows_(windows),
        covered_(windows.each * (sliding.is_dense ? kWarp : 1)),
        segments_(draft.ceil_div(path.axes[sliding.axis].count, covered_)),
        lines_(count_along(pool_, path, sliding.others)),
        line_(draft, path) {}

  Mapping run() {
    place();
    std::vector<Exprs> values;
    for (int64_t copy = 0; copy < windows_.each; ++copy) {
      PathThread& thread = threads_.emplace_back(thread_at(draft_.plus(first_, copy)));
      thread(phase_.reads);
      values.push_back(thread(phase_.initial));
    }
    Expr any =
        draft_.loop(draft_.number(0), draft_.number(windows_.each), 1, Draft::Unroll::Never, {pool_.boolean(false)},
                    [&](Expr copy, const Exprs& found) { return Exprs{is_on_path(copy, found[0])}; })[0];
    if (sliding_.is_dense) any = draft_.sync(SyncOp::VoteAny, {draft_.whole_warp(), any}, kBool);
    values = in_groups(run_loop(any, joined(values)), values.size());
    finish_run(
        draft_, path_, [&](Expr copy) { return thread_at(pool_.add(first_, copy)); }, values);
    const int64_t in_block = sliding_.is_dense ? windows_.warps : windows_.block_threads();
    const Expr one = draft_.number(1);
    return draft_.grid_of(windows_.block_threads(),
                          {draft_.ceil_div(pool_.mul(segments_, lines_), in_block), one, one});
  }

 private:
  // A warp takes a segment of one line. Across the axis, each real thread does.
  void place() {
    const Expr thread = draft_.real_thread(windows_.block_threads());
    const int64_t most = most_positions(draft_.context.facts.launch, path_).value_or(0);
    const int64_t in_block = sliding_.is_dense ? windows_.warps : windows_.block_threads();
    const Expr block = draft_.name_up_to(most / in_block, real_block_index(draft_.context, 0), "block");
    warp_ = draft_.digit(thread, kWarp, windows_.warps);
    lane_ = draft_.digit(thread, 1, kWarp);
    const Expr item = pool_.add(draft_.times(block, in_block), sliding_.is_dense ? warp_ : thread);
    Expr segment = item;
    if (!sliding_.others.empty()) {
      segment =
          sliding_.is_dense ? pool_.make(Op::FloorMod, {item, segments_}) : pool_.make(Op::FloorDiv, {item, lines_});
      const Expr line =
          sliding_.is_dense ? pool_.make(Op::FloorDiv, {item, segments_}) : pool_.make(Op::FloorMod, {item, lines_});
      line_.place(sliding_.others, draft_.name_up_to(most + in_block, line, "line"));
    }
    first_of_warp_ = first_ = draft_.times(draft_.name_up_to(most / covered_ + in_block, segment, "segment"), covered_);
    if (!sliding_.is_dense) return;
    first_ = pool_.add(first_, draft_.times(lane_, windows_.each));
    for (const Term& term : sliding_.terms)
      terms_.push_back(draft_.shared_array("window", term.name->type, windows_.warps * staged_terms(windows_)));
    for (const Term& term : sliding_.weights)
      weights_.push_back(draft_.shared_array("weights", term.name->type, windows_.warps * windows_.depth));
  }

  PathThread thread_at(Expr place) {
    PathThread thread = line_;
    thread.place({sliding_.axis}, place);
    thread.settle();
    return thread;
  }

  Expr is_on_path(Expr copy, Expr found) {
    const auto test = [&] {
      PathThread thread = thread_at(pool_.add(first_, copy));
      return Exprs{pool_.both(all_of(pool_, thread.inside()), thread(all_of(pool_, path_.conditions)))};
    };
    return draft_.choose(pool_.logical_not(found), test, {found})[0];
  }

  void bind_counters(PathThread& thread, Expr inner) {
    if (phase_.outer != nullptr) thread.bind(phase_.outer, outer_);
    thread.bind(phase_.inner, inner);
  }

  Exprs values_of(const std::vector<Term>& terms, Expr place, Expr inner) {
    PathThread thread = thread_at(place);
    bind_counters(thread, inner);
    Exprs values;
    for (const Term& term : terms) values.push_back(thread(term.value));
    return values;
  }

  // Going backwards, the terms of later iterations lie before the first thread's own.
  int64_t lead(int64_t iterations) const { return sliding_.direction > 0 ? 0 : iterations; }

  void stage(Expr start) {
    std::vector<Exprs> terms;
    std::vector<Exprs> weights;
    for (int64_t at = 0; at < staged_terms(windows_); at += kWarp) {
      const Expr place = pool_.add(first_of_warp_, draft_.plus(lane_, at - lead(windows_.depth)));
      terms.push_back(values_of(sliding_.terms, place, start));
      if (at < windows_.depth)
        weights.push_back(values_of(sliding_.weights, first_of_warp_, pool_.add(start, draft_.plus(lane_, at))));
    }
    draft_.warp_barrier();
    const auto put = [&](const Exprs& arrays, int64_t pitch, const std::vector<Exprs>& values) {
      for (size_t row = 0; row < values.size(); ++row) {
        const Expr index = pool_.add(draft_.times(warp_, pitch), draft_.plus(lane_, static_cast<int64_t>(row) * kWarp));
        for (size_t i = 0; i < arrays.size(); ++i) draft_.store(arrays[i], index, {values[row][i]});
      }
    };
    put(terms_, staged_terms(windows_), terms);
    put(weights_, windows_.depth, weights);
    draft_.warp_barrier();
  }

  /// What the iterations from `start + offset` on need: terms by place from the first thread's lead, and weights by
  /// iteration.
  struct Window {
    std::vector<Exprs> terms;
    std::vector<Exprs> weights;
    Expr first_iteration;
  };

  Window window_at(Expr start, Expr offset, int64_t count) {
    const int64_t places = windows_.each + count;
    Window window{std::vector<Exprs>(places), std::vector<Exprs>(count), pool_.add(start, offset)};
    if (!sliding_.is_dense) {
      for (int64_t at = 0; at < places; ++at)
        window.terms[at] = values_of(sliding_.terms, draft_.plus(first_, at - lead(count)), window.first_iteration);
      for (int64_t at = 0; at < count; ++at)
        window.weights[at] = values_of(sliding_.weights, first_, draft_.plus(window.first_iteration, at));
      return window;
    }
    const auto load = [&](const Exprs& arrays, Expr index, std::vector<Exprs>& to) {
      for (const Expr array : arrays) {
        const Exprs values = draft_.load(array, index, std::ssize(to));
        for (size_t at = 0; at < to.size(); ++at) to[at].push_back(values[at]);
      }
    };
    const Expr own = pool_.add(draft_.times(warp_, staged_terms(windows_)), draft_.times(lane_, windows_.each));
    load(terms_, pool_.add(own, draft_.plus(draft_.times(offset, sliding_.direction), lead(windows_.depth - count))),
         window.terms);
    load(weights_, pool_.add(draft_.times(warp_, windows_.depth), offset), window.weights);
    return window;
  }

  // Term by term, so that each is done with soon. That keeps every thread's iterations in order.
  Exprs run_iterations(const Window& window, int64_t from, int64_t to, const Exprs& before) {
    std::vector<Exprs> values = in_groups(before, threads_.size());
    const auto count = std::ssize(window.weights);
    for (int64_t turn = 0; turn < std::ssize(window.terms); ++turn) {
      const int64_t at = sliding_.direction > 0 ? turn : std::ssize(window.terms) - 1 - turn;
      for (int64_t copy = 0; copy < windows_.each; ++copy) {
        const int64_t iteration = (at - lead(count) - copy) * sliding_.direction;
        if (iteration < from || iteration >= to) continue;
        PathThread thread = threads_[copy];
        bind_counters(thread, draft_.plus(window.first_iteration, iteration));
        thread.bind(phase_.carried, values[copy]);
        for (size_t i = 0; i < sliding_.terms.size(); ++i) thread.bind(sliding_.terms[i].name, window.terms[at][i]);
        for (size_t i = 0; i < sliding_.weights.size(); ++i)
          thread.bind(sliding_.weights[i].name, window.weights[iteration][i]);
        values[copy] = draft_.name(thread(sliding_.next));
      }
    }
    return joined(values);
  }

  Exprs run_stretch(Expr start, Expr count, Exprs values) {
    Expr done = draft_.number(0);
    for (int64_t size = windows_.unroll; size >= kWindowRun; size = size > kWindowRun ? kWindowRun : 0) {
      const Expr whole = pool_.make(Op::And, {count, draft_.number(-size)});
      values = draft_.loop(done, whole, size, Draft::Unroll::Never, values, [&](Expr offset, const Exprs& now) {
        return run_iterations(window_at(start, offset, size), 0, size, now);
      });
      done = whole;
    }
    const auto last_few = [&] {
      const Window window = window_at(start, done, kWindowRun);
      Exprs now = run_iterations(window, 0, 1, values);
      for (int64_t i = 1; i < kWindowRun - 1; ++i) {
        now = draft_.choose(
            pool_.less(draft_.plus(done, i), count), [&] { return run_iterations(window, i, i + 1, now); }, now);
      }
      return now;
    };
    return draft_.choose(pool_.less(done, count), last_few, values);
  }

  Exprs run_loop(Expr any, const Exprs& initial) {
    const Expr zero = draft_.number(0);
    const auto counted = [&](Expr e) {
      return draft_.name_up_to(kLongestLoop, pool_.select(any, pool_.make(Op::Max, {threads_[0](e), zero}), zero),
                               "count");
    };
    const Expr count = counted(phase_.inner_count);
    const auto run_inner = [&](Expr outer, const Exprs& before) {
      outer_ = outer;
      if (!sliding_.is_dense) return run_stretch(zero, count, before);
      return draft_.loop(zero, count, windows_.depth, Draft::Unroll::Never, before, [&](Expr start, const Exprs& now) {
        stage(start);
        const Expr left = pool_.make(Op::Min, {pool_.sub(count, start), draft_.number(windows_.depth)});
        return run_stretch(start, draft_.name_up_to(windows_.depth, left, "left"), now);
      });
    };
    if (phase_.outer == nullptr) return run_inner(nullptr, initial);
    return draft_.loop(zero, counted(pool_.make(Op::FloorDiv, {phase_.iterations, phase_.inner_count})), 1,
                       Draft::Unroll::Never, initial, run_inner);
  }

  Draft& draft_;
  Pool& pool_;
  const MainPath& path_;
  const Phase& phase_;
  const Sliding& sliding_;
  const Windows& windows_;
  /// The length of a segment.
  int64_t covered_;
  Expr segments_;
  Expr lines_;
  /// Placed along the other axes, and no further.
  PathThread line_;
  std::vector<PathThread> threads_;
  Expr warp_ = nullptr;
  Expr lane_ = nullptr;
  Expr first_of_warp_ = nullptr;
  Expr first_ = nullptr;
  Expr outer_ = nullptr;
  Exprs terms_;
  Exprs weights_;
};

}  // namespace

bool is_legal(const Windows& windows, const Sliding& sliding) {
  constexpr int64_t kMostEach = 32;
  const int64_t bytes = staged_terms(windows) * bytes_of(sliding.terms) + windows.depth * bytes_of(sliding.weights);
  return windows.each % kWindowRun == 0 && windows.each <= kMostEach && windows.depth >= kWarp &&
         windows.unroll >= kWindowRun && windows.unroll <= kWarp && bytes * windows.warps <= kSharedBytes &&
         windows.block_threads() * windows.resident <= kMaxBlockThreads;
}

Mapping slide_windows(Draft& draft, const MainPath& path, const Sliding& sliding, const Windows& windows) {
  return WindowSlider(draft, path, sliding, windows).run();
}

}  // namespace cudapy::opt
