#pragma once

#include <memory>

#include "bindings/support/ref.h"

namespace cudapy::bindings {

/// Lets other threads run; touch no Python object in its scope. The runtime does this itself wherever it blocks.
class ReleaseGil {
 public:
  ReleaseGil() : state_(PyEval_SaveThread()) {}
  ReleaseGil(const ReleaseGil&) = delete;
  ReleaseGil& operator=(const ReleaseGil&) = delete;
  ~ReleaseGil() { restore_thread(state_); }

  /// As PyEval_RestoreThread, but a daemon thread that outlives the interpreter sleeps for good. Python would unwind
  /// its stack, which aborts the process at the first `noexcept` frame.
  static void restore_thread(PyThreadState* state) noexcept;

 private:
  PyThreadState* state_;
};

/// Takes the GIL, whether or not this thread holds it.
class HoldGil {
 public:
  HoldGil() noexcept;
  HoldGil(const HoldGil&) = delete;
  HoldGil& operator=(const HoldGil&) = delete;
  ~HoldGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

/// A reference that may be dropped on any thread, with or without the GIL, as a `runtime::Owner` is.
std::shared_ptr<void> owner_of(PyObject* object);

}  // namespace cudapy::bindings
