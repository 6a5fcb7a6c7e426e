#pragma once

// The compiler recurses on the user's code, and the caller's thread may have any stack. So each stage is entered
// through `with_stack`, which moves it to a thread of its own if that stack is too small.

#include <cstddef>
#include <optional>
#include <utility>

#include "common/function_ref.h"

namespace cudapy {

/// Enough for any walk of a syntax tree within the limits, and for the checker. A stack of the usual 8 MiB has it.
constexpr size_t kTreeStackBytes = size_t{6} << 20;

/// The thread that called `with_stack`.
class Caller {
 public:
  /// Runs `work` there and waits: for what only that thread may do, such as calling Python. Passes on what it throws.
  virtual void run(FunctionRef<void()> work) = 0;

  template <class Work>
  auto result_of(const Work& work) {
    std::optional<decltype(work())> result;
    run([&] { result.emplace(work()); });
    return std::move(*result);
  }

 protected:
  ~Caller() = default;
};

/// Runs `work` with `size_bytes` of free stack and waits. Passes on what it throws. Throws `std::bad_alloc` if a thread
/// is needed and cannot be started.
void run_with_stack(size_t size_bytes, FunctionRef<void(Caller&)> work);

/// The same, for work that has a result and no need of the caller.
template <class Work>
auto with_stack(size_t size_bytes, const Work& work) {
  std::optional<decltype(work())> result;
  run_with_stack(size_bytes, [&](Caller& /*caller*/) { result.emplace(work()); });
  return std::move(*result);
}

}  // namespace cudapy
