// Finding NVRTC, and loading it as a table of functions.
#pragma once

#include <nvrtc.h>

#include <string>
#include <vector>

#define CUDAPY_NVRTC_FUNCTIONS(X)                      \
  X(get_version, nvrtcVersion)                         \
  X(get_error_string, nvrtcGetErrorString)             \
  X(get_architecture_count, nvrtcGetNumSupportedArchs) \
  X(get_architectures, nvrtcGetSupportedArchs)         \
  X(create_program, nvrtcCreateProgram)                \
  X(destroy_program, nvrtcDestroyProgram)              \
  X(compile_program, nvrtcCompileProgram)              \
  X(get_log_size, nvrtcGetProgramLogSize)              \
  X(get_log, nvrtcGetProgramLog)                       \
  X(get_ptx_size, nvrtcGetPTXSize)                     \
  X(get_ptx, nvrtcGetPTX)                              \
  X(get_cubin_size, nvrtcGetCUBINSize)                 \
  X(get_cubin, nvrtcGetCUBIN)

namespace cudapy::runtime {

constexpr int kOldestNvrtcMajor = 12;
constexpr int kNewestNvrtcMajor = 13;

struct Nvrtc {
#define CUDAPY_DECLARE(member, symbol) decltype(&::symbol) member = nullptr;
  CUDAPY_NVRTC_FUNCTIONS(CUDAPY_DECLARE)
#undef CUDAPY_DECLARE

  std::string path;
  int version = 0;
  std::vector<int> architectures;  // Ascending.
};

// The path of an NVRTC no newer than `newest_major`. Opens it only if none of the usual folders has one.
std::string find_nvrtc(int newest_major);
// It stays loaded.
const Nvrtc& load_nvrtc(const std::string& path);

}  // namespace cudapy::runtime
