#include "runtime/cpu/child_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "runtime/error.h"
#include "runtime/system.h"
#include "runtime/threading.h"

namespace cudapy::runtime {
namespace {

constexpr std::int64_t kChildPollNs = 500'000;

}  // namespace

std::string find_program(const std::string& name) {
  const auto runnable = [](const std::string& path) {
    struct stat facts {};
    return stat(path.c_str(), &facts) == 0 && S_ISREG(facts.st_mode) && access(path.c_str(), X_OK) == 0;
  };
  if (name.find('/') != std::string::npos) return runnable(name) ? name : "";
  for (const std::string& folder : split(std::getenv("PATH") ? environment("PATH") : "/usr/bin:/bin", ':')) {
    if (std::string path = folder + "/" + name; runnable(path)) return path;
  }
  return "";
}

std::optional<pid_t> spawn(Command command, const std::string& log_path) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log_path.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t settings;
  posix_spawnattr_init(&settings);
  sigset_t to_default;
  sigemptyset(&to_default);
  sigaddset(&to_default, SIGCHLD);  // The compiler waits for children of its own.
  posix_spawnattr_setsigdefault(&settings, &to_default);
  posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  const int error = posix_spawn(&child, words[0], &files, &settings, words.data(), environ);
  posix_spawnattr_destroy(&settings);
  posix_spawn_file_actions_destroy(&files);
  if (error == 0) return child;
  errno = error;
  return std::nullopt;
}

bool wait_for_child(pid_t child) {
  InterruptPoll poll;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (poll.interrupted()) {
      kill(-child, SIGTERM);
      waitpid(child, &status, 0);
      throw Interrupted();
    }
    sleep_ns(kChildPollNs);
  }
  return status == 0;
}

}  // namespace cudapy::runtime
