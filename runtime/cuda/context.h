// A GPU's primary context, and the handles that live in it.
#pragma once

#include <memory>

#include "runtime/cuda/driver.h"
#include "runtime/stream.h"
#include "runtime/threading.h"

namespace cudapy::runtime {

// Static and dynamic shared memory together; more needs an opt-in.
constexpr std::size_t kPlainSharedBytes = 48 << 10;

// It is retained for good: the last release would destroy other libraries' memory too.
struct Context {
  const Driver* driver;
  CUcontext handle;
  bool is_default = false;  // The first GPU's, which CUDA's runtime takes for a thread that has none.
};

// Makes the context current, and leaves the thread as it found it: other libraries act on whatever is current.
// The default context means the same to them as none, so it stays in that place and later calls need not switch.
class CurrentContext {
 public:
  explicit CurrentContext(const Context& context) : driver_(*context.driver) {
    if (driver_.inherited()) fail_in_forked_child();
    CUcontext current = nullptr;
    driver_.check(driver_.ctx_get_current, &current);
    if (current == context.handle) return;
    driver_.check(driver_.ctx_push_current, context.handle);
    must_pop_ = current != nullptr || !context.is_default;
  }
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext() {
    CUcontext popped = nullptr;
    if (must_pop_) driver_.ctx_pop_current.call(&popped);
  }

 private:
  const Driver& driver_;
  bool must_pop_ = false;
};

// While a library captures a graph, a query or a free on any stream fails and spoils that capture, unless the thread
// declares it unrelated, as this does. For housekeeping, which the user cannot move out of the capture.
class OutsideCapture {
 public:
  explicit OutsideCapture(const Driver& driver) : driver_(driver) { exchange(); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { exchange(); }

 private:
  void exchange() {
    if (driver_.exchange_capture_mode.call) driver_.exchange_capture_mode.call(&mode_);
  }

  const Driver& driver_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// Owns `handle`, and gives it to `destroy` at the end, unless the driver can no longer be called.
template <typename Handle, typename Pointer>
std::shared_ptr<Handle> own(const Context& context, Handle* handle, const DriverFunction<Pointer>& destroy) {
  return {handle, [context, destroy](Handle* unused) noexcept {
            const Driver& driver = *context.driver;
            if (is_shut_down() || driver.inherited()) return;
            if (driver.ctx_push_current.call(context.handle) != CUDA_SUCCESS) return;
            const OutsideCapture outside(driver);
            destroy.call(unused);
            CUcontext popped = nullptr;
            driver.ctx_pop_current.call(&popped);
          }};
}

// As `own`, for pinned memory. The driver may wait for the device before it lets go of that.
template <typename Pointer>
Owner own_pinned(const Context& context, void* data, const DriverFunction<Pointer>& destroy) {
  return {data, [owned = own(context, data, destroy)](void*) mutable {
            if (is_shut_down()) return;
            const BlockingSection blocking;
            owned.reset();
          }};
}

// Handles 0 and 1 both name the default stream.
inline CUstream stream_handle(const Stream& stream) {
  return stream.handle() <= 1 ? nullptr : reinterpret_cast<CUstream>(stream.handle());
}

// These need the context to be current.

inline std::shared_ptr<CUstream_st> make_stream(const Context& context, unsigned flags) {
  CUstream stream = nullptr;
  context.driver->check(context.driver->stream_create, &stream, flags);
  return own(context, stream, context.driver->stream_destroy);
}

// Null if memory has run out. With unified addressing, kernels see it at the same address.
inline Owner try_make_pinned(const Context& context, std::size_t size_bytes) {
  const Driver& driver = *context.driver;
  void* data = nullptr;
  const unsigned flags = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
  if (!driver.check_unless(CUDA_ERROR_OUT_OF_MEMORY, driver.mem_host_alloc, &data, size_bytes, flags)) return nullptr;
  return own_pinned(context, data, driver.mem_free_host);
}

}  // namespace cudapy::runtime
