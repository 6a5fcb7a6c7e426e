// CUDA C++ text to PTX and machine code. Needs no GPU and no driver.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/module.h"

namespace cudapy::runtime {

// A folder to search for NVRTC before the system's: one that holds the library, or NVIDIA's wheels under `nvidia/`
// (an entry of `sys.path`). Only remembers the name.
void add_nvrtc_folder(std::string folder);
// Adds the `site-packages` folders of the environment that the running program is installed in.
void add_nvrtc_folders_near_executable();

struct KernelResources {
  std::string name;
  int registers = 0;
  std::size_t stack_bytes = 0;
  std::size_t spill_bytes = 0;
  std::size_t shared_bytes = 0;
};

struct GpuCode {
  std::string ptx;
  std::string cubin;  // Empty for an architecture newer than NVRTC, and then so is `kernels`.
  std::string log;
  std::vector<KernelResources> kernels;
};

// `architecture` is 90 for sm_90. Uses no cache. Throws kRejected with the log, kBadRequest for an architecture that
// NVRTC does not know, and kEnvironment if there is no NVRTC. With a `driver_version` it is for a GPU that is there,
// and is built as `loadable_gpu_image` would.
GpuCode compile_for_gpu(std::string_view text, int architecture, const BuildOptions& options, int driver_version = 0);

// What the driver loads on that GPU: a CUBIN, or PTX if NVRTC does not know the GPU. A cache hit does not open NVRTC.
std::string loadable_gpu_image(std::string_view text, int architecture, int driver_version,
                               const BuildOptions& options);

struct NvrtcInfo {
  std::string path;
  int version = 0;  // 13000 for 13.0.
  std::vector<int> architectures;
};
NvrtcInfo nvrtc_info();

}  // namespace cudapy::runtime
