#include "compiler/check/arrays/local_memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "compiler/ir/call_graph.h"
#include "compiler/support/limits.h"

namespace cudapy::check {
namespace {

constexpr const char* kFix =
    "those of the helpers that it calls count, and so does each iteration of a loop over a tuple: use one array again, "
    "or "
    "pass an array with a row for each thread as an argument";

struct Excess {
  Span array;
  int64_t bytes = 0;
};

// The first array that takes some chain of calls past `most_bytes`.
std::optional<Excess> find_excess(const ir::Module& module, int64_t most_bytes) {
  // Of each function, with the hungriest chain below it.
  std::vector<int64_t> totals(module.functions.size());
  for (const uint32_t function : ir::call_graph_of(module).callees_first) {
    const ir::Block& body = module.functions[function].body;
    int64_t bytes = 0;
    ir::walk(body, [&](const ir::Stmt& stmt) {
      if (stmt.kind == ir::Kind::Call) bytes = std::max(bytes, totals[stmt.callee]);
    });
    for (const ir::Stmt& stmt : body.statements) {
      if (stmt.kind != ir::Kind::Allocate) continue;
      bytes += int64_t{stmt.count} * size_bytes(stmt.results[0]->type.scalar);
      if (bytes > most_bytes) return Excess{stmt.span, bytes};
    }
    totals[function] = bytes;
  }
  return std::nullopt;
}

// Follows a function's pointers into local arrays, to find one that is used after its array has been made anew.
class ReuseFinder {
 public:
  void check(const ir::Block& body) {
    for (const ir::Stmt& stmt : body.statements) {
      if (stmt.kind == ir::Kind::Allocate) made_at_[stmt.results[0]] = stmt.span;
    }
    if (!made_at_.empty() && ir::contains(body, ir::is_loop)) run(body, {});
  }

 private:
  /// A Value, and an array that it may point into.
  using Link = std::pair<ir::Expr, ir::Expr>;
  /// Whether each link is to an array that is gone.
  using Links = std::map<Link, bool>;

  static bool unite(Links& links, const Links& more) {
    const Links before = links;
    for (const auto& [link, is_gone] : more) links[link] |= is_gone;
    return links != before;
  }

  // Links `target` to all that `pointer` may point into.
  void link(ir::Expr target, ir::Expr pointer, const Links& from, Links& to) const {
    if (!pointer->type.is_pointer()) return;
    for (const ir::Expr operand : pointer->operands) link(target, operand, from, to);
    if (made_at_.contains(pointer)) to[{target, pointer}];
    for (auto it = from.lower_bound({pointer, nullptr}); it != from.end() && it->first.first == pointer; ++it)
      to[{target, it->first.second}] |= it->second;
  }

  // Gives the last of `values` to the last of `targets`.
  Links assigned(const std::vector<ir::Expr>& targets, const std::vector<ir::Expr>& values, const Links& links) const {
    Links next = links;
    for (size_t i = 1; i <= std::min(targets.size(), values.size()); ++i) {
      const ir::Expr target = targets[targets.size() - i];
      if (!target->type.is_pointer()) continue;
      std::erase_if(next, [&](const auto& each) { return each.first.first == target; });
      link(target, values[values.size() - i], links, next);
    }
    return next;
  }

  void use(const ir::Stmt& stmt, Links& links) const {
    Links used;
    for (const ir::Expr operand : stmt.operands) link(nullptr, operand, links, used);
    for (const auto& [each, is_gone] : used) {
      if (is_gone) {
        throw CompileError(
            {Problem::LocalArrayReused,
             made_at_.at(each.second),
             "this array is made anew while the one from an earlier iteration of the loop is still in use",
             "make two arrays before the loop, and swap them: `old, new = new, old`",
             {{stmt.span, "the earlier one is used here"}}});
      }
      for (const ir::Expr result : stmt.results) {
        if (result->type.is_pointer()) links[{result, each.second}] = false;
      }
    }
  }

  // Goes on to `label` with the values that the block yields.
  void run_to(const ir::Block& block, const Links& links, ir::Label label) {
    if (const std::optional<Links> end = run(block, links)) arrive(label, block.yields, *end);
  }

  void arrive(ir::Label label, const std::vector<ir::Expr>& values, const Links& links) {
    Arrivals& at = arrivals_.at(label);
    at.grew = unite(at.links, assigned(*at.targets, values, links)) || at.grew;
  }

  Links run_loop(const ir::Stmt& loop, const Links& links) {
    // What an earlier iteration of an outer loop found still holds, and saves rounds.
    Arrivals& head = arrivals_.try_emplace(loop.label, Arrivals{&loop.params}).first->second;
    arrive(loop.label, loop.operands, links);
    do {
      head.grew = false;
      run_to(loop.blocks[0], head.links, loop.label);
    } while (head.grew);
    return assigned(loop.results, loop.params, head.links);
  }

  Links run_branch(const ir::Stmt& branch, const Links& links) {
    Links joined;
    for (const ir::Block& arm : branch.blocks) {
      if (const std::optional<Links> end = run(arm, links)) unite(joined, assigned(branch.results, arm.yields, *end));
    }
    return joined;
  }

  // Nothing if it ends in a jump.
  std::optional<Links> run(const ir::Block& block, Links links) {
    for (const ir::Stmt& stmt : block.statements) {
      if (stmt.kind == ir::Kind::Fail || stmt.kind == ir::Kind::Return) return std::nullopt;
      if (ir::jumps_to_label(stmt)) return arrive(stmt.label, stmt.operands, links), std::nullopt;
      if (stmt.kind == ir::Kind::For && is_zeroing(stmt)) {
        const ir::Expr array = stmt.blocks[0].statements[0].operands[0];
        for (auto& [each, is_gone] : links) is_gone = is_gone || each.second == array;
      } else if (ir::is_loop(stmt)) {
        links = run_loop(stmt, links);
      } else if (stmt.kind == ir::Kind::If) {
        links = run_branch(stmt, links);
      } else if (stmt.kind == ir::Kind::Scope) {
        arrivals_[stmt.label] = {&stmt.results};
        run_to(stmt.blocks[0], links, stmt.label);
        links = arrivals_[stmt.label].links;
      } else if (stmt.kind == ir::Kind::Let) {
        if (stmt.results[0]->type.is_pointer()) links = assigned(stmt.results, stmt.operands, links);
      } else {
        use(stmt, links);
      }
    }
    return links;
  }

  // Whether it is the loop that `new_local_array` made.
  bool is_zeroing(const ir::Stmt& loop) const {
    const std::vector<ir::Stmt>& body = loop.blocks[0].statements;
    if (body.size() != 1 || body[0].kind != ir::Kind::Store) return false;
    const auto found = made_at_.find(body[0].operands[0]);
    return found != made_at_.end() && found->second == loop.span;
  }

  /// What has reached the end of a scope or the head of a loop.
  struct Arrivals {
    const std::vector<ir::Expr>* targets = nullptr;
    Links links;
    bool grew = false;
  };

  std::map<ir::Expr, Span> made_at_;
  std::map<ir::Label, Arrivals> arrivals_;
};

bool cooperates(const ir::Module& module) {
  const auto is_shared = [](const ir::Global& global) { return global.space != ir::Global::Space::Constant; };
  const auto waits = [](const ir::Function& function) { return ir::contains(function.body, &ir::Effects::cooperates); };
  return std::any_of(module.globals.begin(), module.globals.end(), is_shared) ||
         std::any_of(module.functions.begin(), module.functions.end(), waits);
}

}  // namespace

ir::Expr new_local_array(Builder& b, Scalar element, int64_t count) {
  const ir::Expr array = b.allocate(element, count, "local");
  b.repeat(b.integer(count), [&](ir::Expr k) { b.emit(ir::store({}, array, k, b.pool.zero({element}))); });
  return array;
}

void check_local_memory(Builder& b) {
  for (const ir::Function& function : b.module.functions) ReuseFinder().check(function.body);
  const auto message = [](const Excess& excess) {
    return fmt::format("with this array, the local arrays take {} bytes, and a thread on a GPU can have {}",
                       excess.bytes, limits::kLocalArrayBytes);
  };
  const std::optional<Excess> on_gpu = find_excess(b.module, limits::kLocalArrayBytes);
  if (!on_gpu) return;
  const int64_t most_on_cpu = cooperates(b.module) ? limits::kCpuFiberArrayBytes : limits::kCpuLocalArrayBytes;
  if (const std::optional<Excess> on_cpu = find_excess(b.module, most_on_cpu))
    throw CompileError({Problem::LocalArraysTooLarge, on_cpu->array, message(*on_cpu), kFix});
  b.warn(Problem::LocalArraysTooLargeForGpu, on_gpu->array, message(*on_gpu), kFix);
}

}  // namespace cudapy::check
