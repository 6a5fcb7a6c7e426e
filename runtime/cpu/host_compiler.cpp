#include "runtime/cpu/host_compiler.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "runtime/cache.h"
#include "runtime/cpu/child_process.h"
#include "runtime/cpu/temporary_folder.h"
#include "runtime/error.h"
#include "runtime/system.h"

namespace cudapy::runtime {
namespace {

constexpr const char* kPreambleFiles[] = {
#include "embedded/cpu_preamble.inc"
};

// The text says where to fuse a multiply and an add, so that every form of a kernel rounds alike.
constexpr std::string_view kCompileFlags =
    "-std=c++17 -O3 -ffp-contract=off -fwrapv -fno-math-errno -fno-trapping-math -fno-strict-aliasing "
    "-fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-stack-protector -fvisibility=hidden -fPIC -pipe -w";
#ifdef __aarch64__
constexpr const char* kNativeFlag = "-mcpu=native";  // Before version 15, clang has no -march=native there.
#else
constexpr const char* kNativeFlag = "-march=native";
#endif
// Linking takes a third of the time without the C++ library.
constexpr std::string_view kLinkFlags = "-shared -nostdlib -Wl,-z,noexecstack -lm -lc -lgcc";

constexpr std::string_view kGetACompiler =
    "install g++ or clang++ (`apt install g++`, `dnf install gcc-c++`, `conda install cxx-compiler`), or set "
    "CUDAPY_CXX to one";
constexpr std::size_t kMaxLogBytes = 8000;

[[noreturn]] void fail(const std::string& message) { throw Error(ErrorKind::kEnvironment, message); }

Command find_compiler() {
  for (const char* variable : {"CUDAPY_CXX", "CXX"}) {
    const std::string value = environment(variable);
    // A path with spaces in it, or several words, as in "ccache g++".
    Command command = find_program(value).empty() ? split(value, ' ') : Command{value};
    if (command.empty()) continue;
    command[0] = find_program(command[0]);
    if (!command[0].empty()) return command;
    fail(fmt::format("the CPU device needs a C++ compiler, and {} names '{}', which was not found; {}", variable, value,
                     kGetACompiler));
  }
  for (const char* name : {"c++", "g++", "clang++"}) {
    if (std::string path = find_program(name); !path.empty()) return {std::move(path)};
  }
  fail(fmt::format("the CPU device needs a C++ compiler, and none was found on PATH; {}", kGetACompiler));
}

std::string compiler_identity(const Command& compiler) {
  std::string identity;
  for (const std::string& word : compiler) {
    const std::string program = find_program(word);
    identity += fmt::format("{} {}\n", word, program.empty() ? "" : file_identity(program));
  }
  return identity;
}

// What kNativeFlag depends on. A home folder may be shared by unlike machines.
std::string processor_identity() {
  const std::string facts = read_file("/proc/cpuinfo", 8192).value_or("");
  std::string identity;
  for (const std::string& line : split(std::string_view(facts).substr(0, facts.find("\n\n")), '\n')) {
    for (const char* field : {"model", "flags", "Features", "CPU implementer", "CPU part", "isa"}) {
      if (line.starts_with(field)) identity += line + "\n";
    }
  }
  return identity;
}

std::string library_source(std::string_view text, std::span<const std::string> kernels, const BuildOptions& options) {
  std::string source =
      fmt::format("#define CPY_COOPERATIVE {:d}\n#define CPY_FASTMATH {:d}\n", options.cooperative, options.fastmath);
  for (const char* file : kPreambleFiles) {
    for (const std::string& line : split(file, '\n')) {
      if (!line.starts_with("#include \"") && !line.starts_with("#pragma once")) source.append(line).push_back('\n');
    }
  }
  source += "#line 1 \"kernel.cu\"\n";  // So that a refusal names the same lines as NVRTC's would.
  source += text;
  for (const std::string& kernel : kernels) source += fmt::format("\nCPY_ENTRY({})\n", kernel);
  return source;
}

struct Outcome {
  std::string library;  // Empty after a failure.
  std::string log;
};

Outcome run_compiler(Command command, const Command& flags, std::string_view source) {
  const TemporaryFolder folder;
  command.insert(command.end(), {folder.write("kernel.cpp", source), "-o", folder.path("kernel.so")});
  command.insert(command.end(), flags.begin(), flags.end());
  const Ending ending = run_program(command, folder, folder.path("log"));
  if (ending == Ending::kNotStarted)
    fail(fmt::format("the C++ compiler '{}' cannot be started ({}); {}", command[0], describe_errno(), kGetACompiler));
  return {ending == Ending::kSucceeded ? read_file(folder.path("kernel.so")).value_or("") : "",
          read_file(folder.path("log"), kMaxLogBytes).value_or("")};
}

std::string compile(const Command& compiler, Command flags, std::string_view source) {
  Outcome outcome = run_compiler(compiler, flags, source);
  // The compiler may lack the flag, or be older than the processor. The code is then only slower.
  if (outcome.library.empty() && outcome.log.find("native") != std::string::npos) {
    std::erase(flags, kNativeFlag);
    outcome = run_compiler(compiler, flags, source);
  }
  if (!outcome.library.empty()) return std::move(outcome.library);
  // A compiler that cannot build the preamble alone is at fault itself.
  if (run_compiler(compiler, flags, library_source("", {}, {})).library.empty()) {
    fail(fmt::format("the C++ compiler '{}' does not work, or is too old for C++17; {}. It said:\n{}", compiler[0],
                     kGetACompiler, outcome.log));
  }
  throw Error(ErrorKind::kRejected, fmt::format("'{}' refused the kernel:\n{}", compiler[0], outcome.log));
}

// dlopen takes a path that it has seen for the library that it loaded then, and descriptors are reused. So each file
// spells the path in its own way, with its inode in binary: "./" for a 1, "/" for a 0.
std::string fresh_path_of(const File& file) {
  struct stat facts {};
  fstat(file.get(), &facts);
  std::string path = "/proc/self/fd/";
  for (ino_t bits = facts.st_ino; bits != 0; bits /= 2) path += bits % 2 != 0 ? "./" : "/";
  return path + std::to_string(file.get());
}

}  // namespace

std::string build_host_library(std::string_view text, std::span<const std::string> kernels,
                               const BuildOptions& options) {
  const Command compiler = find_compiler();
  Command flags =
      split(fmt::format("{} {} {}{}", kCompileFlags, kNativeFlag, options.lineinfo ? "-g1 " : "", kLinkFlags), ' ');
  flags.insert(flags.end(), options.extra_flags.begin(), options.extra_flags.end());
  const std::string source = library_source(text, kernels, options);
  const std::string key = fmt::format("cpu\n{}{}{}\n{}\n{}", processor_identity(), compiler_identity(compiler),
                                      flags.size(), fmt::join(flags, "\n"), source);
  return cached_or(key, [&] { return compile(compiler, flags, source); });
}

// From memory where that is allowed: the bytes that were checked are those that run, and /tmp may forbid programs.
Owner load_host_library(std::string_view bytes) {
  const File memory(memfd_create("cudapy-kernel", MFD_CLOEXEC));
  void* library =
      memory && memory.write(bytes) ? dlopen(fresh_path_of(memory).c_str(), RTLD_NOW | RTLD_LOCAL) : nullptr;
  if (!library) {
    const TemporaryFolder folder;
    library = dlopen(folder.write("kernel.so", bytes).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!library) {
      fail(fmt::format("a compiled kernel cannot be loaded ({}); set TMPDIR to a folder that may hold programs",
                       dlerror()));
    }
  }
  return {library, dlclose};
}

}  // namespace cudapy::runtime
