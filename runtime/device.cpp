#include "runtime/device.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/graph.h"
#include "runtime/reclaimer.h"
#include "runtime/system.h"
#include "runtime/threading.h"

namespace cudapy::runtime {
namespace {

constexpr std::int64_t kHurriedExitNs = 200'000'000;
constexpr std::int64_t kExitPollNs = 200'000;

bool exceeds(Dim3 extents, Dim3 limit) { return extents.x > limit.x || extents.y > limit.y || extents.z > limit.z; }

bool is_empty(Dim3 extents) { return extents.x == 0 || extents.y == 0 || extents.z == 0; }

std::string describe(Dim3 extents) { return fmt::format("({}, {}, {})", extents.x, extents.y, extents.z); }

[[noreturn]] void refuse_launch(const Function& function, Dim3 grid, Dim3 block, std::size_t shared_bytes) {
  const auto refuse = [](const std::string& message) { return Error(ErrorKind::kBadRequest, message); };
  if (exceeds(grid, kMaxGrid)) {
    throw refuse(fmt::format("a grid of {} blocks is past the limit of {}; use larger blocks, or the x axis",
                             describe(grid), describe(kMaxGrid)));
  }
  if (shared_bytes > function.max_dynamic_shared_bytes) {
    throw refuse(fmt::format("{} bytes of shared memory were asked for at launch, but this kernel can have at most {}",
                             shared_bytes, function.max_dynamic_shared_bytes));
  }
  const unsigned most = function.attributes.max_threads_per_block;
  if (most < kMaxThreadsPerBlock && !exceeds(block, kMaxBlock)) {
    throw refuse(fmt::format(
        "a block of {} threads is too large: with {} registers for each thread, this kernel can have {} threads in a "
        "block; use a smaller block",
        describe(block), function.attributes.registers, most));
  }
  throw refuse(fmt::format("a block of {} threads is past the limit of {} in all and {} by axis; use a smaller block",
                           describe(block), kMaxThreadsPerBlock, describe(kMaxBlock)));
}

}  // namespace

Device::Device(std::string name, int ordinal)
    : name_(std::move(name)),
      ordinal_(ordinal),
      default_stream_(std::make_shared<Stream>(*this, 0, nullptr)),
      reclaimer_(std::make_unique<Reclaimer>(*this)) {}

Device::~Device() = default;

void Device::start(Properties properties) {
  properties_ = std::move(properties);
  statuses_ = std::make_unique<StatusPool>(*this);
}

void Device::stop() {
  statuses_.reset();
  reclaimer_.reset();
}

std::shared_ptr<Stream> Device::wrap_stream(std::uintptr_t handle, Owner owner) {
  if (handle < kFirstStreamHandle) return default_stream_;
  return std::make_shared<Stream>(*this, handle, std::move(owner));
}

void Device::synchronize() {
  std::vector<std::pair<Status*, std::uint64_t>> next_launches;
  if (statuses_) {
    for (Status* status : statuses_->all()) next_launches.emplace_back(status, status->next_launch());
  }
  wait_for_all();
  for (const auto& [status, next] : next_launches) status->note_wait(next);
  was_interrupted_ = false;
  reclaimer_->collect();
}

void Device::abandon_wait() {
  was_interrupted_ = true;
  if (statuses_) statuses_->cancel();
  throw Interrupted();
}

bool Device::finish_for_exit(bool hurried) {
  if (!usable()) return false;
  if (!hurried && !was_interrupted_) {
    synchronize();
    return true;
  }
  const BlockingSection blocking;
  const std::int64_t deadline = now_ns() + kHurriedExitNs;
  const auto end = create_event(/*timing=*/false);
  end->record(*default_stream_);
  while (!end->done()) {
    if (now_ns() > deadline) return false;
    sleep_ns(kExitPollNs);
  }
  return true;
}

template <typename Attempt>
auto Device::allocate_or_throw(std::size_t size_bytes, std::string_view what, Attempt attempt) {
  reclaimer_->collect();
  if (auto memory = attempt()) return memory;
  trim();
  if (auto memory = attempt()) return memory;
  collect_garbage();
  trim();
  if (auto memory = attempt()) return memory;
  throw Error(ErrorKind::kOutOfMemory,
              fmt::format("out of memory on {}: {} of {} could not be allocated. The device has {}, of which live "
                          "arrays hold {}; drop some, or work in smaller pieces",
                          name_, describe_bytes(size_bytes), what, describe_bytes(properties_.memory_bytes),
                          describe_bytes(allocated_bytes_)));
}

std::shared_ptr<Allocation> Device::allocate(std::size_t size_bytes, Stream& stream) {
  void* data = allocate_or_throw(size_bytes, "device memory",
                                 [&] { return try_allocate(std::max<std::size_t>(size_bytes, 1), stream); });
  return std::make_shared<Allocation>(data, size_bytes, stream);
}

std::shared_ptr<Allocation> Device::wrap_memory(void* data, std::size_t size_bytes, Owner owner) {
  reclaimer_->collect();
  return std::make_shared<Allocation>(*this, data, size_bytes, std::move(owner));
}

std::shared_ptr<Allocation> Device::allocate_host(std::size_t size_bytes) {
  const Owner memory = allocate_or_throw(size_bytes, "pinned host memory",
                                         [&] { return try_allocate_host(std::max<std::size_t>(size_bytes, 1)); });
  return wrap_memory(memory.get(), size_bytes, memory);
}

MemoryInfo Device::memory_info() { return {free_bytes(), properties_.memory_bytes, allocated_bytes_}; }

void Device::trim() {
  reclaimer_->collect();
  synchronize();
  trim_pool();
}

void Device::copy_from_host(void* to, const void* host, std::size_t size_bytes, Stream& stream) {
  if (size_bytes == 0) return;
  if (GraphStream* graph = as_recording(stream)) return graph->copy_from_host(to, host, size_bytes);
  enqueue_copy_from_host(to, host, size_bytes, stream);
}

void Device::copy(void* to, const void* from, std::size_t size_bytes, Stream& stream) {
  if (size_bytes == 0) return;
  if (GraphStream* graph = as_recording(stream)) return graph->copy(to, from, size_bytes);
  enqueue_copy(to, from, size_bytes, stream);
}

void Device::fill(void* to, std::uint8_t byte, std::size_t size_bytes, Stream& stream) {
  if (size_bytes == 0) return;
  if (GraphStream* graph = as_recording(stream)) return graph->fill(to, byte, size_bytes);
  enqueue_fill(to, byte, size_bytes, stream);
}

Module Device::build(std::string_view text, std::span<const std::string> kernels, const BuildOptions& options) {
  reclaimer_->unload_code_if_due();
  const BlockingSection blocking;
  Module module = load(text, kernels, options);
  void* handle = module.code.get();
  module.code = Owner(
      handle, [this, code = std::move(module.code)](void*) mutable { reclaimer_->release_code(std::move(code)); });
  return module;
}

void Device::refuse_blocks_at_once(Dim3 grid, Dim3 block) const {
  throw Error(
      ErrorKind::kBadRequest,
      fmt::format("the kernel waits for its whole grid, but {} cannot run {} blocks of {} threads at once; launch "
                  "at most `kernel.overloads[types].max_cooperative_grid_blocks(threads)` blocks, and loop "
                  "over the rest of the work",
                  name(), std::uint64_t{grid.x} * grid.y * grid.z, block.x * block.y * block.z));
}

void Device::launch(const Function& function, Dim3 grid, Dim3 block, std::size_t shared_bytes, Stream& stream,
                    Arguments arguments) {
  if (is_empty(grid) || is_empty(block)) return;
  if (exceeds(grid, kMaxGrid) || exceeds(block, kMaxBlock) ||
      block.x * block.y * block.z > function.attributes.max_threads_per_block ||
      shared_bytes > function.max_dynamic_shared_bytes) {
    refuse_launch(function, grid, block, shared_bytes);
  }
  if (GraphStream* graph = as_recording(stream)) return graph->launch(function, grid, block, shared_bytes, arguments);
  enqueue_launch(function, grid, block, shared_bytes, stream, arguments);
}

}  // namespace cudapy::runtime
