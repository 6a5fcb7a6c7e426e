#include "bindings/array/view.h"

#include <fmt/core.h>

#include <numeric>

#include "bindings/support/buffer.h"
#include "bindings/support/errors.h"

namespace cudapy::bindings {

ArrayView contiguous_view(const Element& element, std::span<const int64_t> shape) {
  if (shape.size() > limits::kRank) {
    raise_error(PyExc_ValueError,
                fmt::format("an array can have {} dimensions at most, not {}", limits::kRank, shape.size()));
  }
  ArrayView view;
  view.type = {DataType::Kind::Array, element, static_cast<int>(shape.size())};
  int64_t stride = 1;
  int64_t total_bytes = cudapy::size_bytes(element);
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] < 0) {
      raise_error(PyExc_ValueError, fmt::format("an array cannot have the negative extent {}", shape[axis]));
    }
    view.shape[axis] = shape[axis];
    view.strides[axis] = stride;
    const int64_t factor = std::max<int64_t>(shape[axis], 1);
    if (__builtin_mul_overflow(total_bytes, factor, &total_bytes)) {
      throw runtime::Error(runtime::ErrorKind::kOutOfMemory, "the array is larger than any memory; check its shape");
    }
    stride *= factor;
  }
  return view;
}

void allocate(ArrayView& view, runtime::Stream& stream) {
  view.allocation = stream.device().allocate(size_bytes(view), stream);
  view.data = view.allocation->data();
}

ByteRange byte_range(const Buffer& memory) {
  if (memory->strides == nullptr) return {memory.data(), memory.data() + memory.size_bytes()};  // As from ctypes.
  ByteRange range{memory.data(), memory.data() + memory->itemsize};
  for (int axis = 0; axis < memory->ndim; ++axis) {
    if (memory->shape[axis] == 0) return {};
    const int64_t reach = (memory->shape[axis] - 1) * memory->strides[axis];
    (reach < 0 ? range.begin : range.end) += reach;
  }
  return range;
}

void adopt(ArrayView& view, runtime::Device& device, runtime::Owner owner) {
  check_alignment(view);
  const ByteRange range = byte_range(view);
  view.allocation = device.wrap_memory(range.begin, range.size(), std::move(owner));
  if (!device.is_gpu()) view.allocation->add_host_sharer();
}

void check_alignment(const ArrayView& view) {
  const int64_t alignment = alignment_bytes(view.type.element);
  if (reinterpret_cast<uintptr_t>(view.data) % alignment == 0 || element_count(view) == 0) return;
  raise_error(PyExc_TypeError,
              fmt::format("these {} elements are not aligned to {} bytes, as a device needs; use a copy",
                          name_of(view.type.element), alignment));
}

size_t offsets_size_bytes(const RaggedRows& rows) {
  size_t count = 0;
  for (const auto& level : rows.offsets) count += level.size();
  return count * sizeof(int64_t);
}

void place_offsets(RaggedRows& rows, std::byte* at, runtime::Stream* stream) {
  rows.device_offsets.clear();
  for (const auto& level : rows.offsets) {
    const size_t level_bytes = level.size() * sizeof(int64_t);
    if (stream != nullptr) stream->device().copy_from_host(at, level.data(), level_bytes, *stream);
    rows.device_offsets.push_back(at);
    at += level_bytes;
  }
}

ArrayView allocate_ragged(const Element& element, std::vector<std::vector<int64_t>> offsets, runtime::Stream& stream) {
  auto rows = std::make_shared<RaggedRows>();
  rows->element_count = offsets.back().back();
  rows->offsets = std::move(offsets);
  const size_t data_bytes = round_up(rows->element_count * cudapy::size_bytes(element), sizeof(int64_t));

  ArrayView view;
  view.type = {DataType::Kind::Ragged, element, static_cast<int>(rows->offsets.size()) + 1};
  view.shape[0] = static_cast<int64_t>(rows->offsets.front().size()) - 1;
  view.allocation = stream.device().allocate(data_bytes + offsets_size_bytes(*rows), stream);
  view.data = view.allocation->data();
  place_offsets(*rows, view.data + data_bytes, &stream);
  view.rows = std::move(rows);
  return view;
}

ArrayView flat_elements(const ArrayView& ragged) {
  int64_t begin = ragged.first_row;
  int64_t end = begin + ragged.shape[0];
  for (size_t level = ragged.first_level(); level < ragged.rows->offsets.size(); ++level) {
    begin = ragged.rows->offsets[level][begin];
    end = ragged.rows->offsets[level][end];
  }
  ArrayView flat = contiguous_view(ragged.type.element, std::array{end - begin});
  flat.data = ragged.data + begin * cudapy::size_bytes(ragged.type.element);
  flat.allocation = ragged.allocation;
  return flat;
}

int64_t element_count(const ArrayView& view) {
  int64_t count = 1;
  for (const int64_t extent : view.extents()) count *= extent;
  return count;
}

int64_t size_bytes(const ArrayView& view) { return element_count(view) * cudapy::size_bytes(view.type.element); }

bool is_contiguous(const ArrayView& view) {
  if (element_count(view) == 0) return true;
  int64_t expected = 1;
  for (int axis = view.type.rank; axis-- > 0;) {
    if (view.shape[axis] != 1 && view.strides[axis] != expected) return false;
    expected *= view.shape[axis];
  }
  return true;
}

ByteRange byte_range(const ArrayView& view) {
  if (element_count(view) == 0) return {view.data, view.data};
  const int64_t element_bytes = cudapy::size_bytes(view.type.element);
  ByteRange range{view.data, view.data + element_bytes};
  for (int axis = 0; axis < view.type.rank; ++axis) {
    const int64_t reach = (view.shape[axis] - 1) * view.strides[axis] * element_bytes;
    (reach < 0 ? range.begin : range.end) += reach;
  }
  return range;
}

int64_t alignment_bytes(const Element& element) {
  if (element.record == nullptr) return cudapy::size_bytes(element);
  int64_t widest = 1;
  for (const Field& field : element.record->fields) widest = std::max(widest, alignment_bytes(field.element));
  return std::gcd(widest, element.record->size_bytes);
}

}  // namespace cudapy::bindings
