#include "compiler/passes/lowering.h"

#include <algorithm>
#include <utility>

#include "compiler/ir/rewrite.h"

namespace cudapy::opt {
namespace {

using namespace ir;

// Its first byte, and the one after its last.
std::pair<Expr, Expr> ends_of(const Module& module, uint32_t slot) {
  Pool& pool = *module.pool;
  const Input& input = *std::ranges::find(module.inputs, slot, &Input::slot);
  const Element& element = input.type.element;
  Expr bytes = pool.integer(size_bytes(element));
  const int extents = input.type.kind == DataType::Kind::Ragged ? 1 : input.type.rank;
  for (int axis = 0; axis < extents; ++axis) bytes = pool.mul(bytes, pool.slot(input.extent_slot(axis), kInt64));
  const Scalar unit = element.record != nullptr              ? Scalar::UInt8
                      : element.scalar == Scalar::Complex64  ? Scalar::Float32
                      : element.scalar == Scalar::Complex128 ? Scalar::Float64
                                                             : element.scalar;
  const Expr begin = pool.bitcast(pool.slot(slot, pointer_to(unit)), kInt64);
  return {begin, pool.add(begin, bytes)};
}

Expr test_of(const Module& module, const Separation& separation, const Traits& traits) {
  Pool& pool = *module.pool;
  Expr holds = separation.condition;
  for (const uint32_t array : separation.arrays) {
    for (const uint32_t other : traits.contestable) {
      if (other == array) continue;
      const auto [begin, end] = ends_of(module, array);
      const auto [other_begin, other_end] = ends_of(module, other);
      holds = pool.both(holds, pool.either(pool.less_equal(end, other_begin), pool.less_equal(other_end, begin)));
    }
  }
  return holds;
}

}  // namespace

void choose_updates(Module& module, uint32_t failed, Report& report) {
  for (Function& function : module.functions) {
    settle_updates(function.body, [&](const Stmt& update) {
      if ((update.update & (failed | kThreadsMeet)) == 0) return 0;
      const bool rounds = contains(update.blocks[0], [](const Stmt& stmt) {
        return stmt.kind == Kind::Store && Access(stmt).value()->type.is_float();
      });
      report.say(update.span, std::string("threads may meet at this update, so it is atomic") +
                                  (rounds ? ", and its floats may round differently from run to run" : ""));
      return 1;
    });
  }
}

void test_separations_in_kernel(Module& module, const Traits& traits) {
  Pool& pool = *module.pool;
  std::vector<Expr> tests;
  for (const Separation& separation : module.separations) tests.push_back(test_of(module, separation, traits));
  walk_functions(module, [&](Stmt& stmt) {
    if (!is_update(stmt) || (stmt.update & kThreadsMeet) != 0) return;
    for (size_t i = 0; i < tests.size(); ++i) {
      if ((stmt.update >> i & 1) != 0) Branch(stmt).condition() = pool.both(Branch(stmt).condition(), tests[i]);
    }
    stmt.update = 0;
  });
}

}  // namespace cudapy::opt
