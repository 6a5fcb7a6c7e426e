#include "compiler/passes/memory.h"

#include <utility>

#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// Each takes a register for the whole loop.
constexpr int kMostRaised = 8;

// The elements of the array that `load` reads, if it has no gaps and nothing writes it; otherwise null.
Expr count_of_fixed_array(Context& context, const Stmt& load) {
  const Facts::Array* array = context.facts.array_at(Access(load).pointer());
  if (array == nullptr || array->written || array->overlaps != 0 || load.is_volatile || Access(load).lanes() != 1)
    return nullptr;
  const Input& input = *array->input;
  if (input.type.kind != DataType::Kind::Array ||
      !(array->contiguous || (input.type.rank == 1 && array->strides[0] == 1)) ||
      size_bytes(input.type.element) != size_bytes(Access(load).element()))
    return nullptr;
  Expr count = context.pool.integer(1);
  for (int axis = 0; axis < input.type.rank; ++axis)
    count = context.pool.mul(count, context.pool.slot(input.extent_slot(axis), kInt64));
  return count;
}

void raise_from(Context& context, Stmt& loop, Block& before) {
  Pool& pool = context.pool;
  Dependence inside;
  inside.add_defined(loop);
  int raised = 0;
  for (Stmt& stmt : loop.blocks[0].statements) {
    if (stmt.kind != Kind::Load || inside.any(stmt.operands) || Access(stmt).index()->type != kInt64) continue;
    const Expr count = count_of_fixed_array(context, stmt);
    if (count == nullptr || ++raised > kMostRaised) continue;
    const Stmt early = Substitution(pool).clone(stmt);
    const Expr value = pool.value(stmt.results[0]->type);
    before.statements.push_back(branch(stmt.span, pool.make(Op::InBounds, {Access(stmt).index(), count}),
                                       {{early}, early.results}, {{}, {pool.zero(value->type)}}, {value}));
    stmt = let(stmt.span, stmt.results[0], value);
  }
}

}  // namespace

void raise_loads(Context& context, Block& body) {
  // What other threads or the host write may arrive through an array that this kernel only reads.
  if (context.traits.has_fences || contains(body, Kind::Poll)) return;
  for (Stmt& stmt : std::exchange(body.statements, {})) {
    for (Block& inner : stmt.blocks) raise_loads(context, inner);
    if (stmt.kind == Kind::Loop && contains(stmt.blocks[0], Kind::Check)) raise_from(context, stmt, body);
    body.statements.push_back(std::move(stmt));
  }
}

}  // namespace cudapy::opt
