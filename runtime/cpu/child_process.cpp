#include "runtime/cpu/child_process.h"

#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <set>

#include "runtime/error.h"
#include "runtime/system.h"
#include "runtime/threading.h"

namespace cudapy::runtime {
namespace {

constexpr std::int64_t kChildPollNs = 500'000;

// Waits for the end of its input, which comes when this process closes the pipe or dies, then ends its own process
// group. The kernel's signal for a parent's death would follow a thread, and would not reach the compiler's children.
constexpr const char* kWatchdogScript =
    "PATH=$PATH:/usr/bin:/bin; trap '' TERM; read line; kill -TERM 0; sleep 0.1; rm -rf -- \"$1\"; kill -KILL 0";

// Our ends of the watchdogs' pipes, which a forked child must not keep open. Guarded by the StateLock.
std::set<int>& lifelines() {
  static auto& descriptors = *new std::set<int>;
  return descriptors;
}

void close_lifelines() {
  for (const int descriptor : lifelines()) close(descriptor);
  lifelines().clear();
}

[[maybe_unused]] const int lifeline_fork_handler = pthread_atfork(nullptr, nullptr, close_lifelines);

// Into the process group `group`, or a new one if that is 0. With no `input` it reads nothing. Gives 0 and sets errno
// if it fails.
pid_t spawn(Command command, pid_t group, const File& input, const char* output_path) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  if (input) {
    posix_spawn_file_actions_adddup2(&files, input.get(), STDIN_FILENO);
  } else {
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output_path, O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t settings;
  posix_spawnattr_init(&settings);
  sigset_t to_default;
  sigemptyset(&to_default);
  sigaddset(&to_default, SIGCHLD);  // The compiler waits for children of its own.
  sigaddset(&to_default, SIGTERM);
  posix_spawnattr_setsigdefault(&settings, &to_default);
  posix_spawnattr_setpgroup(&settings, group);
  posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  const int error = posix_spawn(&child, words[0], &files, &settings, words.data(), environ);
  posix_spawnattr_destroy(&settings);
  posix_spawn_file_actions_destroy(&files);
  errno = error;
  return error == 0 ? child : 0;
}

void reap(pid_t child) {
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
}

// Leads a process group, which it ends if this process dies while this object lives.
class Watchdog {
 public:
  explicit Watchdog(const TemporaryFolder& folder) {
    std::array<int, 2> ends{};
    {
      const StateLock lock;
      if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
      lifelines().insert(ends[1]);
      lifeline_ = File(ends[1]);
    }
    process_ =
        spawn({"/bin/sh", "-c", kWatchdogScript, "cudapy-watchdog", folder.path("")}, 0, File(ends[0]), "/dev/null");
  }
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog() {
    const int error = errno;
    if (process_ != 0) {
      kill(process_, SIGKILL);
      reap(process_);
    }
    const StateLock lock;
    lifelines().erase(lifeline_.get());
    lifeline_ = File();
    errno = error;
  }

  // 0 where there is no shell.
  pid_t group() const { return process_; }

 private:
  File lifeline_;
  pid_t process_ = 0;
};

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

Ending run_program(Command command, const TemporaryFolder& folder, const std::string& log_path) {
  const Watchdog watchdog(folder);
  const pid_t child = spawn(std::move(command), watchdog.group(), File(), log_path.c_str());
  if (child == 0) return Ending::kNotStarted;
  InterruptPoll poll;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (poll.interrupted()) {
      kill(watchdog.group() != 0 ? -watchdog.group() : -child, SIGTERM);
      reap(child);
      throw Interrupted();
    }
    sleep_ns(kChildPollNs);
  }
  return status == 0 ? Ending::kSucceeded : Ending::kFailed;
}

}  // namespace cudapy::runtime
