#include "runtime/system.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <glob.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <ctime>
#include <memory>
#include <system_error>

#include "runtime/error.h"

namespace cudapy::runtime {
namespace {

constexpr std::int64_t kNsPerSecond = 1'000'000'000;

// A container's share of processor time and its period, from version 2 of cgroups or else version 1.
std::vector<std::string> processor_quota() {
  if (const auto both = read_file("/sys/fs/cgroup/cpu.max")) return split(*both, ' ');
  return {read_file("/sys/fs/cgroup/cpu/cpu.cfs_quota_us").value_or(""),
          read_file("/sys/fs/cgroup/cpu/cpu.cfs_period_us").value_or("")};
}

}  // namespace

File::~File() {
  const int saved = errno;
  if (descriptor_ >= 0) close(descriptor_);
  errno = saved;
}

std::optional<std::string> File::read(std::size_t max_bytes) const {
  std::string bytes;
  std::array<char, 16384> buffer;
  while (bytes.size() < max_bytes) {
    const ssize_t count = ::read(descriptor_, buffer.data(), std::min(buffer.size(), max_bytes - bytes.size()));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return std::nullopt;
    if (count > 0) bytes.append(buffer.data(), count);
  }
  return bytes;
}

bool File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(count);
  }
  return true;
}

std::optional<std::string> read_file(const std::string& path, std::size_t max_bytes) {
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file ? file.read(max_bytes) : std::nullopt;
}

std::string real_path(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> resolved(realpath(path.c_str(), nullptr), std::free);
  return resolved ? resolved.get() : "";
}

std::string parent_folder(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, slash);
}

std::vector<std::string> matching_paths(const std::string& folder, std::string_view pattern) {
  std::string escaped;
  for (const char c : folder) {
    if (std::string_view("\\*?[").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
  }
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  if (glob(fmt::format("{}/{}", escaped, pattern).c_str(), 0, nullptr, &found) != 0) return {};
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

std::string file_identity(const std::string& path) {
  struct stat facts {};
  stat(path.c_str(), &facts);
  return fmt::format("{} {} {}.{}", real_path(path), facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec);
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

std::optional<std::size_t> environment_number(const char* name) {
  const std::string text = environment(name);
  if (text.empty()) return std::nullopt;
  const auto number = leading_number(text);
  if (!number || text.find_first_not_of("0123456789") != std::string::npos) {
    throw Error(ErrorKind::kBadRequest, fmt::format("{} is '{}'; set it to a whole number, or unset it", name, text));
  }
  return number;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    if (end > start) pieces.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::optional<std::size_t> leading_number(std::string_view text) {
  std::size_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) return std::nullopt;
  return number;
}

std::string describe_errno() { return std::generic_category().message(errno); }

std::string describe_bytes(std::size_t size_bytes) {
  if (size_bytes < 1024) return fmt::format("{} bytes", size_bytes);
  constexpr std::string_view kPrefixes = "KMGTPE";
  double size = static_cast<double>(size_bytes) / 1024;
  std::size_t prefix = 0;
  for (; size >= 1024; ++prefix) size /= 1024;
  return fmt::format("{:.1f} {}iB", size, kPrefixes[prefix]);
}

std::int64_t now_ns() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * kNsPerSecond + time.tv_nsec;
}

void sleep_ns(std::int64_t duration_ns) {
  const timespec duration{duration_ns / kNsPerSecond, duration_ns % kNsPerSecond};
  nanosleep(&duration, nullptr);
}

int usable_cores() {
  cpu_set_t allowed;
  long cores =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
  const auto limit = processor_quota();
  if (limit.size() == 2) {
    const auto quota = leading_number(limit[0]);
    const auto period = leading_number(limit[1]);
    if (quota && period > 0U) cores = std::min(cores, static_cast<long>((*quota + *period - 1) / *period));
  }
  return static_cast<int>(std::max(cores, 1L));
}

std::size_t usable_memory_bytes() {
  auto size_bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const char* path : {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    size_bytes = std::min(size_bytes, leading_number(read_file(path).value_or("")).value_or(size_bytes));
  }
  return size_bytes;
}

}  // namespace cudapy::runtime
