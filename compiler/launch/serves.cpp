#include "compiler/launch/serves.h"

#include <algorithm>
#include <cstring>

namespace cudapy::launch {
namespace {

// Each of these makes `found` the `assumed` fact if it implies that.
template <class Fact>
void weaken_down(Fact& found, Fact assumed) {
  found = std::min(found, assumed);
}

template <class Fact>
void weaken_bound(Fact& found, Fact assumed) {
  if (assumed == 0 || (found != 0 && found <= assumed)) found = assumed;
}

template <class Fact>
void weaken_exact(Fact& found, Fact assumed) {
  if (assumed == 0) found = 0;
}

template <class Part>
bool are_equal(const Part& a, const Part& b) {
  return std::memcmp(&a, &b, sizeof a) == 0;
}

bool launch_serves(const opt::LaunchFacts& assumed, opt::LaunchFacts found) {
  found.rank = std::max(found.rank, assumed.rank);
  // These two only guide the choice of a tile.
  found.very_many_threads = assumed.very_many_threads;
  found.hides_edges = assumed.hides_edges;
  weaken_down(found.many_threads, assumed.many_threads);
  weaken_down(found.short_axes, assumed.short_axes);
  // One thread has 0 bits, so it is the iterations that say whether these are known.
  if (assumed.iteration_bits == 0 || found.thread_bits <= assumed.thread_bits) found.thread_bits = assumed.thread_bits;
  weaken_bound(found.iteration_bits, assumed.iteration_bits);
  for (int axis = 0; axis < 3; ++axis) {
    weaken_bound(found.most_threads[axis], assumed.most_threads[axis]);
    weaken_bound(found.lengths[axis], assumed.lengths[axis]);
    weaken_exact(found.block[axis], assumed.block[axis]);
  }
  return are_equal(assumed, found);
}

bool array_serves(const Outline& outline, const ArrayUse& array, const opt::ArrayFacts& assumed,
                  opt::ArrayFacts found) {
  const bool is_dense = found.contiguous || (array.rank == 1 && found.strides[0] == 1);
  for (int back = 0; back < opt::ArrayFacts::kKnownAxes; ++back) {
    if (assumed.strides[back] != opt::ArrayFacts::kUnknown || found.strides[back] == assumed.strides[back]) continue;
    // An alignment says nothing of the strides that are known.
    const auto stride_bytes = static_cast<uint64_t>(found.strides[back] * array.element_bytes);
    found.alignment_bytes = useful_alignment(found.alignment_bytes | stride_bytes);
    found.strides[back] = opt::ArrayFacts::kUnknown;
  }
  weaken_down(found.alignment_bytes, assumed.alignment_bytes);
  if (is_dense && array.element_bytes % found.alignment_bytes == 0) found.whole_windows = true;
  weaken_down(found.whole_windows, assumed.whole_windows);
  weaken_down(found.few_cells, assumed.few_cells);
  weaken_exact(found.channels, assumed.channels);
  weaken_exact(found.shaped_as, assumed.shaped_as);
  if (found.same_as != 0 && !array.written && !outline.arrays[found.same_as - 1].written)
    weaken_exact(found.same_as, assumed.same_as);
  return are_equal(assumed, found);
}

bool integer_serves(const opt::IntegerFacts& assumed, opt::IntegerFacts found) {
  weaken_down(found.size, assumed.size);
  weaken_down(found.multiple, assumed.multiple);
  weaken_bound(found.most, assumed.most);
  weaken_bound(found.term_bits, assumed.term_bits);
  weaken_exact(found.exact, assumed.exact);
  weaken_bound(found.bits, assumed.bits);
  return are_equal(assumed, found);
}

}  // namespace

bool serves(const Outline& outline, const uint8_t* assumed, const uint8_t* found) {
  if (read_part<uint32_t>(assumed) != read_part<uint32_t>(found)) return false;
  if (!launch_serves(read_part<opt::LaunchFacts>(assumed), read_part<opt::LaunchFacts>(found))) return false;
  for (const ArrayUse& array : outline.arrays) {
    if (!array_serves(outline, array, read_part<opt::ArrayFacts>(assumed), read_part<opt::ArrayFacts>(found)))
      return false;
  }
  for (size_t left = outline.integers.size(); left > 0; --left) {
    if (!integer_serves(read_part<opt::IntegerFacts>(assumed), read_part<opt::IntegerFacts>(found))) return false;
  }
  return true;
}

}  // namespace cudapy::launch
