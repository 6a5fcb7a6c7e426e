#include "runtime/reclaimer.h"

#include <algorithm>
#include <new>

#include "runtime/device.h"
#include "runtime/graph.h"
#include "runtime/threading.h"

namespace cudapy::runtime {
namespace {

constexpr std::size_t kCodeBatch = 128;

// Ends `value` without its destructor's effects.
template <typename T>
void leak(T& value) noexcept {
  alignas(T) std::byte storage[sizeof(T)];
  new (storage) T(std::move(value));
}

// The stream of a graph that may use the garbage again, or null.
GraphStream* graph_using(const Reclaimer::Garbage& garbage) {
  const auto live_graph = [](const std::shared_ptr<Stream>& stream) {
    GraphStream* graph = stream ? as_graph_stream(*stream) : nullptr;
    return graph && graph->replayable() ? graph : nullptr;
  };
  const auto found = std::ranges::find_if(garbage.streams, live_graph);
  return live_graph(found != garbage.streams.end() ? *found : garbage.home);
}

}  // namespace

void Reclaimer::release(Garbage garbage) noexcept {
  if (is_shut_down() || !device_.usable()) return leak(garbage);
  if (!garbage.home && !garbage.owner) return;
  try {
    if (GraphStream* graph = graph_using(garbage)) {
      graph->hold(Owner(graph, [this, held = std::move(garbage)](void*) mutable { release(std::move(held)); }));
    } else if (must_defer(garbage)) {
      const StateLock lock;
      deferred_.push_back(std::move(garbage));
      has_work_ = true;
    } else if (garbage.home) {
      free_in_order(garbage);
    } else {
      retire(garbage);
    }
  } catch (const std::exception&) {
    leak(garbage);  // The device has failed, which the next call on it reports.
  }
}

// A stream that is being captured would take the free, or the event, into its graph.
bool Reclaimer::must_defer(const Garbage& garbage) const {
  const auto captured = [this](const std::shared_ptr<Stream>& stream) {
    return stream && device_.is_capturing(*stream);
  };
  return captured(garbage.home) || std::ranges::any_of(garbage.streams, captured);
}

void Reclaimer::free_in_order(const Garbage& garbage) {
  for (const auto& stream : garbage.streams) garbage.home->run_after(*stream);
  device_.free(garbage.data, garbage.size_bytes, *garbage.home);
}

void Reclaimer::retire(const Garbage& garbage) {
  for (const auto& stream : garbage.streams) {
    if (stream->done()) continue;
    Retired retired{device_.create_event(/*timing=*/false), garbage.owner};
    retired.event->record(*stream);
    const StateLock lock;
    retired_.push_back(std::move(retired));
    has_work_ = true;
  }
}

void Reclaimer::collect() {
  if (!has_work_.load(std::memory_order_relaxed) || is_shut_down()) return;
  std::vector<Retired> finished;
  std::vector<Garbage> deferred;
  {
    const StateLock lock;
    while (!retired_.empty() && retired_.front().event->done()) {
      finished.push_back(std::move(retired_.front()));
      retired_.pop_front();
    }
    deferred.swap(deferred_);
    has_work_ = !retired_.empty();
  }
  for (Garbage& garbage : deferred) release(std::move(garbage));
}

void Reclaimer::release_code(Owner code) noexcept {
  const StateLock lock;
  unused_code_.push_back(std::move(code));
}

void Reclaimer::unload_code_if_due() {
  std::vector<Owner> batch;
  {
    const StateLock lock;
    if (unused_code_.size() < kCodeBatch) return;
    batch.swap(unused_code_);
  }
  try {
    device_.synchronize();
  } catch (const std::exception&) {
    for (Owner& code : batch) release_code(std::move(code));
    throw;
  }
}

}  // namespace cudapy::runtime
