#include "compiler/schedule/apply/map_threads.h"

#include <utility>

namespace cudapy::opt {

using namespace ir;

void bind_thread(Pool& pool, Substitution& substitution, const std::array<Expr, 3>& indices) {
  for (int axis = 0; axis < 3; ++axis) {
    substitution.bind(pool.special(Special::GlobalIndex, axis), indices[axis]);
    substitution.bind(pool.special(Special::GridSize, axis), pool.slot(kExtentSlot + axis, kInt64));
  }
  substitution.bind(
      pool.special(Special::Thread),
      pool.make(Op::MakeThread, {pool.slot(kStatusSlot, pointer_to(Scalar::UInt8)), pool.slot(kTagSlot, kUInt64),
                                 pool.slot(kStackBytesSlot, kInt64), indices[0], indices[1], indices[2]}));
}

Expr real_block_index(Context& context, int real) {
  Pool& pool = context.pool;
  const Expr in_grid = pool.convert(pool.special(Special::RealBlockIndex, real), kInt64);
  const bool one_grid = real == 0 && context.facts.launch.sizes == Sizes::Below2To30;
  return one_grid ? in_grid : pool.add(in_grid, pool.slot(kOriginSlot + real, kInt64));
}

Mapping map_threads_as_given(Context& context) {
  Pool& pool = context.pool;
  const LaunchFacts& launch = context.facts.launch;
  const bool whole_blocks = context.traits.whole_blocks;
  auto& ranges = context.givens.ranges;
  Substitution substitution(pool);
  Block head;
  Expr surplus = pool.boolean(false);
  std::array<Expr, 3> indices{};
  Expr place_in_block = pool.integer(0);
  Expr threads_before = pool.integer(1);
  for (int axis = 0; axis < 3; ++axis) {
    const auto special = [&](Special which) { return pool.special(which, axis); };
    const auto real = [&](Special which) { return pool.convert(special(which), kInt64); };
    const int64_t known_dim = launch.block[axis];
    ranges[special(Special::RealThreadIndex)] = {0, (known_dim != 0 ? known_dim : kMaxBlockThreads) - 1};
    ranges[special(Special::RealBlockDim)] = {1, kMaxBlockThreads};
    ranges[special(Special::RealGridDim)] = intersect(Range::of(kInt32), ranges[special(Special::GridDim)]);
    const Expr thread = real(Special::RealThreadIndex);
    const Expr dim = known_dim != 0 ? pool.integer(known_dim) : real(Special::RealBlockDim);
    const Expr threads = pool.slot(kExtentSlot + axis, kInt64);
    const std::string letter(1, "xyz"[axis]);
    const Expr block = axis >= launch.rank
                           ? pool.integer(0)
                           : define_within(context, head, "block." + letter, real_block_index(context, axis),
                                           ranges[special(Special::BlockIndex)]);
    indices[axis] =
        define_within(context, head, "id" + letter, pool.add(pool.mul(block, dim), thread),
                      ranges[special(Special::GlobalIndex)] + Range{0, whole_blocks ? 0 : kMaxBlockThreads});
    surplus = pool.either(surplus, pool.less_equal(threads, indices[axis]));
    const bool one_grid = axis == 0 && launch.sizes == Sizes::Below2To30;
    substitution.bind(special(Special::GridDim),
                      one_grid ? real(Special::RealGridDim) : pool.make(Op::FloorDiv, {threads, dim}));
    substitution.bind(special(Special::ThreadIndex), thread);
    substitution.bind(special(Special::BlockIndex), block);
    substitution.bind(special(Special::BlockDim), dim);
    place_in_block = pool.add(place_in_block, pool.mul(thread, threads_before));
    threads_before = pool.mul(threads_before, dim);
  }
  substitution.bind(pool.special(Special::Lane), pool.make(Op::And, {place_in_block, pool.integer(31)}));
  bind_thread(pool, substitution, indices);

  Function& kernel = context.module.kernel();
  substitution.apply(kernel.body);
  if (!whole_blocks)
    head.statements.push_back(branch(kernel.span, surplus, {{jump(Kind::Return, kernel.span, 0)}}, {}));
  splice(head, std::move(kernel.body));
  kernel.body = std::move(head);
  const int known_threads = launch.block[0] * launch.block[1] * launch.block[2];
  context.module.max_block_threads = known_threads != 0 ? known_threads : kMaxBlockThreads;
  return {};
}

}  // namespace cudapy::opt
