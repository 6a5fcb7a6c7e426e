#include "runtime/stream.h"

#include "runtime/device.h"
#include "runtime/graph.h"
#include "runtime/reclaimer.h"

namespace cudapy::runtime {

bool Stream::done() { return device_.stream_done(*this); }

bool Stream::is_capturing() { return device_.is_capturing(*this); }

void Stream::wait() {
  if (as_recording(*this)) refuse_to_record("reading a result, or waiting,", "move it out of the `with` block");
  device_.wait_for_stream(*this);
  device_.reclaimer_->collect();
}

void Stream::run_after(Stream& other) {
  if (&other.device_ != &device_) return other.wait();
  if (other.handle_ == handle_) return;
  const auto event = device_.create_event(/*timing=*/false);
  event->record(other);
  event->hold_back(*this);
}

void Stream::keep_alive(Owner owner) {
  device_.reclaimer_->release({.streams = {shared_from_this()}, .owner = std::move(owner)});
  device_.reclaimer_->collect();
}

void Event::refuse_event_of_another_device() {
  throw Error(ErrorKind::kBadRequest,
              "an event works only with the streams and events of the device that it was made on");
}

void Event::refuse_untimed_event() {
  throw Error(ErrorKind::kBadRequest, "to measure the time between two events, make both with timing, and record both");
}

}  // namespace cudapy::runtime
