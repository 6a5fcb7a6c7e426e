#include "tests/cpp/runtime/fake_driver.h"

#include <cstring>
#include <list>
#include <map>
#include <memory>
#include <mutex>

namespace cudapy::runtime::fake {
namespace {

struct Operation {
  std::vector<std::shared_ptr<Operation>> after;
  std::function<void()> action;
  bool is_kernel = false;
  bool done = false;
};
using Point = std::shared_ptr<Operation>;

struct Queue {
  bool blocking = true;
  Point last;
};

struct Memory {
  std::vector<char> bytes;
  CUmemorytype type;
  bool live;
};

struct Machine {
  Gpu gpu;
  std::list<Queue> queues{1};  // The legacy stream first.
  std::list<Point> events;
  std::list<Memory> memory;
  std::size_t stack_bytes = 1024;
  int dynamic_shared_limit = 48 << 10;
};

Machine machine;
std::recursive_mutex mutex;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
const auto kPrimary = reinterpret_cast<CUcontext>(&machine);

void require(bool rule, const std::string& broken) {
  if (!rule) machine.gpu.violations.push_back(broken);
}

Queue& queue_of(CUstream stream) { return stream ? *reinterpret_cast<Queue*>(stream) : machine.queues.front(); }

Point& point_of(CUevent event) { return *reinterpret_cast<Point*>(event); }

bool blocking_stream_is_captured() { return machine.gpu.capturing && queue_of(machine.gpu.capturing).blocking; }

Point enqueue(CUstream stream, std::function<void()> action = nullptr) {
  require(stream ? stream != machine.gpu.capturing : !blocking_stream_is_captured(), "work went into a capture");
  Queue& queue = queue_of(stream);
  auto operation = std::make_shared<Operation>(Operation{{queue.last}, std::move(action)});
  for (const Queue& other : machine.queues) {
    if (stream ? queue.blocking && &other == &queue_of(nullptr) : other.blocking)
      operation->after.push_back(other.last);
  }
  return queue.last = operation;
}

bool run(const Point& point) {
  if (!point || point->done) return true;
  for (const Point& earlier : point->after) {
    if (!run(earlier)) return false;
  }
  if (point->is_kernel && machine.gpu.is_stuck && machine.gpu.is_stuck()) return false;
  if (point->action) point->action();
  point->after.clear();
  return point->done = true;
}

void unsafe_in_capture() {
  require(!machine.gpu.capturing || capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED, "a call spoiled a capture");
}

CUresult query(const Point& point) {
  unsafe_in_capture();
  return run(point) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

void block_on(const Point& point) {
  require(run(point), "a wait that cannot be interrupted met a kernel that does not end");
}

Memory* memory_at(CUdeviceptr address) {
  for (Memory& memory : machine.memory) {
    if (address - reinterpret_cast<CUdeviceptr>(memory.bytes.data()) < memory.bytes.size()) return &memory;
  }
  return nullptr;
}

char* touch(CUdeviceptr address) {
  const Memory* memory = memory_at(address);
  require(memory && memory->live, "memory was used outside its life");
  return reinterpret_cast<char*>(address);
}

CUdeviceptr make_memory(std::size_t size_bytes, CUmemorytype type, bool live) {
  require(size_bytes > 0, "an empty allocation");
  machine.memory.push_back({std::vector<char>(size_bytes, '?'), type, live});
  return reinterpret_cast<CUdeviceptr>(machine.memory.back().bytes.data());
}

CUresult allocate(CUdeviceptr* address, std::size_t size_bytes, bool live) {
  if (machine.gpu.used_bytes + size_bytes > machine.gpu.memory_bytes) return CUDA_ERROR_OUT_OF_MEMORY;
  machine.gpu.used_bytes += size_bytes;
  *address = make_memory(size_bytes, CU_MEMORYTYPE_DEVICE, live);
  return CUDA_SUCCESS;
}

void release(CUdeviceptr address) {
  touch(address);
  Memory& memory = *memory_at(address);
  memory.live = false;
  if (memory.type == CU_MEMORYTYPE_DEVICE) machine.gpu.used_bytes -= memory.bytes.size();
}

CUdeviceptr address_of(const void* data) { return reinterpret_cast<CUdeviceptr>(data); }

void copy(CUdeviceptr to, CUdeviceptr from, std::size_t size_bytes, CUstream stream) {
  enqueue(stream, [=] { std::memcpy(touch(to), touch(from), size_bytes); });
}

int device_attribute(CUdevice_attribute which) {
  switch (which) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return machine.gpu.architecture_major;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return 0;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: return machine.gpu.has_pools;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return 227 << 10;
    default: return 16;
  }
}

int function_attribute(CUfunction_attribute which) {
  switch (which) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return 512;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return 1024;
    default: return 128;
  }
}

using Symbols = std::map<std::string, void*>;

// Wraps a body, which may leave out its result, as a function with the signature that cuda.h gives.
template <bool kNeedsContext, typename Body, typename... Values>
void* wrap(CUresult (*)(Values...), Body) {
  CUresult (*function)(Values...) = [](Values... values) {
    const std::lock_guard lock(mutex);
    if (kNeedsContext && (contexts().empty() || contexts().back() != kPrimary)) {
      require(false, "a call without our context");
      return CUDA_ERROR_INVALID_CONTEXT;
    }
    if constexpr (std::is_void_v<decltype(Body()(values...))>) {
      Body()(values...);
      return CUDA_SUCCESS;
    } else {
      return static_cast<CUresult>(Body()(values...));
    }
  };
  return reinterpret_cast<void*>(function);
}

#define ANYWHERE(name, ...) symbols[#name] = wrap<false>(static_cast<decltype(&::name)>(nullptr), [] __VA_ARGS__)
#define IN_CONTEXT(name, ...) symbols[#name] = wrap<true>(static_cast<decltype(&::name)>(nullptr), [] __VA_ARGS__)

// clang-format off
void add_devices(Symbols& symbols) {
  ANYWHERE(cuInit, (unsigned) { return machine.gpu.init_result; });
  ANYWHERE(cuDriverGetVersion, (int* version) { *version = machine.gpu.version; });
  ANYWHERE(cuGetErrorName, (CUresult, const char** name) { *name = "CUDA_ERROR_FAKE"; });
  ANYWHERE(cuGetErrorString, (CUresult, const char** text) { *text = nullptr; });
  ANYWHERE(cuDeviceGetCount, (int* count) { *count = 1; });
  ANYWHERE(cuDeviceGet, (CUdevice* device, int ordinal) { *device = ordinal; });
  ANYWHERE(cuDeviceGetName, (char* name, int size, CUdevice) { std::strncpy(name, "Fake GPU", size); });
  ANYWHERE(cuDeviceGetAttribute, (int* value, auto which, CUdevice) { *value = device_attribute(which); });
  ANYWHERE(cuDeviceTotalMem_v2, (size_t* size, CUdevice) { *size = machine.gpu.memory_bytes; });
  ANYWHERE(cuDevicePrimaryCtxRetain, (CUcontext* context, CUdevice) { *context = kPrimary; });
  ANYWHERE(cuCtxGetCurrent, (CUcontext* context) { *context = contexts().empty() ? nullptr : contexts().back(); });
  ANYWHERE(cuCtxPushCurrent_v2, (CUcontext context) { contexts().push_back(context); });
  IN_CONTEXT(cuCtxPopCurrent_v2, (CUcontext*) { contexts().pop_back(); });
  IN_CONTEXT(cuCtxSynchronize, () { for (const Queue& queue : machine.queues) block_on(queue.last); });
  IN_CONTEXT(cuCtxGetLimit, (size_t* size, CUlimit) { *size = machine.stack_bytes; });
  IN_CONTEXT(cuCtxSetLimit, (CUlimit, size_t size) {
    if (size > 512 << 10) return CUDA_ERROR_INVALID_VALUE;
    machine.stack_bytes = size;
    return CUDA_SUCCESS;
  });
}

void add_streams(Symbols& symbols) {
  IN_CONTEXT(cuStreamCreate, (CUstream* stream, unsigned flags) {
    *stream = reinterpret_cast<CUstream>(&machine.queues.emplace_back(Queue{flags != CU_STREAM_NON_BLOCKING}));
    ++machine.gpu.live_handles;
  });
  IN_CONTEXT(cuStreamDestroy_v2, (CUstream) { --machine.gpu.live_handles; });
  IN_CONTEXT(cuStreamQuery, (CUstream stream) { return query(queue_of(stream).last); });
  IN_CONTEXT(cuStreamSynchronize, (CUstream stream) { block_on(queue_of(stream).last); });
  IN_CONTEXT(cuStreamWaitEvent, (CUstream stream, CUevent event, unsigned) {
    enqueue(stream)->after.push_back(point_of(event));
  });
  IN_CONTEXT(cuStreamIsCapturing, (CUstream stream, CUstreamCaptureStatus* status) {
    *status = stream && stream == machine.gpu.capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return !stream && blocking_stream_is_captured() ? CUDA_ERROR_STREAM_CAPTURE_IMPLICIT : CUDA_SUCCESS;
  });
  ANYWHERE(cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode* mode) { std::swap(*mode, capture_mode); });
  IN_CONTEXT(cuEventCreate, (CUevent* event, unsigned) {
    *event = reinterpret_cast<CUevent>(&machine.events.emplace_back());
    ++machine.gpu.live_handles;
  });
  IN_CONTEXT(cuEventDestroy_v2, (CUevent) { --machine.gpu.live_handles; });
  IN_CONTEXT(cuEventRecord, (CUevent event, CUstream stream) { point_of(event) = enqueue(stream); });
  IN_CONTEXT(cuEventQuery, (CUevent event) { return query(point_of(event)); });
  IN_CONTEXT(cuEventElapsedTime, (float*, CUevent, CUevent) { return CUDA_ERROR_INVALID_HANDLE; });
}

void add_memory(Symbols& symbols) {
  IN_CONTEXT(cuMemAlloc_v2, (CUdeviceptr* address, size_t size) { return allocate(address, size, true); });
  IN_CONTEXT(cuMemFree_v2, (CUdeviceptr address) {
    for (const Queue& queue : machine.queues) block_on(queue.last);
    release(address);
  });
  IN_CONTEXT(cuMemGetInfo_v2, (size_t* free, size_t*) { *free = machine.gpu.memory_bytes - machine.gpu.used_bytes; });
  IN_CONTEXT(cuMemPoolCreate, (CUmemoryPool* pool, auto) { *pool = reinterpret_cast<CUmemoryPool>(&machine); });
  IN_CONTEXT(cuMemPoolSetAttribute, (auto...) {});
  IN_CONTEXT(cuMemPoolTrimTo, (auto...) {});
  IN_CONTEXT(cuMemAllocFromPoolAsync, (CUdeviceptr* address, size_t size, CUmemoryPool, CUstream stream) {
    const CUresult result = allocate(address, size, false);
    if (result == CUDA_SUCCESS) enqueue(stream, [memory = memory_at(*address)] { memory->live = true; });
    return result;
  });
  IN_CONTEXT(cuMemFreeAsync, (CUdeviceptr address, CUstream stream) {
    unsafe_in_capture();
    enqueue(stream, [=] { release(address); });
  });
  IN_CONTEXT(cuMemHostAlloc, (void** data, size_t size, unsigned) {
    *data = reinterpret_cast<void*>(make_memory(size, CU_MEMORYTYPE_HOST, true));
  });
  IN_CONTEXT(cuMemFreeHost, (void* data) { release(address_of(data)); });
  IN_CONTEXT(cuMemHostRegister_v2, (auto...) { ++machine.gpu.live_handles; });
  IN_CONTEXT(cuMemHostUnregister, (void*) { --machine.gpu.live_handles; });
  IN_CONTEXT(cuMemHostGetDevicePointer_v2, (CUdeviceptr* address, void* data, unsigned) { *address = address_of(data); });
  ANYWHERE(cuPointerGetAttributes, (unsigned, auto, void** results, CUdeviceptr address) {
    const Memory* memory = memory_at(address);
    *static_cast<unsigned*>(results[0]) = memory ? memory->type : 0;
    *static_cast<int*>(results[1]) = memory ? 0 : -2;
  });
}

void add_work(Symbols& symbols) {
  IN_CONTEXT(cuMemcpyAsync, (auto... values) { copy(values...); });
  IN_CONTEXT(cuMemcpyHtoDAsync_v2, (CUdeviceptr to, const void* from, size_t size, CUstream stream) {
    if (memory_at(address_of(from))) return copy(to, address_of(from), size, stream);
    if (size > 64 << 10) block_on(queue_of(stream).last);
    enqueue(stream, [to, staged = std::string(static_cast<const char*>(from), size)] { staged.copy(touch(to), staged.size()); });
  });
  IN_CONTEXT(cuMemcpyDtoHAsync_v2, (void* to, CUdeviceptr from, size_t size, CUstream stream) {
    const Point point = enqueue(stream, [=] { std::memcpy(to, touch(from), size); });
    if (!memory_at(address_of(to))) block_on(point);
  });
  IN_CONTEXT(cuMemsetD8Async, (CUdeviceptr to, unsigned char byte, size_t size, CUstream stream) {
    enqueue(stream, [=] { std::memset(touch(to), byte, size); });
  });
  IN_CONTEXT(cuModuleLoadData, (CUmodule* module, const void* image) {
    machine.gpu.last_image = static_cast<const char*>(image);
    *module = reinterpret_cast<CUmodule>(&machine);
    ++machine.gpu.modules;
  });
  IN_CONTEXT(cuModuleUnload, (CUmodule) { --machine.gpu.modules; });
  IN_CONTEXT(cuModuleGetFunction, (auto...) {});
  IN_CONTEXT(cuFuncGetAttribute, (int* value, auto which, CUfunction) { *value = function_attribute(which); });
  IN_CONTEXT(cuFuncSetAttribute, (CUfunction, auto, int size) {
    require(size + 1024 <= 227 << 10, "an opt-in past the device's shared memory");
    machine.dynamic_shared_limit = size + 1024;
  });
  IN_CONTEXT(cuLaunchKernel, (CUfunction, unsigned x, unsigned y, unsigned z, auto, auto, auto, unsigned shared,
                              CUstream stream, void** arguments, void** extra) {
    require(x != 0 && y != 0 && z != 0 && !extra, "a malformed launch");
    require(static_cast<int>(shared) + 1024 <= machine.dynamic_shared_limit, "shared memory without the opt-in");
    enqueue(stream, [address = *static_cast<CUdeviceptr*>(arguments[0]), kernel = machine.gpu.kernel] {
      char* data = touch(address);
      if (kernel) kernel(data);
    })->is_kernel = true;
    return machine.gpu.launch_result;
  });
}
// clang-format on

}  // namespace

Gpu& reset() {
  machine = {};
  return machine.gpu;
}

void* find_symbol(const char* name) {
  static Symbols symbols;
  if (symbols.empty()) {
    for (const auto add : {add_devices, add_streams, add_memory, add_work}) add(symbols);
  }
  return name == machine.gpu.missing_symbol ? nullptr : symbols[name];
}

std::vector<CUcontext>& contexts() {
  thread_local std::vector<CUcontext> stack;
  return stack;
}

CUstream foreign_stream(bool blocking) {
  return reinterpret_cast<CUstream>(&machine.queues.emplace_back(Queue{blocking}));
}

}  // namespace cudapy::runtime::fake
