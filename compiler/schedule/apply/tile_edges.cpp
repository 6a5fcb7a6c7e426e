// The part of TileBuilder that runs the tiles which fail the test. Left to the one real thread that owns it, such a
// tile would keep its whole warp waiting for one load after another, so its threads are shared out.

#include <utility>

#include "compiler/ir/operands.h"
#include "compiler/schedule/apply/map_threads.h"
#include "compiler/schedule/apply/tile_builder.h"

namespace cudapy::opt {

using namespace ir;

namespace {

// Unrolled, such a loop has its loads in flight together. Unrolling longer ones would slow the first call.
bool is_short(const Stmt& loop) {
  constexpr uint64_t kMostIterations = 3;
  const auto start = as_integer(ForLoop(loop).start());
  const auto stop = as_integer(ForLoop(loop).stop());
  return start && stop && static_cast<uint64_t>(*stop) - static_cast<uint64_t>(*start) <= kMostIterations;
}

Block kept_rolled(Block body) {
  walk(body, [](Stmt& stmt) {
    if (stmt.kind == Kind::For && !is_short(stmt)) stmt.no_unroll = true;
  });
  return body;
}

}  // namespace

// By bisection.
Expr TileBuilder::nth_set_bit(Expr mask, Expr n, Block& out) {
  Expr place = pool_.integer(0);
  for (int64_t half = kWarp / 2; half > 0; half /= 2) {
    const Expr lower = pool_.make(Op::And, {pool_.make(Op::ShiftRight, {mask, pool_.convert(place, kUInt32)}),
                                            pool_.integer((1 << half) - 1, kUInt32)});
    const Expr count = pool_.convert(pool_.math(Math::Popc, kInt32, {lower}), kInt64);
    const Expr beyond = pool_.less_equal(count, n);
    place = named(pool_.add(place, pool_.select(beyond, pool_.integer(half), pool_.integer(0))), out);
    n = named(pool_.select(beyond, pool_.sub(n, count), n), out);
  }
  return place;
}

Expr TileBuilder::tiles_in(Expr edges) { return pool_.convert(pool_.math(Math::Popc, kInt32, {edges}), kInt64); }

Expr TileBuilder::threads_in(Expr edges) { return pool_.mul(tiles_in(edges), pool_.integer(plan_.copies())); }

void TileBuilder::insert_before_jammed(Stmt stmt) {
  tile_.statements.insert(tile_.statements.begin() + static_cast<ptrdiff_t>(jammed_at_++), std::move(stmt));
}

// Items go along the warp's axis first, so that an iteration makes neighbouring accesses, and so that the threads
// beyond the end of the launch fall into iterations of their own.
TileBuilder::Indices TileBuilder::define_item(Expr warp, Expr edges, Expr item, Block& out) {
  const Expr neighbours = pool_.integer(plan_.spread ? 1 : plan_.tile[0]);
  Expr tile = pool_.make(Op::FloorDiv, {item, neighbours});
  Expr copy = pool_.make(Op::FloorMod, {item, neighbours});
  if (as_integer(neighbours) != plan_.copies()) {
    const Expr tiles = named(pool_.make(Op::Max, {tiles_in(edges), pool_.integer(1)}), out);
    const Expr row = named(pool_.make(Op::FloorDiv, {tile, tiles}), out);
    tile = pool_.sub(tile, pool_.mul(row, tiles));
    copy = pool_.make(Op::FloorMod, {pool_.add(copy, pool_.mul(row, neighbours)), pool_.integer(plan_.copies())});
  }
  const Expr owner = nth_set_bit(edges, tile, out);
  Indices indices = define_first(pool_.add(pool_.mul(warp, pool_.integer(kWarp)), owner), out);
  for (int real = 0; real < 3; ++real) {
    if (plan_.tile[real] == 1) continue;
    Expr& index = indices[plan_.axis[real]];
    const Range range = context_.givens.ranges[index] + Range{0, plan_.tile[real] * plan_.spacing(real)};
    const Expr offset = pool_.mul(digit_of(copy, plan_.tile, real), pool_.integer(plan_.spacing(real)));
    index = define_within(context_, out, std::string(index->name), pool_.add(index, offset), range);
  }
  return indices;
}

Stmt TileBuilder::edge_thread(const Block& body, const Interior& alone, const Indices& indices) {
  Block run = kept_rolled(body_at(body, indices));
  // With its checks, a long loop waits for each load in turn, and a few such threads would outlast all the others.
  if (contains(alone.body, Kind::For))
    run = {{branch(span_, test_for(alone, indices, {1, 1, 1}), body_at(alone.body, indices), std::move(run))}};
  return branch(span_, is_inside(indices), std::move(run), {});
}

Stmt TileBuilder::share_in_warp(const Block& body, const Interior& alone, Expr edges) {
  const Expr item = pool_.value(kInt64, "item");
  const Expr width = pool_.integer(kWarp);
  Block iteration;
  const Indices indices = define_item(pool_.make(Op::FloorDiv, {thread_, width}), edges, item, iteration);
  iteration.statements.push_back(edge_thread(body, alone, indices));
  Block rare{{for_loop(span_, pool_.label(), item, pool_.make(Op::FloorMod, {thread_, width}), threads_in(edges), width,
                       std::move(iteration))}};
  rare.statements[0].no_unroll = true;
  return branch(span_, pool_.make(Op::NotEqual, {edges, pool_.zero(kUInt32)}), std::move(rare), {});
}

// Each warp takes the first 32 threads of its own edges, the second 32 of the warp before it, and so on round the
// block.
Stmt TileBuilder::share_in_block(const Block& body, const Interior& alone, Expr edges) {
  const Expr width = pool_.integer(kWarp);
  const Expr warp = pool_.make(Op::FloorDiv, {thread_, width});
  const int64_t warps = plan_.block_threads() / kWarp;
  auto& globals = context_.module.globals;
  const Expr posted = pool_.address(static_cast<uint32_t>(globals.size()), kUInt32.scalar);
  globals.push_back({"edges", Global::Space::Shared, kUInt32.scalar, warps});
  const Expr crowded = pool_.value(kBool, "crowded");
  insert_before_jammed(store(span_, posted, warp, edges));
  insert_before_jammed(sync(span_, SyncOp::BarrierOr, {pool_.less(width, threads_in(edges))}, {crowded}));

  const Expr round = pool_.value(kInt64, "round");
  const Expr theirs = pool_.value(kUInt32, "edges");
  Block iteration;
  const Expr source = named(pool_.make(Op::And, {pool_.sub(warp, round), pool_.integer(warps - 1)}), iteration, "warp");
  const Expr item =
      named(pool_.add(pool_.mul(round, width), pool_.make(Op::FloorMod, {thread_, width})), iteration, "item");
  iteration.statements.push_back(load(span_, theirs, posted, source));
  Block work;
  const Indices indices = define_item(source, theirs, item, work);
  work.statements.push_back(edge_thread(body, alone, indices));
  iteration.statements.push_back(branch(span_, pool_.less(item, threads_in(theirs)), std::move(work), {}));
  const Expr rounds = pool_.select(crowded, pool_.integer(plan_.copies()), pool_.integer(1));
  Block rare{{for_loop(span_, pool_.label(), round, pool_.integer(0), rounds, pool_.integer(1), std::move(iteration))}};
  rare.statements[0].no_unroll = true;
  const Expr has_edges = pool_.make(Op::NotEqual, {edges, pool_.zero(kUInt32)});
  return branch(span_, pool_.either(crowded, has_edges), std::move(rare), {});
}

void TileBuilder::add_edges(const Block& body, const Interior& alone) {
  Stmt& interior = tile_.statements[jammed_at_];
  if (plan_.copies() == 1) {
    Branch(interior).otherwise().statements.push_back(
        branch(span_, is_inside(first_), kept_rolled(body_at(body, first_)), {}));
    return;
  }
  const Expr edges = pool_.value(kUInt32, "edges");
  const Expr is_edge = pool_.both(pool_.logical_not(Branch(interior).condition()), is_inside(first_));
  insert_before_jammed(sync(span_, SyncOp::Ballot, {pool_.integer(-1, kUInt32), is_edge}, {edges}));
  // Along the top and bottom of a stencil every tile of a warp is an edge, and a short launch lasts as long as that
  // warp. Elsewhere the barrier measured as a loss.
  const bool whole_warps = plan_.tile[1] > 1 && !persistent_ && !contains(jammed(), Kind::For);
  tile_.statements.push_back(whole_warps ? share_in_block(body, alone, edges) : share_in_warp(body, alone, edges));
}

}  // namespace cudapy::opt
