#include "runtime/cuda/staging.h"

#include <algorithm>
#include <cstring>
#include <system_error>
#include <thread>

#include "runtime/system.h"

namespace cudapy::runtime {
namespace {

constexpr std::size_t kBufferBytes = std::size_t{4} << 20;
constexpr int kMaxLanes = 8;

struct Piece {
  std::size_t offset_bytes = 0;
  std::size_t size_bytes = 0;
};

}  // namespace

struct Staging::Job {
  std::byte* to;
  const std::byte* from;
  std::size_t size_bytes;
  Direction direction;
  std::atomic<std::size_t> claimed_bytes = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr error;

  // Empty when none is left.
  Piece claim() {
    const std::size_t offset = std::min(claimed_bytes.fetch_add(kBufferBytes), size_bytes);
    return {offset, std::min(kBufferBytes, size_bytes - offset)};
  }
};

void Staging::make_lanes() {
  const CurrentContext current(context_);
  for (int count = std::min(usable_cores(), kMaxLanes); count > 0; --count) {
    Lane lane;
    for (Buffer& buffer : lane) {
      buffer = {try_make_pinned(context_, kBufferBytes), make_stream(context_, CU_STREAM_NON_BLOCKING)};
      if (!buffer.memory) return;
    }
    lanes_.push_back(std::move(lane));
  }
}

void Staging::upload(Lane& lane, Job& job) const {
  const Driver& driver = *context_.driver;
  for (Piece piece = job.claim(); piece.size_bytes != 0; piece = job.claim()) {
    std::memcpy(lane[0].memory.get(), job.from + piece.offset_bytes, piece.size_bytes);
    driver.check(driver.memcpy_htod_async, device_pointer(job.to + piece.offset_bytes), lane[0].memory.get(),
                 piece.size_bytes, lane[0].stream.get());
    std::swap(lane[0], lane[1]);
    driver.check(driver.stream_synchronize, lane[0].stream.get());
  }
  driver.check(driver.stream_synchronize, lane[1].stream.get());
}

void Staging::download(Lane& lane, Job& job) const {
  const Driver& driver = *context_.driver;
  Piece arriving;  // In lane[1].
  do {
    const Piece next = job.claim();
    if (next.size_bytes != 0) {
      driver.check(driver.memcpy_dtoh_async, lane[0].memory.get(), device_pointer(job.from + next.offset_bytes),
                   next.size_bytes, lane[0].stream.get());
    }
    driver.check(driver.stream_synchronize, lane[1].stream.get());
    std::memcpy(job.to + arriving.offset_bytes, lane[1].memory.get(), arriving.size_bytes);
    std::swap(lane[0], lane[1]);
    arriving = next;
  } while (arriving.size_bytes != 0);
}

void Staging::run(Lane& lane, Job& job) const noexcept {
  try {
    const CurrentContext current(context_);
    job.direction == Direction::kToDevice ? upload(lane, job) : download(lane, job);
  } catch (const std::exception&) {
    if (!job.failed.exchange(true)) job.error = std::current_exception();
  }
}

bool Staging::copy(void* to, const void* from, std::size_t size_bytes, Direction direction) {
  if (busy_.exchange(true)) return false;
  const std::unique_ptr<Staging, void (*)(Staging*)> release(this, [](Staging* self) { self->busy_ = false; });
  if (lanes_.empty()) make_lanes();
  if (lanes_.empty()) return false;

  Job job{static_cast<std::byte*>(to), static_cast<const std::byte*>(from), size_bytes, direction};
  std::vector<std::thread> threads;
  threads.reserve(lanes_.size());
  try {
    for (std::size_t k = 1; k < lanes_.size(); ++k) threads.emplace_back([this, k, &job] { run(lanes_[k], job); });
  } catch (const std::system_error&) {
    // The threads that did start share the work.
  }
  run(lanes_[0], job);
  for (std::thread& thread : threads) thread.join();
  if (job.error) std::rethrow_exception(job.error);
  return true;
}

}  // namespace cudapy::runtime
