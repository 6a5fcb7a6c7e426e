// Queues of device work, and points in them.
#pragma once

#include <cstdint>
#include <memory>

namespace cudapy::runtime {

class Device;

// Anything that must stay alive for a while. It is dropped on a caller's thread, with no runtime lock held but perhaps
// inside a blocking section, so its deleter takes an interpreter's lock itself.
using Owner = std::shared_ptr<void>;

// Made by a Device, and always held by a shared_ptr. Work on one stream runs in order.
class Stream : public std::enable_shared_from_this<Stream> {
 public:
  Stream(Device& device, std::uintptr_t handle, Owner owner)
      : device_(device), handle_(handle), owner_(std::move(owner)) {}

  Device& device() const { return device_; }
  // The CUstream; 0 for the default (legacy) stream.
  std::uintptr_t handle() const { return handle_; }

  bool done();
  // Whether work queued now would go into a CUDA graph.
  bool is_capturing();
  // Blocks until the work queued so far has finished. Look at the device's Status afterwards.
  void wait();
  // Later work on this stream runs after the work queued so far on `other`. Does not block.
  void run_after(Stream& other);
  // Holds `owner` until the work queued so far has finished.
  void keep_alive(Owner owner);

 private:
  Device& device_;
  std::uintptr_t handle_;
  Owner owner_;
};

// An event that was never recorded counts as done.
class Event {
 public:
  virtual ~Event() = default;

  virtual void record(Stream& stream) = 0;
  virtual bool done() = 0;
  virtual void wait() = 0;
  // Later work on `stream` runs after the recorded point. Does not block.
  virtual void hold_back(Stream& stream) = 0;
  // Waits for both events, which must be of one device, made with timing and recorded.
  virtual double milliseconds_since(Event& start) = 0;
  virtual std::uintptr_t handle() const = 0;

 protected:
  [[noreturn]] static void refuse_event_of_another_device();
  [[noreturn]] static void refuse_untimed_event();
};

}  // namespace cudapy::runtime
