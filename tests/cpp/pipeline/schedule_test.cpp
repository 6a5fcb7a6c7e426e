// The passes that arrange threads, and the facts that select a form.

#include <set>

#include "compiler/analysis/addresses.h"
#include "compiler/analysis/variation.h"
#include "compiler/ir/evaluate.h"
#include "compiler/passes/memory.h"
#include "compiler/schedule/apply/jam.h"
#include "compiler/schedule/apply/merge_accesses.h"
#include "compiler/schedule/apply/recount_threads.h"
#include "tests/cpp/catch.h"
#include "tests/cpp/pipeline/stage.h"

namespace cudapy::opt::testing {
namespace {

using ir::Kind;

std::string vectors(const std::string& body) {
  return "# f : void (float* a, float* b, int* w, int n)\ndef f(a, b, w, n):\n" + body + "\n";
}
std::string images(const std::string& body) {
  return "# f : void (float[:, :] a, float[:, :] b)\ndef f(a, b):\n" + body + "\n";
}

Interior interior_of(Stage& stage) {
  Interior interior{ir::Substitution(stage.pool()).clone(stage.tidied().body()), {}};
  predict_interior(stage.context(), interior);
  return interior;
}

TilePlan plan_of(const std::string& source, const Launch& launch) {
  Stage stage(source, launch);
  return plan_tiles(stage.context(), interior_of(stage).body, {.copies = 16})[0];
}

// The numbers of elements in the loads, or stores, of a tile of four neighbours.
std::multiset<size_t> widths(Kind kind, const std::string& body, const Launch& launch = {}) {
  Stage stage(vectors(body), launch);
  const ir::Expr threads = stage.pool().slot(ir::kExtentSlot, ir::kInt64);
  const Interior interior = interior_of(stage);
  TileBuilder builder(stage.context(), {.lanes = {32, 1, 1}, .tile = {4, 1, 1}}, {threads, threads, threads}, false);
  builder.add_jammed(interior);
  share_loads(stage.context(), builder.jammed());
  merge_accesses(stage.context(), builder.jammed());
  std::multiset<size_t> found;
  ir::walk(builder.jammed(), [&](const ir::Stmt& stmt) {
    if (stmt.kind == kind) found.insert(ir::Access(stmt).lanes());
  });
  return found;
}

using Widths = std::multiset<size_t>;

TEST_CASE("a loop that the copies share is still not unrolled") {
  Stage stage(vectors("  for k in range(n):\n    b[idx] += a[k]"));
  ir::Block body = interior_of(stage).body;
  ir::walk(body, [](ir::Stmt& stmt) { stmt.no_unroll = stmt.kind == Kind::For; });
  std::vector<ir::Substitution> copies(2, ir::Substitution(stage.pool()));
  const ir::Block jammed = jam(stage.pool(), body, copies);
  CHECK(std::ranges::count(jammed.statements, Kind::For, &ir::Stmt::kind) == 1);
  CHECK(ir::contains(jammed, [](const ir::Stmt& stmt) { return stmt.no_unroll; }));
}

TEST_CASE("an access keeps its position along each axis, where a flat offset would mix them") {
  const auto axes_of = [](Stage& stage) {
    const ir::Block body = interior_of(stage).body;
    return Addresses(stage.context().module, stage.context().facts, body).axes(body.statements.back());
  };
  const Launch narrow = {.threads = kImage.threads, .slots = {{"b.shape[1]", 8}, {"b.strides[0]", 8}}};
  for (const char* element : {"b[idx + 1, idx]", "b[idx + 1][idx]"}) {
    Stage stage(images(std::string("  ") + element + " = 1"), narrow);
    const Axes axes = axes_of(stage);
    const Polynomial index = Polynomial::of_atom(stage.pool().special(ir::Special::GlobalIndex));
    REQUIRE(axes.all.size() == 2);
    CHECK(axes.all[0].stride_bytes == 32);
    CHECK(axes.all[0].position == index + 1);
    CHECK(axes.all[1].stride_bytes == 4);
    CHECK(axes.all[1].position == index);
  }
}

TEST_CASE("plan_tiles") {
  CHECK(plan_of(images("  b[idy, idx] = a[idy, idx]"), kImage).axis[0] == 0);
  CHECK(plan_of(images("  b[idx, idy] = a[idx, idy]"), kImage).axis[0] == 1);
  CHECK(plan_of(images("  b[idy, idx] = a[idy, idx]"), kImage).tile == launch::Extents{4, 1, 1});
  CHECK(plan_of(images("  b[idx, idy] = a[idy, idx]"), kImage).tile == launch::Extents{4, 4, 1});
  CHECK(plan_of(images("  for k in range(len(a)):\n    b[idy, idx] += a[k, idx]"), kImage).tile ==
        launch::Extents{4, 4, 1});
  CHECK(plan_of(vectors("  b[idx] = a[idx]"), {.slots = {{"a", 4100}, {"b", 1 << 30 | 4}}}).spread);
}

TEST_CASE("plan_tiles keeps the edges of a brief launch short") {
  const auto spread_tile = [](bool brief) {
    Stage stage(images("  b[idy, idx] = a[idy, idx]"), kImage);
    return plan_tiles(stage.context(), interior_of(stage).body, {.copies = 16, .brief = brief}).back().tile;
  };
  CHECK(spread_tile(false) == std::array<int64_t, 3>{4, 1, 1});
  CHECK(spread_tile(true) == std::array<int64_t, 3>{1, 4, 1});
}

TEST_CASE("first_divergent_loop") {
  const auto diverges = [](const std::string& body) {
    Stage stage(vectors(body));
    return first_divergent_loop(stage.tidied().body(), thread_indices(stage.pool())) != nullptr;
  };
  CHECK_FALSE(diverges("  for k in range(w[0]):\n    b[idx] += a[k]"));
  CHECK(diverges("  for k in range(w[idx]):\n    b[idx] += a[k]"));
  CHECK(diverges("  for k in range(n):\n    if a[k] > b[idx]:\n      break\n    b[idx] += 1"));
}

TEST_CASE("the plan keeps a warp's atomics apart, and gives no tile to threads that walk along rows") {
  const auto report = [](const std::string& body, const Launch& launch) {
    return Stage(images(body), launch).form().report;
  };
  CHECK_THAT(report("  cuda.atomic.add(b, (0, idx), a[idx, idy])", kImage),
             ContainsSubstring("idx runs along the warp"));
  CHECK_THAT(report("  b[idx, idy] = a[idx, idy]", kImage), ContainsSubstring("idy runs along the warp"));
  const std::string loop = "  for k in range(len(a)):\n    b[0, idx] += ";
  CHECK_THAT(report(loop + "a[idx, k]", {}), ContainsSubstring("real threads share the loops"));
  CHECK_THAT(report("  for k in range(len(a)):\n    b[0, k // 2 + idx * 4096] = a[idx, k]", {}),
             ContainsSubstring("runs 1 of yours"));
  CHECK_THAT(report(loop + "a[k, idx]", {}), ContainsSubstring("runs 4 of yours"));
}

TEST_CASE("a pass can be switched off by name") {
  const Stage stage(vectors("  b[idx] = a[idx]"));
  CHECK_THAT(stage.form(Switches::without("count_loops")).report, ContainsSubstring("16 bytes at a time"));
  CHECK_THAT(stage.form(Switches::without("count_loops,merge_accesses")).report, !ContainsSubstring("bytes at a time"));
  CHECK_THROWS_WITH(Switches::without("jam,merge"),
                    ContainsSubstring("'merge'") && ContainsSubstring("merge_accesses"));
}

TEST_CASE("verifying each pass names the one that breaks the IR") {
  Stage stage(vectors("  b[idx] = a[idx]"));
  const Switches switches{.verifies = true};
  const PassRunner run(stage.context().module, switches);
  ir::Block draft = stage.body();
  const auto drop_loads = [&] {
    std::erase_if(draft.statements, [](const ir::Stmt& stmt) { return stmt.kind == Kind::Load; });
  };
  CHECK_THROWS_WITH(run("drop_loads", draft, drop_loads), ContainsSubstring("after drop_loads: invalid IR"));
}

TEST_CASE("jam and merge_accesses") {
  CHECK(widths(Kind::Load, "  b[idx] = a[idx] + a[n]") == Widths{1, 4});
  CHECK(widths(Kind::Load, "  b[idx] = a[idx] + a[idx + 1]") == Widths{1, 4});
  CHECK(widths(Kind::Load, "  b[idx] = a[3 * idx] + a[3 * idx + 1] + a[3 * idx + 2]") == Widths{4, 4, 4});
  CHECK(widths(Kind::Store, "  b[idx] = a[w[idx]]") == Widths{4});

  SECTION("a wide load never reaches past the last element read") {
    CHECK(widths(Kind::Load, "  b[idx] = a[2 * idx]") == Widths{1, 1, 1, 1});
  }
  SECTION("nor past a check that stands for that element's own") {
    const std::string body = "  t = a[4 * idx]\n  t += a[4 * idx + 3 + (w[idx] > 0)]\n  b[idx] = t + a[4 * idx + 3]";
    CHECK(widths(Kind::Load, body).count(1) == 12);
  }
  SECTION("a wide store has no gaps") { CHECK(widths(Kind::Store, "  b[2 * idx] = 1") == Widths{1, 1, 1, 1}); }
  SECTION("a store does not move past a check") {
    CHECK(widths(Kind::Store, "  b[2 * idx] = 1\n  b[2 * idx + 1] = a[w[idx]]").count(1) == 8);
  }
  SECTION("nor past a load that it may meet") {
    CHECK(widths(Kind::Store, "  b[2 * idx] = 1\n  b[2 * idx + 1] = b[idx + n]").count(1) == 8);
  }
  SECTION("a misaligned array keeps narrow accesses") {
    CHECK(widths(Kind::Load, "  b[idx] = a[idx]", {.slots = {{"a", 4100}}}) == Widths{1, 1, 1, 1});
  }
}

TEST_CASE("unflatten_index makes no row longer than the launch") {
  constexpr uint64_t kModulus = 1'000'000'007;
  Stage stage(vectors("  b[idx] = a[idx % n]"), {.slots = {{"n", kModulus}}});
  const auto counts = unflatten_index(stage.context(), stage.tidied().body());
  REQUIRE(counts);
  std::vector<uint64_t> slots(64, kModulus);
  slots[ir::kExtentSlot] = 1000;
  CHECK(ir::evaluate((*counts)[0], slots.data()) == 1000);
}

TEST_CASE("the report says what was done and declined") {
  const std::string copy = vectors("  b[idx] = a[idx]");
  CHECK_THAT(Stage(copy).form().report, ContainsSubstring("line 4: `a` is loaded 16 bytes at a time"));
  CHECK_THAT(Stage(copy, {.slots = {{"a", 4096}, {"b", 4112}}}).form().report, ContainsSubstring("`b` overlaps `a`"));
  CHECK_THAT(Stage(copy, {.threads = {100, 1, 1}}).form().report, ContainsSubstring("plain: the launch is too small"));
  CHECK_THAT(Stage(vectors("  print(idx)")).form().report, ContainsSubstring("because it prints"));
}

TEST_CASE("sizes and values that change from call to call select the same form") {
  const std::string source = vectors("  if idx < n:\n    b[idx] = a[idx]");
  const auto key = [&](uint64_t size) {
    return Stage(source, {.threads = {static_cast<int64_t>(size), 1, 1}, .slots = {{"n", size}, {"a.shape[0]", size}}})
        .key();
  };
  CHECK(key(1) == key(5001));
  CHECK(key(1 << 22) == key(77'777'777));
  CHECK(key(1 << 22) != key(uint64_t{1} << 31));
}

}  // namespace
}  // namespace cudapy::opt::testing
