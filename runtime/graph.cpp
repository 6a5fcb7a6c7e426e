#include "runtime/graph.h"

#include <fmt/core.h>

#include "runtime/packed_arguments.h"
#include "runtime/threading.h"

namespace cudapy::runtime {

void GraphStream::hold(Owner owner) {
  const StateLock lock;
  if (replayable_) held_.push_back(std::move(owner));
}

void GraphStream::launch(const Function& function, Dim3 grid, Dim3 block, std::size_t shared_bytes,
                         Arguments arguments) {
  prints_ = prints_ || arguments.prints;
  steps_.emplace_back([function, grid, block, shared_bytes, packed = std::make_shared<PackedArguments>(arguments),
                       sizes = std::vector(arguments.sizes, arguments.sizes + arguments.count),
                       has_status = arguments.has_status, prints = arguments.prints,
                       all_at_once = arguments.all_at_once](Stream& stream) {
    Status& status = stream.device().status();
    cpy::Status* address = status.address(prints);
    std::vector<void*> values(packed->pointers(), packed->pointers() + sizes.size());
    if (has_status) values.front() = static_cast<void*>(&address);
    stream.device().launch(function, grid, block, shared_bytes, stream,
                           {values.data(), sizes.data(), sizes.size(), has_status, prints, all_at_once});
    status.count_launch();
  });
}

void GraphStream::copy(void* to, const void* from, std::size_t size_bytes) {
  steps_.emplace_back([=](Stream& stream) { stream.device().copy(to, from, size_bytes, stream); });
}

void GraphStream::copy_from_host(void* to, const void* host, std::size_t size_bytes) {
  const std::shared_ptr<Allocation> kept = device().allocate(size_bytes, device().default_stream());
  device().copy_from_host(kept->data(), host, size_bytes, device().default_stream());
  kept->use_on(*this);
  copy(to, kept->data(), size_bytes);
}

void GraphStream::fill(void* to, std::uint8_t byte, std::size_t size_bytes) {
  steps_.emplace_back([=](Stream& stream) { stream.device().fill(to, byte, size_bytes, stream); });
}

void refuse_to_record(std::string_view what, std::string_view fix) {
  throw Error(ErrorKind::kBadRequest,
              fmt::format("{} cannot be recorded in a graph, whose work runs only when it is launched; {}", what, fix));
}

Graph::~Graph() {
  std::vector<Owner> held;  // Dropped after the lock.
  const StateLock lock;
  stream_->recording_ = false;
  stream_->replayable_ = false;
  stream_->steps_.clear();
  held.swap(stream_->held_);
}

void Graph::end_recording() {
  stream_->recording_ = false;
  if (!stream_->steps_.empty()) compiled_for(stream_->device().status());
}

const Step& Graph::compiled_for(Status& status) {
  {
    const StateLock lock;
    if (const auto found = compiled_.find(&status); found != compiled_.end()) return found->second;
  }
  status.address(stream_->prints_);  // Its buffer cannot be made in a capture.
  Step compiled = stream_->device().compile_graph([this](Stream& stream) { replay(stream); });
  const StateLock lock;
  return compiled_.try_emplace(&status, std::move(compiled)).first->second;
}

void Graph::launch(Stream& stream) {
  if (GraphStream* outer = as_recording(stream)) {
    outer->hold(shared_from_this());
    replay(stream);
  } else if (!stream_->steps_.empty()) {
    Status& status = stream_->device().status();
    status.expect_graph();
    compiled_for(status)(stream);
    status.count_launch();
  }
}

void Graph::replay(Stream& stream) const {
  for (const Step& step : stream_->steps_) step(stream);
}

}  // namespace cudapy::runtime
