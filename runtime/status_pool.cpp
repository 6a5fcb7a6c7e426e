#include "runtime/status_pool.h"

#include <pthread.h>

#include <new>

#include "runtime/device.h"
#include "runtime/threading.h"

namespace cudapy::runtime {
namespace {

// Setting memory aside waits for the device, which a thread's first launch should seldom do.
constexpr std::size_t kStatusesInBatch = 64;

struct HostBatch {
  std::array<cpy::Status, kStatusesInBatch> staging;
  std::array<Status::Records, kStatusesInBatch> records;
};

struct LatestStatus {
  std::uint64_t pool = 0;
  Status* status = nullptr;
};

std::atomic<std::uint64_t> pools_made = 0;
thread_local LatestStatus latest_status;
thread_local Owner thread_life;

void disown_statuses() {
  latest_status = {};
  thread_life = nullptr;
}

[[maybe_unused]] const int status_fork_handler = pthread_atfork(nullptr, nullptr, disown_statuses);

}  // namespace

StatusPool::StatusPool(Device& device) : device_(device), identity_(++pools_made) { set_memory_aside(); }

Status& StatusPool::own() {
  if (latest_status.pool == identity_) return *latest_status.status;
  if (!thread_life) thread_life = std::make_shared<char>();
  Status* status = find_or_claim();
  if (!status) device_.synchronize();  // Which shows the threads that have ended to be at rest.
  while (!status && !(status = find_or_claim())) set_memory_aside();
  latest_status = {identity_, status};
  return *status;
}

Status* StatusPool::find_or_claim() {
  const StateLock lock;
  Status* spare = nullptr;
  for (const auto& status : statuses_) {
    if (status->thread_.lock() == thread_life) return status.get();
    if (!spare && status->thread_.expired() && !status->inherited() && status->is_clean()) spare = status.get();
  }
  if (!spare) {
    if (unused_.empty()) return nullptr;
    spare = statuses_.emplace_back(std::make_unique<Status>(device_, unused_.back())).get();
    unused_.pop_back();
  }
  spare->thread_ = thread_life;
  return spare;
}

void StatusPool::set_memory_aside() {
  Stream& stream = device_.default_stream();
  const auto on_device = device_.allocate(sizeof(HostBatch::staging), stream);
  const auto on_host = device_.allocate_host(sizeof(HostBatch));
  auto* batch = new (on_host->data()) HostBatch{};
  for (std::size_t i = 0; i < kStatusesInBatch; ++i) {
    batch->staging[i].fault = batch->records[i].data();
    batch->records[i].back().ready = Status::kEndOfRecords;
  }
  on_host->use_on(stream);
  device_.copy(on_device->data(), batch->staging.data(), sizeof(HostBatch::staging), stream);
  stream.wait();
  const StateLock lock;
  memory_.insert(memory_.end(), {on_device, on_host});
  for (std::size_t i = 0; i < kStatusesInBatch; ++i) {
    unused_.push_back({reinterpret_cast<cpy::Status*>(on_device->data()) + i, &batch->staging[i], &batch->records[i]});
  }
}

std::vector<Status*> StatusPool::all() const {
  const StateLock lock;
  std::vector<Status*> statuses;
  statuses.reserve(statuses_.size());
  for (const auto& status : statuses_) statuses.push_back(status.get());
  return statuses;
}

void StatusPool::cancel() {
  const StateLock lock;
  for (const auto& status : statuses_) {
    const Owner thread = status->thread_.lock();
    if (thread ? thread == thread_life : !status->is_clean()) status->cancel();
  }
}

}  // namespace cudapy::runtime
