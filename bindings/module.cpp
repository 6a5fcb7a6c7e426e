// The entry point of `cudapy._core`.

#include "bindings/array/cuda_array.h"
#include "bindings/array/devices.h"
#include "bindings/support/errors.h"

namespace cudapy::bindings {
[[gnu::weak]] void add_kernel_types(PyObject* module);
}

PyMODINIT_FUNC PyInit__core() {
  using namespace cudapy::bindings;
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "cudapy._core", "The native half of cudapy.", -1};
  return guarded([] {
    Ref module = checked(PyModule_Create(&definition));
    add_device_functions(module.get());
    add_array_type(module.get());
    if (add_kernel_types != nullptr) add_kernel_types(module.get());
    return module;
  });
}
