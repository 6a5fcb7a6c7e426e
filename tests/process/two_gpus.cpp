// A libcuda with two GPUs whose kernels do nothing. GPU 0 is busy if BUSY is set, and is a V100 if OLD is.
// The test that builds it adds the driver's other functions, which only succeed.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

namespace {

// A context is the number of its GPU plus one.
thread_local std::vector<long> contexts;
std::map<char*, long> context_of_memory;

long current() { return contexts.empty() ? 0 : contexts.back(); }

template <typename T, typename Value>
int give(T* result, Value value) {
  *result = static_cast<T>(value);
  return 0;
}

int allocate(char** data, size_t size) {
  *data = static_cast<char*>(std::calloc(size, 1));
  context_of_memory[*data] = current();
  return 0;
}

int copy(void* to, const void* from, size_t size) {
  std::memcpy(to, from, size);
  return 0;
}

int attribute(int which, int gpu) {
  switch (which) {
    case 13: return 1000 + gpu;                              // The clock's rate.
    case 75: return gpu == 0 && std::getenv("OLD") ? 7 : 9;  // The compute capability.
    case 76:
    case 115: return 0;  // Memory pools.
    default: return 1024;
  }
}

}  // namespace

// clang-format off
extern "C" {
int cuDriverGetVersion(int* version) { return give(version, 13000); }
int cuDeviceGetCount(int* count) { return give(count, 2); }
int cuDeviceGet(int* gpu, int ordinal) { return give(gpu, ordinal); }
int cuDeviceGetName(char* name, int size, int gpu) { return std::snprintf(name, size, "Stand-in %d", gpu) < 0; }
int cuDeviceGetAttribute(int* value, int which, int gpu) { return give(value, attribute(which, gpu)); }
int cuDeviceTotalMem_v2(size_t* size, int) { return give(size, 1 << 30); }
int cuDevicePrimaryCtxRetain(long* context, int gpu) { return gpu == 0 && std::getenv("BUSY") ? 46 : give(context, gpu + 1); }
int cuCtxGetCurrent(long* context) { return give(context, current()); }
int cuCtxGetDevice(int* gpu) { return current() == 0 ? 201 : give(gpu, current() - 1); }
int cuCtxPushCurrent_v2(long context) { contexts.push_back(context); return 0; }
int cuCtxPopCurrent_v2(long*) { contexts.pop_back(); return 0; }
int cuStreamCreate(long** stream, unsigned) { return give(stream, new long(current())); }
int cuStreamGetCtx(const long* stream, long* context) { return give(context, *stream); }
int cuMemAlloc_v2(char** data, size_t size) { return allocate(data, size); }
int cuMemHostAlloc(char** data, size_t size, unsigned) { return allocate(data, size); }
int cuMemcpyAsync(void* to, const void* from, size_t size, void*) { return copy(to, from, size); }
int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t size, void*) { return copy(to, from, size); }
int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t size, void*) { return copy(to, from, size); }
int cuFuncGetAttribute(int* value, int which, void*) { return give(value, which == 0 ? 1024 : 0); }
int cuLaunchKernel() { return std::printf("launch on %ld\n", current() - 1) < 0 || std::fflush(stdout) != 0; }
// clang-format on

int cuPointerGetAttributes(unsigned, int*, int** results, char* address) {
  const auto found = context_of_memory.find(address);
  return found == context_of_memory.end() ? 0 : give(results[0], 2) + give(results[1], found->second - 1);
}
}
