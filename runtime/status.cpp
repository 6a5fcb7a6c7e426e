#include "runtime/status.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "runtime/device.h"
#include "runtime/threading.h"

namespace cudapy::runtime {
namespace {

constexpr std::size_t kPrintWords = std::size_t{1} << 20;

struct HostSide {
  cpy::FaultRecord record;
  cpy::Status staging;
};

}  // namespace

Status::Status(Device& device) : device_(device) {
  Stream& stream = device.default_stream();
  device_memory_ = device.allocate(sizeof(cpy::Status), stream);
  host_memory_ = device.allocate_host(sizeof(HostSide));
  auto* host = new (host_memory_->data()) HostSide{};
  address_ = reinterpret_cast<cpy::Status*>(device_memory_->data());
  record_ = &host->record;
  staging_ = &host->staging;
  staging_->fault = record_;
  host_memory_->use_on(stream);
  device.copy(address_, staging_, sizeof(cpy::Status), stream);
  stream.wait();
}

void Status::send(std::size_t offset_bytes, std::size_t size_bytes) {
  device_.copy_now(reinterpret_cast<std::byte*>(address_) + offset_bytes,
                   reinterpret_cast<std::byte*>(staging_) + offset_bytes, size_bytes);
}

void Status::make_print_buffer() {
  const auto memory = device_.allocate_host(kPrintWords * sizeof(cpy::Word));
  std::memset(memory->data(), 0, memory->size_bytes());
  const StateLock lock;
  if (print_memory_) return;
  staging_->print_capacity = kPrintWords;
  staging_->print_words = reinterpret_cast<cpy::Word*>(memory->data());
  // Only these fields: a running kernel may be changing `faulted`.
  send(offsetof(cpy::Status, print_capacity), sizeof(cpy::Word));
  send(offsetof(cpy::Status, print_words), sizeof(cpy::Word*));
  print_memory_ = memory;
  print_words_ = staging_->print_words;
}

void Status::cancel() {
  const StateLock lock;
  flags_ |= kNeedsReset;
  ++resets_;  // A wait that began before this one no longer shows that the record is at rest.
  staging_->faulted = 1;
  send(offsetof(cpy::Status, faulted), sizeof(unsigned));
}

std::optional<cpy::FaultRecord> Status::take_fault() {
  if (!pending()) return std::nullopt;
  settle();
  const StateLock lock;
  flags_ &= ~kHoldsFault;
  return std::exchange(fault_, std::nullopt);
}

Prints Status::take_prints() {
  const cpy::Word* words = print_words_;
  if (words && __atomic_load_n(&words[1], __ATOMIC_RELAXED) != 0) {
    flags_ |= kNeedsReset;
    settle();
  }
  if ((flags_ & kHoldsPrints) == 0) return {};
  const StateLock lock;
  flags_ &= ~kHoldsPrints;
  return std::exchange(prints_, {});
}

bool Status::needs_reset() const {
  return __atomic_load_n(&record_->ready, __ATOMIC_ACQUIRE) != 0 || (flags_ & kNeedsReset) != 0;
}

// While `pending` holds, other threads come here and do not launch, so the device runs dry. No lock is held in the
// wait; a reset by another thread meanwhile lets launches resume, and so voids it.
void Status::settle() {
  while (needs_reset()) {
    const std::uint64_t resets = resets_;
    device_.synchronize();
    const StateLock lock;
    if (resets == resets_ && needs_reset() && device_.default_stream().done()) collect_and_reset();
  }
}

void Status::collect_and_reset() {
  flags_ |= kNeedsReset;
  if (record_->ready != 0 && !fault_) {
    fault_ = *record_;
    flags_ |= kHoldsFault;
  }
  __atomic_store_n(&record_->ready, 0, __ATOMIC_RELEASE);
  if (print_memory_) collect_prints();
  staging_->faulted = 0;
  staging_->print_used = 0;
  staging_->print_dropped = 0;
  send(0, sizeof(cpy::Status));
  ++resets_;
  flags_ &= ~kNeedsReset;
}

void Status::collect_prints() {
  device_.copy_now(staging_, address_, sizeof(cpy::Status));
  cpy::Word* words = print_words_;
  const std::size_t used = std::min<std::size_t>(staging_->print_used, kPrintWords);
  for (std::size_t at = 0; at + 2 <= used && words[at + 1] != 0;) {
    const std::size_t end = std::min<std::size_t>(at + 2 + (words[at] & 0xffffffff), used);
    prints_.records.push_back({static_cast<unsigned>(words[at] >> 32), words[at + 1], {words + at + 2, words + end}});
    at = end;
  }
  std::fill_n(words, used, 0);
  prints_.dropped += staging_->print_dropped;
  if (used != 0) flags_ |= kHoldsPrints;
}

}  // namespace cudapy::runtime
