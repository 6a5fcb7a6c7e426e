#include "bindings/array/uses.h"

#include "bindings/array/cuda_array.h"
#include "bindings/support/objects.h"

namespace cudapy::bindings {
namespace {

ArrayView bytes_between(const ArrayView& view, ByteRange range) {
  ArrayView bytes = contiguous_view({Scalar::UInt8}, std::array{static_cast<int64_t>(range.size())});
  bytes.data = range.begin;
  bytes.allocation = view.allocation;
  return bytes;
}

ArrayView whole_memory(const ArrayView& view) {
  return bytes_between(view, {view.allocation->data(), view.allocation->data() + view.allocation->size_bytes()});
}

Ref place_in_memory(const ArrayView& view) {
  const std::byte* start = view.allocation->data();
  const ByteRange span = span_of(view);
  return python_tuple(view.data - start, span.begin - start, span.end - start);
}

int64_t watch_number(const ArrayView& view) {
  const Watch* watch = Watch::of(view.allocation.get());
  return watch != nullptr ? watch->number() : 0;
}

bool is_private(const ArrayView& view) {
  return view.allocation->is_pooled() && !view.allocation->is_shared_with_host();
}

ArrayView as_python_float(const ArrayView& view) {
  ArrayView weak = view;
  weak.type.python = true;
  return weak;
}

const Exports kUseExports{
    {"whole_memory", whole_memory},
    {"place_in_memory", place_in_memory},
    {"watch_memory", [](const ArrayView& view) { return std::make_shared<Watch>(*view.allocation); }},
    {"watch_number", watch_number},
    {"is_private", is_private},
    {"as_python_float", as_python_float},
    {"report_escape", [](const ArrayView& view) { report_use(Use::Escape, view); }}};

}  // namespace

ByteRange span_of(const ArrayView& view) {
  if (!view.is_ragged()) return byte_range(view);
  return {view.data, view.data + view.rows->element_count * size_bytes(view.type.element)};
}

void report_watched_use(Use use, const ArrayView& view, PyObject* stream) {
  if (!is_watched(view.allocation.get(), use != Use::Download)) return;
  const Ref array = to_python(ArrayView(view));
  switch (use) {
    case Use::Allocation: call_back("on_allocation", array); break;
    case Use::Overwrite: call_back("on_overwrite", array, Py_None, stream); break;
    case Use::Download: call_back("on_download", array); break;
    case Use::Escape: call_back("on_escape", array, stream); break;
  }
}

void report_watched_copy(const ArrayView& to, const ArrayView& from, PyObject* stream) {
  if (is_watched(to.allocation.get(), true) || is_watched(from.allocation.get(), false))
    call_back("on_copy", to_python(ArrayView(to)), to_python(ArrayView(from)), stream);
}

void report_watched_fill(const ArrayView& to, int64_t byte, PyObject* stream) {
  if (is_watched(to.allocation.get(), true)) call_back("on_overwrite", to_python(ArrayView(to)), byte, stream);
}

}  // namespace cudapy::bindings
