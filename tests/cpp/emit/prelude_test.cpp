#include "compiler/emit/prelude.h"

#include <fmt/core.h>

#include "compiler/ir/module.h"
#include "compiler/launch/geometry.h"
#include "tests/cpp/catch.h"

namespace cudapy::emit {
namespace {

// The prelude must stand alone, so it cannot include the headers that define these.
TEST_CASE("the prelude's numbers are the compiler's") {
  Prelude prelude;
  prelude.need(Part::Thread);
  prelude.need(Part::HostLaunch);
  const std::string text = prelude.text();
  const launch::Extents flat = launch::default_block({9, 1, 1});
  const launch::Extents square = launch::default_block({9, 9, 1});
  for (const std::string& expected : {
           fmt::format("kStatus = {},", ir::kStatusSlot),
           fmt::format("kTag = {},", ir::kTagSlot),
           fmt::format("kStackBytes = {},", ir::kStackBytesSlot),
           fmt::format("kSharedBytes = {},", ir::kSharedBytesSlot),
           fmt::format("kExtents = {},", ir::kExtentSlot),
           fmt::format("kBlock = {},", ir::kBlockSlot),
           fmt::format("kOrigin = {},", ir::kOriginSlot),
           fmt::format("kInputs = {}\n", ir::kFirstInputSlot),
           fmt::format("thread.calls << {} |", ir::kCallSiteBits),
           fmt::format("block_[3] = {{{}, {}, {}}}", flat[0], flat[1], flat[2]),
           fmt::format("set_block({}, {}, {}, 0)", square[0], square[1], square[2]),
           fmt::format("most[3] = {{{}, {}, {}}}", launch::kMaxGrid[0], launch::kMaxGrid[1], launch::kMaxGrid[2]),
       }) {
    CAPTURE(expected);
    CHECK(text.find(expected) != std::string::npos);
  }
}

}  // namespace
}  // namespace cudapy::emit
