#include "compiler/emit/emit.h"

#include <limits>

#include "tests/cpp/catch.h"

namespace cudapy::emit {
namespace {

using ir::Expr;
using ir::Kind;
using ir::Op;
using ir::Stmt;

/// A kernel `k(out, n)` with an int64 array and an int64 number, built by hand.
struct Fixture {
  ir::Module module;
  ir::Pool& pool = *module.pool;
  Expr out = pool.slot(15, ir::pointer_to(Scalar::Int64));
  Expr n = pool.slot(18, ir::kInt64);

  Fixture() {
    module.functions.push_back({.name = "k"});
    module.inputs = {{"out", {DataType::Kind::Array, {Scalar::Int64}, 1}, 15},
                     {"n", {DataType::Kind::Value, {Scalar::Int64}}, 18}};
  }

  Expr number(int64_t value) { return pool.integer(value); }
  Expr value(const char* name) { return pool.value(ir::kInt64, name); }
  Stmt store(Expr e) { return ir::store({}, out, number(0), e); }
  Stmt when(Expr condition, Stmt then) { return ir::branch({}, condition, {{std::move(then)}}, {}); }

  Expr thread() {
    return pool.make(Op::MakeThread, {pool.slot(0, ir::pointer_to(Scalar::UInt8)), pool.slot(1, ir::kUInt64),
                                      pool.slot(2, ir::kInt64), n, number(0), number(0)});
  }

  Stmt range(ir::Label label, Expr counter, ir::Block body) {
    return {.kind = Kind::For,
            .operands = {number(0), n, number(1)},
            .params = {counter},
            .blocks = {std::move(body)},
            .label = label};
  }

  KernelText emit(std::vector<Stmt> statements, const Options& options = {}) {
    module.kernel().body.statements = std::move(statements);
    return emit_kernel(module, options);
  }

  /// What stands between the kernel's braces, after a line end.
  std::string body(std::vector<Stmt> statements) {
    const std::string text = emit(std::move(statements)).cuda;
    const size_t start = text.find("{\n", text.find("k_kernel")) + 1;
    return text.substr(start, text.size() - start - 2);
  }

  std::string expression(Expr e) {
    const std::string line = body({ir::let({}, pool.value(e->type, "v"), e)});
    const size_t start = line.find("v_ = ") + 5;
    return line.substr(start, line.size() - start - 2);
  }
};

}  // namespace

TEST_CASE_METHOD(Fixture, "only proven signed arithmetic uses C++'s operators") {
  const Expr m = pool.slot(16, ir::kInt64);
  CHECK(expression(pool.add(n, m)).starts_with("cpy::add("));
  const Expr difference = pool.make(Op::Sub, {n, m}, true);
  CHECK(expression(difference) == "n_ - out_shape_0_");
  CHECK(expression(pool.make(Op::Sub, {m, difference}, true)) == "out_shape_0_ - (n_ - out_shape_0_)");
  CHECK(expression(pool.make(Op::ShiftLeft, {n, m})) == "cpy::shift_left(n_, out_shape_0_)");
  CHECK(expression(pool.make(Op::ShiftLeft, {difference, m}, true)) == "(n_ - out_shape_0_) << out_shape_0_");
}

TEST_CASE_METHOD(Fixture, "literals are exact and have their type") {
  CHECK(expression(number(std::numeric_limits<int64_t>::min())) == "(-9223372036854775807ll - 1)");
  CHECK(expression(pool.integer(-1, ir::kUInt64)) == "18446744073709551615ull");
  CHECK(expression(pool.integer(-1, ir::kUInt32)) == "4294967295u");
  CHECK(expression(pool.real(0.1, ir::kFloat32)) == "0.1f");
  CHECK(expression(pool.real(0.1 + 0.2)) == "0.30000000000000004");
  CHECK(expression(pool.real(-0.0)) == "-0.0");
  CHECK(expression(pool.real(std::numeric_limits<double>::infinity(), ir::kFloat32)) == "__uint_as_float(0x7f800000u)");
}

TEST_CASE_METHOD(Fixture, "a shared node is written once, so text grows with the graph and not the tree") {
  Expr e = n;
  for (int i = 0; i < 60; ++i) e = pool.mul(e, e);
  const std::string text = body({store(e)});
  CHECK(text.size() < 60 * 50);
  CHECK_THAT(text, ContainsSubstring("const i64 t2 = cpy::mul(t1, t1);"));
}

TEST_CASE_METHOD(Fixture, "a name does not outlive its branch") {
  const Expr square = pool.mul(n, n);
  CHECK(body({when(pool.less(n, number(3)), store(square)), store(square)}) == R"(
  if (n_ < 3ll) {
    const i64 t1 = cpy::mul(n_, n_);
    out_[0ll] = t1;
  }
  const i64 t2 = cpy::mul(n_, n_);
  out_[0ll] = t2;
)");
}

TEST_CASE_METHOD(Fixture, "carried values are assigned all at once") {
  const Expr a = value("a");
  const Expr b = value("b");
  Stmt loop = range(pool.label(), value("i"), {{}, {b, a}});
  loop.operands.insert(loop.operands.end(), {number(1), number(2)});
  loop.params.insert(loop.params.end(), {a, b});
  loop.results = {value("a"), value("b")};
  CHECK(body({loop, store(loop.results[1])}) == R"(
  i64 a_ = 1ll;
  i64 b_ = 2ll;
  for (i64 i_ = 0ll; i_ < n_; ++i_) {
    const i64 t1 = a_;
    a_ = b_;
    b_ = t1;
  }
  out_[0ll] = b_;
)");
}

TEST_CASE_METHOD(Fixture, "a jump is a goto only where break and continue would land elsewhere") {
  const ir::Label scope = pool.label();
  const ir::Label loop = pool.label();
  const Expr i = value("i");
  ir::Block block{{range(loop, i,
                         {{when(pool.less(i, number(2)), ir::jump(Kind::Continue, {}, loop)),
                           when(pool.less(i, number(5)), ir::jump(Kind::Exit, {}, scope))}})}};
  const std::string plain = body({{.kind = Kind::Scope, .blocks = {block}, .label = scope}});
  CHECK_THAT(plain, ContainsSubstring("continue;") && ContainsSubstring("break;") && !ContainsSubstring("goto"));

  block.statements.push_back(store(n));
  CHECK(body({{.kind = Kind::Scope, .blocks = {block}, .label = scope}}) == R"(
  {
    for (i64 i_ = 0ll; i_ < n_; ++i_) {
      if (i_ < 2ll) {
        continue;
      }
      if (i_ < 5ll) {
        goto done_;
      }
    }
    out_[0ll] = n_;
  }
  done_:;
)");
}

TEST_CASE_METHOD(Fixture, "a chain of branches stays flat and shares its result") {
  const Expr inner = value("x");
  const Expr outer = value("x");
  const Stmt second = ir::branch({}, pool.less(n, number(9)), {{}, {number(2)}}, {{}, {number(3)}}, {inner});
  CHECK(body({ir::branch({}, pool.less(n, number(5)), {{}, {number(1)}}, {{second}, {inner}}, {outer}),
              store(outer)}) == R"(
  i64 x_;
  if (n_ < 5ll) {
    x_ = 1ll;
  } else if (n_ < 9ll) {
    x_ = 2ll;
  } else {
    x_ = 3ll;
  }
  out_[0ll] = x_;
)");
}

TEST_CASE_METHOD(Fixture, "a slot is one parameter, as wide as its widest read") {
  const Expr narrow = pool.convert(pool.slot(18, ir::kInt32), ir::kInt64);
  CHECK(emit({store(narrow)}).parameters.back().size_bytes == 4);
  const KernelText text = emit({store(narrow), store(n)});
  REQUIRE(text.parameters.size() == 2);
  CHECK(text.parameters[1].slot == 18);
  CHECK(text.parameters[1].size_bytes == 8);
  CHECK_THAT(text.cuda, ContainsSubstring("i64(i32(n_))"));
}

TEST_CASE_METHOD(Fixture, "a written pointer is not restricted where threads communicate") {
  module.restricted_slots = {15};
  const Stmt load = ir::load({}, value("x"), out, n);
  const Stmt barrier{.kind = Kind::Sync};
  CHECK_THAT(emit({load, barrier}).cuda, ContainsSubstring("(const i64* __restrict__ out_"));
  CHECK_THAT(emit({load, store(n)}).cuda, ContainsSubstring("(i64* __restrict__ out_"));
  CHECK_THAT(emit({load, barrier, store(n)}).cuda, ContainsSubstring("(i64* out_"));
}

TEST_CASE_METHOD(Fixture, "the prelude holds only what the kernel needs") {
  CHECK_THAT(emit({store(n)}).cuda, !ContainsSubstring("FaultRecord") && !ContainsSubstring("floor_div"));
  module.sites.push_back({.exception = "ValueError"});
  const std::string text = emit({{.kind = Kind::Fail, .operands = {thread(), n}, .site = 0}}).cuda;
  CHECK_THAT(text, ContainsSubstring("struct FaultRecord") && !ContainsSubstring("#include"));
}

TEST_CASE_METHOD(Fixture, "the stack margin covers the local arrays of a recursive function") {
  const Stmt call{.kind = Kind::Call, .callee = 1};
  const Stmt array{.kind = Kind::Allocate, .results = {pool.value(ir::pointer_to(Scalar::Int64))}, .count = 1000};
  module.functions.push_back({.name = "f", .body = {{{.kind = Kind::Call, .callee = 2}}}});
  module.functions.push_back({.name = "g", .body = {{array}}});
  CHECK(emit({call}).stack_margin_bytes == 0);
  module.functions[1].body.statements.push_back(call);
  const KernelText text = emit({call});
  CHECK(text.stack_margin_bytes > 8000);
  CHECK_THAT(text.cuda, ContainsSubstring("__noinline__ void f_") && ContainsSubstring("inline void g_"));
}

TEST_CASE_METHOD(Fixture, "line directives name the user's file, as text") {
  const SourceFile file("a\"\nb.py", "first\nsecond\n");
  Stmt statement = store(n);
  statement.span = {&file, 6, 12};
  CHECK_THAT(emit({statement}).cuda, !ContainsSubstring("#line"));
  CHECK_THAT(emit({statement}, {.line_directives = true}).cuda,
             ContainsSubstring("#line 2 \"a\\\"\\nb.py\"\n  out_[0ll]"));
}

}  // namespace cudapy::emit
