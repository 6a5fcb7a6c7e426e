// The entry point of `cudapy._core`.

#include "bindings/array/cuda_array.h"
#include "bindings/device/devices.h"
#include "bindings/kernel/kernel_type.h"
#include "bindings/support/function.h"

PyMODINIT_FUNC PyInit__core() {
  using namespace cudapy::bindings;
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "cudapy._core", "The native half of cudapy.", -1};
  return guarded([] {
    Ref module = checked(PyModule_Create(&definition));
    for (ModuleFunction& function : Exports::all()) {
      const Ref body = checked(PyCapsule_New(function.body, nullptr, nullptr));
      const Ref made = checked(PyCFunction_New(&function.definition, body.get()));
      checked(PyModule_AddObjectRef(module.get(), function.definition.ml_name, made.get()));
    }
    set_runtime_hooks();
    add_array_type(module.get());
    add_kernel_types(module.get());
    return module;
  });
}
