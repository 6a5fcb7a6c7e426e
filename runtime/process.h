// How the runtime lives inside a process that it does not own.
#pragma once

#include <string>

namespace cudapy::runtime {

// Any hook may be null. None is called with a runtime lock held, or on a thread of the runtime's own.
struct Hooks {
  // Bracket whatever may take long (compiling, waiting, large copies), so callers need not release an interpreter's
  // lock themselves. `begin_blocking` must do nothing if this thread does not hold that lock. Its result goes to
  // `end_blocking`, which must not be noexcept: an exiting interpreter may end the thread inside it.
  void* (*begin_blocking)() = nullptr;
  void (*end_blocking)(void*) = nullptr;

  // The rest take the interpreter's lock themselves.
  bool (*interrupted)() = nullptr;                     // Polled during long waits; true throws `Interrupted`.
  void (*warn)(const std::string& message) = nullptr;  // May throw. If null, warnings go to standard error.
  void (*collect_garbage)() = nullptr;                 // Tried before reporting that memory has run out.
};

// Call before the runtime is used from several threads.
void set_hooks(const Hooks& hooks);

// Call at exit, after the last wait. From then on nothing is freed and no owner is dropped: queued work may still be
// using them, and the driver may be gone.
void shut_down();

// If the process goes on to exit with status 0, it exits with this one.
void fail_at_exit(int status);

}  // namespace cudapy::runtime
