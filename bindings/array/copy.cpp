#include "bindings/array/copy.h"

#include <cstdlib>
#include <string>
#include <unordered_map>

#include "bindings/device/accesses.h"

namespace cudapy::bindings {
namespace {

// One thread moves one word. The same text serves both devices.
constexpr std::string_view kCopyKernel = R"(
struct CopyAxis { long long extent, to_bytes, from_bytes; };
struct CopyWalk { char* to; const char* from; long long count; int word_bytes, rank; CopyAxis axes[33]; };

extern "C" __global__ void cudapy_copy_strided(const CopyWalk walk) {
  const long long step = (long long)gridDim.x * blockDim.x;
  for (long long word = (long long)blockIdx.x * blockDim.x + threadIdx.x; word < walk.count; word += step) {
    char* to = walk.to;
    const char* from = walk.from;
    unsigned long long rest = word;
    for (int axis = 0; axis < walk.rank; ++axis) {
      const unsigned long long extent = walk.axes[axis].extent;
      const unsigned long long outer = rest < extent ? 0 : rest / extent;
      const long long index = rest - outer * extent;
      to += index * walk.axes[axis].to_bytes;
      from += index * walk.axes[axis].from_bytes;
      rest = outer;
    }
    if (walk.word_bytes == 8) *(unsigned long long*)to = *(const unsigned long long*)from;
    else if (walk.word_bytes == 4) *(unsigned*)to = *(const unsigned*)from;
    else if (walk.word_bytes == 2) *(unsigned short*)to = *(const unsigned short*)from;
    else *to = *from;
  }
}
)";

struct CopyAxis {
  int64_t extent;
  int64_t to_bytes;
  int64_t from_bytes;
};

// The kernel's parameter. Its axes run from the innermost out; the first counts the words of a contiguous run.
struct CopyWalk {
  std::byte* to;
  const std::byte* from;
  int64_t count;
  int word_bytes;
  int rank;
  std::array<CopyAxis, 33> axes;
};
static_assert(limits::kRank + 1 <= 33);

// Orders the axes for coalesced stores and merges those that continue each other. The first is a run of bytes.
std::vector<CopyAxis> merged_axes(const ArrayView& to, const ArrayView& from) {
  const int64_t element_bytes = size_bytes(to.type.element);
  std::vector<CopyAxis> axes;
  for (int axis = 0; axis < to.type.rank; ++axis) {
    if (to.shape[axis] == 1) continue;
    axes.push_back({to.shape[axis], to.strides[axis] * element_bytes, from.strides[axis] * element_bytes});
  }
  std::sort(axes.begin(), axes.end(),
            [](const CopyAxis& a, const CopyAxis& b) { return std::abs(a.to_bytes) < std::abs(b.to_bytes); });
  std::vector<CopyAxis> merged{{element_bytes, 1, 1}};
  for (const CopyAxis& axis : axes) {
    CopyAxis& inner = merged.back();
    if (axis.to_bytes == inner.extent * inner.to_bytes && axis.from_bytes == inner.extent * inner.from_bytes) {
      inner.extent *= axis.extent;
    } else {
      merged.push_back(axis);
    }
  }
  return merged;
}

CopyWalk walk_in_words(std::byte* to, const std::byte* from, const std::vector<CopyAxis>& axes) {
  uint64_t multiples = sizeof(uint64_t) | reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from);
  multiples |= axes[0].extent;
  for (size_t axis = 1; axis < axes.size(); ++axis) multiples |= axes[axis].to_bytes | axes[axis].from_bytes;
  const int word_bytes = 1 << __builtin_ctzll(multiples);

  CopyWalk walk{to, from, 1, word_bytes, 0, {}};
  for (const CopyAxis& axis : axes) {
    const CopyAxis in_words = &axis == axes.data() ? CopyAxis{axis.extent / word_bytes, word_bytes, word_bytes} : axis;
    if (in_words.extent > 1) walk.axes[walk.rank++] = in_words;
    walk.count *= in_words.extent;
  }
  return walk;
}

const runtime::Function& copy_kernel(runtime::Device& device) {
  static auto& modules = *new std::unordered_map<runtime::Device*, runtime::Module>;  // Guarded by the GIL.
  auto found = modules.find(&device);
  if (found == modules.end()) {
    const std::array<std::string, 1> names{"cudapy_copy_strided"};
    runtime::Module module = device.build(kCopyKernel, names, {});
    found = modules.try_emplace(&device, std::move(module)).first;
  }
  return found->second.functions.front();
}

void queue_disjoint_copy(const ArrayView& to, const ArrayView& from, runtime::Stream& stream) {
  if (element_count(to) == 0) return;
  runtime::Device& device = stream.device();
  const std::vector<CopyAxis> axes = merged_axes(to, from);
  if (axes.size() == 1) return device.copy(to.data, from.data, axes[0].extent, stream);

  constexpr unsigned kBlockThreads = 256;
  CopyWalk walk = walk_in_words(to.data, from.data, axes);
  const auto blocks =
      static_cast<unsigned>(std::min<int64_t>((walk.count + kBlockThreads - 1) / kBlockThreads, runtime::kMaxGrid.x));
  void* value = &walk;
  const uint32_t value_bytes = sizeof walk;
  device.launch(copy_kernel(device), {blocks}, {kBlockThreads}, 0, stream, {&value, &value_bytes, 1});
}

void copy_disjoint(const ArrayView& to, const ArrayView& from, runtime::Stream& stream) {
  queue_disjoint_copy(to, from, stream);
  finish_call(std::array{Access{to.allocation.get(), true}, Access{from.allocation.get(), false}}, stream);
}

}  // namespace

void copy_view(const ArrayView& to, const ArrayView& from, runtime::Stream& stream) {
  if (to.data == from.data && std::equal(to.strides.data(), to.strides.data() + to.type.rank, from.strides.data()))
    return;
  if (byte_range(to).overlaps(byte_range(from))) return copy_disjoint(to, contiguous_copy(from, stream), stream);
  copy_disjoint(to, from, stream);
}

ArrayView contiguous_copy(const ArrayView& from, runtime::Stream& stream) {
  ArrayView copy = contiguous_view(from.type.element, from.extents());
  allocate(copy, stream);
  copy_disjoint(copy, from, stream);
  return copy;
}

}  // namespace cudapy::bindings
