#include "compiler/schedule/apply/tile_builder.h"

#include <utility>

#include "compiler/passes/simplify.h"
#include "compiler/schedule/apply/jam.h"
#include "compiler/schedule/apply/map_threads.h"

namespace cudapy::opt {
namespace {

using namespace ir;

constexpr int64_t kResidentThreads = 2048;

bool divides(Expr e) { return e->type.is_integer() && (e->op == Op::FloorDiv || e->op == Op::FloorMod); }

}  // namespace

TileBuilder::TileBuilder(Context& context, const TilePlan& plan, const ThreadCounts& counts, bool persistent)
    : context_(context),
      pool_(context.pool),
      plan_(plan),
      counts_(counts),
      persistent_(persistent),
      span_(context.module.kernel().span),
      thread_(pool_.convert(pool_.special(Special::RealThreadIndex), kInt64)) {
  for (int real = 0; real < 3; ++real) {
    const bool is_used = real < context.facts.launch.rank;
    blocks_[real] = !is_used     ? pool_.integer(0)
                    : persistent ? pool_.value(kInt64, "block")
                                 : real_block_index(context, real);
  }
  first_ = define_first(thread_, tile_);
}

TileBuilder::Indices TileBuilder::define_first(Expr thread, Block& out) {
  Indices first{};
  for (int real = 0; real < 3; ++real) {
    const int axis = plan_.axis[real];
    first[axis] = pool_.integer(0);
    if (real >= context_.facts.launch.rank) continue;
    const int64_t covered = plan_.lanes[real] * plan_.tile[real];
    const int64_t apart = real == 0 && plan_.spread ? 1 : plan_.tile[real];
    const Expr index = pool_.add(pool_.mul(blocks_[real], pool_.integer(covered)),
                                 pool_.mul(digit_of(thread, plan_.lanes, real), pool_.integer(apart)));
    const Range range = context_.givens.ranges[pool_.special(Special::GlobalIndex, axis)] + Range{0, covered};
    first[axis] = define_within(context_, out, std::string("id") + "xyz"[axis], index, range);
    context_.givens.multiples[first[axis]] = apart;
  }
  return first;
}

Expr TileBuilder::digit_of(Expr number, const Extents& bases, int place) {
  int64_t below = 1;
  for (int i = 0; i < place; ++i) below *= bases[i];
  const Expr shifted = pool_.make(Op::FloorDiv, {number, pool_.integer(below)});
  const bool is_highest = below * bases[place] == bases[0] * bases[1] * bases[2];
  return is_highest && bases[place] > 1 ? shifted : pool_.make(Op::FloorMod, {shifted, pool_.integer(bases[place])});
}

Expr TileBuilder::is_inside(const Indices& indices) {
  Expr inside = pool_.boolean(true);
  for (int axis = 0; axis < context_.facts.launch.rank; ++axis)
    inside = pool_.both(inside, pool_.less(indices[axis], counts_[axis]));
  return inside;
}

Expr TileBuilder::named(Expr e, Block& out, const std::string& name) {
  out.statements.push_back(let(span_, pool_.value(e->type, name), e));
  return out.statements.back().results[0];
}

Block TileBuilder::body_at(const Block& body, const Indices& indices) {
  Substitution substitution(pool_);
  bind_thread(pool_, substitution, indices);
  return substitution.clone(body);
}

Expr TileBuilder::test_for(const Interior& interior, const Indices& first, const Extents& tile) {
  Indices last = first;
  std::vector<Sweep> sweeps;
  for (int real = 0; real < context_.facts.launch.rank; ++real) {
    const int axis = plan_.axis[real];
    const int64_t reach = (tile[real] - 1) * plan_.spacing(real);
    last[axis] = pool_.add(first[axis], pool_.integer(reach));
    sweeps.push_back({pool_.special(Special::GlobalIndex, axis), Polynomial::of_atom(first[axis]),
                      Polynomial::of_atom(first[axis]) + reach});
  }
  // The requirements matter only for a tile that lies inside the launch, so only there must they not overflow.
  Polynomials polynomials;
  Knowledge known(context_.givens, polynomials);
  known.assume(is_inside(last), true);
  Substitution substitution(pool_);
  bind_thread(pool_, substitution, first);
  return pool_.both(is_inside(last), substitution(interior.requirements.test(pool_, known, sweeps)));
}

void TileBuilder::add_single(const Block& body) {
  tile_.statements.push_back(branch(span_, is_inside(first_), body_at(body, first_), {}));
}

void TileBuilder::add_jammed(const Interior& interior) {
  std::vector<Substitution> copies;
  for (int64_t number = 0; number < plan_.copies(); ++number) {
    Indices indices = first_;
    for (int real = 0; real < 3; ++real) {
      Expr& index = indices[plan_.axis[real]];
      index = pool_.add(
          index, pool_.mul(digit_of(pool_.integer(number), plan_.tile, real), pool_.integer(plan_.spacing(real))));
    }
    bind_thread(pool_, copies.emplace_back(pool_), indices);
  }
  const Expr test = test_for(interior, first_, plan_.tile);
  Block body = jam(pool_, interior.body, copies);
  if (uses_node(body, &divides)) {
    FlowState state(pool_, context_.givens);
    state.here.assume(test, true);
    body = Simplifier(state, context_.givens).run(std::move(body));
  }
  jammed_at_ = tile_.statements.size();
  tile_.statements.push_back(branch(span_, test, std::move(body), {}));
}

void TileBuilder::add_looped(const Interior& interior, const Block& body) {
  const int axis = plan_.axis[0];
  const auto over = [&](const Block& what, Expr count) {
    const Expr step = pool_.value(kInt64, "step");
    Indices indices = first_;
    indices[axis] = pool_.add(first_[axis], step);
    return Block{
        {for_loop(span_, pool_.label(), step, pool_.integer(0), count, pool_.integer(1), body_at(what, indices))}};
  };
  const Expr width = pool_.integer(plan_.tile[0]);
  Block edge{{branch(span_, is_inside(first_),
                     over(body, pool_.make(Op::Min, {width, pool_.sub(counts_[axis], first_[axis])})), {})}};
  jammed_at_ = tile_.statements.size();
  tile_.statements.push_back(
      branch(span_, test_for(interior, first_, plan_.tile), over(interior.body, width), std::move(edge)));
}

Mapping TileBuilder::finish() {
  Mapping mapping{.axis = plan_.axis, .block = {plan_.block_threads(), 1, 1}};
  auto& ranges = context_.givens.ranges;
  ranges[pool_.special(Special::RealThreadIndex)] = {0, plan_.block_threads() - 1};
  for (int real = 0; real < 3; ++real) {
    const Expr count = counts_[plan_.axis[real]];
    mapping.covered[real] = plan_.lanes[real] * plan_.tile[real];
    mapping.threads[real] = count == pool_.slot(kExtentSlot + plan_.axis[real], kInt64) ? nullptr : count;
    if (!persistent_ || real >= context_.facts.launch.rank) continue;
    const Expr start = pool_.special(Special::RealBlockIndex, real);
    const Expr step = pool_.special(Special::RealGridDim, real);
    ranges[start] = {0, UINT16_MAX};
    ranges[step] = {1, UINT16_MAX};
    const Expr blocks = pool_.make(Op::FloorDiv, {pool_.add(count, pool_.integer(mapping.covered[real] - 1)),
                                                  pool_.integer(mapping.covered[real])});
    tile_ = Block{{for_loop(span_, pool_.label(), blocks_[real], pool_.convert(start, kInt64), blocks,
                            pool_.convert(step, kInt64), std::move(tile_))}};
    tile_.statements[0].no_unroll = true;
    mapping.blocks_per_processor = kResidentThreads / plan_.block_threads();
  }
  context_.module.kernel().body = std::move(tile_);
  context_.module.max_block_threads = static_cast<int>(plan_.block_threads());
  return mapping;
}

}  // namespace cudapy::opt
