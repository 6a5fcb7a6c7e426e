#include "runtime/status.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/device.h"
#include "runtime/threading.h"

namespace cudapy::runtime {
namespace {

constexpr std::size_t kPrintWords = std::size_t{1} << 20;

}  // namespace

Status::Status(Device& device, Memory memory)
    : device_(device),
      address_(memory.address),
      staging_(memory.staging),
      records_(*memory.records),
      process_(getpid()) {}

bool Status::inherited() const { return process_ != getpid(); }

void Status::note_wait(std::uint64_t next) {
  const StateLock lock;
  if (!has_record() && next > clean_launches_) clean_launches_ = next - 1;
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
  flags_ |= kNeedsReset;
  staging_->faulted = 2;  // Even, so no launch takes it for its own mark.
  send(offsetof(cpy::Status, faulted), sizeof(unsigned));
}

void Status::append_records(std::vector<Fault>& faults) const {
  const std::uint64_t next = next_launch();
  for (const cpy::FaultRecord& record : records_) {
    if ((__atomic_load_n(&record.ready, __ATOMIC_ACQUIRE) & kWritten) == 0) continue;
    const bool in_graph = (record.tag & 1) != 0;
    faults.push_back({record, in_graph ? first_graph_.load() : next - ((next - (record.tag >> 1)) & kLaunchMask)});
  }
}

std::vector<Fault> Status::peek_faults() const {
  if (!pending()) return {};
  const StateLock lock;
  std::vector<Fault> faults = faults_;
  append_records(faults);
  return faults;
}

bool Status::has_fault_by(std::uint64_t launch) const {
  if (launch == 0) return false;
  const std::vector<Fault> faults = peek_faults();
  return std::ranges::any_of(faults, [&](const Fault& fault) { return fault.launch <= launch; });
}

std::vector<Fault> Status::take_faults() {
  if (!pending()) return {};
  settle();
  const StateLock lock;
  flags_ &= ~kHoldsFault;
  return std::exchange(faults_, {});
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

// While `pending` holds, the thread comes here and does not launch, so its work runs dry. A launch that had already
// begun voids the wait.
void Status::settle() {
  while (needs_reset()) {
    const std::uint64_t launches = launches_;
    device_.synchronize();
    const StateLock lock;
    if (launches == launches_ && needs_reset()) collect_and_reset();
  }
}

void Status::collect_and_reset() {
  flags_ |= kNeedsReset;
  append_records(faults_);
  if (!faults_.empty()) flags_ |= kHoldsFault;
  for (std::size_t i = 0; i < kMaxFaults; ++i) __atomic_store_n(&records_[i].ready, 0, __ATOMIC_RELEASE);
  if (print_memory_) collect_prints();
  staging_->faulted = 0;
  staging_->print_used = 0;
  staging_->print_dropped = 0;
  send(0, sizeof(cpy::Status));
  clean_launches_ = launches_.load();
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
