#include "compiler/passes/control_flow.h"

#include <utility>

#include "compiler/analysis/addresses.h"
#include "compiler/analysis/knowledge.h"
#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

class NestMerger {
 public:
  NestMerger(Context& context, const Block& body)
      : context_(context),
        pool_(context.pool),
        addresses_(context.module, context.facts, body),
        known_(context.givens, polynomials_),
        in_extents_(pool_) {
    for (const Facts::Array& array : context.facts.arrays) {
      if (array.contiguous) note_strides(array);
    }
  }

  void run(Block& block) {
    for (Stmt& stmt : block.statements) {
      for (Block& inner : stmt.blocks) run(inner);
      if (is_perfect_nest(stmt) && only_walks_on(stmt)) merge(stmt);
    }
  }

  bool changed = false;

 private:
  Expr extent_of(const Facts::Array& array, int axis) {
    const Input& input = *(array.shaped_as != 0 ? context_.facts.arrays[array.shaped_as - 1] : array).input;
    for (const Input* each : {array.input, &input}) {
      const Range range = known_.range(pool_.slot(each->extent_slot(axis), kInt64));
      if (range.is_point()) return pool_.integer(static_cast<int64_t>(range.low));
    }
    return pool_.slot(input.extent_slot(axis), kInt64);
  }

  void note_strides(const Facts::Array& array) {
    Expr stride = pool_.integer(1);
    for (int axis = array.input->type.rank - 1; axis >= 0; --axis) {
      in_extents_.bind(pool_.slot(array.input->stride_slot(axis), kInt64), stride);
      in_extents_.bind(pool_.slot(array.input->extent_slot(axis), kInt64), extent_of(array, axis));
      stride = pool_.mul(stride, extent_of(array, axis));
    }
  }

  Polynomial count_of(const Stmt& loop) {
    return known_.exact(ForLoop(loop).stop()) - known_.exact(ForLoop(loop).start());
  }

  bool is_perfect_nest(const Stmt& outer) {
    if (outer.kind != Kind::For || outer.blocks[0].statements.size() != 1) return false;
    const Stmt& inner = outer.blocks[0].statements[0];
    if (inner.kind != Kind::For || inner.results != outer.blocks[0].yields ||
        !std::ranges::equal(ForLoop(inner).initial(), ForLoop(outer).carried()))
      return false;
    Dependence inside;
    inside.add(outer.params);
    bool is_own = !inside.any(ForLoop(inner).range()) && !jumps_out(inner.blocks[0]);
    for (const Stmt* loop : {&outer, &inner}) {
      is_own &= !loop->no_unroll && as_integer(ForLoop(*loop).step()) == 1 &&
                ForLoop(*loop).counter()->type == kInt64 && count_of(*loop).valid();
    }
    // Two negative counts would make a positive one.
    return is_own && std::max(known_.range(count_of(outer)).low, known_.range(count_of(inner)).low) >= 0;
  }

  // Whether a step of the outer loop is as long as all those of the inner, for every use of their counters.
  bool only_walks_on(const Stmt& outer) {
    const Stmt& inner = outer.blocks[0].statements[0];
    const std::array counters = {ForLoop(outer).counter(), ForLoop(inner).counter()};
    const auto in_extents = [&](const Polynomial& p) { return polynomials_(in_extents_(p.to_expr(pool_))); };
    Dependence counts;
    counts.add(counters);
    counts.add(ForLoop(outer).carried());
    const auto hides = [&](Expr atom) { return counts(atom) && std::ranges::count(counters, atom) == 0; };
    const auto hinders = [&](const Stmt& stmt) {
      if (std::ranges::any_of(stmt.blocks, [&](const Block& arm) { return counts.any(arm.yields); })) return true;
      if (!is_access(stmt) || !counts.any(stmt.operands)) return counts.any(stmt.operands);
      const Polynomial distance = addresses_.distance(stmt);
      const Polynomial down = distance.coefficient_of(counters[0]);
      const Polynomial along = distance.coefficient_of(counters[1]) * count_of(inner);
      return counts.any(Access(stmt).values()) || counts(Access(stmt).root()) || distance.find_atom(hides) != nullptr ||
             !down.valid() || !along.valid() || down.find_atom(std::ref(counts)) != nullptr ||
             in_extents(down) != in_extents(along);
    };
    return !counts.any(inner.blocks[0].yields) && !contains(inner.blocks[0], hinders);
  }

  void merge(Stmt& outer) {
    Stmt inner = std::move(outer.blocks[0].statements[0]);
    const Expr count = pool_.mul(count_of(outer).to_expr(pool_), count_of(inner).to_expr(pool_));
    const Expr counter = pool_.value(kInt64, ForLoop(inner).counter()->name);
    Substitution walked(pool_);
    walked.bind(ForLoop(outer).counter(), ForLoop(outer).start());
    walked.bind(ForLoop(inner).counter(), pool_.add(ForLoop(inner).start(), counter));
    walked.apply(inner.blocks[0]);
    outer.params = inner.params;
    ForLoop(outer).counter() = counter;
    ForLoop(outer).start() = pool_.integer(0);
    ForLoop(outer).stop() = count;
    outer.blocks = std::move(inner.blocks);
    context_.report.say(outer.span, "the nested loops walk along memory without a gap, and count as one");
    changed = true;
  }

  Context& context_;
  Pool& pool_;
  Addresses addresses_;
  Polynomials polynomials_;
  Knowledge known_;
  /// Gives strides as products of extents, and equal extents one name.
  Substitution in_extents_;
};

}  // namespace

bool merge_nests(Context& context, Block& body) {
  NestMerger merger(context, body);
  merger.run(body);
  return merger.changed;
}

}  // namespace cudapy::opt
