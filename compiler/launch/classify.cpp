#include "compiler/launch/classify.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "compiler/ir/slots.h"

namespace cudapy::launch {
namespace {

using opt::ArrayFacts;
using opt::IntegerFacts;
using opt::LaunchFacts;
using opt::Level;

constexpr uint64_t kSmall = uint64_t{1} << 30;
constexpr uint64_t kShortAxis = uint64_t{1} << 16;
// Below these sizes a launch takes about as long as starting one, so a form that compiles quickly is the better one.
constexpr double kManyThreads = 1 << 18;
constexpr double kVeryManyThreads = 1 << 20;
constexpr double kThreadsToHideEdges = 1 << 23;
constexpr double kManyAtomics = 1 << 14;
constexpr double kManyIterations = 1 << 24;
// So does a loop that is shorter than this, however few threads make it.
constexpr uint64_t kLongLoop = 1 << 14;
constexpr uint64_t kLongReorderedLoop = 1 << 8;
// On a GPU, each iteration of a few threads waits for memory, so these take hundreds of microseconds.
constexpr uint64_t kSlowLoop = 1 << 9;
constexpr double kIterationsOfSlowLoops = 1 << 18;
constexpr uint64_t kShortestSharedLoop = 32;
constexpr uint64_t kShortestSharedNest = 8;
// In a kernel with nested loops, an extent up to this counts as short.
constexpr uint64_t kShortInnerLoop = 64;
// With threads in two dimensions, so does the depth of a stack of images, or a filter's length, up to this.
constexpr uint64_t kShortStack = 32;
// In a kernel without loops, a scale up to this does. Each step of a sort or a transform may bring another.
constexpr uint64_t kShortScale = 4;
constexpr uint64_t kManyElements = 1 << 20;
constexpr int64_t kLargestKnownStride = 8;
constexpr int64_t kMostChannels = 4;
constexpr uint64_t kWidestAccess = 16;

uint64_t magnitude(uint64_t bits) { return static_cast<int64_t>(bits) < 0 ? -bits : bits; }

uint16_t length_class(uint64_t threads) {
  for (const uint16_t length : {4, 16, 64, 256}) {
    if (threads <= length) return length;
  }
  return 0;
}

uint8_t bits_for(uint64_t count) { return count == 1 ? 0 : static_cast<uint8_t>(64 - __builtin_clzll(count - 1)); }

uint16_t small_bound(uint64_t count) {
  return count <= 256 ? static_cast<uint16_t>(1U << bits_for(std::max<uint64_t>(count, 1))) : 0;
}

uint8_t iteration_bits_for(uint64_t count) {
  const int bits = std::min<int>(bits_for(count), opt::kAnyIterationBits);
  return static_cast<uint8_t>(bits > 14 ? bits + bits % 2 : bits);
}

uint64_t value_of(const IntegerSlot& place, const uint64_t* slots) {
  const uint64_t bits = slots[place.slot];
  if (place.is_wide) return place.has_sign ? bits : std::min<uint64_t>(bits, INT64_MAX);
  return place.has_sign ? static_cast<uint64_t>(static_cast<int32_t>(bits)) : static_cast<uint32_t>(bits);
}

IntegerFacts integer_facts(const IntegerUse& integer, const uint64_t* slots, const LaunchFacts& launch,
                           Optimize optimize, const Outline& outline) {
  const bool is_nested = outline.has_nested_loops;
  const uint64_t value = value_of(integer.place, slots);
  IntegerFacts facts;
  if (magnitude(value) >= kSmall) return facts;
  facts.size = value < kSmall ? IntegerFacts::Size::SmallAndNotNegative : IntegerFacts::Size::Small;
  if (launch.level != Level::Tuned) return facts;
  if (integer.divisor && launch.iteration_bits != 0) facts.most = small_bound(value);
  if (integer.divisor && value >= IntegerFacts::kLong && value < kSmall) facts.size = IntegerFacts::Size::SmallAndLong;
  const uint64_t longest = !outline.has_loops                           ? kShortScale
                           : integer.is_loop_extent && launch.rank == 2 ? kShortStack
                                                                        : IntegerFacts::kShortLoop;
  const bool is_short = launch.many_threads && value <= longest;
  const bool is_short_inner = is_nested && launch.iteration_bits != 0 && value <= kShortInnerLoop;
  if (optimize == Optimize::Auto &&
      (integer.is_loop_extent ? is_short || is_short_inner : integer.is_window_size && is_short))
    facts.exact = static_cast<uint8_t>(value);
  const uint8_t bits = iteration_bits_for(std::max(magnitude(value), kShortestSharedNest));
  if (integer.limits_loop && facts.exact == 0 && bits + 2 <= launch.iteration_bits) facts.bits = bits;
  if (integer.index_term && is_nested && launch.iteration_bits != 0 && value < kShortAxis)
    facts.term_bits = value < 1 << 8 ? 8 : value < 1 << 12 ? 12 : 16;
  if (integer.index_term || (integer.is_loop_extent && is_nested && launch.iteration_bits != 0))
    facts.multiple = value % 16 == 0 ? 16 : value % 4 == 0 ? 4 : 1;
  return facts;
}

// True unless each stride is longer than the whole reach of the shorter ones.
bool may_overlap_itself(const ArrayUse& array, const uint64_t* slots) {
  for (int axis = 0; axis < array.rank; ++axis) {
    if (slots[array.extents + axis] <= 1) continue;
    const uint64_t stride = magnitude(slots[array.strides + axis]);
    uint64_t reach = 0;
    for (int other = 0; other < array.rank; ++other) {
      const uint64_t shorter = magnitude(slots[array.strides + other]);
      const uint64_t extent = slots[array.extents + other];
      if (other != axis && shorter <= stride && extent > 1) reach += (extent - 1) * shorter;
    }
    if (stride <= reach) return true;
  }
  return false;
}

/// Room for `count` items, on the stack unless they are many.
template <class Item>
class Scratch {
 public:
  explicit Scratch(size_t count) : spilled_(count > kInline ? count : 0) {}
  Item* data() { return spilled_.empty() ? inline_.data() : spilled_.data(); }

 private:
  static constexpr size_t kInline = 12;
  std::array<Item, kInline> inline_;
  std::vector<Item> spilled_;
};

struct Footprint {
  uint64_t begin;
  uint64_t end;
  /// Not below any extent, stride or offset, in the units that the kernel indexes by.
  uint64_t largest;
};

Footprint footprint_of(const ArrayUse& array, const uint64_t* slots) {
  const uint64_t address = slots[array.slot];
  if (array.is_ragged) {
    const uint64_t bytes = slots[array.extents] * array.element_bytes;
    return {address, address + bytes, std::max(bytes, slots[array.strides])};
  }
  uint64_t below = 0;
  uint64_t above = 0;
  uint64_t largest = 0;
  bool empty = false;
  for (int axis = 0; axis < array.rank; ++axis) {
    const uint64_t extent = slots[array.extents + axis];
    const uint64_t stride = slots[array.strides + axis];
    empty |= extent == 0;
    largest = std::max({largest, extent, magnitude(stride)});
    if (extent != 0) (static_cast<int64_t>(stride) < 0 ? below : above) += (extent - 1) * magnitude(stride);
  }
  largest = std::max(largest, (below + above + 1) * array.units);
  if (empty) return {0, 0, largest};
  return {address - below * array.element_bytes, address + (above + 1) * array.element_bytes, largest};
}

ArrayFacts layout_of(const ArrayUse& array, const uint64_t* slots, const LaunchFacts& launch, bool updated) {
  const Level level = launch.level;
  ArrayFacts facts;
  if (array.is_ragged) return facts;
  const int rank = array.rank;
  uint64_t offsets = slots[array.slot];
  uint64_t size = 1;
  bool contiguous = true;
  for (int back = 0; back < rank; ++back) {
    const auto stride = static_cast<int64_t>(slots[array.strides + rank - 1 - back]);
    // Only the last stride, or the first of a transposed array, is 1 whatever the shape.
    const bool unit = stride == 1 && (back == 0 || facts.strides[0] != 1);
    const bool small = level == Level::Tuned && stride >= -1 && stride <= kLargestKnownStride;
    if (back < ArrayFacts::kKnownAxes && (unit || small)) {
      facts.strides[back] = static_cast<int8_t>(stride);
    } else {
      offsets |= static_cast<uint64_t>(stride) * array.element_bytes;
    }
    contiguous &= static_cast<uint64_t>(stride) == size;
    size *= slots[array.extents + rank - 1 - back];
  }
  if (level != Level::Tuned) return facts;
  const uint64_t bytes = size * array.element_bytes;
  const uint64_t last = rank > 1 ? slots[array.extents + rank - 1] : 0;
  facts.channels = last <= kMostChannels ? static_cast<uint8_t>(last) : 0;
  facts.alignment_bytes = useful_alignment(offsets);
  facts.contiguous = contiguous && rank > 1;
  facts.whole_windows = contiguous && (rank > 1 || launch.iteration_bits != 0) && bytes % facts.alignment_bytes == 0;
  facts.few_cells = updated && contiguous && bytes <= ArrayFacts::kFewBytes;
  return facts;
}

// A guess: the largest limit of a loop or, where data set that, a thread's share of the largest array.
uint64_t iterations_in(const Outline& outline, const uint64_t* slots, uint64_t share) {
  uint64_t iterations = std::max(outline.has_open_limits ? share : 0, outline.largest_constant_limit);
  for (const IntegerSlot& limit : outline.loop_limits)
    iterations = std::max(iterations, magnitude(value_of(limit, slots)));
  return iterations;
}

// Likewise for two loops, one inside the other.
double iterations_in_nest(const Outline& outline, const uint64_t* slots) {
  std::array<uint64_t, 2> longest = {1, 1};
  for (const IntegerSlot& limit : outline.loop_limits) {
    longest[1] = std::max(longest[1], magnitude(value_of(limit, slots)));
    if (longest[1] > longest[0]) std::swap(longest[0], longest[1]);
  }
  return static_cast<double>(longest[0]) * static_cast<double>(longest[1]);
}

LaunchFacts launch_facts(const Outline& outline, const uint64_t* slots, Optimize optimize, DeviceKind device,
                         const Footprint* footprints, uint32_t failed) {
  const uint64_t* extents = slots + ir::kExtentSlot;
  const uint64_t longest = std::max({extents[0], extents[1], extents[2]});
  const double threads =
      static_cast<double>(extents[0]) * static_cast<double>(extents[1]) * static_cast<double>(extents[2]);
  uint64_t elements = 0;
  for (size_t i = 0; i < outline.arrays.size(); ++i) elements = std::max(elements, footprints[i].largest);
  uint64_t largest = std::max(longest, elements);
  for (const uint32_t slot : outline.other_sizes) largest = std::max(largest, magnitude(slots[slot]));

  LaunchFacts facts;
  facts.for_cpu = device == DeviceKind::Cpu && optimize == Optimize::Auto;
  facts.rank = extents[2] > 1 ? 3 : extents[1] > 1 ? 2 : 1;
  facts.sizes = largest < kSmall && threads < kSmall ? opt::Sizes::Below2To30
                : largest >> 48 == 0                 ? opt::Sizes::Below2To48
                                                     : opt::Sizes::Any;
  const bool many_threads = optimize == Optimize::Always || threads >= kManyThreads;
  const bool has_atomics = outline.has_atomics || (failed & outline.of_arrays) != 0;
  const uint64_t iterations =
      outline.has_loops
          ? iterations_in(outline, slots, static_cast<uint64_t>(static_cast<double>(elements) / std::max(threads, 1.0)))
          : 0;
  const bool is_slow =
      device == DeviceKind::Gpu && !outline.has_open_limits &&
      ((iterations >= kSlowLoop && threads * static_cast<double>(iterations) >= kIterationsOfSlowLoops) ||
       (outline.has_nested_loops && threads * iterations_in_nest(outline, slots) >= kManyIterations));
  const bool worth_tuning =
      many_threads || is_slow || (outline.has_loops && elements >= kManyElements) ||
      threads * static_cast<double>(iterations) >= kManyIterations ||
      (!outline.has_open_limits && iterations >= (outline.reorder ? kLongReorderedLoop : kLongLoop)) ||
      (has_atomics && threads >= kManyAtomics);
  facts.level =
      worth_tuning && !outline.cooperates && facts.sizes != opt::Sizes::Any ? Level::Tuned : Level::Simplified;
  if (facts.level == Level::Tuned) {
    const bool always = optimize == Optimize::Always;
    const auto working = [&](int axis) { return std::min(extents[axis], slots[outline.guards[axis]]); };
    facts.many_threads = many_threads;
    facts.very_many_threads = always || threads >= kVeryManyThreads;
    facts.hides_edges = always || facts.rank == 1 || threads >= kThreadsToHideEdges;
    for (int axis = 0; axis < facts.rank && facts.rank > 1 && !always; ++axis)
      facts.lengths[axis] = length_class(working(axis));
    const auto is_empty = [](const Footprint& footprint) { return footprint.begin == footprint.end; };
    const bool has_small_planes =
        facts.rank > 1 ? facts.lengths[0] != 0 && facts.lengths[1] != 0
                       : std::any_of(outline.integers.begin(), outline.integers.end(), [&](const IntegerUse& integer) {
                           return integer.divisor && small_bound(value_of(integer.place, slots)) != 0;
                         });
    const uint64_t shortest_nest = many_threads && has_small_planes ? 2 : kShortestSharedNest;
    const uint64_t shortest_loop = many_threads ? IntegerFacts::kShortLoop + 1 : kShortestSharedLoop;
    const bool are_long = iterations >= (outline.has_nested_loops ? shortest_nest : shortest_loop);
    if (outline.has_loops && (always || are_long) && !facts.for_cpu && threads < kSmall &&
        std::none_of(footprints, footprints + outline.arrays.size(), is_empty)) {
      // Past these, a larger launch would get the same schedule.
      const uint8_t bits = bits_for(static_cast<uint64_t>(threads));
      facts.thread_bits = bits > 26 ? bits : bits > 22 || always ? 26 : bits;
      for (int axis = 0; axis < facts.rank && !always; ++axis) facts.most_threads[axis] = small_bound(working(axis));
      facts.iteration_bits = iteration_bits_for(always ? std::max<uint64_t>(iterations, 256) : iterations);
    }
    facts.short_axes = facts.rank == 3 && longest < kShortAxis &&
                       std::all_of(outline.integers.begin(), outline.integers.end(), [&](const IntegerUse& integer) {
                         return !integer.index_term || magnitude(value_of(integer.place, slots)) < kShortAxis;
                       });
  }
  for (int axis = 0; axis < 3 && outline.cooperates; ++axis)
    facts.block[axis] = static_cast<uint16_t>(slots[ir::kBlockSlot + axis]);
  return facts;
}

void find_sharing(const Outline& outline, const uint64_t* slots, const Footprint* footprints, ArrayFacts* facts) {
  const auto same_view = [slots](const ArrayUse& a, const ArrayUse& b) {
    return a.type_number == b.type_number && std::equal(slots + a.slot, slots + a.slot + a.slots, slots + b.slot);
  };
  for (size_t later = 1; later < outline.arrays.size(); ++later) {
    for (size_t earlier = 0; earlier < later; ++earlier) {
      const bool meet =
          footprints[earlier].begin < footprints[later].end && footprints[later].begin < footprints[earlier].end;
      if (!meet) continue;
      if (same_view(outline.arrays[earlier], outline.arrays[later])) {
        if (facts[later].same_as == 0) facts[later].same_as = static_cast<uint16_t>(earlier + 1);
      } else if (outline.arrays[earlier].written || outline.arrays[later].written) {
        facts[later].overlaps = static_cast<uint16_t>(earlier + 1);
        facts[earlier].overlaps = static_cast<uint16_t>(later + 1);
      }
    }
  }
}

void find_shapes(const Outline& outline, const uint64_t* slots, ArrayFacts* facts) {
  for (size_t later = 1; later < std::min<size_t>(outline.arrays.size(), UINT8_MAX); ++later) {
    const ArrayUse& b = outline.arrays[later];
    for (size_t earlier = 0; earlier < later && facts[later].contiguous && facts[later].shaped_as == 0; ++earlier) {
      const ArrayUse& a = outline.arrays[earlier];
      if (!a.is_ragged && a.rank == b.rank &&
          std::equal(slots + a.extents, slots + a.extents + a.rank, slots + b.extents))
        facts[later].shaped_as = static_cast<uint8_t>(earlier + 1);
    }
  }
}

uint32_t failed_by_overlap(const Outline& outline, const uint64_t* slots, const Footprint* footprints) {
  uint32_t failed = 0;
  for (size_t i = 0; i < outline.arrays.size() && outline.of_arrays != 0; ++i) {
    if (outline.arrays[i].separations == 0) continue;
    bool overlaps = may_overlap_itself(outline.arrays[i], slots);
    for (size_t other = 0; other < outline.arrays.size(); ++other) {
      overlaps |= other != i && outline.arrays[other].contestable && footprints[other].begin < footprints[i].end &&
                  footprints[i].begin < footprints[other].end;
    }
    if (overlaps) failed |= outline.arrays[i].separations;
  }
  return failed;
}

}  // namespace

uint8_t useful_alignment(uint64_t bits) {
  bits |= kWidestAccess;
  return (bits & 3) != 0 ? 1 : static_cast<uint8_t>(bits & -bits);
}

size_t key_bytes(const Outline& outline, Optimize optimize) {
  if (optimize == Optimize::Off) return sizeof(uint32_t);
  return sizeof(uint32_t) + sizeof(LaunchFacts) + outline.arrays.size() * sizeof(ArrayFacts) +
         outline.integers.size() * sizeof(IntegerFacts);
}

void classify(const Outline& outline, const uint64_t* slots, uint32_t failed, Optimize optimize, DeviceKind device,
              uint8_t* key) {
  const auto write = [&key](const auto& facts) {
    std::memcpy(key, &facts, sizeof facts);
    key += sizeof facts;
  };
  const size_t count = outline.arrays.size();
  Scratch<Footprint> footprints(count);
  Scratch<ArrayFacts> arrays(count);
  for (size_t i = 0; i < count; ++i) footprints.data()[i] = footprint_of(outline.arrays[i], slots);
  failed |= failed_by_overlap(outline, slots, footprints.data());
  write(failed);
  if (optimize == Optimize::Off) return;
  const LaunchFacts launch = launch_facts(outline, slots, optimize, device, footprints.data(), failed);
  for (size_t i = 0; i < count; ++i) {
    const ArrayUse& array = outline.arrays[i];
    arrays.data()[i] = layout_of(array, slots, launch, array.updated || (array.separations & failed) != 0);
  }
  find_sharing(outline, slots, footprints.data(), arrays.data());
  if (outline.has_nested_loops && launch.iteration_bits != 0) find_shapes(outline, slots, arrays.data());
  write(launch);
  for (size_t i = 0; i < count; ++i) write(arrays.data()[i]);
  for (const IntegerUse& integer : outline.integers) write(integer_facts(integer, slots, launch, optimize, outline));
}

}  // namespace cudapy::launch
