#include "common/stack.h"

#include <pthread.h>

#include <array>
#include <new>
#include <stdexcept>

#include "tests/cpp/catch.h"

namespace cudapy {
namespace {

// More than any thread is taken to have.
constexpr size_t kLargeBytes = size_t{128} << 20;

size_t count_frames(size_t frames) {
  std::array<volatile char, 4096> frame;
  frame[frames % frame.size()] = 1;
  return frames == 0 ? 0 : count_frames(frames - 1) + frame[frames % frame.size()];
}

TEST_CASE("work stays on its thread if the stack is large enough") {
  CHECK(with_stack(4096, [] { return pthread_self(); }) == pthread_self());
  CHECK(
      with_stack(kLargeBytes, [] { return with_stack(kLargeBytes, [] { return pthread_self(); }) == pthread_self(); }));
}

TEST_CASE("work gets the stack that it asks for") {
  CHECK(with_stack(kLargeBytes, [] { return count_frames(4000); }) == 4000);
  CHECK_THROWS_AS(with_stack(size_t{1} << 60, [] { return 0; }), std::bad_alloc);
}

TEST_CASE("work on another thread can ask its caller, and errors pass both ways") {
  pthread_t worker{};
  pthread_t asked{};
  const auto work = [&](Caller& caller) {
    worker = pthread_self();
    asked = caller.result_of([] { return pthread_self(); });
    try {
      caller.run([] { throw std::range_error("from the caller"); });
    } catch (const std::range_error& error) {
      throw std::length_error(error.what());
    }
  };
  CHECK_THROWS_AS(run_with_stack(kLargeBytes, work), std::length_error);
  CHECK(worker != pthread_self());
  CHECK(asked == pthread_self());
}

}  // namespace
}  // namespace cudapy
