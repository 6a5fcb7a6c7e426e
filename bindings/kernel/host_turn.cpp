#include "bindings/kernel/host_turn.h"

#include <pthread.h>

#include <chrono>
#include <future>
#include <thread>
#include <vector>

#include "bindings/kernel/pattern.h"
#include "bindings/support/buffer.h"
#include "bindings/support/gil.h"

namespace cudapy::bindings {

struct HostTurn::Claim {
  bool overlaps(const Claim& other) const {
    for (const ByteRange& ours : written) {
      for (const ByteRange& theirs : other.written) {
        if (ours.overlaps(theirs)) return true;
      }
    }
    return false;
  }

  std::vector<ByteRange> written;
  std::thread::id thread = std::this_thread::get_id();
  std::promise<void> ending;
  std::shared_future<void> ended = ending.get_future();
};

namespace {

using HostClaims = std::vector<std::shared_ptr<HostTurn::Claim>>;

constexpr std::chrono::milliseconds kTurnPoll{20};

// The earliest first. A forked child has none of the threads that made them, and leaves them behind.
HostClaims* host_claims = nullptr;
[[maybe_unused]] const int claims_fork_handler = pthread_atfork(nullptr, nullptr, [] { host_claims = nullptr; });

ByteRange host_memory_of(const BoundArray& array) {
  if (!array.staged) {
    const runtime::Allocation& memory = *array.view->allocation;
    return {memory.data(), memory.data() + memory.size_bytes()};
  }
  if (array.object && PyObject_CheckBuffer(array.object.get()) != 0)
    return byte_range(Buffer(array.object.get(), PyBUF_STRIDES));
  // A list stands for all memory, since its rows can be anywhere and in other lists too.
  return {nullptr, reinterpret_cast<std::byte*>(UINTPTR_MAX)};  // NOLINT(performance-no-int-to-ptr)
}

void wait_for_end(const HostTurn::Claim& claim) {
  for (;;) {
    {
      const ReleaseGil released;
      if (claim.ended.wait_for(kTurnPoll) == std::future_status::ready) return;
    }
    checked(PyErr_CheckSignals());
  }
}

}  // namespace

HostTurn::HostTurn(std::span<const BoundArray> arrays) {
  auto claim = std::make_shared<Claim>();
  for (const BoundArray& array : arrays) {
    if (array.pattern->written && (array.staged || array.view->allocation->is_shared_with_host())) {
      claim->written.push_back(host_memory_of(array));
    }
  }
  if (claim->written.empty()) return;
  if (host_claims == nullptr) host_claims = new HostClaims;
  HostClaims earlier;
  for (const auto& other : *host_claims) {
    if (other->thread == claim->thread) return;
    if (other->overlaps(*claim)) earlier.push_back(other);
  }
  host_claims->push_back(claim);
  claim_ = std::move(claim);
  try {
    for (const auto& other : earlier) wait_for_end(*other);
  } catch (const PythonError&) {
    end();
    throw;
  }
}

void HostTurn::end() {
  if (claim_ == nullptr) return;
  if (host_claims != nullptr) std::erase(*host_claims, claim_);
  ++ended_count_;
  claim_->ending.set_value();
}

}  // namespace cudapy::bindings
