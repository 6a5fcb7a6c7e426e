#include "bindings/device/watches.h"

#include <unordered_map>

#include "bindings/support/function.h"
#include "bindings/support/objects.h"

namespace cudapy::bindings {
namespace {

int64_t last_watch_number = 0;
int64_t watchers_of_everything = 0;

std::unordered_map<const runtime::Allocation*, const Watch*>& all_watches() {
  static auto& watches =
      *new std::unordered_map<const runtime::Allocation*, const Watch*>;  // Outlives Python's objects.
  return watches;
}

void watch_everything(int64_t more) {
  watchers_of_everything += more;
  watcher_count += more;
}

const Exports kWatchExports{{"watch_everything", watch_everything},
                            {"watch_reads", [](Capsule<Watch> watch, bool sees) { watch->sees_reads = sees; }}};

}  // namespace

Watch::Watch(runtime::Allocation& memory)
    : key_(&memory), memory_(memory.weak_from_this()), number_(++last_watch_number) {
  all_watches()[key_] = this;
  ++watcher_count;
}

Watch::~Watch() {
  --watcher_count;
  // A later allocation may have had the same address.
  const auto found = all_watches().find(key_);
  if (found != all_watches().end() && found->second == this) all_watches().erase(found);
}

const Watch* Watch::of(const runtime::Allocation* memory) {
  const auto found = all_watches().find(memory);
  return found != all_watches().end() && !found->second->memory_.expired() ? found->second : nullptr;
}

bool is_watched(const runtime::Allocation* memory, bool written) {
  const Watch* watch = Watch::of(memory);
  return watchers_of_everything != 0 || (watch != nullptr && (written || watch->sees_reads));
}

void report_graph_use(const runtime::Allocation* memory, bool written) {
  if (const Watch* watch = Watch::of(memory)) call_back("on_graph", watch->number(), written);
}

}  // namespace cudapy::bindings
