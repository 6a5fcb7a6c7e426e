#include "compiler/ir/module.h"

#include <algorithm>
#include <utility>

namespace cudapy::ir {
namespace {

// For expressions, and for the levels that inlining and the removal of jumps add. All of those are bounded.
constexpr size_t kLeastBytes = size_t{3} << 20;
// Several times what an unoptimised build takes for one level of blocks: in a pass, and in a walk that follows calls.
constexpr size_t kPassLevelBytes = 16 << 10;
constexpr size_t kWalkLevelBytes = 1 << 10;

size_t levels_of(const Block& body) {
  size_t levels = 0;
  for (std::vector<const Block*> level = {&body}; !level.empty(); ++levels) {
    for (const Block* block : std::exchange(level, {})) {
      for (const Stmt& stmt : block->statements) {
        for (const Block& inner : stmt.blocks) level.push_back(&inner);
      }
    }
  }
  return levels;
}

}  // namespace

size_t stack_bytes_for(const Module& module) {
  size_t deepest = 0;
  size_t total = 0;
  for (const Function& function : module.functions) {
    const size_t levels = levels_of(function.body);
    deepest = std::max(deepest, levels);
    total += levels;
  }
  return kLeastBytes + deepest * kPassLevelBytes + total * kWalkLevelBytes;
}

}  // namespace cudapy::ir
