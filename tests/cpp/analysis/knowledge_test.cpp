// Random integer expressions, checked against their values.

#include <random>

#include "compiler/analysis/requirements.h"
#include "compiler/ir/evaluate.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/indices.h"
#include "compiler/passes/simplify.h"
#include "tests/cpp/catch.h"

namespace cudapy::opt {
namespace {

using namespace ir;

/// Three slots with ranges and multiples, a value for each, and expressions over them.
class World {
 public:
  explicit World(uint64_t seed) : random_(seed) {
    for (uint32_t slot = 0; slot < values.size(); ++slot) {
      const int64_t multiple = int64_t{1} << pick(3);
      const int64_t low = number() & -multiple;
      const int64_t high = std::max(low, number() & -multiple);
      const Expr leaf = pool.slot(slot, kInt64);
      givens.ranges[leaf] = {low, high};
      givens.multiples[leaf] = multiple;
      const int64_t inside =
          static_cast<int64_t>(low + static_cast<Wide>(random_()) % (Wide{high} - low + 1)) & -multiple;
      values[slot] = std::array{low, high, inside}[pick(3)];
    }
  }

  Expr integer(int depth) {
    constexpr std::array kBinary = {Op::Add,      Op::Add,      Op::Sub,       Op::Sub,        Op::Mul,
                                    Op::FloorDiv, Op::FloorMod, Op::ShiftLeft, Op::ShiftRight, Op::And,
                                    Op::Or,       Op::Xor,      Op::Min,       Op::Max,        Op::WrapIndex};
    if (depth == 0 || pick(6) == 0) return pick(3) == 0 ? pool.integer(number()) : pool.slot(pick(3), kInt64);
    const Expr a = integer(depth - 1);
    switch (pick(10)) {
      case 0: return pool.make(std::array{Op::Neg, Op::Not, Op::Abs}[pick(3)], {a});
      case 1: return pool.convert(pool.convert(a, {static_cast<Scalar>(pick(9))}), kInt64);
      case 2: return pool.make(Op::Select, {condition(depth - 1), a, integer(depth - 1)});
      default: return pool.make(kBinary[pick(kBinary.size())], {a, integer(depth - 1)});
    }
  }

  Expr condition(int depth) {
    const Op op = std::array{Op::Less, Op::LessEqual, Op::Equal, Op::NotEqual, Op::InBounds}[pick(5)];
    const Expr a = integer(depth);
    const Expr b = integer(depth);
    return pool.make(op, {a, op == Op::InBounds ? pool.make(Op::Max, {b, pool.integer(0)}) : b});
  }

  int64_t value(Expr e) const { return evaluate(e, values.data()); }

  /// A body that stores `e` under conditions that hold.
  Block storing(Expr e) {
    Block body{{store({}, pool.slot(3, pointer_to(Scalar::Int64)), pool.integer(0), e)}};
    for (int i = 0; i < 3; ++i) {
      const Expr guard = condition(1);
      body = Block{{branch({}, value(guard) != 0 ? guard : pool.logical_not(guard), std::move(body), {})}};
    }
    return body;
  }

  /// What such a body stores, once a pass has been at it.
  std::optional<int64_t> stored(const Block& body) const {
    if (body.statements.empty()) return std::nullopt;
    const Stmt& stmt = body.statements[0];
    return stmt.kind == Kind::If ? stored(stmt.blocks[value(stmt.operands[0]) != 0 ? 0 : 1]) : value(stmt.operands[2]);
  }

  /// Whether every proven operation in `e` is as safe as it claims.
  bool proofs_hold(Expr e) const {
    bool hold = true;
    ExprSet seen;
    visit_once(e, seen, [&](Expr node) {
      if (!node->proven || !is_signed(node->type.scalar)) return;
      const Wide a = value((*node)[0]);
      const Wide b = value(node->operands.back());
      if (node->op == Op::Add || node->op == Op::Sub) hold &= value(node) == (node->op == Op::Add ? a + b : a - b);
      if (node->op == Op::Mul) hold &= value(node) == a * b;
      if (node->op == Op::FloorDiv || node->op == Op::FloorMod) hold &= a >= 0 && b > 0;
      if (node->op == Op::ShiftLeft || node->op == Op::ShiftRight) hold &= b >= 0 && b < node->type.bits();
    });
    return hold;
  }

  Pool pool;
  Givens givens;
  std::array<uint64_t, 3> values{};

 private:
  uint32_t pick(size_t count) { return static_cast<uint32_t>(random_() % count); }

  // Small, or near a power of two.
  int64_t number() {
    const uint64_t size =
        pick(2) == 0 ? pick(9) : (uint64_t{1} << std::array{4, 8, 16, 30, 31, 32, 62, 63}[pick(8)]) - pick(3);
    return static_cast<int64_t>(pick(3) == 0 ? -size : size);
  }

  std::mt19937_64 random_;
};

constexpr uint64_t kWorlds = 6000;

TEST_CASE("ranges, multiples and decisions agree with evaluation") {
  int decided = 0;
  for (uint64_t seed = 0; seed < kWorlds; ++seed) {
    World world(seed);
    Polynomials polynomials;
    Knowledge known(world.givens, polynomials);
    for (int i = 0; i < 3; ++i) {
      const Expr fact = world.condition(1);
      known.assume(fact, world.value(fact) != 0);
    }
    const Expr e = world.integer(3);
    const Expr question = world.condition(2);
    INFO("seed " << seed);
    REQUIRE(Range{world.value(e), world.value(e)}.within(known.range(e)));
    REQUIRE(world.value(e) % world.givens.multiple_of(e) == 0);
    REQUIRE(world.value(polynomials(e).to_expr(world.pool)) == world.value(e));
    if (const auto answer = known.decide(question)) {
      REQUIRE(*answer == (world.value(question) != 0));
      ++decided;
    }
  }
  CHECK(decided > 1000);
}

TEST_CASE("simplifying and narrowing keep every value") {
  for (uint64_t seed = 0; seed < kWorlds; ++seed) {
    World world(seed);
    const Expr e = world.integer(4);
    Block body = world.storing(e);
    INFO("seed " << seed);
    simplify(world.pool, world.givens, body);
    REQUIRE(world.stored(body) == world.value(e));
    narrow_integers(world.pool, world.givens, body);
    REQUIRE(world.stored(body) == world.value(e));
    walk_uses(body, [&](Expr used) { REQUIRE(world.proofs_hold(used)); });
  }
}

TEST_CASE("a hoisted test passes only if the bound holds at every point, and passes whenever a linear one does") {
  Pool pool;
  const Expr counter = pool.value(kInt64);
  const Expr slope = pool.slot(0, kInt64);
  const Expr stop = pool.slot(1, kInt64);
  Givens givens;
  givens.ranges[slope] = {-9, 9};
  givens.ranges[stop] = {1, 9};
  givens.ranges[counter] = {0, 8};
  Polynomials polynomials;
  Knowledge known(givens, polynomials);
  const bool linear = GENERATE(true, false);
  const Expr moving =
      linear ? pool.mul(slope, counter) : pool.sub(slope, pool.make(Op::FloorDiv, {counter, pool.integer(2)}));
  Requirements requirements;
  requirements.add(pool.boolean(true), polynomials(moving) + 5);
  const Expr test = requirements.test(pool, known, {{counter, 0, Polynomial::of_atom(stop) - 1}});
  for (int64_t s = -9; s <= 9; ++s) {
    for (int64_t n = 1; n <= 9; ++n) {
      const std::array<uint64_t, 2> slots = {static_cast<uint64_t>(s), static_cast<uint64_t>(n)};
      const int64_t least = linear ? std::min<int64_t>(0, s * (n - 1)) : s - (n - 1) / 2;
      CHECK((evaluate(test, slots.data()) != 0) == (least + 5 >= 0));
    }
  }
}

TEST_CASE("a bound that could overflow is not testable") {
  Pool pool;
  const Givens givens;
  Polynomials polynomials;
  Knowledge known(givens, polynomials);
  const Polynomial a = Polynomial::of_atom(pool.slot(0, kInt64));
  const Polynomial b = Polynomial::of_atom(pool.slot(1, kInt64));
  CHECK(Requirements::is_testable(known, a - b));
  CHECK_FALSE(Requirements::is_testable(known, a * 2 - b));
}

}  // namespace
}  // namespace cudapy::opt
