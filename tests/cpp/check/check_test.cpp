#include "compiler/check/check.h"

#include <fmt/core.h>

#include <fstream>
#include <set>

#include "compiler/check/values/budget.h"
#include "compiler/ir/rewrite.h"
#include "compiler/ir/verify.h"
#include "compiler/source_host/kernels.h"
#include "compiler/support/limits.h"
#include "tests/cpp/catch.h"

namespace cudapy::check {
namespace {

// `body` is that of a kernel of `x`, `m` and `n`; `helpers` stand above it.
ir::Module checked(const std::string& body, const std::string& helpers = "") {
  source_host::SourceHost host(SourceFile("test.py", "from cudapy import cuda\n" + helpers +
                                                         "# kernel : void (float* x, double[:, :] m, int n)\n"
                                                         "def kernel(x, m, n):\n" +
                                                         body));
  std::vector<Diagnostic> warnings;
  ir::Module module = source_host::check_kernels(host, {{"kernel"}}, warnings).at(0);
  ir::verify(module);
  return module;
}

size_t count(const ir::Module& module, ir::Kind kind) {
  size_t found = 0;
  for (const ir::Function& function : module.functions) {
    ir::walk(function.body, [&](const ir::Stmt& stmt) { found += stmt.kind == kind ? 1 : 0; });
  }
  return found;
}

// `line` once for each number below `times`; it may use {0}, the next number {1}, and that many spaces {2}.
std::string repeated(const std::string& line, int times) {
  std::string text;
  for (int i = 0; i < times; ++i) text += fmt::format(fmt::runtime(line), i, i + 1, std::string(i + 1, ' '));
  return text;
}

TEST_CASE("conditions without effects need no branches of their own") {
  const ir::Module module = checked(" if 0 < idx < n and not (idy > 3 or n == 7):\n  x[idx] = 1 if idx % 2 else 2\n");
  CHECK(count(module, ir::Kind::If) == 1);
}

TEST_CASE("a loop carries only what a later iteration or the code after it reads") {
  const ir::Module module = checked(
      " s = 0\n for k in range(n):\n  t = x[k]\n  if t > 0:\n   u = t\n  else:\n   u = -t\n  s += u\n x[0] = s\n");
  const ir::Stmt& loop = module.kernel().body.statements.at(0);
  REQUIRE(loop.kind == ir::Kind::For);
  REQUIRE(loop.results.size() == 1);
  CHECK(loop.results[0]->type == ir::kFloat32);
  CHECK(count(module, ir::Kind::Scope) == 0);
  CHECK(module.sites.size() == 2);
}

TEST_CASE("calls share an instance, and those of early rounds are dropped") {
  const ir::Module module = checked(" s = 0\n for k in range(n):\n  s = add(s, x[k])\n x[0] = add(s, x[1])\n",
                                    "def add(a, b):\n return a + b\n");
  CHECK(module.functions.size() == 2);
  CHECK(module.call_sites.size() == 2);
  CHECK(count(module, ir::Kind::CheckStack) == 0);
}

TEST_CASE("every call within a cycle checks the stack") {
  const ir::Module module = checked(" x[0] = even(n)\n",
                                    "def even(n):\n return n == 0 or odd(n - 1)\n"
                                    "def odd(n):\n return n != 0 and even(n - 1)\n");
  CHECK(count(module, ir::Kind::CheckStack) == 2);
}

TEST_CASE("a branch on a constant leaves the other side unchecked") {
  CHECK(count(checked(" if m.ndim == 1:\n  m[0] = nonsense\n else:\n  m[0, 0] = 1\n"), ir::Kind::If) == 0);
}

// The limit on steps would stop any of these if its cost were exponential or quadratic.
TEST_CASE("large kernels take little work") {
  SECTION("loops nested deeply, each with a variable that changes type") {
    checked(repeated("{2}s{0} = 0\n{2}for k{0} in range(n):\n{2} s{0} += x[k{0}]\n", 60));
  }
  SECTION("ten thousand statements, each with a variable of its own") {
    checked(" v0 = x[0]\n for k in range(n):\n" + repeated("  v{1} = v{0}\n  if k > {0}: v{1} += 1\n", 5000) +
            "  v0 = v5000\n");
  }
  SECTION("helpers that each call the next twice") {
    checked(" x[0] = f0(x[0])\n",
            repeated("def f{0}(v):\n return f{1}(v) + f{1}(2 * v)\n", 60) + "def f60(v):\n return v\n");
  }
  SECTION("a long sum, which is cut into shallow expressions") {
    const ir::Module module = checked(" x[0] = idx" + repeated(" * n + {1}", 400) + "\n");
    ir::visit_nodes(module.kernel().body, [](ir::Expr e) { REQUIRE(e->depth <= ir::kMaxExprDepth); });
  }
}

TEST_CASE("what would never end is refused") {
  CHECK_THROWS_WITH(checked(" grow(n, ())\n", "def grow(n, t):\n if n: grow(n - 1, t + (n,))\n"),
                    ContainsSubstring("nested"));
  CHECK_THROWS_WITH(checked(" t = (1, 2)\n" + repeated(" t = (t, t)\n", 40)), ContainsSubstring("too large"));
  CHECK_THROWS_WITH(checked(" t = 1\n" + repeated(" t = (t,)\n", 100)), ContainsSubstring("too large"));
  CHECK_THROWS_WITH(checked(repeated(" f((0,) * {1})\n", 300), "def f(t):\n pass\n"),
                    ContainsSubstring("sets of types"));
}

TEST_CASE("a long kernel may take more steps than a short one, up to a bound") {
  const auto fits = [](size_t syntax_nodes, size_t steps) {
    Budget budget;
    budget.admit(syntax_nodes);
    return budget.spend(Work::Code, steps);
  };
  CHECK(fits(0, limits::kBaseSteps));
  CHECK_FALSE(fits(10, 2 * limits::kBaseSteps));
  CHECK(fits(1'000'000, 2 * limits::kBaseSteps));
  CHECK_FALSE(fits(100'000'000, limits::kMostSteps + 1));
}

// The last section of the reference has a table whose rows start with a namespace. `sin[f]` stands for two names.
std::set<std::string> documented_builtins() {
  std::ifstream page(CUDAPY_SOURCE_DIR "/docs/reference/language.md");
  std::set<std::string> names;
  std::string line;
  while (std::getline(page, line) && line != "## Every builtin") continue;
  while (std::getline(page, line)) {
    if (!line.starts_with("| `")) continue;
    std::string prefix;
    for (size_t open = line.find('`'); open != std::string::npos;) {
      const size_t close = line.find('`', open + 1);
      const std::string word = line.substr(open + 1, close - open - 1);
      const std::string name = prefix + word.substr(0, word.find('['));
      if (!prefix.empty()) names.insert({name, word.ends_with("[f]") ? name + "f" : name});
      if (prefix.empty()) prefix = word + ".";
      open = line.find('`', close + 1);
    }
  }
  return names;
}

TEST_CASE("the language reference lists exactly the table of builtins") {
  std::set<std::string> documented = documented_builtins();
  for (const std::string& name : builtin_names()) {
    INFO(name);
    CHECK(documented.erase(name) == 1);
  }
  CHECK(documented == std::set<std::string>());
}

TEST_CASE("every builtin, given anything, gives valid IR or a compile error") {
  const std::vector<std::string> arguments = {"x[0]", "n > 0", "1j * n, n", "x, m", "x, 0, n", "None, ()"};
  for (const std::string& name : builtin_names()) {
    const std::string family = name.substr(0, name.find('.'));
    const std::string rest = name.substr(family.size() + 1);
    const std::string callee = family == "builtins" ? rest
                               : family == "number" ? "n." + rest
                               : family == "array"  ? "m." + rest
                               : family == "dtype"  ? "m.dtype." + rest
                                                    : name;
    for (const std::string& given : arguments) {
      const std::string body = fmt::format(" y = {}({})\n", callee, given);
      INFO(body);
      CHECK_NOTHROW([&] {
        try {
          checked(body, "import cmath, cudapy, numpy, operator\n");
        } catch (const CompileError&) {  // NOLINT(bugprone-empty-catch): most of these are mistakes.
        }
      }());
    }
  }
}

}  // namespace
}  // namespace cudapy::check
