#include "bindings/array/dlpack.h"

#include <fmt/core.h>

#include <type_traits>

#include "bindings/array/cuda_array.h"
#include "bindings/array/uses.h"
#include "bindings/device/devices.h"
#include "bindings/support/function.h"
#include "bindings/support/gil.h"
#include "runtime/registry.h"

namespace cudapy::bindings {
namespace {

using dlpack::Legacy;
using dlpack::Tensor;
using dlpack::Versioned;

dlpack::TypeCode code_of(Scalar scalar) {
  if (scalar == Scalar::Bool) return dlpack::kBool;
  if (scalar == Scalar::BFloat16) return dlpack::kBFloat;
  if (is_integer(scalar)) return is_signed(scalar) ? dlpack::kInt : dlpack::kUInt;
  return is_float(scalar) ? dlpack::kFloat : dlpack::kComplex;
}

Scalar scalar_of(const Tensor& tensor) {
  for (int index = 0; index <= static_cast<int>(Scalar::Complex128); ++index) {
    const auto scalar = static_cast<Scalar>(index);
    if (code_of(scalar) == tensor.code && size_bytes(scalar) * 8 == tensor.bits && tensor.lanes == 1) return scalar;
  }
  raise_error(PyExc_TypeError, fmt::format("kernels have no type for these {}-bit elements (DLPack type code {}); "
                                           "convert them, for instance to float32",
                                           tensor.bits, tensor.code));
}

runtime::Device& device_of(const Tensor& tensor) {
  if (tensor.device_type == dlpack::kCpu || tensor.device_type == dlpack::kPinned) return runtime::find_device("cpu");
  if (tensor.device_type != dlpack::kCuda && tensor.device_type != dlpack::kManaged) {
    raise_error(PyExc_TypeError, fmt::format("the array is on a device that is neither the CPU nor a CUDA GPU (DLPack "
                                             "device type {}); move it to one of those",
                                             tensor.device_type));
  }
  static runtime::Device* latest = nullptr;  // Saves a launch the look-up by name.
  if (latest == nullptr || latest->ordinal() != tensor.device_id) {
    latest = &runtime::find_device(fmt::format("gpu:{}", tensor.device_id));
  }
  return *latest;
}

// Producers' deleters may touch Python objects, and not all take the GIL for it, or set a pending exception aside.
template <typename Managed>
runtime::Owner own(Managed* managed) {
  return {managed, [](Managed* held) {
            if (held->deleter == nullptr || Py_IsInitialized() == 0) return;
            const HoldGil gil;
            std::array<PyObject*, 3> pending{};
            PyErr_Fetch(pending.data(), &pending[1], &pending[2]);
            held->deleter(held);
            PyErr_Restore(pending[0], pending[1], pending[2]);
          }};
}

// Null if the capsule is of the other kind.
template <typename Managed>
Managed* consume(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, Managed::kName) == 0) return nullptr;
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, Managed::kName));
  checked(PyCapsule_SetName(capsule, Managed::kUsedName));
  return managed;
}

ArrayView import_dlpack(PyObject* capsule, bool read_only) {
  ArrayView view;
  if (auto* versioned = consume<Versioned>(capsule)) {
    view = view_of_tensor(versioned);
  } else if (auto* legacy = consume<Legacy>(capsule)) {
    view = view_of_tensor(legacy->tensor, own(legacy));
  } else {
    raise_error(PyExc_TypeError, "`__dlpack__` did not return an unused DLPack capsule");
  }
  view.read_only = view.read_only || read_only;
  view.from_capsule = true;
  return view;
}

// Holds no Python object itself, so a consumer may delete it on any thread.
template <typename Managed>
struct Export {
  explicit Export(const ArrayView& array) : view(array) {
    if (!view.device().is_gpu()) view.allocation->add_host_sharer();
  }
  Export(const Export&) = delete;
  Export& operator=(const Export&) = delete;
  ~Export() {
    if (!view.device().is_gpu()) view.allocation->remove_host_sharer();
  }

  Managed managed{};
  ArrayView view;
};

template <typename Managed>
Ref make_export(const ArrayView& array, [[maybe_unused]] bool copied) {
  auto exported = std::make_unique<Export<Managed>>(array);
  ArrayView& view = exported->view;
  Managed& managed = exported->managed;
  const runtime::Device& device = view.device();
  const Scalar scalar = view.type.element.scalar;
  managed.tensor = {.data = view.data,
                    .device_type = device.is_gpu() ? dlpack::kCuda : dlpack::kCpu,
                    .device_id = std::max(device.ordinal(), 0),
                    .rank = view.type.rank,
                    .code = code_of(scalar),
                    .bits = static_cast<uint8_t>(size_bytes(scalar) * 8),
                    .lanes = 1,
                    .shape = view.shape.data(),
                    .strides = view.strides.data()};
  managed.context = exported.get();
  managed.deleter = [](Managed* self) { delete static_cast<Export<Managed>*>(self->context); };
  if constexpr (std::is_same_v<Managed, Versioned>) {
    managed.version = dlpack::kVersion;
    if (view.read_only) managed.flags |= dlpack::kReadOnly;
    if (copied) managed.flags |= dlpack::kCopied;
  }
  Ref capsule = checked(PyCapsule_New(&managed, Managed::kName, [](PyObject* self) {
    if (PyCapsule_IsValid(self, Managed::kName) == 0) return;  // A consumer has renamed it, and owns it.
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(self, Managed::kName));
    unused->deleter(unused);
  }));
  static_cast<void>(exported.release());
  return capsule;
}

Ref export_dlpack(const ArrayView& view, bool versioned, bool copied) {
  report_use(Use::Escape, view);
  if (view.is_ragged() || view.type.element.record != nullptr) {
    raise_error(PyExc_BufferError, "DLPack cannot describe a ragged or structured array; export a row or a field");
  }
  if (versioned) return make_export<Versioned>(view, copied);
  if (view.read_only) {
    raise_error(PyExc_BufferError, "the array is read-only, which DLPack before 1.0 cannot say; export `copy()`");
  }
  return make_export<Legacy>(view, false);
}

// Does not wait: work that is still running reports to its own thread.
void report_for_export(const ArrayView& array) {
  runtime::Allocation& memory = *array.allocation;
  for (const runtime::Status* status : memory.device().all_statuses()) {
    if (status->has_fault_by(memory.writers().latest_launch(*status))) report_after_read(memory);
  }
}

const Exports kDlpackExports{
    {"import_dlpack", import_dlpack}, {"export_dlpack", export_dlpack}, {"report_for_export", report_for_export}};

}  // namespace

ArrayView view_of_tensor(const Tensor& tensor, runtime::Owner owner) {
  ArrayView view = contiguous_view({scalar_of(tensor)}, {tensor.shape, static_cast<size_t>(tensor.rank)});
  if (tensor.strides != nullptr) std::copy_n(tensor.strides, tensor.rank, view.strides.begin());
  if (tensor.data == nullptr && element_count(view) != 0) {
    raise_error(PyExc_TypeError,
                "the array has no memory of its own, as a fake or distributed tensor has none; pass a plain array");
  }
  view.data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  adopt(view, device_of(tensor), std::move(owner));
  return view;
}

ArrayView view_of_tensor(Versioned* managed) {
  runtime::Owner owner = own(managed);
  if (managed->version.major != dlpack::kVersion.major) {
    raise_error(PyExc_BufferError, fmt::format("the array uses DLPack {}, and cudapy knows only version {}",
                                               managed->version.major, dlpack::kVersion.major));
  }
  ArrayView view = view_of_tensor(managed->tensor, std::move(owner));
  // What a kernel wrote into a copy would never reach the original.
  view.read_only = (managed->flags & (dlpack::kReadOnly | dlpack::kCopied)) != 0;
  return view;
}

}  // namespace cudapy::bindings
