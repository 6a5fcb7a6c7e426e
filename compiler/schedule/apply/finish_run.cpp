#include "compiler/schedule/apply/finish_run.h"

#include "compiler/schedule/apply/jam.h"
#include "compiler/schedule/terms.h"

namespace cudapy::opt {

using namespace ir;

Block rest_of(const MainPath& path) {
  Block rest = block_of(path.phases[0].writes_before);
  splice(rest, path.rest);
  return rest;
}

Exprs keep_results(Draft& draft, const std::vector<Exprs>& results) {
  Exprs kept;
  for (size_t i = 0; i < results[0].size(); ++i) {
    const Type type = as_word(results[0][i]->type);
    Exprs values;
    for (const Exprs& each : results) values.push_back(draft.pool.convert(each[i], type));
    draft.store(kept.emplace_back(draft.local_array("results", type, std::ssize(results))), draft.number(0), values);
  }
  return kept;
}

std::vector<Exprs> kept_results(Draft& draft, const Phase& phase, const Exprs& kept, Expr first, int64_t count) {
  std::vector<Exprs> results(count);
  for (size_t i = 0; i < kept.size(); ++i) {
    const Exprs values = draft.load(kept[i], first, count);
    for (int64_t copy = 0; copy < count; ++copy)
      results[copy].push_back(draft.pool.convert(values[copy], phase.results[i]->type));
  }
  return results;
}

void finish_run(Draft& draft, const MainPath& path, FunctionRef<PathThread(Expr)> thread_at,
                const std::vector<Exprs>& results) {
  Pool& pool = draft.pool;
  const Phase& phase = path.phases[0];
  const Block rest = rest_of(path);
  const auto is_on_path = [&](PathThread& thread, const Exprs& own) {
    thread(phase.reads);
    thread.bind(phase.results, own);
    Exprs parts = thread.inside();
    for (const Expr condition : path.conditions) parts.push_back(thread(condition));
    parts.push_back(thread(path.stays_to_end));
    return parts;
  };
  std::vector<PathThread> threads;
  Exprs conditions;
  for (size_t copy = 0; copy < results.size(); ++copy) {
    threads.push_back(thread_at(draft.number(static_cast<int64_t>(copy))));
    for (const Expr part : is_on_path(threads.back(), results[copy])) append_conjuncts(part, conditions);
  }
  const auto together = [&] {
    std::vector<Substitution> copies;
    for (PathThread& thread : threads) copies.push_back(thread.prepare(rest));
    draft.append(jam(pool, rest, copies));
  };
  const auto in_turn = [&] {
    const Exprs kept = keep_results(draft, results);
    draft.repeat(std::ssize(results), [&](Expr copy) {
      PathThread thread = thread_at(copy);
      draft.when(all_of(pool, thread.inside()), [&] {
        const Exprs parts = is_on_path(thread, kept_results(draft, phase, kept, copy, 1)[0]);
        draft.when(
            draft.name_all_of(parts), [&] { draft.append(thread.prepare(rest).clone(rest)); },
            [&] { thread.run_as_written(); });
      });
    });
  };
  draft.when(draft.name_all_of(conditions), together, in_turn);
}

}  // namespace cudapy::opt
