#include "compiler/emit/prelude.h"

#include <fmt/core.h>

#include <array>

#include "compiler/emit/excerpt.h"
#include "compiler/ir/module.h"
#include "tests/cpp/catch.h"

namespace cudapy::emit {
namespace {

// The prelude must stand alone, so it cannot include the headers that define these.
TEST_CASE("the prelude's numbers are the compiler's") {
  Prelude prelude;
  prelude.need(Part::Thread);
  CHECK(prelude.text().find(fmt::format("thread.calls << {} |", ir::kCallSiteBits)) != std::string::npos);
}

TEST_CASE("an excerpt has what the code needs on a GPU, and nothing else") {
  constexpr std::string_view kLibrary = R"(#include <vector>
using Number = int;  // A comment.
namespace lib {
template <class T>
Box<T> leaf(T a) { return a; }
#ifdef __CUDACC__
int used(Number n) {
  return leaf(n);
}
#else
int used(Number n) { return for_the_cpu(n); }
#endif
#if ARCH > 1
int unused() { return 1; }
#endif
int for_the_cpu(int n) { return n; }
}  // namespace lib
)";
  const std::array<std::string_view, 2> files = {kLibrary, "#include <map>\nint other;\n"};
  const Excerpt taken = excerpt(files, "int unused = lib::used(1);  // lib::unused\n\"other\"");
  CHECK(taken.includes == "#include <vector>\n");
  CHECK(taken.declarations ==
        "using Number = int;\nnamespace lib {\ntemplate <class T>\nBox<T> leaf(T a) { return a; }\n"
        "int used(Number n) {\n  return leaf(n);\n}\n}  // namespace lib\n");
}

}  // namespace
}  // namespace cudapy::emit
