// What Numba's dispatcher tells of a kernel's specialisations: see cudapy/cuda/_dispatcher.py.

#include <algorithm>

#include "bindings/array/elements.h"
#include "bindings/device/devices.h"
#include "bindings/kernel/kernel.h"
#include "bindings/kernel/kernel_type.h"
#include "bindings/kernel/source.h"
#include "bindings/support/function.h"
#include "bindings/support/objects.h"
#include "runtime/cuda/nvrtc.h"

namespace cudapy::bindings {
namespace {

Ref type_object(const DataType& type) {
  return call_back("from_description", static_cast<int>(type.kind), element_object(type.element), type.rank);
}

Ref parse_numba_signature(PyObject* given) {
  const Signature signature = signatures_of(python_tuple(given).get(), /*numba=*/true).front();
  std::vector<Ref> parameters;
  for (const DataType& type : signature.parameters) parameters.push_back(type_object(type));
  return python_tuple(signature.result ? type_object(*signature.result) : none(), parameters);
}

/// None for what no signature can name, such as a function.
Ref type_of_argument(const Pattern& pattern) {
  if (pattern.kind == Pattern::Kind::Record) return element_object(pattern.items.front().type.element);
  if (pattern.kind == Pattern::Kind::Value || pattern.kind == Pattern::Kind::Array) return type_object(pattern.type);
  if (pattern.kind != Pattern::Kind::Tuple) return none();
  std::vector<Ref> items;
  for (const Pattern& item : pattern.items) items.push_back(type_of_argument(item));
  return to_python(items);
}

Ref types_of_specialisations(PyObject* kernel) {
  // Python's code runs below, and may launch the kernel.
  std::vector<const Specialisation*> all;
  for (const auto& each : kernel_of(kernel).specialisations()) all.push_back(each.get());
  Ref list = checked(PyList_New(0));
  for (const Specialisation* each : all) {
    std::vector<Ref> types;
    for (const Pattern& argument : each->assumptions().arguments) types.push_back(type_of_argument(argument));
    append(list, to_python(types));
  }
  return list;
}

const Specialisation& specialisation_at(PyObject* kernel, int64_t place) {
  return *kernel_of(kernel).specialisations().at(place);
}

int64_t bytes_of_globals(const Specialisation& specialisation, ir::Global::Space space) {
  int64_t total = 0;
  for (const ir::Global& global : specialisation.program().module().globals) {
    if (global.space == space) total += global.count * size_bytes(global.element);
  }
  return total;
}

Ref resources_of(PyObject* kernel, int64_t place) {
  const Specialisation& specialisation = specialisation_at(kernel, place);
  const runtime::Device& device = current_device();
  const launch::Form form = specialisation.make_form({}, &device, {});
  const runtime::GpuCode code =
      runtime::compile_for_gpu(form.text.cuda, target_of(&device).architecture, specialisation.build_options(form),
                               device.properties().driver_version);
  if (code.kernels.empty()) {
    throw runtime::Error(runtime::ErrorKind::kEnvironment,
                         "this NVRTC is older than the GPU, so it cannot say what a kernel uses; upgrade it");
  }
  const runtime::KernelResources& used = code.kernels.front();
  return python_tuple(code.ptx, used.registers, used.stack_bytes, used.shared_bytes,
                      bytes_of_globals(specialisation, ir::Global::Space::Constant));
}

/// By what every GPU has in a multiprocessor, so it may be too few, and is never too many.
int64_t blocks_at_once(PyObject* kernel, int64_t place, int64_t threads, int64_t shared_bytes) {
  constexpr int64_t kMostBlocks = 16;
  constexpr int64_t kMostWarps = 32;
  constexpr int64_t kWarpSize = 32;
  constexpr int64_t kBanks = 4;
  constexpr int64_t kRegistersOfLane = 512;  // In one bank, which gives them out in eights.
  constexpr int64_t kReservedSharedBytes = 1024;
  constexpr int64_t kSharedUnitBytes = 256;
  if (threads < 1 || threads > runtime::kMaxThreadsPerBlock || shared_bytes < 0)
    raise_error(PyExc_ValueError, "a block has from 1 to 1024 threads, and no negative size of shared memory");
  const runtime::Device& device = current_device();
  if (!device.is_gpu()) return std::min<int64_t>(runtime::kMaxCpuBlocksAtOnce, runtime::kMaxCpuThreadsAtOnce / threads);

  const Specialisation& specialisation = specialisation_at(kernel, place);
  const int64_t registers = std::max((specialisation.max_registers() + 7) / 8 * 8, 8);
  const int64_t warps = std::min(kRegistersOfLane / registers * kBanks, kMostWarps);
  const int64_t shared = shared_bytes + bytes_of_globals(specialisation, ir::Global::Space::Shared);
  const auto most_shared = static_cast<int64_t>(device.properties().max_shared_bytes);
  const int64_t by_memory = std::max<int64_t>(most_shared / (shared + kReservedSharedBytes + kSharedUnitBytes),
                                              shared <= most_shared ? 1 : 0);
  return device.properties().processors *
         std::min({kMostBlocks, warps / ((threads + kWarpSize - 1) / kWarpSize), by_memory});
}

const Exports kOverloadExports{{"parse_signature", parse_numba_signature},
                               {"specialisations", types_of_specialisations},
                               {"resources", resources_of},
                               {"resident_blocks", blocks_at_once},
                               {"syncs_grid", [](PyObject* kernel, int64_t place) {
                                  return specialisation_at(kernel, place).program().traits().syncs_grid;
                                }}};

}  // namespace
}  // namespace cudapy::bindings
