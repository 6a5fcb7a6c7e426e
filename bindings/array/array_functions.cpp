// What the Python half of CudaArray is built from. cudapy/_core.pyi describes each function.

#include "bindings/array/copy.h"
#include "bindings/array/cuda_array.h"
#include "bindings/array/elements.h"
#include "bindings/array/host_list.h"
#include "bindings/array/indexing.h"
#include "bindings/device/accesses.h"
#include "bindings/device/devices.h"
#include "bindings/support/buffer.h"
#include "bindings/support/capsule.h"
#include "bindings/support/function.h"
#include "bindings/support/gil.h"
#include "compiler/support/diagnostic.h"

namespace cudapy::bindings {
namespace {

using StreamPointer = std::shared_ptr<runtime::Stream>;

// Work on a stream that the user named is theirs to order. Any other follows all that is queued on the array.
StreamPointer stream_for(const ArrayView& view, PyObject* stream) {
  StreamPointer chosen = stream_argument(stream, view.device());
  if (stream == Py_None) {
    view.allocation->acquire_on(*chosen);
  } else {
    view.allocation->use_on(*chosen);
  }
  return chosen;
}

void require(bool condition, const char* what) {
  if (!condition) throw InternalError(what);
}

const ArrayView& contiguous_argument(PyObject* array) {
  const ArrayView& view = array_argument(array);
  require(!view.is_ragged() && is_contiguous(view), "a transfer needs a contiguous array");
  return view;
}

Buffer matching_buffer(PyObject* host, const ArrayView& view, int flags) {
  Buffer buffer(host, PyBUF_C_CONTIGUOUS | flags);
  require(static_cast<int64_t>(buffer.size_bytes()) == size_bytes(view), "the sides of a transfer differ in size");
  return buffer;
}

ArrayView strided_view(PyObject* element, PyObject* shape, PyObject* steps) {
  ArrayView view = contiguous_view(element_of_type(element), ints_of(shape));
  const std::vector<int64_t> strides = ints_of(steps);
  require(strides.size() == view.extents().size(), "a view needs a stride for each extent");
  std::copy(strides.begin(), strides.end(), view.strides.begin());
  return view;
}

HostList read_list(PyObject* list, PyObject* element, bool cast) {
  ListOptions options{.subject = "the list", .numbers = Builtins::C};
  if (element != Py_None) options.element = element_of_type(element);
  options.cast = cast;
  return {list, std::move(options)};
}

Ref empty(PyObject* shape, PyObject* element, PyObject* device, PyObject* stream) {
  ArrayView view = contiguous_view(element_of_type(element), shape_of(shape));
  allocate(view, *stream_argument(stream, device_argument(device)));
  return make_cuda_array(std::move(view));
}

Ref empty_ragged(PyObject* offsets, PyObject* element, PyObject* device) {
  std::vector<std::vector<int64_t>> levels;
  for (PyObject* level : items_of(offsets)) levels.push_back(ints_of(level));
  runtime::Stream& stream = current_stream(device_argument(device));
  return make_cuda_array(allocate_ragged(element_of_type(element), std::move(levels), stream));
}

Ref upload_list(const HostList& list, PyObject* device) {
  runtime::Stream& stream = current_stream(device_argument(device));
  ArrayView view = list.layout();
  if (view.is_ragged()) {
    view = allocate_ragged(view.type.element, list.offsets(), stream);
  } else {
    allocate(view, stream);
  }
  stream.device().copy_from_host(view.data, list.bytes().data(), list.bytes().size(), stream);
  return make_cuda_array(std::move(view));
}

Ref from_list(PyObject* items, PyObject* element, PyObject* cast, PyObject* device) {
  return upload_list(read_list(items, element, truth_of(cast)), device);
}

Ref from_python_numbers(PyObject* items, PyObject* device) { return upload_list({items, {"the list"}}, device); }

Ref list_element(PyObject* items) { return element_object(read_list(items, Py_None, false).layout().type.element); }

Ref view(PyObject* array, PyObject* offset_bytes, PyObject* element, PyObject* shape, PyObject* steps) {
  const ArrayView& base = array_argument(array);
  ArrayView result = strided_view(element, shape, steps);
  result.data = element_count(result) == 0 ? base.data : base.data + int_of(offset_bytes);
  result.allocation = base.allocation;
  result.read_only = base.read_only;
  check_alignment(result);
  return make_cuda_array(std::move(result));
}

Ref wrap(PyObject* address, PyObject* element, PyObject* shape, PyObject* steps, PyObject* read_only, PyObject* device,
         PyObject* owner) {
  ArrayView result = strided_view(element, shape, steps);
  result.data = reinterpret_cast<std::byte*>(int_of(address));  // NOLINT(performance-no-int-to-ptr)
  result.read_only = truth_of(read_only);
  adopt(result, device_argument(device), owner_of(owner));
  return make_cuda_array(std::move(result));
}

Ref select_view(PyObject* array, PyObject* key) { return make_cuda_array(select(array_argument(array), key).view); }

Ref ragged_elements(PyObject* array) {
  require(array_argument(array).is_ragged(), "the array is not ragged");
  return make_cuda_array(flat_elements(array_argument(array)));
}

Ref ragged_offsets(PyObject* array) {
  const ArrayView& ragged = array_argument(array);
  require(ragged.is_ragged(), "the array is not ragged");
  Ref levels = checked(PyTuple_New(ragged.type.rank - 1));
  int64_t begin = ragged.first_row;
  int64_t end = begin + ragged.shape[0];
  for (int level = 0; level + 1 < ragged.type.rank; ++level) {
    const std::vector<int64_t>& all = ragged.rows->offsets[ragged.first_level() + level];
    std::vector<int64_t> offsets(all.begin() + begin, all.begin() + end + 1);
    begin = offsets.front();
    end = offsets.back();
    for (int64_t& offset : offsets) offset -= begin;
    PyTuple_SET_ITEM(levels.get(), level, bindings::make_tuple(offsets).release());
  }
  return levels;
}

void upload(PyObject* array, PyObject* host, PyObject* stream, PyObject* pinned) {
  const ArrayView& to = contiguous_argument(array);
  const Buffer from = matching_buffer(host, to, 0);
  const StreamPointer queue = stream_for(to, stream);
  if (truth_of(pinned)) {
    to.device().copy(to.data, from.data(), from.size_bytes(), *queue);
    queue->keep_alive(owner_of(host));
    finish_pinned_copy({to.allocation.get(), true}, *queue);
  } else {
    to.device().copy_from_host(to.data, from.data(), from.size_bytes(), *queue);
    finish_call(std::array{Access{to.allocation.get(), true}}, *queue);
  }
}

void download(PyObject* array, PyObject* host, PyObject* stream, PyObject* pinned) {
  const ArrayView& from = contiguous_argument(array);
  const Buffer to = matching_buffer(host, from, PyBUF_WRITABLE);
  const StreamPointer queue = stream_for(from, stream);
  if (truth_of(pinned)) {
    from.device().copy(to.data(), from.data, to.size_bytes(), *queue);
    queue->keep_alive(owner_of(host));
    finish_pinned_copy({from.allocation.get(), false}, *queue);
    return;
  }
  if (to.size_bytes() == 0) {
    queue->wait();
  } else {
    from.device().copy_to_host(to.data(), from.data, to.size_bytes(), *queue);
  }
  report_after_read(*from.allocation);
}

void copy(PyObject* target, PyObject* source, PyObject* stream) {
  const ArrayView& to = array_argument(target);
  const ArrayView& from = array_argument(source);
  require(!to.is_ragged() && to.type.rank == from.type.rank && &to.device() == &from.device() &&
              size_bytes(to.type.element) == size_bytes(from.type.element) &&
              std::equal(to.extents().begin(), to.extents().end(), from.extents().begin()),
          "the sides of a copy differ");
  stream_for(from, stream);
  copy_view(to, from, *stream_for(to, stream));
}

void fill_bytes(PyObject* array, PyObject* byte, PyObject* stream) {
  const ArrayView& to = contiguous_argument(array);
  const StreamPointer queue = stream_for(to, stream);
  to.device().fill(to.data, static_cast<uint8_t>(int_of(byte)), size_bytes(to), *queue);
  finish_call(std::array{Access{to.allocation.get(), true}}, *queue);
}

void acquire(PyObject* array, PyObject* stream) {
  const ArrayView& used = array_argument(array);
  used.allocation->acquire_on(*stream_argument(stream, used.device()));
}

Ref described_memory(std::shared_ptr<runtime::Allocation> memory) {
  const Ref address = checked(PyLong_FromVoidPtr(memory->data()));
  return make_tuple({make_capsule(std::move(memory)).get(), address.get()});
}

Ref allocate_pinned(PyObject* size) { return described_memory(current_device().allocate_host(int_of(size))); }

Ref pin(PyObject* host) {
  const Buffer memory(host, PyBUF_ANY_CONTIGUOUS);
  return described_memory(current_device().register_host(memory.data(), memory.size_bytes(), owner_of(host)));
}

}  // namespace

void add_array_functions(PyObject* module) {
  add_functions(
      module, {module_function<empty>("empty"), module_function<empty_ragged>("empty_ragged"),
               module_function<from_list>("from_list"), module_function<from_python_numbers>("from_python_numbers"),
               module_function<list_element>("list_element"), module_function<view>("view"),
               module_function<wrap>("wrap"), module_function<select_view>("select"),
               module_function<ragged_elements>("ragged_elements"), module_function<ragged_offsets>("ragged_offsets"),
               module_function<upload>("upload"), module_function<download>("download"), module_function<copy>("copy"),
               module_function<fill_bytes>("fill_bytes"), module_function<acquire>("acquire"),
               module_function<allocate_pinned>("allocate_pinned"), module_function<pin>("pin")});
}

}  // namespace cudapy::bindings
