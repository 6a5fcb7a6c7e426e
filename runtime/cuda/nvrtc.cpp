#include "runtime/cuda/nvrtc.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <memory>

#include "common/stack.h"
#include "runtime/cache.h"
#include "runtime/cuda/nvrtc_library.h"
#include "runtime/error.h"
#include "runtime/system.h"
#include "runtime/threading.h"

namespace cudapy::runtime {
namespace {

constexpr int kOldestArchitectureOfNvrtc13 = 75;
constexpr int kImplausibleArchitecture = 200;
constexpr int kFirstWithMinimal = 12040;
constexpr int kFirstWithOwnCache = 12090;

int newest_major_for(int architecture) {
  return architecture < kOldestArchitectureOfNvrtc13 ? kOldestNvrtcMajor : kNewestNvrtcMajor;
}

// The flags that do not depend on NVRTC's version.
std::vector<std::string> flags_for(const BuildOptions& options) {
  std::vector<std::string> flags{"--std=c++17"};
  if (options.fastmath) flags.emplace_back("--use_fast_math");
  // The text says where to fuse, so that every form of a kernel rounds alike.
  const auto sets_fusing = [](const std::string& flag) { return flag.starts_with("--fmad="); };
  if (std::none_of(options.extra_flags.begin(), options.extra_flags.end(), sets_fusing))
    flags.emplace_back("--fmad=false");
  if (options.lineinfo) flags.emplace_back("-lineinfo");
  if (options.max_registers > 0) flags.push_back(fmt::format("--maxrregcount={}", options.max_registers));
  flags.insert(flags.end(), options.extra_flags.begin(), options.extra_flags.end());
  return flags;
}

bool knows(const Nvrtc& nvrtc, int architecture) {
  return std::binary_search(nvrtc.architectures.begin(), nvrtc.architectures.end(), architecture);
}

std::string describe_unknown(const Nvrtc& nvrtc, int architecture) {
  return fmt::format("NVRTC {}.{} cannot compile for sm_{}; it knows sm_{}", nvrtc.version / 1000,
                     nvrtc.version % 1000 / 10, architecture, fmt::join(nvrtc.architectures, ", sm_"));
}

// For a GPU that NVRTC does not know, PTX for the nearest older one, which the driver compiles.
std::string target_flag(const Nvrtc& nvrtc, int architecture, bool for_it_alone) {
  if (knows(nvrtc, architecture)) return fmt::format("-arch=sm_{}{}", architecture, for_it_alone ? "a" : "");
  const auto newer = std::upper_bound(nvrtc.architectures.begin(), nvrtc.architectures.end(), architecture);
  if (newer == nvrtc.architectures.begin()) {
    throw Error(ErrorKind::kEnvironment,
                describe_unknown(nvrtc, architecture) + ". Older GPUs need NVRTC 12: `pip install 'cudapy[cu12]'`");
  }
  // The first of its own generation is safer than a later one, which may be a Tegra's: sm_101 is no older than sm_103.
  const int generation = architecture / 10 * 10;
  return fmt::format("-arch=compute_{}", knows(nvrtc, generation) ? generation : *std::prev(newer));
}

// Only NVRTC knows how many bytes of parameters its version allows.
[[noreturn]] void refuse_text(const std::string& log) {
  const std::size_t overflow = log.find("parameter space overflowed (");
  if (overflow == std::string::npos) throw Error(ErrorKind::kRejected, "NVRTC refused the kernel:\n" + log);
  const std::size_t sizes = log.find('(', overflow) + 1;
  throw Error(ErrorKind::kBadRequest,
              fmt::format("the kernel's arguments and captured values are too large for a GPU ({}); pass large structs "
                          "and long tuples in arrays, and many arrays as the rows of one",
                          log.substr(sizes, log.find(')', sizes) - sizes)));
}

class Program {
 public:
  Program(const Nvrtc& nvrtc, std::string_view text) : nvrtc_(nvrtc) {
    check(nvrtc_.create_program(&program_, std::string(text).c_str(), "kernel.cu", 0, nullptr, nullptr));
  }
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { nvrtc_.destroy_program(&program_); }

  void compile(int architecture, bool for_it_alone, std::vector<std::string> flags) {
    flags.push_back(target_flag(nvrtc_, architecture, for_it_alone));
    if (nvrtc_.version >= kFirstWithMinimal) flags.emplace_back("--minimal");
    // Its own cache would start the driver, which a later fork could not survive.
    if (nvrtc_.version >= kFirstWithOwnCache) flags.emplace_back("--no-cache");
    std::vector<const char*> pointers;
    for (const std::string& flag : flags) pointers.push_back(flag.c_str());
    // It recurses on the kernel's nesting, on the caller's stack.
    const nvrtcResult result = with_stack(kTreeStackBytes, [&] {
      return nvrtc_.compile_program(program_, static_cast<int>(pointers.size()), pointers.data());
    });
    if (result == NVRTC_ERROR_COMPILATION) refuse_text(log());
    if (result == NVRTC_ERROR_INVALID_OPTION) throw Error(ErrorKind::kBadRequest, "NVRTC refused an option: " + log());
    if (result != NVRTC_SUCCESS) check(result, log());
  }

  std::string log() const { return until_nul(fetch(nvrtc_.get_log_size, nvrtc_.get_log)); }
  std::string ptx() const { return until_nul(fetch(nvrtc_.get_ptx_size, nvrtc_.get_ptx)); }
  std::string cubin() const { return fetch(nvrtc_.get_cubin_size, nvrtc_.get_cubin); }

 private:
  static std::string until_nul(const std::string& text) { return text.substr(0, text.find('\0')); }

  std::string fetch(decltype(Nvrtc::get_log_size) get_size, decltype(Nvrtc::get_log) get) const {
    std::size_t size_bytes = 0;
    check(get_size(program_, &size_bytes));
    std::string bytes(size_bytes, '\0');
    if (size_bytes != 0) check(get(program_, bytes.data()));
    return bytes;
  }

  void check(nvrtcResult result, std::string_view log = "") const {
    if (result == NVRTC_SUCCESS) return;
    throw Error(result == NVRTC_ERROR_OUT_OF_MEMORY ? ErrorKind::kOutOfMemory : ErrorKind::kEnvironment,
                fmt::format("the NVRTC at '{}' failed with {}; reinstall it if that goes on. {}", nvrtc_.path,
                            nvrtc_.get_error_string(result), log));
  }

  const Nvrtc& nvrtc_;
  nvrtcProgram program_ = nullptr;
};

// The 10 of "Used 10 registers", for the label " registers"; 0 if it is not there.
std::size_t number_before(std::string_view text, std::string_view label) {
  const std::size_t end = text.find(label);
  if (end == std::string_view::npos || end == 0) return 0;
  return leading_number(text.substr(text.find_last_not_of("0123456789", end - 1) + 1)).value_or(0);
}

std::vector<KernelResources> read_resources(std::string_view log) {
  constexpr std::string_view kHeading = "Compiling entry function '";
  std::vector<KernelResources> kernels;
  for (std::size_t at = log.find(kHeading); at != std::string_view::npos; at = log.find(kHeading)) {
    log.remove_prefix(at + kHeading.size());
    const std::string_view section = log.substr(0, log.find(kHeading));
    kernels.push_back({std::string(section.substr(0, section.find('\''))),
                       static_cast<int>(number_before(section, " registers")),
                       number_before(section, " bytes stack frame"), number_before(section, " bytes spill stores"),
                       number_before(section, " bytes smem")});
  }
  return kernels;
}

std::string nvrtc_for_gpu(int architecture, int driver_version) {
  return find_nvrtc(std::min(driver_version / 1000, newest_major_for(architecture)));
}

// For an architecture that the user named, which may be a slip.
const Nvrtc& nvrtc_for_target(int architecture) {
  std::string path = find_nvrtc(kNewestNvrtcMajor);
  if (architecture < load_nvrtc(path).architectures.front()) {
    try {
      path = find_nvrtc(kOldestNvrtcMajor);
    } catch (const Error&) {
      // The message below lists what the one that is there can do.
    }
  }
  const Nvrtc& nvrtc = load_nvrtc(path);
  const bool is_future = architecture > nvrtc.architectures.back() && architecture < kImplausibleArchitecture;
  if (!knows(nvrtc, architecture) && !is_future)
    throw Error(ErrorKind::kBadRequest, describe_unknown(nvrtc, architecture));
  return nvrtc;
}

}  // namespace

GpuCode compile_for_gpu(std::string_view text, int architecture, const BuildOptions& options, int driver_version) {
  const BlockingSection blocking;
  const Nvrtc& nvrtc =
      driver_version != 0 ? load_nvrtc(nvrtc_for_gpu(architecture, driver_version)) : nvrtc_for_target(architecture);
  std::vector<std::string> flags = flags_for(options);
  flags.emplace_back("--ptxas-options=-v");
  Program program(nvrtc, text);
  program.compile(architecture, options.for_one_architecture, std::move(flags));
  return {program.ptx(), program.cubin(), program.log(), read_resources(program.log())};
}

std::string loadable_gpu_image(std::string_view text, int architecture, int driver_version,
                               const BuildOptions& options) {
  const std::string path = nvrtc_for_gpu(architecture, driver_version);
  const std::vector<std::string> flags = flags_for(options);
  const std::string key = fmt::format("gpu sm_{}\n{}\n{}\n{}\n{}", architecture, file_identity(path), flags.size(),
                                      fmt::join(flags, "\n"), text);
  return cached_or(key, [&] {
    Program program(load_nvrtc(path), text);
    program.compile(architecture, options.for_one_architecture, flags);
    std::string cubin = program.cubin();
    return cubin.empty() ? program.ptx() : cubin;
  });
}

NvrtcInfo nvrtc_info() {
  const Nvrtc& nvrtc = load_nvrtc(find_nvrtc(kNewestNvrtcMajor));
  return {nvrtc.path, nvrtc.version, nvrtc.architectures};
}

}  // namespace cudapy::runtime
