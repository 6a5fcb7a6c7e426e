// The CUDA driver, as a table of functions.
#pragma once

#include <cuda.h>

#include <atomic>
#include <optional>

// Each function by its exported name. A name without its suffix is an older ABI, often with 32-bit sizes. All of these
// exist in every 12.0 driver, and all take stream 0 to be the legacy stream.
#define CUDAPY_DRIVER_FUNCTIONS(X)                             \
  X(init, cuInit)                                              \
  X(driver_get_version, cuDriverGetVersion)                    \
  X(get_error_name, cuGetErrorName)                            \
  X(get_error_string, cuGetErrorString)                        \
  X(device_get_count, cuDeviceGetCount)                        \
  X(device_get, cuDeviceGet)                                   \
  X(device_get_name, cuDeviceGetName)                          \
  X(device_get_attribute, cuDeviceGetAttribute)                \
  X(device_total_mem, cuDeviceTotalMem_v2)                     \
  X(primary_ctx_retain, cuDevicePrimaryCtxRetain)              \
  X(ctx_get_current, cuCtxGetCurrent)                          \
  X(ctx_push_current, cuCtxPushCurrent_v2)                     \
  X(ctx_pop_current, cuCtxPopCurrent_v2)                       \
  X(ctx_synchronize, cuCtxSynchronize)                         \
  X(ctx_get_limit, cuCtxGetLimit)                              \
  X(ctx_set_limit, cuCtxSetLimit)                              \
  X(stream_create, cuStreamCreate)                             \
  X(stream_destroy, cuStreamDestroy_v2)                        \
  X(stream_query, cuStreamQuery)                               \
  X(stream_synchronize, cuStreamSynchronize)                   \
  X(stream_wait_event, cuStreamWaitEvent)                      \
  X(stream_is_capturing, cuStreamIsCapturing)                  \
  X(event_create, cuEventCreate)                               \
  X(event_destroy, cuEventDestroy_v2)                          \
  X(event_record, cuEventRecord)                               \
  X(event_query, cuEventQuery)                                 \
  X(event_elapsed_time, cuEventElapsedTime)                    \
  X(mem_alloc, cuMemAlloc_v2)                                  \
  X(mem_free, cuMemFree_v2)                                    \
  X(mem_get_info, cuMemGetInfo_v2)                             \
  X(mem_pool_create, cuMemPoolCreate)                          \
  X(mem_pool_set_attribute, cuMemPoolSetAttribute)             \
  X(mem_pool_trim_to, cuMemPoolTrimTo)                         \
  X(mem_alloc_from_pool_async, cuMemAllocFromPoolAsync)        \
  X(mem_free_async, cuMemFreeAsync)                            \
  X(mem_host_alloc, cuMemHostAlloc)                            \
  X(mem_free_host, cuMemFreeHost)                              \
  X(mem_host_register, cuMemHostRegister_v2)                   \
  X(mem_host_unregister, cuMemHostUnregister)                  \
  X(mem_host_get_device_pointer, cuMemHostGetDevicePointer_v2) \
  X(memcpy_async, cuMemcpyAsync)                               \
  X(memcpy_htod_async, cuMemcpyHtoDAsync_v2)                   \
  X(memcpy_dtoh_async, cuMemcpyDtoHAsync_v2)                   \
  X(memset_d8_async, cuMemsetD8Async)                          \
  X(pointer_get_attributes, cuPointerGetAttributes)            \
  X(module_load_data, cuModuleLoadData)                        \
  X(module_unload, cuModuleUnload)                             \
  X(module_get_function, cuModuleGetFunction)                  \
  X(func_get_attribute, cuFuncGetAttribute)                    \
  X(func_set_attribute, cuFuncSetAttribute)                    \
  X(launch_kernel, cuLaunchKernel)

// Kernels run without these, so they are null where a stand-in for the driver lacks them.
#define CUDAPY_OPTIONAL_DRIVER_FUNCTIONS(X)                   \
  X(module_get_global, cuModuleGetGlobal_v2)                  \
  X(launch_cooperative_kernel, cuLaunchCooperativeKernel)     \
  X(ctx_get_device, cuCtxGetDevice)                           \
  X(stream_get_ctx, cuStreamGetCtx)                           \
  X(stream_get_flags, cuStreamGetFlags)                       \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode) \
  X(stream_begin_capture, cuStreamBeginCapture_v2)            \
  X(stream_end_capture, cuStreamEndCapture)                   \
  X(graph_instantiate, cuGraphInstantiateWithFlags)           \
  X(graph_launch, cuGraphLaunch)                              \
  X(graph_exec_destroy, cuGraphExecDestroy)                   \
  X(graph_destroy, cuGraphDestroy)

namespace cudapy::runtime {

// One function of the table, which knows its name for messages.
template <typename Pointer>
struct DriverFunction {
  const char* name;
  Pointer call = nullptr;
};

struct Driver {
#define CUDAPY_DECLARE(member, symbol) DriverFunction<decltype(&::symbol)> member{#symbol};
  CUDAPY_DRIVER_FUNCTIONS(CUDAPY_DECLARE)
  CUDAPY_OPTIONAL_DRIVER_FUNCTIONS(CUDAPY_DECLARE)
#undef CUDAPY_DECLARE

  int version = 0;
  int gpu_count = 0;
  unsigned forks_at_start = 0;

  // How many forks lie between the first process and this one.
  static inline std::atomic<unsigned> forks = 0;
  // A driver that was started before a fork does not work in the child.
  bool inherited() const { return forks.load(std::memory_order_relaxed) != forks_at_start; }

  // Calls the function, and throws an Error if it fails.
  template <typename Pointer, typename... Values>
  void check(const DriverFunction<Pointer>& function, Values... values) const {
    if (const CUresult result = function.call(values...); result != CUDA_SUCCESS) fail(function.name, result);
  }

  // As `check`, but returns false for the one result `expected`.
  template <typename Pointer, typename... Values>
  bool check_unless(CUresult expected, const DriverFunction<Pointer>& function, Values... values) const {
    const CUresult result = function.call(values...);
    if (result != CUDA_SUCCESS && result != expected) fail(function.name, result);
    return result == CUDA_SUCCESS;
  }

  [[noreturn]] void fail(const char* function, CUresult result) const;
};

[[noreturn]] void fail_in_forked_child();

// Fills the table through `find_symbol`, and initialises the driver. Throws unless there is a GPU to use.
Driver start_driver(void* (*find_symbol)(const char* name));
// The one in libcuda.so.1, started at the first call.
const Driver& system_driver();
// Whether `system_driver` has failed because a parent process had started CUDA.
bool driver_was_lost_to_fork();

inline CUdevice device_handle(const Driver& driver, int ordinal) {
  CUdevice device = 0;
  driver.check(driver.device_get, &device, ordinal);
  return device;
}

inline CUdeviceptr device_pointer(const void* data) { return reinterpret_cast<CUdeviceptr>(data); }

struct PointerPlace {
  bool pageable = true;        // Ordinary host memory, unknown to the driver.
  std::optional<int> ordinal;  // The GPU that it was allocated or registered with.
};
PointerPlace locate_pointer(const Driver& driver, const void* data);

}  // namespace cudapy::runtime
