#include "bindings/array/foreign.h"

#include <fmt/core.h>

#include <unordered_map>

#include "bindings/array/cuda_array.h"
#include "bindings/array/dlpack.h"
#include "bindings/device/devices.h"
#include "bindings/support/errors.h"
#include "bindings/support/gil.h"
#include "bindings/support/objects.h"

namespace cudapy::bindings {
namespace {

struct Producer {
  Ref type;  // Held, so that its address is not used again.
  const dlpack::ExchangeApi* api = nullptr;
  bool is_torch = false;
};

const dlpack::ExchangeApi* exchange_api_of(PyObject* type) {
  const Ref capsule = optional_attribute(type, "__dlpack_c_exchange_api__");
  if (!capsule || PyCapsule_IsValid(capsule.get(), dlpack::ExchangeApi::kName) == 0) return nullptr;
  const auto* api = static_cast<dlpack::ExchangeApi*>(PyCapsule_GetPointer(capsule.get(), dlpack::ExchangeApi::kName));
  while (api != nullptr && api->version.major != dlpack::kVersion.major) api = api->older;
  return api;
}

// Null for a type that has no DLPack.
const Producer* producer_of(PyTypeObject* type) {
  static auto& producers = *new std::unordered_map<PyTypeObject*, Producer>;
  if (const auto found = producers.find(type); found != producers.end()) return &found->second;
  auto* object = reinterpret_cast<PyObject*>(type);
  if (!optional_attribute(object, "__dlpack__")) return nullptr;
  Producer producer{Ref::borrow(object), exchange_api_of(object), truth_of(call_back("is_torch_type", object).get())};
  return &producers.try_emplace(type, std::move(producer)).first->second;
}

// PyTorch's exchange API leaves out these checks, which its `__dlpack__` makes.
bool is_plain_tensor(PyObject* tensor, const dlpack::Tensor& described) {
  static PyObject* const requires_grad = PyUnicode_InternFromString("requires_grad");
  static PyObject* const is_neg = PyUnicode_InternFromString("is_neg");
  static PyObject* const is_conj = PyUnicode_InternFromString("is_conj");
  const auto answers_yes = [&](PyObject* method) {
    return checked(PyObject_CallMethodNoArgs(tensor, method)).get() == Py_True;
  };
  return checked(PyObject_GetAttr(tensor, requires_grad)).get() != Py_True && !answers_yes(is_neg) &&
         (described.code != dlpack::kComplex || !answers_yes(is_conj));
}

// Nothing, with any error cleared, leaves the array to the slower way, which says what is wrong with it.
std::optional<ArrayView> exchange(const Producer& producer, PyObject* object) {
  if (producer.is_torch) {
    dlpack::Tensor tensor{};
    const auto borrow = producer.api->borrow_from_object;
    // Needs no owner on a GPU: PyTorch reuses memory in the order of its stream, and the launch joins that order.
    if (borrow != nullptr && borrow(object, &tensor) == 0 && is_plain_tensor(object, tensor)) {
      return view_of_tensor(tensor, tensor.device_type == dlpack::kCuda ? nullptr : owner_of(object));
    }
  } else if (dlpack::Versioned* managed = nullptr; producer.api->managed_from_object(object, &managed) == 0) {
    return view_of_tensor(managed);
  }
  PyErr_Clear();
  return std::nullopt;
}

}  // namespace

std::optional<ArrayView> ForeignArrays::add(PyObject* object, std::string_view name) {
  std::optional<ArrayView> view = add_by_exchange(object);
  if (!view) view = add_by_protocol(object, name);
  if (!view || view->device().is_gpu()) return view;
  if (const runtime::Device& current = current_device(); current.is_gpu()) {
    raise_error(PyExc_TypeError,
                fmt::format("`{}` is a `{}` in the host's memory, but the current device is {}; move it to the GPU, or "
                            "launch inside `with cp.device(\"cpu\"):`",
                            name, type_name(object), current.name()));
  }
  on_host_ = true;
  return view;
}

std::optional<ArrayView> ForeignArrays::add_by_exchange(PyObject* object) {
  const Producer* producer = producer_of(Py_TYPE(object));
  if (producer == nullptr || producer->api == nullptr) return std::nullopt;
  std::optional<ArrayView> view = exchange(*producer, object);
  if (view && view->device().is_gpu()) {
    void* handle = nullptr;
    if (producer->api->current_stream(dlpack::kCuda, view->device().ordinal(), &handle) != 0) throw PythonError();
    add_stream(view->device(), reinterpret_cast<uintptr_t>(handle));
  }
  return view;
}

std::optional<ArrayView> ForeignArrays::add_by_protocol(PyObject* object, std::string_view name) {
  const Ref found = call_back("import_array", object, fmt::format("`{}`", name));
  if (found.get() == Py_None) return std::nullopt;
  const auto parts = items_of(found.get());
  const ArrayView& view = from_python<const ArrayView&>(parts[0]);
  if (view.device().is_gpu()) add_stream(view.device(), int_of(parts[1]));
  if (view.from_capsule && !view.read_only) {
    const Producer* producer = producer_of(Py_TYPE(object));
    on_unknown_stream_ = on_unknown_stream_ || producer == nullptr || !producer->is_torch;
  }
  return view;
}

void ForeignArrays::add_stream(runtime::Device& device, uintptr_t handle) {
  const auto is_it = [&](const auto& known) { return known->handle() == handle && &known->device() == &device; };
  if (std::any_of(streams_.begin(), streams_.end(), is_it)) return;
  std::shared_ptr<runtime::Stream> stream = device.wrap_stream(handle, nullptr);
  if (stream->handle() != 0 && stream->is_capturing()) {
    // Memory that a capture used asks about its stream again after the launch, when the user may have dropped it.
    const Ref owner = call_back("owner_of_handle", handle, device.name());
    stream = device.wrap_stream(handle, owner_of(owner.get()));
  }
  streams_.push_back(std::move(stream));
}

runtime::Stream& ForeignArrays::choose_stream(runtime::Stream& ours, bool has_own_arrays) const {
  for (const auto& theirs : streams_) {
    // While a graph is being captured, work on any other stream would be left out of it.
    if (theirs->handle() != ours.handle() && (!has_own_arrays || theirs->is_capturing())) return *theirs;
  }
  return ours;
}

void ForeignArrays::before_launch(runtime::Stream& stream) const {
  for (const auto& theirs : streams_) stream.run_after(*theirs);
}

void ForeignArrays::after_launch(runtime::Stream& stream) const {
  for (const auto& theirs : streams_) theirs->run_after(stream);
}

}  // namespace cudapy::bindings
