#include "command/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "command/arguments.h"
#include "compiler/support/diagnostic.h"
#include "compiler/support/limits.h"
#include "runtime/system.h"

namespace cudapy::command {
namespace {

namespace fs = std::filesystem;
using runtime::File;

constexpr int kMostLinks = 40;

[[noreturn]] void fail(Problem kind, const std::string& path, std::string message, std::string fix = "") {
  const SourceFile file(path, "");
  throw_detached({kind, {&file}, std::move(message), std::move(fix)});
}

[[noreturn]] void fail_to(std::string_view action, const std::string& path, int code = errno) {
  fail(Problem::FileAccess, path,
       fmt::format("cannot {} this file: {}", action, std::generic_category().message(code)));
}

/// Where a chain of links ends, whether or not a file is there yet.
fs::path link_target(fs::path path) {
  std::error_code error;
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, error); ++links) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

mode_t new_file_mode() {
  const mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

void replace_file(const std::string& path, std::string_view text, mode_t mode) {
  const fs::path target = link_target(path);
  std::string temporary = target.parent_path() / ".cudapy-XXXXXX";
  const File file(mkstemp(temporary.data()));
  if (!file) fail_to("write", path);
  fchmod(file.get(), mode);  // Some file systems have no permissions to set.
  if (file.write(text) && std::rename(temporary.c_str(), target.c_str()) == 0) return;
  const int code = errno;
  unlink(temporary.c_str());
  fail_to("write", path, code);
}

}  // namespace

std::string display_name(const std::string& path) { return path == kStandardStream ? "<stdin>" : path; }

std::string read_input(const std::string& path) {
  const File file(path == kStandardStream ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY));
  std::optional<std::string> bytes = file ? file.read(limits::kSourceBytes + 1) : std::nullopt;
  if (!bytes) fail_to("read", display_name(path));
  if (bytes->size() > limits::kSourceBytes) {
    fail(Problem::SourceTooLarge, display_name(path),
         fmt::format("this file is too large: the limit is {} MiB", limits::kSourceBytes >> 20U),
         "move the kernels to a file of their own");
  }
  return std::move(*bytes);
}

void write_output(const std::string& path, std::string_view text) {
  if (path == kStandardStream || path == "/dev/stdout") {
    if (!File(dup(STDOUT_FILENO)).write(text)) fail_to("write", "<stdout>");
    return;
  }
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) {
    if (errno != ENOENT) fail_to("write", path);
    replace_file(path, text, new_file_mode());
  } else if (S_ISREG(status.st_mode)) {
    if (access(path.c_str(), W_OK) != 0) fail_to("write", path);
    replace_file(path, text, status.st_mode & 0777);
  } else if (const File file(open(path.c_str(), O_WRONLY)); !file || !file.write(text)) {
    fail_to("write", path);
  }
}

bool is_same_file(const std::string& first, const std::string& second) {
  std::error_code error;
  return first != kStandardStream && second != kStandardStream && fs::equivalent(first, second, error);
}

}  // namespace cudapy::command
