// What the Python half of CudaArray is built from. cudapy/_core.pyi describes each function.

#include "bindings/array/copy.h"
#include "bindings/array/cuda_array.h"
#include "bindings/array/elements.h"
#include "bindings/array/host_list.h"
#include "bindings/array/indexing.h"
#include "bindings/array/uses.h"
#include "bindings/device/accesses.h"
#include "bindings/device/devices.h"
#include "bindings/support/buffer.h"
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

void require_contiguous(const ArrayView& view) {
  require(!view.is_ragged() && is_contiguous(view), "a transfer needs a contiguous array");
}

Buffer matching_buffer(PyObject* host, const ArrayView& view, int flags) {
  require_contiguous(view);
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

ArrayView empty(PyObject* shape, PyObject* element, PyObject* device, PyObject* stream) {
  const std::vector<int64_t> extents = PySequence_Check(shape) != 0 ? ints_of(shape) : std::vector{int_of(shape)};
  ArrayView view = contiguous_view(element_of_type(element), extents);
  allocate(view, *stream_argument(stream, from_python<runtime::Device&>(device)));
  report_use(Use::Allocation, view);
  return view;
}

ArrayView empty_ragged(PyObject* offsets, PyObject* element, runtime::Device& device) {
  std::vector<std::vector<int64_t>> levels;
  for (PyObject* level : items_of(offsets)) levels.push_back(ints_of(level));
  return allocate_ragged(element_of_type(element), std::move(levels), current_stream(device));
}

ArrayView upload_list(const HostList& list, PyObject* device) {
  runtime::Stream& stream = current_stream(from_python<runtime::Device&>(device));
  ArrayView view = list.layout();
  if (view.is_ragged()) {
    view = allocate_ragged(view.type.element, list.offsets(), stream);
  } else {
    allocate(view, stream);
  }
  stream.device().copy_from_host(view.data, list.bytes().data(), list.bytes().size(), stream);
  return view;
}

ArrayView from_list(PyObject* items, PyObject* element, bool cast, PyObject* device) {
  return upload_list(read_list(items, element, cast), device);
}

ArrayView from_python_numbers(PyObject* items, PyObject* device) { return upload_list({items, {"the list"}}, device); }

Ref list_element(PyObject* items) { return element_object(read_list(items, Py_None, false).layout().type.element); }

ArrayView view(const ArrayView& base, int64_t offset_bytes, PyObject* element, PyObject* shape, PyObject* steps) {
  ArrayView result = strided_view(element, shape, steps);
  result.data = element_count(result) == 0 ? base.data : base.data + offset_bytes;
  result.allocation = base.allocation;
  result.read_only = base.read_only;
  check_alignment(result);
  return result;
}

ArrayView read_only_view(const ArrayView& base) {
  ArrayView result = base;
  result.read_only = true;
  return result;
}

ArrayView wrap(int64_t address, PyObject* element, PyObject* shape, PyObject* steps, bool read_only,
               runtime::Device& device, PyObject* owner) {
  ArrayView result = strided_view(element, shape, steps);
  result.data = reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
  result.read_only = read_only;
  adopt(result, device, owner_of(owner));
  return result;
}

ArrayView ragged_elements(const ArrayView& ragged) {
  require(ragged.is_ragged(), "the array is not ragged");
  return flat_elements(ragged);
}

std::vector<std::vector<int64_t>> ragged_offsets(const ArrayView& ragged) {
  require(ragged.is_ragged(), "the array is not ragged");
  std::vector<std::vector<int64_t>> levels;
  int64_t begin = ragged.first_row;
  int64_t end = begin + ragged.shape[0];
  for (const std::vector<int64_t>& all : std::span(ragged.rows->offsets).subspan(ragged.first_level())) {
    std::vector<int64_t>& offsets = levels.emplace_back(all.begin() + begin, all.begin() + end + 1);
    begin = offsets.front();
    end = offsets.back();
    for (int64_t& offset : offsets) offset -= begin;
  }
  return levels;
}

void upload(const ArrayView& to, PyObject* host, PyObject* stream, bool pinned) {
  const Buffer from = matching_buffer(host, to, 0);
  report_use(Use::Overwrite, to, stream);
  const StreamPointer queue = stream_for(to, stream);
  if (pinned) {
    to.device().copy(to.data, from.data(), from.size_bytes(), *queue);
    queue->keep_alive(owner_of(host));
    finish_pinned_copy({to.allocation.get(), true}, *queue);
  } else {
    to.device().copy_from_host(to.data, from.data(), from.size_bytes(), *queue);
    finish_call(std::array{Access{to.allocation.get(), true}}, *queue);
  }
}

void download(const ArrayView& from, PyObject* host, PyObject* stream, bool pinned) {
  const Buffer to = matching_buffer(host, from, PyBUF_WRITABLE);
  report_use(Use::Download, from);
  const StreamPointer queue = stream_for(from, stream);
  if (pinned) {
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

void copy(const ArrayView& to, const ArrayView& from, PyObject* stream) {
  require(!to.is_ragged() && to.type.rank == from.type.rank && &to.device() == &from.device() &&
              size_bytes(to.type.element) == size_bytes(from.type.element) &&
              std::equal(to.extents().begin(), to.extents().end(), from.extents().begin()),
          "the sides of a copy differ");
  if (watcher_count != 0) report_watched_copy(to, from, stream);
  stream_for(from, stream);
  copy_view(to, from, *stream_for(to, stream));
}

void fill_bytes(const ArrayView& to, int64_t byte, PyObject* stream) {
  require_contiguous(to);
  if (watcher_count != 0) report_watched_fill(to, byte, stream);
  const StreamPointer queue = stream_for(to, stream);
  to.device().fill(to.data, static_cast<uint8_t>(byte), size_bytes(to), *queue);
  finish_call(std::array{Access{to.allocation.get(), true}}, *queue);
}

void acquire(const ArrayView& used, PyObject* stream) {
  report_use(Use::Escape, used, stream);
  used.allocation->acquire_on(*stream_argument(stream, used.device()));
}

Ref described_memory(Capsule<runtime::Allocation> memory) { return python_tuple(memory, memory->data()); }

Ref pin(PyObject* host) {
  const Buffer memory(host, PyBUF_ANY_CONTIGUOUS);
  return described_memory(current_device().register_host(memory.data(), memory.size_bytes(), owner_of(host)));
}

const Exports kArrayExports{
    {"from_python_numbers", from_python_numbers},
    {"select", [](const ArrayView& array, PyObject* key) { return select(array, key).view; }},
    {"allocate_pinned", [](int64_t size) { return described_memory(current_device().allocate_host(size)); }},
    {"empty", empty},
    {"empty_ragged", empty_ragged},
    {"from_list", from_list},
    {"list_element", list_element},
    {"view", view},
    {"read_only", read_only_view},
    {"wrap", wrap},
    {"ragged_elements", ragged_elements},
    {"ragged_offsets", ragged_offsets},
    {"upload", upload},
    {"download", download},
    {"copy", copy},
    {"fill_bytes", fill_bytes},
    {"acquire", acquire},
    {"pin", pin}};

}  // namespace

}  // namespace cudapy::bindings
