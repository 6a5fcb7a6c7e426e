#include "runtime/cpu/cpu_device.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>
#include <pthread.h>

#include <algorithm>
#include <cstring>

#include "runtime/cpu/blocks_at_once.h"
#include "runtime/cpu/host_compiler.h"
#include "runtime/cpu/host_pool.h"
#include "runtime/cpu/work_queue.h"
#include "runtime/packed_arguments.h"
#include "runtime/system.h"
#include "runtime/threading.h"

namespace cudapy::runtime {
namespace {

constexpr std::size_t kMaxSharedBytes = 227 << 10;  // The most that any GPU has.
constexpr std::size_t kDefaultStackBytes = 128 << 10;
constexpr std::size_t kMaxStackBytes = WorkQueue::kThreadStackBytes / 2;
constexpr std::size_t kStackHeadroomBytes = 576 << 10;  // Local arrays, and the C library's frames.
constexpr std::size_t kMaxThreads = 1024;
// A caller that is this far ahead waits, so that the queue's memory stays bounded.
constexpr WorkQueue::Ticket kMaxQueuedTasks = 1024;
// Copies and fills are shared out in pieces of this size. A single piece is not worth waking a thread for.
constexpr std::size_t kPieceBytes = 256 << 10;

WorkQueue* queue_to_fork = nullptr;

void wait_for_ticket(Device& device, WorkQueue& queue, WorkQueue::Ticket ticket) {
  if (!queue.finished(ticket)) {
    const BlockingSection blocking;
    InterruptPoll poll;
    while (!queue.wait_for(ticket, InterruptPoll::kIntervalNs)) {
      if (poll.interrupted()) device.abandon_wait();
    }
  }
  queue.rethrow_failure();
}

class CpuEvent final : public Event {
 public:
  CpuEvent(Device& device, WorkQueue& queue, bool timing) : device_(device), queue_(queue), timing_(timing) {}

  void record(Stream& stream) override {
    if (&stream.device() != &device_) refuse_event_of_another_device();
    if (!timing_) {
      ticket_ = queue_.latest();
      return;
    }
    ticket_ = queue_.submit(1, [time_ns = time_ns_](Scratch&, std::uint64_t, std::uint64_t) { *time_ns = now_ns(); });
  }

  bool done() override { return queue_.finished(ticket_); }

  void wait() override { wait_for_ticket(device_, queue_, ticket_); }

  void hold_back(Stream& stream) override {
    if (&stream.device() != &device_) wait();
  }

  double milliseconds_since(Event& start) override {
    auto* first = dynamic_cast<CpuEvent*>(&start);
    if (!first) refuse_event_of_another_device();
    for (CpuEvent* event : {first, this}) {
      if (!event->timing_ || event->ticket_ == 0) refuse_untimed_event();
      event->wait();
    }
    return static_cast<double>(*time_ns_ - *first->time_ns_) / 1e6;
  }

  std::uintptr_t handle() const override { return reinterpret_cast<std::uintptr_t>(this); }

 private:
  Device& device_;
  WorkQueue& queue_;
  bool timing_;
  std::atomic<WorkQueue::Ticket> ticket_ = 0;
  std::shared_ptr<std::atomic<std::int64_t>> time_ns_ = std::make_shared<std::atomic<std::int64_t>>(0);
};

// All streams share one queue, which keeps every order that any of them could ask for.
class CpuDevice final : public Device {
 public:
  explicit CpuDevice(const Properties& properties)
      : Device("cpu", -1), queue_(properties.processors), pool_(properties.memory_bytes) {
    start(properties);
    queue_to_fork = &queue_;
    // Registered after the runtime's locks, so this wait comes before they are taken: a queued free needs one.
    pthread_atfork([] { queue_to_fork->before_fork(); }, nullptr, [] { queue_to_fork->after_fork_in_child(); });
  }

  std::shared_ptr<Stream> create_stream() override { return wrap_stream(next_stream_handle_++, nullptr); }

  std::unique_ptr<Event> create_event(bool timing) override {
    return std::make_unique<CpuEvent>(*this, queue_, timing);
  }

  std::shared_ptr<Allocation> register_host(void* data, std::size_t size_bytes, Owner owner) override {
    return wrap_memory(data, size_bytes, std::move(owner));
  }

  void enqueue_copy_from_host(void* to, const void* host, std::size_t size_bytes, Stream& stream) override {
    if (size_bytes > kPieceBytes / 16 || queue_.idle()) return copy_to_host(to, host, size_bytes, stream);
    submit(1, [to, bytes = std::string(static_cast<const char*>(host), size_bytes)](
                  Scratch&, std::uint64_t, std::uint64_t) { std::memcpy(to, bytes.data(), bytes.size()); });
  }

  // On the caller's thread: a queued copy could outlive an interrupted wait, and the host's memory with it.
  void copy_to_host(void* host, const void* from, std::size_t size_bytes, Stream& stream) override {
    stream.wait();
    std::optional<BlockingSection> blocking;
    if (size_bytes > kPieceBytes) blocking.emplace();
    if (size_bytes != 0) std::memmove(host, from, size_bytes);
  }

  void enqueue_copy(void* to, const void* from, std::size_t size_bytes, Stream& /*stream*/) override {
    for_bytes(size_bytes, [to, from](std::size_t offset, std::size_t count) {
      std::memcpy(static_cast<std::byte*>(to) + offset, static_cast<const std::byte*>(from) + offset, count);
    });
  }

  void enqueue_fill(void* to, std::uint8_t byte, std::size_t size_bytes, Stream& /*stream*/) override {
    for_bytes(size_bytes, [to, byte](std::size_t offset, std::size_t count) {
      std::memset(static_cast<std::byte*>(to) + offset, byte, count);
    });
  }

  std::size_t reserve_stack(std::size_t size_bytes) override {
    if (size_bytes > kMaxStackBytes) {
      throw Error(ErrorKind::kBadRequest,
                  fmt::format("a thread's stack on the CPU device is at most {}; lower stack_bytes",
                              describe_bytes(kMaxStackBytes)));
    }
    const StateLock lock;
    return stack_bytes_ = std::max<std::size_t>(stack_bytes_, size_bytes);
  }

  void enqueue_launch(const Function& function, Dim3 grid, Dim3 block, std::size_t shared_bytes, Stream& /*stream*/,
                      Arguments arguments) override {
    const auto packed = std::make_shared<PackedArguments>(arguments);
    const cpy::cpu::Launch shape{
        {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, static_cast<unsigned>(shared_bytes), packed->pointers()};
    const auto entry = reinterpret_cast<cpy::cpu::Entry>(function.handle);
    const std::size_t stack_bytes = stack_bytes_ + kStackHeadroomBytes;
    const std::uint64_t blocks = std::uint64_t{grid.x} * grid.y * grid.z;
    if (arguments.all_at_once) {
      if (blocks > std::min(kMaxCpuBlocksAtOnce, kMaxCpuThreadsAtOnce / (block.x * block.y * block.z)))
        refuse_blocks_at_once(grid, block);
      return submit(1, [packed, shape, entry, stack_bytes](Scratch&, std::uint64_t, std::uint64_t) {
        run_blocks_at_once(entry, shape, stack_bytes);
      });
    }
    submit(blocks, [packed, shape, entry, stack_bytes](Scratch& scratch, std::uint64_t first, std::uint64_t end) {
      if (entry(&shape, scratch.worker(shape.shared_bytes, stack_bytes), first, end)) return;
      throw Error(ErrorKind::kOutOfMemory,
                  "a launch on the CPU device was cut short: there is no memory for the stacks of a block's "
                  "threads. Use a smaller block or stack_bytes, or raise `ulimit -v`");
    });
  }

 private:
  bool usable() const override { return true; }
  bool stream_done(Stream& /*stream*/) override { return queue_.idle(); }
  void wait_for_stream(Stream& /*stream*/) override { wait_for_all(); }
  void wait_for_all() override { wait_for_ticket(*this, queue_, queue_.latest()); }
  bool is_capturing(Stream& /*stream*/) override { return false; }
  void* try_allocate(std::size_t size_bytes, Stream& /*stream*/) override {
    make_room_in_queue();  // Its free will take a place there, and cannot wait.
    return pool_.allocate(size_bytes);
  }
  void trim_pool() override { pool_.trim(); }
  std::size_t free_bytes() override { return pool_.free_bytes(); }

  Owner try_allocate_host(std::size_t size_bytes) override {
    void* data = pool_.allocate(size_bytes);
    return data ? Owner(data, [this, size_bytes](void* unused) { pool_.free(unused, size_bytes); }) : nullptr;
  }

  void free(void* data, std::size_t size_bytes, Stream& /*stream*/) override {
    if (queue_.idle()) return pool_.free(data, size_bytes);
    queue_.submit(1,
                  [this, data, size_bytes](Scratch&, std::uint64_t, std::uint64_t) { pool_.free(data, size_bytes); });
  }

  void copy_now(void* to, const void* from, std::size_t size_bytes) override {
    std::memcpy(to, from, size_bytes);
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }

  Module load(std::string_view text, std::span<const std::string> kernels, const BuildOptions& options) override {
    Module module{.code = load_host_library(build_host_library(text, kernels, options))};
    for (const std::string& kernel : kernels) {
      const std::optional<Function> function = find_kernel(module, kernel);
      if (!function) throw Error(ErrorKind::kRejected, fmt::format("the built library has no entry for {}", kernel));
      module.functions.push_back(*function);
    }
    return module;
  }

  Step compile_graph(const Step& work) override { return work; }

  std::optional<Function> find_kernel(const Module& module, const std::string& name) override {
    void* entry = dlsym(module.code.get(), ("cpy_entry_" + name).c_str());
    if (!entry) return std::nullopt;
    return Function{name, entry, {.max_threads_per_block = kMaxThreadsPerBlock}, kMaxSharedBytes};
  }

  std::span<std::byte> find_variable(const Module& module, const std::string& name) override {
    void* address = dlsym(module.code.get(), name.c_str());
    Dl_info place{};
    void* holder = nullptr;
    void* own = nullptr;
    void* symbol = nullptr;
    // dlsym also looks in the C library.
    if (!address || dladdr1(address, &place, &holder, RTLD_DL_LINKMAP) == 0 ||
        dlinfo(module.code.get(), RTLD_DI_LINKMAP, static_cast<void*>(&own)) != 0 || holder != own ||
        dladdr1(address, &place, &symbol, RTLD_DL_SYMENT) == 0 || !symbol) {
      return {};
    }
    const auto& entry = *static_cast<const ElfW(Sym)*>(symbol);
    return {static_cast<std::byte*>(address), ELF64_ST_TYPE(entry.st_info) == STT_OBJECT ? entry.st_size : 0};
  }

  void make_room_in_queue() {
    const WorkQueue::Ticket latest = queue_.latest();
    if (latest > kMaxQueuedTasks && !queue_.finished(latest - kMaxQueuedTasks)) {
      wait_for_ticket(*this, queue_, latest - kMaxQueuedTasks / 2);
    }
  }

  void submit(std::uint64_t items, WorkQueue::Work work) {
    make_room_in_queue();
    queue_.submit(items, std::move(work));
  }

  template <typename Action>
  void for_bytes(std::size_t size_bytes, Action action) {
    if (size_bytes <= kPieceBytes && queue_.idle()) return action(0, size_bytes);
    submit((size_bytes + kPieceBytes - 1) / kPieceBytes,
           [size_bytes, action](Scratch&, std::uint64_t first, std::uint64_t end) {
             action(first * kPieceBytes, std::min<std::size_t>(end * kPieceBytes, size_bytes) - first * kPieceBytes);
           });
  }

  WorkQueue queue_;
  HostPool pool_;
  std::atomic<std::size_t> stack_bytes_ = kDefaultStackBytes;
  std::atomic<std::uintptr_t> next_stream_handle_ = kFirstStreamHandle;
};

}  // namespace

std::unique_ptr<Device> make_cpu_device() {
  const std::size_t chosen = environment_number("CUDAPY_CPU_THREADS").value_or(0);
  return std::make_unique<CpuDevice>(Properties{
      .model = "host CPU",
      .processors = chosen != 0 ? static_cast<int>(std::min(chosen, kMaxThreads)) : usable_cores(),
      .max_threads_per_processor = kMaxThreadsPerBlock,
      .memory_bytes = usable_memory_bytes(),
      .max_shared_bytes = kMaxSharedBytes,
  });
}

}  // namespace cudapy::runtime
