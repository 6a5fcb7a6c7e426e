#include "compiler/passes/runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <stdexcept>

#include "compiler/ir/print.h"
#include "compiler/ir/rewrite.h"
#include "compiler/ir/verify.h"

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr auto kOptionalPasses =
    std::to_array<std::string_view>({"share_loads",           "overwrite_stores",     "convert_branches",
                                     "recognise_indices",     "count_loops",          "skip_zeroing",
                                     "hoist_checks",          "flatten_grid_strides", "unflatten_index",
                                     "combine_atomics",       "predict_interior",     "unroll_short_loops",
                                     "unroll_for_wide_loads", "share_loops",          "remove_unread_arrays",
                                     "carry_cells",           "predicate_branches",   "jam",
                                     "merge_accesses",        "batch_loads",          "raise_divisions",
                                     "split_addresses",       "narrow_integers",      "group_checks",
                                     "restrict_pointers",     "cheapen_divisions",    "join_atomics",
                                     "group_divisions",       "widen_limits",         "merge_nests",
                                     "trim_threads",          "raise_loads"});

// A draft becomes a function of the values that it takes from outside.
Function function_of(const Module& module, const Block& body) {
  for (const Function& function : module.functions) {
    if (&function.body == &body) return function;
  }
  Function draft{.name = module.kernel().name, .span = module.kernel().span, .body = body};
  Dependence inside;
  for (const Stmt& stmt : body.statements) inside.add_defined(stmt);
  visit_nodes(body, [&](Expr e) {
    if (e->op == Op::Value && !inside(e)) draft.params.push_back(e);
  });
  return draft;
}

}  // namespace

Switches Switches::without(std::string_view names) {
  Switches switches;
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find(','));
    const auto* known = std::ranges::find(kOptionalPasses, name);
    if (known == kOptionalPasses.end())
      throw std::invalid_argument(
          fmt::format("no pass called '{}' can be skipped; choose from {}", name, fmt::join(kOptionalPasses, " ")));
    switches.off.push_back(*known);
    names.remove_prefix(std::min(names.size(), name.size() + 1));
  }
  return switches;
}

bool Switches::is_on(std::string_view pass) const { return std::ranges::find(off, pass) == off.end(); }

void PassRunner::run(std::string_view name, const Block* body, FunctionRef<void()> pass) const {
  if (!switches_.is_on(name)) return;
  if (!switches_.verifies && switches_.trace == nullptr) return pass();
  std::vector<Function> alone;
  if (body != nullptr) alone.push_back(function_of(module_, *body));
  const std::vector<Function>& functions = body != nullptr ? alone : module_.functions;
  const auto text = [&] { return switches_.trace != nullptr ? print(module_, functions) : ""; };

  const std::string before = text();
  const auto start = std::chrono::steady_clock::now();
  pass();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  if (body != nullptr) alone[0].body = *body;
  try {
    for (const Function& function : functions) verify(module_, function);
  } catch (const InternalError& error) {
    throw InternalError(fmt::format("after {}: {}", name, error.what()));
  }
  const std::string after = text();
  if (switches_.trace != nullptr) switches_.trace->push_back({name, time.count(), after != before, after});
}

}  // namespace cudapy::opt
