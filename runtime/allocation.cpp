#include "runtime/allocation.h"

#include <algorithm>

#include "runtime/device.h"
#include "runtime/graph.h"
#include "runtime/reclaimer.h"
#include "runtime/threading.h"

namespace cudapy::runtime {
namespace {

// Past this many, streams that nobody can use again are forgotten.
constexpr std::size_t kManyStreams = 8;

}  // namespace

Allocation::Allocation(void* data, std::size_t size_bytes, Stream& home)
    : device_(home.device()),
      data_(static_cast<std::byte*>(data)),
      size_bytes_(size_bytes),
      latest_(&home),
      home_(home.shared_from_this()) {
  device_.allocated_bytes_ += size_bytes_;
}

Allocation::Allocation(Device& device, void* data, std::size_t size_bytes, Owner owner)
    : device_(device), data_(static_cast<std::byte*>(data)), size_bytes_(size_bytes), owner_(std::move(owner)) {}

Allocation::~Allocation() {
  if (home_) device_.allocated_bytes_ -= size_bytes_;
  device_.reclaimer_->release({data_, size_bytes_, std::move(home_), std::move(others_), std::move(owner_)});
}

void Allocation::add_stream(Stream& stream) {
  if (&stream.device() != &device_) {
    throw Error(ErrorKind::kBadRequest, "memory of " + device_.name() + " cannot be used on a stream of " +
                                            stream.device().name() + "; make the stream on the same device");
  }
  std::vector<std::shared_ptr<Stream>> forgotten;
  const StateLock lock;
  const auto is_it = [&](const std::shared_ptr<Stream>& known) { return known.get() == &stream; };
  if (!is_it(home_) && std::ranges::none_of(others_, is_it)) {
    // Pooled memory exists only in the order of its home. A capture cannot wait on work outside it.
    if (home_ && !device_.is_capturing(stream)) stream.run_after(*home_);
    if (others_.size() >= kManyStreams) {
      const auto rest = std::partition(others_.begin(), others_.end(), [&](const std::shared_ptr<Stream>& known) {
        if (const GraphStream* graph = as_graph_stream(*known); graph && graph->replayable()) return true;
        if (known->handle() == stream.handle()) return false;
        return known.use_count() > 1 || device_.is_capturing(*known) || !known->done();
      });
      forgotten.assign(rest, others_.end());
      others_.erase(rest, others_.end());
    }
    others_.push_back(stream.shared_from_this());
  }
  latest_.store(&stream, std::memory_order_relaxed);
}

void Allocation::acquire_on(Stream& stream) {
  use_on(stream);
  const StateLock lock;
  if (home_) stream.run_after(*home_);
  for (const auto& other : others_) stream.run_after(*other);
}

}  // namespace cudapy::runtime
