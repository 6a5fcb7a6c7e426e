// What the runtime's tests share.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <sys/wait.h>
#include <unistd.h>

#include "runtime/cuda/nvrtc.h"
#include "runtime/device.h"
#include "runtime/process.h"
#include "tests/cpp/catch.h"

namespace cudapy::runtime {

class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* previous = std::getenv(name)) previous_ = previous;
    setenv(name, value.c_str(), 1);
  }
  ~ScopedVariable() { previous_ ? setenv(name_, previous_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> previous_;
};

// An empty cache, and hooks that a test can watch and steer.
class Sandbox {
 public:
  Sandbox() {
    warnings.clear();
    interrupt = false;
    garbage.clear();
    set_hooks({.interrupted = [] { return interrupt; },
               .warn = [](const std::string& message) { warnings.push_back(message); },
               .collect_garbage = [] { garbage.clear(); }});
  }
  ~Sandbox() {
    set_hooks({});
    std::filesystem::remove_all(root);
  }

  static inline std::vector<std::string> warnings;
  static inline bool interrupt;
  static inline std::vector<Owner> garbage;

  const std::filesystem::path root = make_root();
  const std::filesystem::path cache = root / "cache";

 private:
  static std::string make_root() {
    std::string path = std::filesystem::temp_directory_path() / "cudapy-test-XXXXXX";
    return mkdtemp(path.data());
  }

  ScopedVariable cache_variable_{"CUDAPY_CACHE_DIR", cache};
};

// What `action` throws, which must be of that kind.
template <typename Action>
std::string message_of(ErrorKind kind, Action action) {
  try {
    action();
  } catch (const Error& error) {
    INFO(error.what());
    CHECK(error.kind() == kind);
    return error.what();
  }
  FAIL("nothing was thrown");
  return "";
}

template <typename Condition>
bool holds_in_forked_child(Condition condition) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    try {
      _exit(condition() ? 0 : 1);
    } catch (...) {
      _exit(2);
    }
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

template <typename... Values>
void launch(Device& device, const Function& function, Dim3 grid, Dim3 block, std::size_t shared_bytes, Stream& stream,
            Values... values) {
  std::vector<void*> pointers{&values...};
  const std::vector<std::uint32_t> sizes{sizeof(Values)...};
  device.launch(function, grid, block, shared_bytes, stream, {pointers.data(), sizes.data(), pointers.size()});
}

template <typename T>
std::vector<T> read_all(Allocation& memory) {
  std::vector<T> values(memory.size_bytes() / sizeof(T));
  Stream& stream = memory.device().default_stream();
  memory.acquire_on(stream);
  memory.device().copy_to_host(values.data(), memory.data(), memory.size_bytes(), stream);
  return values;
}

// A test that needs NVRTC ends early without it, and says so.
inline bool has_nvrtc() {
  try {
    return nvrtc_info().version > 0;
  } catch (const Error& error) {
    WARN("skipped: " << error.what());
    return false;
  }
}

}  // namespace cudapy::runtime
