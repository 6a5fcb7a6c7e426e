#include "compiler/ir/module.h"

#include <utility>

#include "common/stack.h"
#include "tests/cpp/catch.h"

namespace cudapy::ir {
namespace {

Module nested(size_t levels) {
  Module module;
  Block& body = module.functions.emplace_back().body;
  for (size_t level = 0; level < levels; ++level) {
    Stmt outer = branch({}, nullptr, std::exchange(body, {}), {});
    body.statements.push_back(std::move(outer));
  }
  return module;
}

TEST_CASE("deep blocks ask for a larger stack, and are measured and dropped without one") {
  CHECK(stack_bytes_for(nested(10)) <= kTreeStackBytes);
  CHECK(stack_bytes_for(nested(100'000)) > size_t{100'000} * 1000);
}

}  // namespace
}  // namespace cudapy::ir
