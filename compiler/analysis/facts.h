#pragma once

// The handful of facts of a launch on which a form may rely. They are plain bytes with no padding, so that together
// they serve as the form's key.

#include <array>
#include <cstdint>
#include <vector>

#include "compiler/ir/expr.h"
#include "compiler/ir/slots.h"

namespace cudapy::opt {

constexpr int kMaxBlockThreads = 1024;
/// The `iteration_bits` that stand for any number.
constexpr int kAnyIterationBits = 24;

enum class Level : uint8_t {
  AsWritten,   ///< Relies on no fact.
  Simplified,  ///< Each of the user's threads is a real one.
  Tuned,
};

/// A bound on every number of threads, extent, stride and offset in an array.
enum class Sizes : uint8_t { Any, Below2To48, Below2To30 };

struct LaunchFacts {
  Level level = Level::AsWritten;
  /// Tuned for the CPU device, where a tile is a loop for the host's compiler to vectorise.
  bool for_cpu = false;
  /// The axes from this one on have one thread.
  uint8_t rank = 3;
  Sizes sizes = Sizes::Any;
  /// There are enough threads to fill the device at several to a real one; enough to keep it full to the end, too.
  bool many_threads = false;
  bool very_many_threads = false;
  /// There are so many that the time of the threads at the edges does not show.
  bool hides_edges = false;
  /// In three dimensions: each number of threads and each index term is below 2^16, so their products cannot overflow.
  bool short_axes = false;
  /// For a kernel whose loops are long enough to share among threads; otherwise 0. There are at most 2 to the first
  /// threads, and no limit of a loop is above 2 to the second, unless that is kAnyIterationBits. No array is empty.
  uint8_t thread_bits = 0;
  uint8_t iteration_bits = 0;
  /// With those, for an axis on which at most 256 threads are likely to pass the guard: the power of 2 that is not
  /// below their number. Otherwise 0.
  std::array<uint16_t, 3> most_threads{};
  /// The block of a kernel that cooperates; otherwise zeros.
  std::array<uint16_t, 3> block{};
  /// For such an axis, the power of 4 that is not below their number; otherwise 0.
  std::array<uint16_t, 3> lengths{};
};

struct ArrayFacts {
  static constexpr int kKnownAxes = 4;
  static constexpr int8_t kUnknown = INT8_MIN;
  /// An array of at most this size may be accumulated in shared memory.
  static constexpr int64_t kFewBytes = 16384;

  /// One more than the number of an earlier array that is the very same view, or 0.
  uint16_t same_as = 0;
  /// One more than the number of an array that shares memory with it, where either is written, or 0.
  uint16_t overlaps = 0;
  /// From the last axis backwards: the strides that are small enough to be compiled in.
  std::array<int8_t, kKnownAxes> strides = {kUnknown, kUnknown, kUnknown, kUnknown};
  /// The last extent of an array of pixels or points; otherwise 0.
  uint8_t channels = 0;
  /// Divides its address and, in bytes, its other strides.
  uint8_t alignment_bytes = 1;
  /// It is C-contiguous and has several dimensions.
  bool contiguous = false;
  /// Where long loops are nested: one more than the number of the first array that has its shape, or 0.
  uint8_t shaped_as = 0;
  /// It has no gaps, and its size is a multiple of its alignment: an aligned window is wholly in it or wholly outside.
  bool whole_windows = false;
  /// It is updated atomically, C-contiguous and at most kFewBytes long.
  bool few_cells = false;
};

struct IntegerFacts {
  static constexpr int kLong = 128;
  static constexpr int kShortLoop = 16;

  enum class Size : uint8_t { Any, Small, SmallAndNotNegative, SmallAndLong };

  /// Small means below 2^30 in magnitude. Long, which is noted only of a divisor, means at least kLong.
  Size size = Size::Any;
  uint8_t multiple = 1;
  /// Of a divisor of at most 256, where loops are long: the power of 2 that is not below it. Otherwise 0.
  uint16_t most = 0;
  /// Of an array's extent that limits a loop, or of a window's size, in a large launch: its value, if that is short;
  /// see classify.cpp.
  uint8_t exact = 0;
  /// Of a loop's limit that is far below 2 to `LaunchFacts::iteration_bits`: a lower such power. Otherwise 0.
  uint8_t bits = 0;
  /// Of an index term in long nested loops: 8, 12 or 16, if it is below 2 to that, so that products of several cannot
  /// overflow. Otherwise 0.
  uint16_t term_bits = 0;
};

/// The device that a form is for. These defaults are an H100's.
struct Target {
  int architecture = 90;
  int64_t processors = 132;
  /// The most that one block can ask for.
  int64_t shared_bytes = 227 << 10;
};

struct Facts {
  struct Array : ArrayFacts {
    const ir::Input* input = nullptr;
    bool written = false;
  };
  struct Integer : IntegerFacts {
    ir::Expr slot = nullptr;
    bool index_term = false;
    bool divisor = false;
    bool is_loop_extent = false;
  };

  Target target;
  LaunchFacts launch;
  /// A bit for each of the module's separations that this launch does not satisfy.
  uint32_t failed_separations = 0;
  /// Those that the kernel reads or writes.
  std::vector<Array> arrays;
  std::vector<Integer> integers;

  /// The array whose data a pointer slot holds, or null.
  const Array* array_at(ir::Expr root) const {
    for (const Array& array : arrays) {
      if (root->op == ir::Op::Slot && root->payload == array.input->slot) return &array;
    }
    return nullptr;
  }
};

}  // namespace cudapy::opt
