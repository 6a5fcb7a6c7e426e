// A place where kernels run: a GPU, or the host's cores.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/allocation.h"
#include "runtime/error.h"
#include "runtime/module.h"
#include "runtime/status_pool.h"
#include "runtime/stream.h"

namespace cudapy::runtime {

class Reclaimer;

struct Dim3 {
  unsigned x = 1, y = 1, z = 1;
};

// CUDA's limits, which hold on the CPU device too.
constexpr Dim3 kMaxGrid{2147483647, 65535, 65535};
constexpr Dim3 kMaxBlock{1024, 1024, 64};
constexpr unsigned kMaxThreadsPerBlock = 1024;

// The most that the CPU device runs at once, for a launch that is `all_at_once`: each block takes a thread of the host.
constexpr unsigned kMaxCpuBlocksAtOnce = 256;
constexpr unsigned kMaxCpuThreadsAtOnce = 16384;

// CUDA's handles 0 and 1 name the default stream, and 2 another stream in each thread. The default stream is ordered
// with all of those, so it stands in for them.
constexpr std::uintptr_t kFirstStreamHandle = 3;

// Queues some work on the stream that it is given.
using Step = std::function<void(Stream& stream)>;

struct Properties {
  std::string model;     // "NVIDIA H100 80GB HBM3"
  int architecture = 0;  // 90 for sm_90; 0 on the CPU device.
  int processors = 0;    // Multiprocessors, or worker threads.
  int max_threads_per_processor = 0;
  std::size_t memory_bytes = 0;
  std::size_t max_shared_bytes = 0;  // Static and dynamic together, for one block.
  int driver_version = 0;            // 13000 for CUDA 13.0; 0 on the CPU device.
};

struct MemoryInfo {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  std::size_t allocated_bytes = 0;  // In our live pooled allocations.
};

// `values[i]` points to the i-th parameter, of `sizes[i]` bytes and at most 16-byte alignment. `launch` copies them.
struct Arguments {
  void** values = nullptr;
  const std::uint32_t* sizes = nullptr;
  std::size_t count = 0;
  // Whether the first is the address of the thread's Status, for which a graph puts that of the thread that launches
  // it.
  bool has_status = false;
  bool prints = false;
  // The blocks wait for one another, so a launch whose blocks cannot all run at once is a kBadRequest.
  bool all_at_once = false;
};

// Devices live until the process ends. Every member is safe from any thread, and throws `Error` on failure.
class Device {
 public:
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device();

  const std::string& name() const { return name_; }  // "cpu", "gpu:0"
  bool is_gpu() const { return ordinal_ >= 0; }
  int ordinal() const { return ordinal_; }  // -1 for the CPU device.
  const Properties& properties() const { return properties_; }
  // False in a forked child that cannot use this device: nothing may be freed there.
  virtual bool usable() const = 0;

  // Streams and waits. A wait that is interrupted calls `abandon_wait`.

  Stream& default_stream() const { return *default_stream_; }
  // Ordered with the default stream, as CUDA's blocking streams are.
  virtual std::shared_ptr<Stream> create_stream() = 0;
  // Another library's stream, valid while `owner` lives. A handle below kFirstStreamHandle gives the default stream.
  std::shared_ptr<Stream> wrap_stream(std::uintptr_t handle, Owner owner);
  virtual std::unique_ptr<Event> create_event(bool timing) = 0;
  // Waits for all streams.
  void synchronize();
  // As `synchronize`, but if `hurried`, or after a wait that was interrupted, it gives up in a moment. Says whether the
  // work finished, and so whether a Status can be taken from without waiting. False for a GPU in a forked child.
  bool finish_for_exit(bool hurried);

  // Memory. Sizes may be 0.

  // Not zeroed; aligned to 256 bytes. When memory is short it empties the pool, then collects garbage, then throws.
  std::shared_ptr<Allocation> allocate(std::size_t size_bytes, Stream& stream);
  std::shared_ptr<Allocation> wrap_memory(void* data, std::size_t size_bytes, Owner owner);
  // Pinned host memory, which kernels can also reach, at the same address.
  std::shared_ptr<Allocation> allocate_host(std::size_t size_bytes);
  // Pins existing host memory while the result lives. Its `data()` is the address for kernels.
  virtual std::shared_ptr<Allocation> register_host(void* data, std::size_t size_bytes, Owner owner) = 0;
  MemoryInfo memory_info();
  // Waits, then gives unused pooled memory back to the system.
  void trim();

  // Copies and fills, in stream order. The caller tells each Allocation of the stream first.

  // Returns when `host` may be changed or freed.
  void copy_from_host(void* to, const void* host, std::size_t size_bytes, Stream& stream);
  // Waits for the stream, and returns when the data is in `host`.
  virtual void copy_to_host(void* host, const void* from, std::size_t size_bytes, Stream& stream) = 0;
  // Returns at once. Each side is device or pinned memory, and they do not overlap.
  void copy(void* to, const void* from, std::size_t size_bytes, Stream& stream);
  void fill(void* to, std::uint8_t byte, std::size_t size_bytes, Stream& stream);

  // Kernels.

  // Builds CUDA C++ text, or finds it in the cache. `kernels` names its `extern "C" __global__` functions to load.
  Module build(std::string_view text, std::span<const std::string> kernels, const BuildOptions& options);
  // Makes each thread's stack at least this large (it never shrinks), and returns the bytes that a thread may use.
  // Growing it waits for the device, so call it when a kernel is built, not at each launch.
  virtual std::size_t reserve_stack(std::size_t size_bytes) = 0;
  // Returns at once. A grid or block with an extent of 0 does nothing; one past the limits is a kBadRequest.
  void launch(const Function& function, Dim3 grid, Dim3 block, std::size_t shared_bytes, Stream& stream,
              Arguments arguments);
  // A step with the same effect as `work`, as quick to queue as the device can make it. It is ordered with the default
  // stream, whichever stream it is given.
  virtual Step compile_graph(const Step& work) = 0;
  // An `extern "C"` kernel. On the CPU device the text must have a CPY_ENTRY for it.
  virtual std::optional<Function> find_kernel(const Module& module, const std::string& name) = 0;
  // A variable's memory, which lives as long as the module; empty if there is none of that name.
  virtual std::span<std::byte> find_variable(const Module& module, const std::string& name) = 0;

  // Cancels the launches of this thread and of those that have ended, then throws `Interrupted`.
  [[noreturn]] void abandon_wait();

  // The calling thread's.
  Status& status() const { return statuses_->own(); }
  std::vector<Status*> all_statuses() const { return statuses_->all(); }

 protected:
  Device(std::string name, int ordinal);
  // Ends the constructor of a subclass.
  void start(Properties properties);
  // Drops what `start` made. Begins the destructor of a subclass, which only tests and a failed start reach.
  void stop();

  [[noreturn]] void refuse_blocks_at_once(Dim3 grid, Dim3 block) const;

  // These four have something to do, within the limits, on a stream that is not recording.
  virtual void enqueue_copy_from_host(void* to, const void* host, std::size_t size_bytes, Stream& stream) = 0;
  virtual void enqueue_copy(void* to, const void* from, std::size_t size_bytes, Stream& stream) = 0;
  virtual void enqueue_fill(void* to, std::uint8_t byte, std::size_t size_bytes, Stream& stream) = 0;
  virtual void enqueue_launch(const Function& function, Dim3 grid, Dim3 block, std::size_t shared_bytes, Stream& stream,
                              Arguments arguments) = 0;

  virtual bool stream_done(Stream& stream) = 0;
  virtual void wait_for_stream(Stream& stream) = 0;
  virtual void wait_for_all() = 0;
  virtual bool is_capturing(Stream& stream) = 0;
  // These two return null when memory has run out.
  virtual void* try_allocate(std::size_t size_bytes, Stream& stream) = 0;
  virtual Owner try_allocate_host(std::size_t size_bytes) = 0;
  virtual void free(void* data, std::size_t size_bytes, Stream& stream) = 0;
  virtual void trim_pool() = 0;
  virtual std::size_t free_bytes() = 0;
  // Copies between device and pinned memory now, whatever is queued or running.
  virtual void copy_now(void* to, const void* from, std::size_t size_bytes) = 0;
  virtual Module load(std::string_view text, std::span<const std::string> kernels, const BuildOptions& options) = 0;

 private:
  friend class Allocation;
  friend class Reclaimer;
  friend class Status;
  friend class Stream;

  template <typename Attempt>
  auto allocate_or_throw(std::size_t size_bytes, std::string_view what, Attempt attempt);

  std::string name_;
  int ordinal_;
  Properties properties_;
  std::shared_ptr<Stream> default_stream_;
  std::unique_ptr<Reclaimer> reclaimer_;
  std::atomic<std::size_t> allocated_bytes_ = 0;
  std::unique_ptr<StatusPool> statuses_;
  std::atomic<bool> was_interrupted_ = false;
};

}  // namespace cudapy::runtime
