#include "runtime/cuda/driver.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <pthread.h>

#include <array>
#include <string>

#include "runtime/error.h"
#include "runtime/threading.h"

namespace cudapy::runtime {
namespace {

constexpr int kOldestDriver = 12000;
constexpr const char* kUpdateDriver = "install an NVIDIA driver of version 525 or later";

[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { ++Driver::forks; });

void* driver_library = nullptr;
std::atomic<const Driver*> started_driver = nullptr;
std::atomic<bool> lost_to_fork = false;

[[noreturn]] void fail_to_start(const std::string& message) { throw Error(ErrorKind::kEnvironment, message); }

// By number, since older headers lack some of the names.
std::string_view advice(CUresult result) {
  switch (static_cast<int>(result)) {
    case 2: return "The GPU's memory is full: drop arrays, or stop other programs that use it";
    case 34: return "The libcuda.so.1 that was found is a stub: take the toolkit's stubs folder out of LD_LIBRARY_PATH";
    case 46: return "The GPU is busy, or in exclusive mode: check nvidia-smi";
    case 209:
    case 222: return "The driver is older than NVRTC: update it, or install the NVRTC of its own CUDA version";
    case 803:
    case 804: return "The driver's library and its kernel module do not match: reboot, or reinstall the driver";
    case 226:
    case 700:
    case 702:
    case 710:
    case 714:
    case 715:
    case 716:
    case 717:
    case 718:
    case 719:
    case 721:
    case 810:
    case 911:
      return "An earlier kernel, of any library, has ruined the GPU's context, and the process must be restarted. If "
             "it had checked=False, run it with checks to find the line";
    case 900:
    case 901:
    case 906: return "This cannot be done while a CUDA graph is being captured: move it out of the capture";
    default: return "Check that nvidia-smi shows the GPU in good order";
  }
}

void check_version(Driver& driver) {
  if (!driver.driver_get_version.call)
    fail_to_start(fmt::format("libcuda.so.1 is not a CUDA driver; {}", kUpdateDriver));
  const bool known = driver.driver_get_version.call(&driver.version) == CUDA_SUCCESS;
  if (known && driver.version < kOldestDriver) {
    fail_to_start(fmt::format("the NVIDIA driver is too old: it supports CUDA {}.{}, and 12.0 is needed; {}",
                              driver.version / 1000, driver.version % 1000 / 10, kUpdateDriver));
  }
}

}  // namespace

void Driver::fail(const char* function, CUresult result) const {
  const char* name = nullptr;
  const char* meaning = nullptr;
  get_error_name.call(result, &name);
  get_error_string.call(result, &meaning);
  throw Error(result == CUDA_ERROR_OUT_OF_MEMORY ? ErrorKind::kOutOfMemory : ErrorKind::kEnvironment,
              fmt::format("{} failed with {} ({}: {}). {}", function, name ? name : "an error",
                          static_cast<int>(result), meaning ? meaning : "unknown", advice(result)));
}

void fail_in_forked_child() {
  throw Error(
      ErrorKind::kEnvironment,
      "the GPU cannot be used in a forked process whose parent had CUDA initialized before forking. Start workers "
      "with multiprocessing's 'spawn' or 'forkserver' method, fork before the first use of the GPU, or use "
      "`with cudapy.device('cpu'):` in the child");
}

Driver start_driver(void* (*find_symbol)(const char* name)) {
  Driver driver;
  const char* missing = nullptr;
  const auto resolve = [&](auto& function) {
    function.call = reinterpret_cast<decltype(function.call)>(find_symbol(function.name));
    if (!function.call) missing = function.name;
  };
#define CUDAPY_RESOLVE(member, symbol) resolve(driver.member);
  CUDAPY_OPTIONAL_DRIVER_FUNCTIONS(CUDAPY_RESOLVE)
  missing = nullptr;
  CUDAPY_DRIVER_FUNCTIONS(CUDAPY_RESOLVE)
#undef CUDAPY_RESOLVE
  check_version(driver);
  if (missing) fail_to_start(fmt::format("the NVIDIA driver lacks {}; {}", missing, kUpdateDriver));

  driver.forks_at_start = Driver::forks;
  const CUresult result = driver.init.call(0);
  if (result == CUDA_ERROR_NOT_INITIALIZED) {  // Another library started it in the parent.
    lost_to_fork = true;
    fail_in_forked_child();
  }
  if (result != CUDA_ERROR_NO_DEVICE) {
    if (result != CUDA_SUCCESS) driver.fail(driver.init.name, result);
    driver.check(driver.device_get_count, &driver.gpu_count);
  }
  if (driver.gpu_count == 0) fail_to_start("the NVIDIA driver finds no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
  return driver;
}

const Driver& system_driver() {
  if (!started_driver) {
    const SetupLock lock;
    if (!driver_library) driver_library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!driver_library) {
      fail_to_start(fmt::format("no NVIDIA driver was found ({}); to use a GPU, {}", dlerror(), kUpdateDriver));
    }
    if (!started_driver) {
      started_driver = new Driver(start_driver([](const char* name) { return dlsym(driver_library, name); }));
    }
  }
  const Driver& driver = *started_driver;
  if (driver.inherited()) {
    lost_to_fork = true;
    fail_in_forked_child();
  }
  return driver;
}

bool driver_was_lost_to_fork() { return lost_to_fork; }

PointerPlace locate_pointer(const Driver& driver, const void* data) {
  // The plural call succeeds on any pointer, and pool memory has an ordinal but no context.
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  unsigned memory_type = 0;
  int ordinal = -1;
  std::array<void*, 2> results{&memory_type, &ordinal};
  driver.check(driver.pointer_get_attributes, 2U, attributes.data(), results.data(), device_pointer(data));
  if (memory_type == 0) return {};
  return {false, ordinal >= 0 ? std::optional(ordinal) : std::nullopt};
}

}  // namespace cudapy::runtime
