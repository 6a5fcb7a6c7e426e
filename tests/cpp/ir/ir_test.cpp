#include <cmath>

#include "compiler/ir/print.h"
#include "compiler/ir/rewrite.h"
#include "compiler/ir/verify.h"
#include "tests/cpp/catch.h"

namespace cudapy::ir {
namespace {

TEST_CASE("constants fold as Python computes, wrapping at 64 bits") {
  Pool pool;
  const auto folded = [&](Op op, int64_t a, int64_t b) {
    return as_integer(pool.make(op, {pool.integer(a), pool.integer(b)}));
  };
  CHECK(folded(Op::FloorDiv, -7, 2) == -4);
  CHECK(folded(Op::FloorMod, 7, -2) == -1);
  CHECK(folded(Op::FloorDiv, INT64_MIN, -1) == INT64_MIN);
  CHECK(folded(Op::Add, INT64_MAX, 1) == INT64_MIN);
  CHECK(folded(Op::ShiftLeft, 1, 64) == 0);
  CHECK(folded(Op::ShiftRight, -5, 1000) == -1);
  CHECK(as_integer(pool.convert(pool.integer(300), {Scalar::UInt8})) == 44);
  CHECK(as_real(pool.convert(pool.real(1e300), kFloat32)) == HUGE_VAL);
}

TEST_CASE("folding never changes a float") {
  Pool pool;
  const Expr x = pool.value(kFloat64);
  CHECK(pool.add(x, pool.real(0))->op == Op::Add);
  CHECK(pool.logical_not(pool.less(x, pool.real(1)))->op == Op::Not);
  CHECK(pool.make(Op::Div, {x, pool.real(3)})->op == Op::Div);
  CHECK(pool.make(Op::Div, {x, pool.real(4)}) == pool.mul(x, pool.real(0.25)));
  CHECK(pool.convert(pool.convert(x, kFloat32), kFloat64) != x);
}

TEST_CASE("factories refuse operands of the wrong types") {
  Pool pool;
  CHECK_THROWS_AS(pool.add(pool.integer(1), pool.real(1)), InternalError);
  CHECK_THROWS_AS(pool.select(pool.integer(1), pool.real(1), pool.real(2)), InternalError);
}

TEST_CASE("the verifier, the printer and cloning") {
  Module module;
  Pool& pool = *module.pool;
  module.inputs.push_back({"out", {DataType::Kind::Array, {Scalar::Int64}, 1}, kFirstInputSlot});
  const Expr out = pool.slot(kFirstInputSlot, pointer_to(Scalar::Int64));
  const Expr x = pool.value(kInt64, "x");
  const Stmt guarded =
      branch({}, pool.less(pool.special(Special::GlobalIndex), pool.slot(kFirstInputSlot + 1, kInt64)),
             {{load({}, x, out, pool.integer(0)), store({}, out, pool.integer(1), pool.add(x, x))}}, {});
  module.functions.push_back({.name = "f", .body = {{guarded}}});
  auto& statements = module.kernel().body.statements;
  CHECK(print(module) ==
        "function f()\n  if (index.x < out.shape[0])\n    x%0: int64 = load out, 0\n    store out, 1, (x%0 + x%0)\n");

  SECTION("a clone has values of its own") {
    statements.push_back(Substitution(pool).clone(guarded));
    CHECK_NOTHROW(verify(module));
  }
  SECTION("a value is defined once") {
    statements.push_back(guarded);
    CHECK_THROWS_WITH(verify(module), ContainsSubstring("defined twice"));
  }
  SECTION("a value stays in its block") {
    statements.push_back(store({}, out, pool.integer(0), x));
    CHECK_THROWS_WITH(verify(module), ContainsSubstring("out of its scope"));
  }
  SECTION("a jump needs its target") {
    statements.push_back(jump(Kind::Exit, {}, pool.label()));
    CHECK_THROWS_WITH(verify(module), ContainsSubstring("no target"));
  }
}

}  // namespace
}  // namespace cudapy::ir
