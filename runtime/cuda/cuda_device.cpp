#include "runtime/cuda/cuda_device.h"

#include <fmt/core.h>

#include "runtime/cuda/block_pool.h"
#include "runtime/cuda/context.h"
#include "runtime/cuda/cuda_event.h"
#include "runtime/cuda/cuda_graph.h"
#include "runtime/cuda/gpu_facts.h"
#include "runtime/cuda/nvrtc.h"
#include "runtime/cuda/staging.h"
#include "runtime/system.h"

namespace cudapy::runtime {
namespace {

// Up to this size the driver takes a copy of ordinary host memory without waiting for the stream.
constexpr std::size_t kInlineCopyBytes = 64 << 10;
// How long a wait asks about the whole stream, which is cheaper than an event but which other threads can keep busy.
constexpr std::int64_t kStreamQueryNs = 200'000;

Context primary_context(const Driver& driver, int ordinal) {
  Context context{&driver, nullptr, ordinal == 0};
  driver.check(driver.primary_ctx_retain, &context.handle, device_handle(driver, ordinal));
  return context;
}

class CudaDevice final : public Device {
 public:
  CudaDevice(const Driver& driver, int ordinal)
      : Device(fmt::format("gpu:{}", ordinal), ordinal),
        driver_(driver),
        context_(primary_context(driver, ordinal)),
        blocks_(*this, context_),
        staging_(context_) {
    const CurrentContext current(context_);
    Properties properties = gpu_properties(driver, ordinal);
    if (gpu_attribute(driver, ordinal, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0) {
      make_pool(properties.memory_bytes);
    }
    side_stream_ = make_stream(context_, CU_STREAM_NON_BLOCKING);
    start(std::move(properties));
  }

  ~CudaDevice() override { stop(); }

  std::shared_ptr<Stream> create_stream() override {
    const CurrentContext current(context_);
    const auto stream = make_stream(context_, CU_STREAM_DEFAULT);
    has_other_streams_ = true;
    return wrap_stream(reinterpret_cast<std::uintptr_t>(stream.get()), stream);
  }

  std::unique_ptr<Event> create_event(bool timing) override {
    return std::make_unique<CudaEvent>(*this, context_, timing);
  }

  std::shared_ptr<Allocation> register_host(void* data, std::size_t size_bytes, Owner owner) override {
    if (size_bytes == 0) return wrap_memory(data, 0, std::move(owner));
    struct Registered {
      Owner memory;
      Owner registration;  // Ends first.
    };
    const auto registered = std::make_shared<Registered>(Registered{std::move(owner), nullptr});
    const CurrentContext current(context_);
    const unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
    if (!driver_.check_unless(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, driver_.mem_host_register, data, size_bytes,
                              flags)) {
      throw Error(ErrorKind::kBadRequest, "this host memory, or a part of it, is already pinned; pin it only once");
    }
    registered->registration = own_pinned(context_, data, driver_.mem_host_unregister);
    CUdeviceptr mapped = 0;
    driver_.check(driver_.mem_host_get_device_pointer, &mapped, data, 0U);
    return wrap_memory(reinterpret_cast<void*>(mapped), size_bytes, registered);
  }

  void enqueue_copy_from_host(void* to, const void* host, std::size_t size_bytes, Stream& stream) override {
    const CurrentContext current(context_);
    const bool pageable = locate_pointer(driver_, host).pageable;
    const auto enqueue = [&] {
      driver_.check(driver_.memcpy_htod_async, device_pointer(to), host, size_bytes, stream_handle(stream));
    };
    if (pageable && size_bytes <= kInlineCopyBytes) return enqueue();
    copy_and_wait(to, host, size_bytes, stream, Staging::Direction::kToDevice, pageable, enqueue);
  }

  void copy_to_host(void* host, const void* from, std::size_t size_bytes, Stream& stream) override {
    if (size_bytes == 0) return stream.wait();
    const CurrentContext current(context_);
    const bool pageable = size_bytes >= Staging::kWorthwhileBytes && locate_pointer(driver_, host).pageable;
    copy_and_wait(host, from, size_bytes, stream, Staging::Direction::kToHost, pageable, [&] {
      driver_.check(driver_.memcpy_dtoh_async, host, device_pointer(from), size_bytes, stream_handle(stream));
    });
  }

  void enqueue_copy(void* to, const void* from, std::size_t size_bytes, Stream& stream) override {
    const CurrentContext current(context_);
    driver_.check(driver_.memcpy_async, device_pointer(to), device_pointer(from), size_bytes, stream_handle(stream));
  }

  void enqueue_fill(void* to, std::uint8_t byte, std::size_t size_bytes, Stream& stream) override {
    const CurrentContext current(context_);
    driver_.check(driver_.memset_d8_async, device_pointer(to), byte, size_bytes, stream_handle(stream));
  }

  std::size_t reserve_stack(std::size_t size_bytes) override {
    const CurrentContext current(context_);
    if (const std::size_t limit = stack_limit(); limit >= size_bytes) return limit;
    synchronize();
    if (set_stack_limit(size_bytes) == CUDA_ERROR_OUT_OF_MEMORY) trim();
    const CUresult result = set_stack_limit(size_bytes);
    if (result == CUDA_SUCCESS) return stack_limit();
    if (result != CUDA_ERROR_OUT_OF_MEMORY && result != CUDA_ERROR_INVALID_VALUE) {
      driver_.fail(driver_.ctx_set_limit.name, result);
    }
    const int threads = properties().processors * properties().max_threads_per_processor;
    throw Error(result == CUDA_ERROR_OUT_OF_MEMORY ? ErrorKind::kOutOfMemory : ErrorKind::kBadRequest,
                fmt::format("{} cannot give a stack of {} to each of the {} threads that it runs at once; lower "
                            "stack_bytes",
                            name(), describe_bytes(size_bytes), threads));
  }

  void enqueue_launch(const Function& function, Dim3 grid, Dim3 block, std::size_t shared_bytes, Stream& stream,
                      Arguments arguments) override {
    const auto handle = static_cast<CUfunction>(function.handle);
    const CurrentContext current(context_);
    if (shared_bytes + function.attributes.static_shared_bytes > kPlainSharedBytes) {
      driver_.check(driver_.func_set_attribute, handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                    static_cast<int>(function.max_dynamic_shared_bytes));
    }
    if (arguments.all_at_once) {
      const bool fits =
          driver_.launch_cooperative_kernel.call != nullptr &&
          driver_.check_unless(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, driver_.launch_cooperative_kernel, handle,
                               grid.x, grid.y, grid.z, block.x, block.y, block.z, static_cast<unsigned>(shared_bytes),
                               stream_handle(stream), arguments.values);
      if (!fits) refuse_blocks_at_once(grid, block);
      return;
    }
    driver_.check(driver_.launch_kernel, handle, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                  static_cast<unsigned>(shared_bytes), stream_handle(stream), arguments.values, nullptr);
  }

  void set_limit(CUlimit which, std::size_t value) {
    synchronize();
    const CurrentContext current(context_);
    driver_.check(driver_.ctx_set_limit, which, value);
  }

 private:
  bool usable() const override { return !driver_.inherited(); }

  bool stream_done(Stream& stream) override {
    const CurrentContext current(context_);
    const OutsideCapture outside(driver_);
    return query(stream);
  }

  bool query(Stream& stream) const {
    const CurrentContext current(context_);
    return driver_.check_unless(CUDA_ERROR_NOT_READY, driver_.stream_query, stream_handle(stream));
  }

  void wait_for_stream(Stream& stream) override {
    // Only work queued on the default stream is sure to wait for the other blocking streams.
    if (stream.handle() != 0 || !has_other_streams_) {
      if (query(stream)) return;
      const BlockingSection blocking;
      const CurrentContext current(context_);
      for (const std::int64_t end = now_ns() + kStreamQueryNs; now_ns() < end;) {
        if (query(stream)) return;
      }
    }
    wait_for_event_on(stream);
  }

  void wait_for_event_on(Stream& stream) {
    CudaEvent end(*this, context_, /*timing=*/false);
    end.record(stream);
    end.wait();
  }

  void wait_for_all() override {
    const BlockingSection blocking;
    wait_for_stream(default_stream());
    const CurrentContext current(context_);
    driver_.check(driver_.ctx_synchronize);  // For other libraries' non-blocking streams.
    blocks_.shrink_to(properties().memory_bytes / kPoolKeepsOneIn);
  }

  bool is_capturing(Stream& stream) override {
    const CurrentContext current(context_);
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    // While a blocking stream is captured, any use of the default stream would spoil that capture.
    const bool answered = driver_.check_unless(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, driver_.stream_is_capturing,
                                               stream_handle(stream), &capture);
    return !answered || capture != CU_STREAM_CAPTURE_STATUS_NONE;
  }

  void* try_allocate(std::size_t size_bytes, Stream& stream) override {
    const CurrentContext current(context_);
    if (size_bytes > properties().memory_bytes) return nullptr;
    if (!pool_) return blocks_.try_allocate(size_bytes, stream);
    CUdeviceptr data = 0;
    const bool made = driver_.check_unless(CUDA_ERROR_OUT_OF_MEMORY, driver_.mem_alloc_from_pool_async, &data,
                                           size_bytes, pool_, stream_handle(stream));
    return made ? reinterpret_cast<void*>(data) : nullptr;
  }

  Owner try_allocate_host(std::size_t size_bytes) override {
    const BlockingSection blocking;
    const CurrentContext current(context_);
    return size_bytes > host_memory_bytes_ ? nullptr : try_make_pinned(context_, size_bytes);
  }

  void free(void* data, std::size_t size_bytes, Stream& stream) override {
    const CurrentContext current(context_);
    const OutsideCapture outside(driver_);
    if (pool_) return driver_.check(driver_.mem_free_async, device_pointer(data), stream_handle(stream));
    blocks_.put_back(data, size_bytes, stream);
  }

  void trim_pool() override {
    const CurrentContext current(context_);
    if (pool_) driver_.check(driver_.mem_pool_trim_to, pool_, std::size_t{0});
    blocks_.shrink_to(0);
  }

  std::size_t free_bytes() override {
    const CurrentContext current(context_);
    std::size_t available = 0;
    std::size_t total = 0;
    driver_.check(driver_.mem_get_info, &available, &total);
    return available;
  }

  void copy_now(void* to, const void* from, std::size_t size_bytes) override {
    const CurrentContext current(context_);
    driver_.check(driver_.memcpy_async, device_pointer(to), device_pointer(from), size_bytes, side_stream_.get());
    driver_.check(driver_.stream_synchronize, side_stream_.get());
  }

  Module load(std::string_view text, std::span<const std::string> kernels, const BuildOptions& options) override {
    if (!usable()) fail_in_forked_child();
    const std::string image = loadable_gpu_image(text, properties().architecture, driver_.version, options);
    const CurrentContext current(context_);
    CUmodule handle = nullptr;
    if (!driver_.check_unless(CUDA_ERROR_OUT_OF_MEMORY, driver_.module_load_data, &handle, image.c_str())) {
      trim();
      driver_.check(driver_.module_load_data, &handle, image.c_str());
    }
    Module module{.code = own(context_, handle, driver_.module_unload)};
    for (const std::string& kernel : kernels) {
      const std::optional<Function> function = find_kernel(module, kernel);
      if (!function) {
        throw Error(ErrorKind::kRejected, fmt::format("the text has no extern \"C\" kernel called {}", kernel));
      }
      module.functions.push_back(*function);
    }
    return module;
  }

  // The wait comes first, because the driver's own, inside a copy, could not be interrupted.
  template <typename Enqueue>
  void copy_and_wait(void* to, const void* from, std::size_t size_bytes, Stream& stream, Staging::Direction direction,
                     bool pageable, Enqueue enqueue) {
    stream.wait();
    const BlockingSection blocking;
    if (pageable && size_bytes >= Staging::kWorthwhileBytes) {
      // Staging is in no stream's order, and the default stream also stands for other libraries' blocking ones.
      wait_for_event_on(stream);
      if (staging_.copy(to, from, size_bytes, direction)) return;
    }
    enqueue();
    driver_.check(driver_.stream_synchronize, stream_handle(stream));
  }

  Step compile_graph(const Step& work) override { return compile_cuda_graph(*this, context_, work); }

  std::span<std::byte> find_variable(const Module& module, const std::string& name) override {
    const CurrentContext current(context_);
    CUdeviceptr address = 0;
    std::size_t size_bytes = 0;
    const bool found = driver_.module_get_global.call &&
                       driver_.check_unless(CUDA_ERROR_NOT_FOUND, driver_.module_get_global, &address, &size_bytes,
                                            static_cast<CUmodule>(module.code.get()), name.c_str());
    return {reinterpret_cast<std::byte*>(address), found ? size_bytes : 0};
  }

  std::optional<Function> find_kernel(const Module& module, const std::string& kernel) override {
    const CurrentContext current(context_);
    CUfunction handle = nullptr;
    if (!driver_.check_unless(CUDA_ERROR_NOT_FOUND, driver_.module_get_function, &handle,
                              static_cast<CUmodule>(module.code.get()), kernel.c_str())) {
      return std::nullopt;
    }
    const auto read = [&](CUfunction_attribute which) {
      int value = 0;
      driver_.check(driver_.func_get_attribute, &value, which, handle);
      return static_cast<unsigned>(value);
    };
    const FunctionAttributes attributes{
        .registers = static_cast<int>(read(CU_FUNC_ATTRIBUTE_NUM_REGS)),
        .max_threads_per_block = read(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .local_bytes = read(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
        .static_shared_bytes = read(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
    };
    return Function{kernel, handle, attributes, properties().max_shared_bytes - attributes.static_shared_bytes};
  }

  // Our own pool, since the default one and its threshold are shared with other libraries. Like the context, it stays.
  void make_pool(std::size_t memory_bytes) {
    CUmemPoolProps settings{};
    settings.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    settings.handleTypes = CU_MEM_HANDLE_TYPE_NONE;
    settings.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    settings.location.id = ordinal();
    CUmemoryPool pool = nullptr;
    if (driver_.mem_pool_create.call(&pool, &settings) != CUDA_SUCCESS) return;  // As under a cap on address space.
    pool_ = pool;
    cuuint64_t threshold = memory_bytes / kPoolKeepsOneIn;
    driver_.check(driver_.mem_pool_set_attribute, pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold);
  }

  std::size_t stack_limit() const {
    std::size_t size_bytes = 0;
    driver_.check(driver_.ctx_get_limit, &size_bytes, CU_LIMIT_STACK_SIZE);
    return size_bytes;
  }

  // Never lowers what another thread has just raised.
  CUresult set_stack_limit(std::size_t size_bytes) const {
    const SetupLock lock;
    return stack_limit() >= size_bytes ? CUDA_SUCCESS : driver_.ctx_set_limit.call(CU_LIMIT_STACK_SIZE, size_bytes);
  }

  const Driver& driver_;
  Context context_;
  CUmemoryPool pool_ = nullptr;  // Null where the driver has no pools; `blocks_` serves there.
  BlockPool blocks_;
  std::shared_ptr<CUstream_st> side_stream_;
  std::atomic<bool> has_other_streams_ = false;
  std::size_t host_memory_bytes_ = usable_memory_bytes();
  Staging staging_;
};

}  // namespace

std::unique_ptr<Device> make_cuda_device(const Driver& driver, int ordinal) {
  return std::make_unique<CudaDevice>(driver, ordinal);
}

void set_context_limit(Device& gpu, int which, std::size_t value) {
  if (which == CU_LIMIT_STACK_SIZE) {
    gpu.reserve_stack(value);
  } else {
    dynamic_cast<CudaDevice&>(gpu).set_limit(static_cast<CUlimit>(which), value);
  }
}

}  // namespace cudapy::runtime
