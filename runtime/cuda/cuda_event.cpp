#include "runtime/cuda/cuda_event.h"

#include <sched.h>

#include <algorithm>

#include "runtime/device.h"
#include "runtime/system.h"

namespace cudapy::runtime {
namespace {

// A wait sleeps only once it is long, and then for so short a part of its length that a timing does not show it.
constexpr std::int64_t kSpinNs = 1'000'000;
constexpr std::int64_t kYieldNs = 50'000'000;
constexpr std::int64_t kSleepDivisor = 1000;
constexpr std::int64_t kLongestSleepNs = 1'000'000;

}  // namespace

CudaEvent::CudaEvent(Device& device, const Context& context, bool timing) : device_(device), context_(context) {
  const Driver& driver = *context_.driver;
  const CurrentContext current(context_);
  CUevent event = nullptr;
  driver.check(driver.event_create, &event, timing ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
  event_ = own(context_, event, driver.event_destroy);
}

void CudaEvent::record(Stream& stream) {
  if (&stream.device() != &device_) refuse_event_of_another_device();
  const CurrentContext current(context_);
  context_.driver->check(context_.driver->event_record, event_.get(), stream_handle(stream));
}

bool CudaEvent::done() {
  const CurrentContext current(context_);
  const OutsideCapture outside(*context_.driver);
  return context_.driver->check_unless(CUDA_ERROR_NOT_READY, context_.driver->event_query, event_.get());
}

void CudaEvent::wait() {
  if (done()) return;
  const BlockingSection blocking;
  InterruptPoll poll;
  const std::int64_t start = now_ns();
  while (!done()) {
    const std::int64_t elapsed = now_ns() - start;
    if (elapsed < kSpinNs) continue;
    if (poll.interrupted()) device_.abandon_wait();
    if (elapsed < kYieldNs) {
      sched_yield();
    } else {
      sleep_ns(std::min(elapsed / kSleepDivisor, kLongestSleepNs));
    }
  }
}

void CudaEvent::hold_back(Stream& stream) {
  if (&stream.device() != &device_) return wait();
  const CurrentContext current(context_);
  context_.driver->check(context_.driver->stream_wait_event, stream_handle(stream), event_.get(), 0U);
}

double CudaEvent::milliseconds_since(Event& start) {
  auto* first = dynamic_cast<CudaEvent*>(&start);
  if (!first || &first->device_ != &device_) refuse_event_of_another_device();
  first->wait();
  wait();
  const Driver& driver = *context_.driver;
  const CurrentContext current(context_);
  float milliseconds = 0;
  if (!driver.check_unless(CUDA_ERROR_INVALID_HANDLE, driver.event_elapsed_time, &milliseconds, first->event_.get(),
                           event_.get())) {
    refuse_untimed_event();
  }
  return milliseconds;
}

}  // namespace cudapy::runtime
