#include "bindings/kernel/host_turn.h"

#include <pthread.h>

#include <chrono>
#include <future>
#include <limits>
#include <thread>
#include <vector>

#include "bindings/kernel/pattern.h"
#include "bindings/support/buffer.h"
#include "bindings/support/gil.h"

namespace cudapy::bindings {

struct HostTurn::Claim {
  struct Addresses {
    uintptr_t begin = 0;
    uintptr_t end = std::numeric_limits<uintptr_t>::max();
  };

  bool overlaps(const Claim& other) const {
    for (const Addresses& ours : written) {
      for (const Addresses& theirs : other.written) {
        if (ours.begin < theirs.end && theirs.begin < ours.end) return true;
      }
    }
    return false;
  }

  std::vector<Addresses> written;
  std::thread::id thread = std::this_thread::get_id();
  std::promise<void> ending;
  std::shared_future<void> ended = ending.get_future();
};

namespace {

using HostClaims = std::vector<std::shared_ptr<HostTurn::Claim>>;
using HostAddresses = HostTurn::Claim::Addresses;

constexpr std::chrono::milliseconds kTurnPoll{20};

// The earliest first. A forked child has none of the threads that made them, and leaves them behind.
HostClaims* host_claims = nullptr;
[[maybe_unused]] const int claims_fork_handler = pthread_atfork(nullptr, nullptr, [] { host_claims = nullptr; });

HostAddresses addresses_of_buffer(PyObject* object) {
  const Buffer memory(object, PyBUF_STRIDES);
  const auto first = reinterpret_cast<uintptr_t>(memory.data());
  if (memory->strides == nullptr || memory.size_bytes() == 0) return {first, first + memory.size_bytes()};
  HostAddresses addresses{first, first + memory->itemsize};
  for (int axis = 0; axis < memory->ndim; ++axis) {
    const Py_ssize_t reach = (memory->shape[axis] - 1) * memory->strides[axis];
    (reach < 0 ? addresses.begin : addresses.end) += reach;
  }
  return addresses;
}

HostAddresses addresses_of(const BoundArray& array) {
  if (!array.staged) {
    const auto first = reinterpret_cast<uintptr_t>(array.view->allocation->data());
    return {first, first + array.view->allocation->size_bytes()};
  }
  // A list stands for all memory, since its rows can be anywhere and in other lists too.
  if (!array.object || PyObject_CheckBuffer(array.object.get()) == 0) return {};
  return addresses_of_buffer(array.object.get());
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
      claim->written.push_back(addresses_of(array));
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
