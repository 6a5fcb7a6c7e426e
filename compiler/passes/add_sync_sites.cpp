#include "compiler/passes/preparation.h"

namespace cudapy::opt {
namespace {

constexpr const char* kBarrierMessage =
    "threads of one block wait at different barriers: some are at this one, others elsewhere. Every thread that has "
    "not returned must reach the same barrier, so move it out of any branch or loop that only some of them enter";
constexpr const char* kWarpMessage =
    "this warp operation waits for lanes of its mask that are waiting elsewhere. Every lane in the mask that has not "
    "returned must reach the same operation with the same mask";

}  // namespace

void add_sync_sites(ir::Module& checked) {
  for (ir::Function& function : checked.functions) {
    ir::walk(function.body, [&](ir::Stmt& stmt) {
      if (!effects_of(stmt).cooperates) return;
      const char* message = effects_of(stmt).meets_block ? kBarrierMessage : kWarpMessage;
      checked.sites.push_back(
          {.span = stmt.span, .function = function.name, .exception = "RuntimeError", .message = {{.text = message}}});
      stmt.site = static_cast<uint32_t>(checked.sites.size() - 1);
    });
  }
}

}  // namespace cudapy::opt
