#include "runtime/cuda/nvrtc_library.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <list>

#include "runtime/cuda/nvrtc.h"
#include "runtime/error.h"
#include "runtime/system.h"
#include "runtime/threading.h"

namespace cudapy::runtime {
namespace {

std::vector<std::string>& added_folders() {
  static auto& folders = *new std::vector<std::string>;
  return folders;
}

std::string library_name(int major) { return fmt::format("libnvrtc.so.{}", major); }

std::string how_to_install(int major) {
  return fmt::format(
      "install it with `pip install 'cudapy[cu{0}]'`, or set CUDAPY_NVRTC to the path of libnvrtc.so.{0}", major);
}

std::vector<std::string> folders_to_search() {
  std::vector<std::string> folders;
  {
    const StateLock lock;
    for (const std::string& folder : added_folders()) {
      folders.insert(folders.end(), {folder + "/nvidia/cu13/lib", folder + "/nvidia/cuda_nvrtc/lib", folder});
    }
  }
  for (std::string& folder : split(environment("LD_LIBRARY_PATH"), ':')) folders.push_back(std::move(folder));
  for (const std::string& root : {environment("CONDA_PREFIX"), environment("CUDA_HOME"), environment("CUDA_PATH"),
                                  std::string("/usr/local/cuda"), std::string("/opt/cuda")}) {
    if (!root.empty()) folders.insert(folders.end(), {root + "/lib64", root + "/lib"});
  }
  folders.insert(folders.end(), {"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64"});
  return folders;
}

std::string ask_dynamic_loader(int major) {
  void* library = dlopen(library_name(major).c_str(), RTLD_LAZY | RTLD_LOCAL);
  Dl_info found{};
  return library && dladdr(dlsym(library, "nvrtcVersion"), &found) != 0 ? found.dli_fname : "";
}

[[noreturn]] void fail_to_load(const std::string& path, std::string_view why) {
  throw Error(ErrorKind::kEnvironment,
              fmt::format("the NVRTC at '{}' cannot be used: {}. Version 12 or 13 is needed; {}", path, why,
                          how_to_install(kNewestNvrtcMajor)));
}

Nvrtc open_nvrtc(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (!library) fail_to_load(path, dlerror());
  Nvrtc nvrtc{.path = path};
  const auto resolve = [&](auto& function, const char* name) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(dlsym(library, name));
    if (!function) fail_to_load(path, fmt::format("it lacks {}", name));
  };
  int major = 0;
  int minor = 0;
  resolve(nvrtc.get_version, "nvrtcVersion");
  nvrtc.get_version(&major, &minor);
  if (major < kOldestNvrtcMajor) fail_to_load(path, fmt::format("version {}.{} is too old", major, minor));
  nvrtc.version = 1000 * major + 10 * minor;
#define CUDAPY_RESOLVE(member, symbol) resolve(nvrtc.member, #symbol);
  CUDAPY_NVRTC_FUNCTIONS(CUDAPY_RESOLVE)
#undef CUDAPY_RESOLVE

  // NVRTC opens its builtins by bare name, which finds the copy beside it only if that is loaded already.
  for (const std::string& folder : {parent_folder(path), parent_folder(real_path(path))}) {
    if (dlopen(fmt::format("{}/libnvrtc-builtins.so.{}.{}", folder, major, minor).c_str(), RTLD_LAZY | RTLD_LOCAL))
      break;
  }

  int count = 0;
  nvrtc.get_architecture_count(&count);
  if (count <= 0) fail_to_load(path, "it knows no GPU");
  nvrtc.architectures.resize(count);
  nvrtc.get_architectures(nvrtc.architectures.data());
  std::sort(nvrtc.architectures.begin(), nvrtc.architectures.end());
  return nvrtc;
}

// Opens the library only if its name does not tell.
int major_version_of(const std::string& path) {
  constexpr std::string_view kStem = "/libnvrtc.so.";
  const std::size_t stem = path.rfind(kStem);
  const auto named = stem == std::string::npos ? std::nullopt : leading_number(path.substr(stem + kStem.size()));
  return named ? static_cast<int>(*named) : load_nvrtc(path).version / 1000;
}

std::string chosen_nvrtc(const std::string& chosen, int newest_major) {
  std::string path = real_path(chosen);
  if (path.empty()) {
    throw Error(ErrorKind::kEnvironment,
                fmt::format("CUDAPY_NVRTC names '{}', which does not exist. Unset it, and if NVRTC is missing, {}",
                            chosen, how_to_install(newest_major)));
  }
  if (newest_major < kNewestNvrtcMajor && major_version_of(path) > newest_major) {
    throw Error(ErrorKind::kEnvironment,
                fmt::format("CUDAPY_NVRTC names NVRTC {}, but this GPU or its driver needs NVRTC {}. Unset it, and {}",
                            major_version_of(path), newest_major, how_to_install(newest_major)));
  }
  return path;
}

}  // namespace

void add_nvrtc_folder(std::string folder) {
  const StateLock lock;
  auto& folders = added_folders();
  if (!folder.empty() && std::find(folders.begin(), folders.end(), folder) == folders.end()) {
    folders.push_back(std::move(folder));
  }
}

void add_nvrtc_folders_near_executable() {
  const std::string prefix = parent_folder(parent_folder(real_path("/proc/self/exe")));
  for (std::string& folder : matching_paths(prefix, "lib*/python3*/*-packages")) add_nvrtc_folder(std::move(folder));
  add_nvrtc_folder(prefix);  // As `pip install --target` lays it out.
  add_nvrtc_folder(prefix + "/lib");
}

std::string find_nvrtc(int newest_major) {
  if (const std::string chosen = environment("CUDAPY_NVRTC"); !chosen.empty()) {
    return chosen_nvrtc(chosen, newest_major);
  }
  for (const std::string& folder : folders_to_search()) {
    for (int major = newest_major; major >= kOldestNvrtcMajor; --major) {
      if (std::string path = folder + "/" + library_name(major); access(path.c_str(), R_OK) == 0) return path;
    }
  }
  for (int major = newest_major; major >= kOldestNvrtcMajor; --major) {
    if (std::string path = ask_dynamic_loader(major); !path.empty()) return path;
  }
  const char* wanted = newest_major < kNewestNvrtcMajor ? "12, which this GPU or its driver needs," : "12 or 13";
  throw Error(ErrorKind::kEnvironment,
              fmt::format("NVIDIA's compiler NVRTC {} was not found; {}", wanted, how_to_install(newest_major)));
}

const Nvrtc& load_nvrtc(const std::string& path) {
  const SetupLock lock;
  static auto& loaded = *new std::list<Nvrtc>;
  const auto found = std::find_if(loaded.begin(), loaded.end(), [&](const Nvrtc& nvrtc) { return nvrtc.path == path; });
  return found != loaded.end() ? *found : loaded.emplace_back(open_nvrtc(path));
}

}  // namespace cudapy::runtime
