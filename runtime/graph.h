// Work that is recorded once and queued many times.
#pragma once

#include <map>
#include <vector>

#include "runtime/device.h"

namespace cudapy::runtime {

// Takes down the launches, copies and fills that it is given, and runs none of them. Its handle is CUDA's other name
// for the default stream, so allocating, freeing and compiling go on as usual, which they could not in a driver's
// capture. Once the recording has ended, it is the default stream. One thread records at a time.
class GraphStream final : public Stream {
 public:
  // `Device::wrap_stream` gives it to no other stream.
  static constexpr std::uintptr_t kHandle = 1;

  explicit GraphStream(Device& device) : Stream(device, kHandle, nullptr) {}

  bool recording() const { return recording_; }
  // Whether its Graph lives, so that memory that was used on it must stay.
  bool replayable() const { return replayable_; }
  // Holds `owner` as long as the Graph lives.
  void hold(Owner owner);

  void launch(const Function& function, Dim3 grid, Dim3 block, std::size_t shared_bytes, Arguments arguments);
  void copy(void* to, const void* from, std::size_t size_bytes);
  // Each replay writes the bytes that `host` has now.
  void copy_from_host(void* to, const void* host, std::size_t size_bytes);
  void fill(void* to, std::uint8_t byte, std::size_t size_bytes);

 private:
  friend class Graph;

  std::atomic<bool> recording_ = true;
  std::atomic<bool> replayable_ = true;
  bool prints_ = false;
  std::vector<Step> steps_;
  std::vector<Owner> held_;
};

// These two give null for any other stream.
inline GraphStream* as_graph_stream(Stream& stream) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-static-cast-downcast): the handle tells the type.
  return stream.handle() == GraphStream::kHandle ? static_cast<GraphStream*>(&stream) : nullptr;
}
inline GraphStream* as_recording(Stream& stream) {
  GraphStream* graph = as_graph_stream(stream);
  return graph != nullptr && graph->recording() ? graph : nullptr;
}

// Throws a kBadRequest that says that `what` cannot be part of a graph.
[[noreturn]] void refuse_to_record(std::string_view what, std::string_view fix);

// Memory that was used on its stream, and whatever that was asked to keep alive, stays as long as the Graph does.
class Graph : public std::enable_shared_from_this<Graph> {
 public:
  explicit Graph(Device& device) : stream_(std::make_shared<GraphStream>(device)) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  GraphStream& stream() const { return *stream_; }
  void end_recording();
  // After `end_recording`. Returns at once. Its kernels report to the calling thread's Status.
  void launch(Stream& stream);

 private:
  void replay(Stream& stream) const;
  const Step& compiled_for(Status& status);

  std::shared_ptr<GraphStream> stream_;
  std::map<const Status*, Step> compiled_;
};

}  // namespace cudapy::runtime
