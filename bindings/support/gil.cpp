#include "bindings/support/gil.h"

#include <unistd.h>

namespace cudapy::bindings {
namespace {

// Stops the unwinding with which Python ends a thread that asks for the GIL during finalisation.
struct SleepIfUnwound {
  ~SleepIfUnwound() {
    while (!returned) pause();
  }

  bool returned = false;
};

// A function of its own, and not noexcept, so that the guard's destructor is sure to run.
template <typename Take>
[[gnu::noinline]] void take_gil(Take take) {
  SleepIfUnwound guard;
  take();
  guard.returned = true;
}

}  // namespace

void ReleaseGil::restore_thread(PyThreadState* state) noexcept {
  take_gil([state] { PyEval_RestoreThread(state); });
}

HoldGil::HoldGil() noexcept : state_(PyGILState_UNLOCKED) {
  take_gil([this] { state_ = PyGILState_Ensure(); });
}

std::shared_ptr<void> owner_of(PyObject* object) {
  return {Py_NewRef(object), [](PyObject* held) {
            if (Py_IsInitialized() == 0) return;
            const HoldGil gil;
            Py_DECREF(held);
          }};
}

}  // namespace cudapy::bindings
