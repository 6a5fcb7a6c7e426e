// Files, the environment, the clock and the machine, as the runtime needs them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cudapy::runtime {

// Owns a file descriptor. Where a member fails, errno says why.
class File {
 public:
  explicit File(int descriptor = -1) : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File();

  explicit operator bool() const { return descriptor_ >= 0; }
  int get() const { return descriptor_; }
  std::optional<std::string> read(std::size_t max_bytes = std::string::npos) const;
  bool write(std::string_view bytes) const;

 private:
  int descriptor_;
};

std::optional<std::string> read_file(const std::string& path, std::size_t max_bytes = std::string::npos);
// Empty if the file does not exist.
std::string real_path(const std::string& path);
std::string parent_folder(const std::string& path);
// Sorted.
std::vector<std::string> matching_paths(const std::string& folder, std::string_view pattern);
// The resolved path, size and modification time, which tell one version of a program from another.
std::string file_identity(const std::string& path);

// Empty if it is not set.
std::string environment(const char* name);
// Throws if the variable is set to something other than a whole number.
std::optional<std::size_t> environment_number(const char* name);

// Leaves out empty pieces.
std::vector<std::string> split(std::string_view text, char separator);
// The digits at the start of `text`, if it has some.
std::optional<std::size_t> leading_number(std::string_view text);
std::string describe_errno();
// "1.5 GiB"
std::string describe_bytes(std::size_t size_bytes);

std::int64_t now_ns();
void sleep_ns(std::int64_t duration_ns);

// These two respect the process's affinity and its container's limits.
int usable_cores();
std::size_t usable_memory_bytes();

}  // namespace cudapy::runtime
