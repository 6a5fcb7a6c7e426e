// Each pass on its own, with a case in which it must not fire.

#include "compiler/ir/rewrite.h"
#include "compiler/passes/carry_cells.h"
#include "compiler/passes/convert_branches.h"
#include "compiler/passes/count_loops.h"
#include "compiler/passes/hoist_checks.h"
#include "compiler/passes/narrow_integers.h"
#include "compiler/passes/poll_waits.h"
#include "compiler/passes/raise_divisions.h"
#include "compiler/passes/recognise_indices.h"
#include "compiler/passes/remove_dead_code.h"
#include "compiler/passes/remove_jumps.h"
#include "compiler/passes/remove_unread_arrays.h"
#include "compiler/passes/share_loads.h"
#include "compiler/passes/simplify.h"
#include "compiler/passes/split_addresses.h"
#include "compiler/passes/unroll_loops.h"
#include "compiler/schedule/apply/predict_interior.h"
#include "tests/cpp/catch.h"
#include "tests/cpp/pipeline/stage.h"

namespace cudapy::opt::testing {
namespace {

using ir::Kind;

std::string kernel(const std::string& body) {
  return "# f : void (float* a, float* b, int* w, int n)\ndef f(a, b, w, n):\n" + body + "\n";
}

ir::Block& simplified(Stage& stage) {
  simplify(stage.pool(), stage.context().givens, stage.body());
  return stage.body();
}

TEST_CASE("fuse_multiply_adds") {
  CHECK_THAT(Stage(kernel("  a[0] = a[1] * a[2] + a[3]")).text(), ContainsSubstring("fma("));
  CHECK_THAT(Stage(kernel("  t = a[1] * a[2]\n  a[0] = a[3] - t")).text(), ContainsSubstring("fma(neg("));
  CHECK_THAT(Stage(kernel("  t = a[1] * a[2]\n  a[0] = t + a[3]\n  b[0] = t")).text(), !ContainsSubstring("fma("));
  CHECK_THAT(Stage(kernel("  t = a[1]\n  a[0] = t * t - t * t")).text(), !ContainsSubstring("fma("));
}

TEST_CASE("inline_calls") {
  CHECK(Stage("def g(v):\n  return v + 1\n" + kernel("  a[0] = g(g(a[1]))")).count(Kind::Call) == 0);
  CHECK(Stage("def g(k):\n  return 1 if k == 0 else g(k - 1)\n" + kernel("  a[0] = g(n)")).count(Kind::Call) == 1);
}

TEST_CASE("simplify removes the checks that a guard or a loop proves, and no others") {
  const auto after = [](const std::string& body) {
    Stage stage(kernel(body));
    simplified(stage);
    return stage.text();
  };
  CHECK_THAT(after("  if idx < len(a):\n    a[idx] = 1"), !ContainsSubstring("check"));
  CHECK_THAT(after("  if 0 < idx < len(a) - 1:\n    a[idx - 1] = a[idx + 1]"), !ContainsSubstring("check"));
  CHECK_THAT(after("  for k in range(1, len(a)):\n    a[k - 1] = a[k]"), !ContainsSubstring("check"));
  CHECK_THAT(after("  if idx < len(a):\n    a[idx + 1] = 1"), ContainsSubstring("check"));
  CHECK_THAT(after("  if idx < len(a):\n    b[idx] = 1"), ContainsSubstring("check"));
  CHECK_THAT(after("  a[idx] = 1"), !ContainsSubstring("wrap_index"));
  CHECK_THAT(after("  a[idx - 1] = 1"), ContainsSubstring("wrap_index"));
}

TEST_CASE("remove_dead_code") {
  Stage stage(kernel("  t = 0\n  for k in range(n):\n    t += k\n  old = cuda.atomic.add(w, 0, 1)"));
  remove_dead_code(stage.body());
  CHECK(stage.count(Kind::For) == 0);
  CHECK(stage.count(Kind::Check) == 1);
  ir::walk(stage.body(), [](const ir::Stmt& stmt) { CHECK((stmt.kind != Kind::Atomic || stmt.results.empty())); });
  CHECK(stage.count(Kind::Atomic) == 1);
}

TEST_CASE("remove_jumps") {
  const auto exits_left = [](const std::string& body) {
    Stage stage(kernel(body));
    remove_jumps(stage.pool(), stage.body());
    return stage.count(Kind::Exit) + stage.count(Kind::Continue);
  };
  CHECK(exits_left("  if idx >= n:\n    return\n  if a[idx] < 0:\n    return\n  a[idx] = 1") == 0);
  CHECK(exits_left("  for k in range(n):\n    if a[k] < 0:\n      continue\n    a[k] = 1") == 0);
  CHECK(exits_left("  for k in range(n):\n    if a[k] < 0:\n      return\n  a[0] = 1") == 1);
}

TEST_CASE("share_loads") {
  const auto loads_left = [](const std::string& body, const Launch& launch = {}) {
    Stage stage(kernel(body), launch);
    share_loads(stage.context(), simplified(stage));
    return stage.count(Kind::Load);
  };
  const std::string twice = "  b[idx] = a[idx]\n  b[idx + 1] = a[idx]";
  CHECK(loads_left(twice) == 1);
  CHECK(loads_left(twice, {.slots = {{"a", 4096}, {"b", 4100}}}) == 2);
  CHECK(loads_left("  a[idx] = 2\n  a[idx + 1] = 3\n  b[idx] = a[idx]") == 0);
  CHECK(loads_left("  a[idx] = 2\n  a[n] = 3\n  b[idx] = a[idx]") == 1);
  CHECK(loads_left("  a[idx] = 2\n  cuda.threadfence()\n  b[idx] = a[idx]") == 1);
  CHECK(loads_left("  a[0] = 2\n  for k in range(n):\n    b[k] = a[0]\n    a[k] = 1") == 1);
}

TEST_CASE("share_loads reads a constant table at a fixed place") {
  const auto loads_left = [](const std::string& range) {
    Stage stage(kernel("  for k in range(" + range + "):\n    w[idx + k] = (5, -7, 11, 2, 3, 1, 8, 9, 4)[k]"));
    unroll_short_loops(stage.context(), stage.tidied().body());
    return stage.tidied().count(Kind::Load);
  };
  CHECK(loads_left("3") == 0);
  CHECK(loads_left("n") == 1);
}

TEST_CASE("remove_unread_arrays") {
  const auto arrays_left = [](const std::string& place) {
    Stage stage(kernel("  t = cuda.local.array(2, float)\n  t[0], t[1] = a[0], a[1]\n  b[idx] = t[" + place + "]"));
    remove_unread_arrays(stage.tidied().body());
    return stage.count(Kind::Allocate);
  };
  CHECK(arrays_left("1") == 0);
  CHECK(arrays_left("n") == 1);
}

TEST_CASE("batch_loads") {
  const auto batches = [](const std::string& pass, const Launch& launch = {}) {
    const Stage stage(kernel("  t = 0.0\n  for k in range(idx, len(a), 1000):\n    " + pass + "\n  b[0] = t"), launch);
    return stage.form().report.find("passes are made together") != std::string::npos;
  };
  CHECK(batches("t += a[k]"));
  CHECK(batches("t += a[w[k]]"));
  CHECK(batches("t += a[k]\n    b[k] = t"));
  CHECK_FALSE(batches("t += a[k]\n    b[k] = t", {.slots = {{"a", 4096}, {"b", 4100}}}));
  CHECK_FALSE(batches("t += a[int(t)]"));
  CHECK(batches("t += a[k]\n    assert t > 0"));
  CHECK_FALSE(batches("t += a[k]\n    if t > 1:\n      break"));
}

TEST_CASE("convert_branches") {
  const auto branches_left = [](const std::string& arms) {
    Stage stage(kernel("  t = a[idx] + b[idx]\n  if t > 0:\n" + arms));
    convert_branches(stage.pool(), simplified(stage));
    return stage.count(Kind::If);
  };
  CHECK(branches_left("    b[idx] = t\n  else:\n    b[idx] = -t") == 0);
  CHECK(branches_left("    b[idx] = t") == 1);
  CHECK(branches_left("    b[idx] = t\n  else:\n    a[idx] = -t") == 1);
}

TEST_CASE("overwrite_stores") {
  const auto stores_left = [](const std::string& between) {
    Stage stage(kernel("  t = a[idx]\n  b[idx] = 0\n" + between + "  if t > 0:\n    b[idx] = t"));
    return stage.tidied().count(Kind::Store);
  };
  CHECK(stores_left("") == 1);
  CHECK(stores_left("  t = a[n]\n") == 2);
}

TEST_CASE("count_loops") {
  const auto is_counted = [](const std::string& step) {
    Stage stage(kernel("  k = idx\n  while k <= n:\n    a[k] = 1\n    k += " + step + "\n  b[0] = k"));
    count_loops(stage.context(), stage.tidied().body());
    return stage.count(Kind::For) == 1;
  };
  CHECK(is_counted("2"));
  CHECK(is_counted("cuda.gridsize(1)"));
  CHECK_FALSE(is_counted("w[0]"));
  CHECK_FALSE(is_counted("k + 1"));
}

TEST_CASE("recognise_indices") {
  const auto sees_blocks = [](const std::string& index) {
    Stage stage(kernel("  a[" + index + "] = 1"));
    return recognise_indices(stage.pool(), stage.tidied().body());
  };
  CHECK_FALSE(sees_blocks("threadIdx.x + 1 + blockDim.x * blockIdx.x"));
  CHECK_FALSE(sees_blocks("idx + blockDim.x * gridDim.x"));
  CHECK(sees_blocks("threadIdx.x + 2 * blockDim.x * blockIdx.x"));
}

TEST_CASE("poll_waits") {
  Stage waiting(kernel("  while w[0] == 0:\n    pass\n  w[1] = 1"));
  CHECK(poll_waits(waiting.context()));
  CHECK(waiting.count(Kind::Poll) == 1);
  CHECK_THAT(waiting.text(), ContainsSubstring("load.volatile"));
  Stage scanning(kernel("  k = 0\n  while k < n:\n    k += w[k]\n  w[n] = 1"));
  CHECK(poll_waits(scanning.context()));
  CHECK_THAT(scanning.text(), ContainsSubstring("load.volatile"));
  Stage counting(kernel("  k = 0\n  while k < w[0]:\n    a[0] += 1\n    k += 1"));
  CHECK_FALSE(poll_waits(counting.context()));
}

TEST_CASE("unroll_short_loops") {
  const auto loops_left = [](const std::string& range) {
    Stage stage(kernel("  for k in range(" + range + "):\n    b[idx] += a[k]"));
    unroll_short_loops(stage.context(), stage.tidied().body());
    return stage.count(Kind::For);
  };
  CHECK(loops_left("idx, idx + 3") == 0);
  CHECK(loops_left("5, -1, -2") == 0);
  CHECK(loops_left("1000") == 1);
  CHECK(loops_left("n") == 1);
}

TEST_CASE("unroll_for_wide_loads") {
  const auto loops_made = [](const Launch& launch) {
    Stage stage(kernel("  t = 0.0\n  for k in range(len(a)):\n    t += a[k]\n  b[idx] = t"), launch);
    unroll_for_wide_loads(stage.context(), stage.tidied().body(), 4);
    return stage.count(Kind::For);
  };
  CHECK(loops_made({}) == 2);
  CHECK(loops_made({.slots = {{"a", 4100}}}) == 1);
}

TEST_CASE("unroll_for_wide_loads takes single steps up to an aligned place, in a thread's own row") {
  const auto loops_made = [](const std::string& element) {
    Stage stage(kernel("  t = 0.0\n  for k in range(1, n):\n    t += " + element + "\n  b[idx] = t"));
    Interior interior{stage.tidied().body(), {}};
    predict_interior(stage.context(), interior, {{stage.pool().special(ir::Special::GlobalIndex), 0, 4095}});
    unroll_for_wide_loads(stage.context(), interior.body, 4);
    return count(interior.body, Kind::For);
  };
  CHECK(loops_made("a[idx * 64 + k]") == 3);
  CHECK(loops_made("a[k]") == 1);
}

TEST_CASE("carry_cells") {
  const auto stores_in_loop = [](const std::string& update) {
    Stage stage(kernel("  if idx < len(b):\n    for k in range(len(a)):\n      " + update));
    carry_cells(stage.context(), stage.tidied().body());
    int stores = 0;
    ir::walk(stage.body(),
             [&](const ir::Stmt& stmt) { stores += stmt.kind == Kind::For ? count(stmt.blocks[0], Kind::Store) : 0; });
    CHECK(stage.count(Kind::Store) == 1);
    return stores;
  };
  CHECK(stores_in_loop("b[idx] += a[k]") == 0);
  CHECK(stores_in_loop("b[idx] += a[w[k]]") == 1);
}

TEST_CASE("hoist_checks") {
  const auto loops_made = [](const std::string& pass) {
    Stage stage(kernel("  if n <= len(w):\n    for k in range(n):\n      " + pass));
    hoist_checks(stage.context(), stage.tidied().body());
    return stage.count(Kind::For);
  };
  CHECK(loops_made("a[2 * k + 1] = b[k // 2]") == 2);
  CHECK(loops_made("a[w[k]] = 1") == 1);
  CHECK(loops_made("a[k] = 1; cuda.syncthreads()") == 1);
}

TEST_CASE("raise_divisions") {
  const auto raised = [](const std::string& dividend) {
    Stage stage(kernel("  if n > 0:\n    for k in range(n):\n      w[k] = " + dividend + " // n"));
    const auto before = stage.tidied().count(Kind::Let);
    raise_divisions(stage.pool(), stage.body());
    return stage.count(Kind::Let) - before;
  };
  CHECK(raised("idx") == 1);
  CHECK(raised("(idx + k)") == 0);
}

TEST_CASE("split_addresses") {
  Stage stage(kernel("  for k in range(len(a)):\n    a[k] = b[k + idx + 7]"));
  split_addresses(stage.context(), stage.tidied().body());
  CHECK_THAT(stage.text(), ContainsSubstring("load advance(advance(b, index.x), k%0), 7"));

  Stage across_rows(kernel("  for k in range(len(a)):\n    a[k] = b[k * n + idx]"));
  split_addresses(across_rows.context(), across_rows.tidied().body());
  CHECK_THAT(across_rows.text(), ContainsSubstring("load b, "));
}

TEST_CASE("narrow_integers") {
  const auto narrowed = [](const std::string& body, const Launch& launch = {}) {
    Stage stage(kernel(body), launch);
    narrow_integers(stage.pool(), stage.context().givens, stage.tidied().body());
    return stage.text();
  };
  const std::string counting = "  k = 0\n  while k < n and a[0] > k:\n    k += 1\n  b[0] = k";
  CHECK_THAT(narrowed(counting), !ContainsSubstring(": int64"));
  CHECK_THAT(narrowed("  k = 1\n  while a[0] > k:\n    k *= 3\n  b[0] = k"), ContainsSubstring(": int64"));
  const std::string walking = "  for k in range(len(a)):\n    a[k] = 0";
  CHECK_THAT(narrowed(walking), ContainsSubstring("k%0: int32"));
  CHECK_THAT(narrowed(walking, {.slots = {{"a.shape[0]", uint64_t{1} << 32}}}), ContainsSubstring("k%0: int64"));
}

}  // namespace
}  // namespace cudapy::opt::testing
