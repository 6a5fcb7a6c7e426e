#include "compiler/launch/classifier.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

#include "compiler/ir/evaluate.h"

namespace cudapy::launch {
namespace {

using opt::ArrayFacts;
using opt::IntegerFacts;
using opt::LaunchFacts;
using opt::Level;

static_assert(std::has_unique_object_representations_v<LaunchFacts> &&
              std::has_unique_object_representations_v<ArrayFacts> &&
              std::has_unique_object_representations_v<IntegerFacts>);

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
constexpr uint64_t kShortestSharedLoop = 32;
constexpr uint64_t kShortestSharedNest = 8;
constexpr uint64_t kManyElements = 1 << 20;
constexpr int64_t kLargestKnownStride = 8;
constexpr int64_t kMostChannels = 4;
constexpr uint64_t kWidestAccess = 16;

uint64_t magnitude(uint64_t bits) { return static_cast<int64_t>(bits) < 0 ? -bits : bits; }

// Alignments too small to be of use count as 1, which keeps forms few.
uint8_t useful_alignment(uint64_t bits) {
  bits |= kWidestAccess;
  return (bits & 3) != 0 ? 1 : static_cast<uint8_t>(bits & -bits);
}

uint16_t length_class(uint64_t threads) {
  for (const uint16_t length : {4, 16, 64, 256}) {
    if (threads <= length) return length;
  }
  return 0;
}

uint16_t small_bound(uint64_t count) { return count <= 256 ? static_cast<uint16_t>(std::bit_ceil(count)) : 0; }

uint8_t bits_for(uint64_t count) { return static_cast<uint8_t>(std::bit_width(count - 1)); }

uint8_t iteration_bits_for(uint64_t count) {
  const int bits = std::min<int>(bits_for(count), 24);
  return static_cast<uint8_t>(bits > 14 ? bits + bits % 2 : bits);
}

uint64_t value_of(ir::Expr slot, const uint64_t* slots) {
  const uint64_t bits = slots[slot->payload];
  if (slot->type == ir::kInt32) return static_cast<int64_t>(static_cast<int32_t>(bits));
  if (slot->type == ir::kUInt64) return std::min<uint64_t>(bits, INT64_MAX);
  return slot->type == ir::kUInt32 ? static_cast<uint32_t>(bits) : bits;
}

IntegerFacts integer_facts(const opt::Facts::Integer& integer, const uint64_t* slots, const LaunchFacts& launch,
                           Optimize optimize) {
  const uint64_t value = value_of(integer.slot, slots);
  IntegerFacts facts;
  if (magnitude(value) >= kSmall) return facts;
  facts.size = value < kSmall ? IntegerFacts::Size::SmallAndNotNegative : IntegerFacts::Size::Small;
  if (launch.level != Level::Tuned) return facts;
  if (integer.divisor && launch.iteration_bits != 0) facts.most = small_bound(value);
  if (integer.divisor && value >= IntegerFacts::kLong && value < kSmall) facts.size = IntegerFacts::Size::SmallAndLong;
  if (integer.is_loop_extent && launch.many_threads && optimize == Optimize::Auto && value <= IntegerFacts::kShortLoop)
    facts.exact = static_cast<uint16_t>(value);
  if (integer.index_term) facts.multiple = value % 16 == 0 ? 16 : value % 4 == 0 ? 4 : 1;
  return facts;
}

// True unless each stride is longer than the whole reach of the shorter ones.
bool may_overlap_itself(const ir::Input& input, const uint64_t* slots) {
  for (int axis = 0; axis < input.type.rank; ++axis) {
    if (slots[input.extent_slot(axis)] <= 1) continue;
    const uint64_t stride = magnitude(slots[input.stride_slot(axis)]);
    uint64_t reach = 0;
    for (int other = 0; other < input.type.rank; ++other) {
      const uint64_t shorter = magnitude(slots[input.stride_slot(other)]);
      const uint64_t extent = slots[input.extent_slot(other)];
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

}  // namespace

struct Classifier::Footprint {
  uint64_t begin;
  uint64_t end;
  /// Not below any extent, stride or offset, in the units that the kernel indexes by.
  uint64_t largest;
};

Classifier::Classifier(const ir::Module& module, const opt::Traits& traits)
    : loop_limits_(traits.loop_limits),
      long_loop_(module.reorder ? kLongReorderedLoop : kLongLoop),
      has_open_limits_(traits.has_open_limits),
      cooperates_(traits.cooperates),
      has_loops_(traits.has_loops),
      has_nested_loops_(traits.has_nested_loops),
      has_atomics_(!traits.updated.empty()) {
  const auto among = [](const auto& slots, auto slot) {
    return std::find(slots.begin(), slots.end(), slot) != slots.end();
  };
  for (const ir::Separation& separation : module.separations) separation_conditions_.push_back(separation.condition);
  for (const ir::Input& input : module.inputs) {
    const bool is_array = input.type.kind == DataType::Kind::Array;
    if (traits.accesses(input.slot)) {
      uint32_t separations = 0;
      for (size_t i = 0; i < module.separations.size(); ++i)
        separations |= among(module.separations[i].arrays, input.slot) ? uint32_t{1} << i : 0;
      arrays_.push_back({&input, size_bytes(input.type.element), traits.writes(input.slot), traits.updates(input.slot),
                         among(traits.contestable, input.slot), separations});
      of_arrays_ |= separations;
    } else if (input.type.kind != DataType::Kind::Value) {
      for (int i = 1; i <= (is_array ? 2 * input.type.rank : 2); ++i) other_sizes_.push_back(input.slot + i);
    }
    for (const ir::Expr slot : traits.limits) {
      const bool index_term = among(traits.index_terms, slot);
      const bool is_number = input.type.kind == DataType::Kind::Value && slot->payload == input.slot;
      const bool is_extent = is_array && slot->payload > input.slot && slot->payload < input.stride_slot(0);
      const bool is_loop_extent = is_extent && among(traits.loop_limits, slot);
      if (is_number || is_loop_extent || (is_extent && index_term))
        integers_.push_back({{}, slot, index_term, among(traits.divisors, slot), is_loop_extent});
    }
  }
}

Classifier::Footprint Classifier::footprint_of(const Array& array, const uint64_t* slots) {
  const ir::Input& input = *array.input;
  const uint64_t address = slots[input.slot];
  if (input.type.kind == DataType::Kind::Ragged) {
    const uint64_t bytes = slots[input.ragged_size_slot()] * array.element_bytes;
    return {address, address + bytes, std::max(bytes, slots[input.ragged_rows_slot()])};
  }
  uint64_t below = 0;
  uint64_t above = 0;
  uint64_t largest = 0;
  bool empty = false;
  for (int axis = 0; axis < input.type.rank; ++axis) {
    const uint64_t extent = slots[input.extent_slot(axis)];
    const uint64_t stride = slots[input.stride_slot(axis)];
    empty |= extent == 0;
    largest = std::max({largest, extent, magnitude(stride)});
    if (extent != 0) (static_cast<int64_t>(stride) < 0 ? below : above) += (extent - 1) * magnitude(stride);
  }
  const Element& element = input.type.element;
  const uint64_t units = element.record != nullptr ? array.element_bytes : is_complex(element.scalar) ? 2 : 1;
  largest = std::max(largest, (below + above + 1) * units);
  if (empty) return {0, 0, largest};
  return {address - below * array.element_bytes, address + (above + 1) * array.element_bytes, largest};
}

ArrayFacts Classifier::layout_of(const Array& array, const uint64_t* slots, const LaunchFacts& launch, bool updated) {
  const Level level = launch.level;
  const ir::Input& input = *array.input;
  ArrayFacts facts;
  if (input.type.kind != DataType::Kind::Array) return facts;
  const int rank = input.type.rank;
  uint64_t offsets = slots[input.slot];
  uint64_t size = 1;
  bool contiguous = true;
  for (int back = 0; back < rank; ++back) {
    const auto stride = static_cast<int64_t>(slots[input.stride_slot(rank - 1 - back)]);
    // Only the last stride, or the first of a transposed array, is 1 whatever the shape.
    const bool unit = stride == 1 && (back == 0 || facts.strides[0] != 1);
    const bool small = level == Level::Tuned && stride >= -1 && stride <= kLargestKnownStride;
    if (back < ArrayFacts::kKnownAxes && (unit || small)) {
      facts.strides[back] = static_cast<int8_t>(stride);
    } else {
      offsets |= static_cast<uint64_t>(stride) * array.element_bytes;
    }
    contiguous &= static_cast<uint64_t>(stride) == size;
    size *= slots[input.extent_slot(rank - 1 - back)];
  }
  if (level != Level::Tuned) return facts;
  const uint64_t bytes = size * array.element_bytes;
  const uint64_t last = rank > 1 ? slots[input.extent_slot(rank - 1)] : 0;
  facts.channels = last <= kMostChannels ? static_cast<uint8_t>(last) : 0;
  facts.alignment_bytes = useful_alignment(offsets);
  facts.contiguous = contiguous && rank > 1;
  facts.whole_windows = contiguous && (rank > 1 || launch.iteration_bits != 0) && bytes % facts.alignment_bytes == 0;
  facts.few_cells = updated && contiguous && bytes <= ArrayFacts::kFewBytes;
  return facts;
}

// A guess: the largest limit of a loop or, where data set that, a thread's share of the largest array.
uint64_t Classifier::iterations_in(const uint64_t* slots, uint64_t share) const {
  uint64_t iterations = has_open_limits_ ? share : 0;
  for (const ir::Expr limit : loop_limits_)
    iterations = std::max(iterations, magnitude(limit->op == ir::Op::Slot ? value_of(limit, slots) : limit->payload));
  return iterations;
}

LaunchFacts Classifier::launch_facts(const uint64_t* slots, Optimize optimize, DeviceKind device,
                                     const Footprint* footprints, uint32_t failed) const {
  const uint64_t* extents = slots + ir::kExtentSlot;
  const uint64_t longest = std::max({extents[0], extents[1], extents[2]});
  const double threads =
      static_cast<double>(extents[0]) * static_cast<double>(extents[1]) * static_cast<double>(extents[2]);
  uint64_t elements = 0;
  for (size_t i = 0; i < arrays_.size(); ++i) elements = std::max(elements, footprints[i].largest);
  uint64_t largest = std::max(longest, elements);
  for (const uint32_t slot : other_sizes_) largest = std::max(largest, magnitude(slots[slot]));

  LaunchFacts facts;
  facts.for_cpu = device == DeviceKind::Cpu && optimize == Optimize::Auto;
  facts.rank = extents[2] > 1 ? 3 : extents[1] > 1 ? 2 : 1;
  facts.sizes = largest < kSmall && threads < kSmall ? opt::Sizes::Below2To30
                : largest >> 48 == 0                 ? opt::Sizes::Below2To48
                                                     : opt::Sizes::Any;
  const bool many_threads = optimize == Optimize::Always || threads >= kManyThreads;
  const bool has_atomics = has_atomics_ || (failed & of_arrays_) != 0;
  const uint64_t iterations =
      has_loops_ ? iterations_in(slots, static_cast<uint64_t>(static_cast<double>(elements) / std::max(threads, 1.0)))
                 : 0;
  const bool worth_tuning = many_threads || (has_loops_ && elements >= kManyElements) ||
                            threads * static_cast<double>(iterations) >= kManyIterations ||
                            (!has_open_limits_ && iterations >= long_loop_) || (has_atomics && threads >= kManyAtomics);
  facts.level = worth_tuning && !cooperates_ && facts.sizes != opt::Sizes::Any ? Level::Tuned : Level::Simplified;
  if (facts.level == Level::Tuned) {
    const bool always = optimize == Optimize::Always;
    facts.many_threads = many_threads;
    facts.very_many_threads = always || threads >= kVeryManyThreads;
    facts.hides_edges = always || facts.rank == 1 || threads >= kThreadsToHideEdges;
    for (int axis = 0; axis < facts.rank && facts.rank > 1 && !always; ++axis)
      facts.lengths[axis] = length_class(extents[axis]);
    const auto is_empty = [](const Footprint& footprint) { return footprint.begin == footprint.end; };
    const bool are_long = iterations >= (has_nested_loops_ ? kShortestSharedNest : kShortestSharedLoop);
    if (has_loops_ && (always || are_long) && !facts.for_cpu && threads < kSmall &&
        std::none_of(footprints, footprints + arrays_.size(), is_empty)) {
      // Past these, a larger launch would get the same schedule.
      const uint8_t bits = bits_for(static_cast<uint64_t>(threads));
      facts.thread_bits = bits > 26 ? bits : bits > 22 || always ? 26 : bits;
      for (int axis = 0; axis < facts.rank && !always; ++axis) facts.most_threads[axis] = small_bound(extents[axis]);
      facts.iteration_bits = iteration_bits_for(always ? std::max<uint64_t>(iterations, 256) : iterations);
    }
    facts.short_axes = facts.rank == 3 && longest < kShortAxis &&
                       std::all_of(integers_.begin(), integers_.end(), [&](const opt::Facts::Integer& integer) {
                         return !integer.index_term || magnitude(value_of(integer.slot, slots)) < kShortAxis;
                       });
  }
  for (int axis = 0; axis < 3 && cooperates_; ++axis)
    facts.block[axis] = static_cast<uint16_t>(slots[ir::kBlockSlot + axis]);
  return facts;
}

void Classifier::find_sharing(const uint64_t* slots, const Footprint* footprints, ArrayFacts* facts) const {
  const auto same_view = [slots](const ir::Input& a, const ir::Input& b) {
    return a.type == b.type && std::equal(slots + a.slot, slots + a.slot + ir::slot_count(a.type), slots + b.slot);
  };
  for (size_t later = 1; later < arrays_.size(); ++later) {
    for (size_t earlier = 0; earlier < later; ++earlier) {
      const bool meet =
          footprints[earlier].begin < footprints[later].end && footprints[later].begin < footprints[earlier].end;
      if (!meet) continue;
      if (same_view(*arrays_[earlier].input, *arrays_[later].input)) {
        if (facts[later].same_as == 0) facts[later].same_as = static_cast<uint16_t>(earlier + 1);
      } else if (arrays_[earlier].written || arrays_[later].written) {
        facts[later].overlaps = static_cast<uint16_t>(earlier + 1);
        facts[earlier].overlaps = static_cast<uint16_t>(later + 1);
      }
    }
  }
}

uint32_t Classifier::failed_separations(const uint64_t* slots, const Footprint* footprints) const {
  uint32_t failed = 0;
  for (size_t i = 0; i < separation_conditions_.size(); ++i)
    failed |= ir::evaluate(separation_conditions_[i], slots) != 0 ? 0 : uint32_t{1} << i;
  for (size_t i = 0; i < arrays_.size() && of_arrays_ != 0; ++i) {
    if (arrays_[i].separations == 0) continue;
    bool overlaps = may_overlap_itself(*arrays_[i].input, slots);
    for (size_t other = 0; other < arrays_.size(); ++other) {
      overlaps |= other != i && arrays_[other].contestable && footprints[other].begin < footprints[i].end &&
                  footprints[i].begin < footprints[other].end;
    }
    if (overlaps) failed |= arrays_[i].separations;
  }
  return failed;
}

void Classifier::classify(const uint64_t* slots, Optimize optimize, DeviceKind device, FormKey& key) const {
  const size_t count = arrays_.size();
  if (optimize == Optimize::Off && separation_conditions_.empty()) return key.clear();
  Scratch<Footprint> footprints(count);
  Scratch<ArrayFacts> arrays(count);
  for (size_t i = 0; i < count; ++i) footprints.data()[i] = footprint_of(arrays_[i], slots);
  const uint32_t failed = failed_separations(slots, footprints.data());
  if (optimize == Optimize::Off) {
    key.resize(sizeof failed);
    std::memcpy(key.data(), &failed, sizeof failed);
    return;
  }
  const LaunchFacts launch = launch_facts(slots, optimize, device, footprints.data(), failed);
  for (size_t i = 0; i < count; ++i) {
    const bool updated = arrays_[i].updated || (arrays_[i].separations & failed) != 0;
    arrays.data()[i] = layout_of(arrays_[i], slots, launch, updated);
  }
  find_sharing(slots, footprints.data(), arrays.data());

  key.resize(sizeof failed + sizeof launch + count * sizeof(ArrayFacts) + integers_.size() * sizeof(IntegerFacts));
  uint8_t* next = key.data();
  const auto write = [&next](const auto& facts) {
    std::memcpy(next, &facts, sizeof facts);
    next += sizeof facts;
  };
  write(failed);
  write(launch);
  for (size_t i = 0; i < count; ++i) write(arrays.data()[i]);
  for (const auto& integer : integers_) write(integer_facts(integer, slots, launch, optimize));
}

opt::Facts Classifier::decode(const FormKey& key) const {
  opt::Facts facts;
  if (key.empty()) return facts;
  const uint8_t* next = key.data();
  const auto read = [&next](auto part) {
    std::memcpy(&part, next, sizeof part);
    next += sizeof part;
    return part;
  };
  facts.failed_separations = read(uint32_t{});
  if (key.size() == sizeof facts.failed_separations) return facts;
  facts.launch = read(LaunchFacts{});
  for (const Array& array : arrays_) facts.arrays.push_back({read(ArrayFacts{}), array.input, array.written});
  for (const auto& integer : integers_)
    facts.integers.push_back(
        {read(IntegerFacts{}), integer.slot, integer.index_term, integer.divisor, integer.is_loop_extent});
  for (const auto& array : facts.arrays) {
    if (array.same_as == 0) continue;
    auto& first = facts.arrays[array.same_as - 1];
    first.written |= array.written;
    first.overlaps = std::max(first.overlaps, array.overlaps);
  }
  return facts;
}

}  // namespace cudapy::launch
