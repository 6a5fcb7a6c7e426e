// The entry point of `cudapy._core`.

#include "bindings/array/cuda_array.h"
#include "bindings/array/dlpack.h"
#include "bindings/device/devices.h"
#include "bindings/device/graphs.h"
#include "bindings/kernel/kernel_type.h"
#include "bindings/raw/raw_modules.h"
#include "bindings/support/function.h"

PyMODINIT_FUNC PyInit__core() {
  using namespace cudapy::bindings;
  static PyMethodDef functions[] = {module_function<set_callbacks>("set_callbacks"), {}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "cudapy._core", "The native half of cudapy.", -1, functions};
  return guarded([] {
    Ref module = checked(PyModule_Create(&definition));
    add_device_functions(module.get());
    add_stream_functions(module.get());
    add_array_type(module.get());
    add_array_functions(module.get());
    add_dlpack_functions(module.get());
    add_graph_functions(module.get());
    add_raw_module_functions(module.get());
    add_kernel_types(module.get());
    return module;
  });
}
