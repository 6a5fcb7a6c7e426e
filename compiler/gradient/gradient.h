#pragma once

// Reverse-mode differentiation of one launch. It maps a kernel to others, which go through the optimiser as any does.
//
// Each array that holds differentiated values has an *adjoint*, an array of the same layout that holds the derivative
// of the result with respect to each element. The backward steps turn the adjoints after the launch into those before
// it. They recompute straight-line arithmetic, and read all else that they need from a *log*, which the forward kernel
// writes: values that loops carry or give, and loads of memory that the launch changes.

#include <array>
#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "compiler/ir/module.h"

namespace cudapy::gradient {

/// An array that the kernel reads or writes. Arrays name each other by their places in `Request::arrays`.
struct ArrayUse {
  uint32_t slot = 0;
  /// The first of those that overlap it, directly or through others; the first that is the very same view.
  uint32_t memory = 0;
  uint32_t same_as = 0;
  /// It holds differentiated values before the launch.
  bool is_active = false;
  bool overlaps_itself = false;
  /// Its adjoint may be gathered: see `Step::pays`.
  bool may_gather = true;
  /// Its adjoint has elements of twice the size, since many shares may add up in each. So has any that it overlaps.
  bool is_wide = false;

  auto operator<=>(const ArrayUse&) const = default;
};

/// All that a derivative assumes of a launch.
struct Request {
  std::vector<ArrayUse> arrays;
  /// Whether there is more than one thread along each axis.
  std::array<bool, 3> has_axis{};
  /// Threads may meet at one of `Derivative::ordered_updates`, so the forward kernel must find out whether they do.
  bool claims = false;
  /// The first slot that the kernel leaves free.
  uint32_t free_slot = 0;

  auto operator<=>(const Request&) const = default;
};

/// The slots that derived kernels have after those of the original.
struct Slots {
  explicit Slots(const Request& request);

  /// Three each: the extents and the block of the forward launch.
  uint32_t extents;
  uint32_t block;
  /// Whether the forward kernel prints. It does so only the first time that it is tried.
  uint32_t is_first_try;
  /// An array of uint32, whose axes are the word and the thread's z, y and x.
  uint32_t log;
  /// An int64 with no dimensions. If the log can grow, it is raised to the most words that a thread needed.
  uint32_t demand;
  /// The adjoint of each array, with that array's extents and strides.
  std::vector<uint32_t> adjoints;
  uint32_t count;
};

/// One launch of the backward pass. Its expressions are of slots alone.
struct Step {
  enum class Role : uint8_t {
    Gather,  ///< Has a thread for each element of its adjoints, which adds up all that is due to it.
    Walk,    ///< Has the forward launch's threads, each of which goes back over its own work.
    Clear,   ///< Zeroes the adjoints of the elements that the launch overwrote.
  };

  Role role = Role::Walk;
  ir::Module module;
  /// Of a Gather that reaches every element: the same, for adjoints that hold nothing yet.
  std::optional<ir::Module> overwriting;
  std::array<ir::Expr, 3> threads{};
  /// Of a Gather: whether it has enough threads and wastes few. If not, ask again without `may_gather`.
  ir::Expr pays = nullptr;
  /// The arrays whose adjoints it only reads; those whose adjoints it changes; those whose own elements it reads.
  std::vector<uint32_t> reads;
  std::vector<uint32_t> writes;
  std::vector<uint32_t> needs;
};

constexpr int64_t kThreadsMet = int64_t{1} << 62;

struct Derivative {
  /// Holds the expressions here. Each module has a pool of its own.
  std::shared_ptr<ir::Pool> pool;
  /// For each array, whether it holds differentiated values after the launch.
  std::vector<bool> is_active;
  /// The kernel, which also writes the log. Nothing if the original will do.
  std::optional<ir::Module> forward;
  /// The words that each thread's log must have, at least.
  ir::Expr log_words = nullptr;
  /// Data decide the length of the log: see `Slots::demand`.
  bool log_grows = false;
  /// Updates other than sums. The derivative holds only if no two threads meet at them.
  std::vector<Span> ordered_updates;
  /// With `Request::claims`, the forward kernel takes zeros in the place of these arrays' adjoints. A thread marks each
  /// element that it writes there. If it finds another's mark, it sets `Slots::demand` to `kThreadsMet` plus the place
  /// of an ordered update of that memory.
  std::vector<uint32_t> claimed;
  /// To be launched in this order. They have no checks, so the forward launch must have ended with no fault.
  std::vector<Step> steps;
};

/// Of a prepared kernel. Throws CompileError where a differentiated value meets something that has no derivative.
Derivative differentiate(const ir::Module& prepared, const Request& request);

/// Throws that error.
[[noreturn]] void refuse(Span span, std::string what, std::string fix = {});

}  // namespace cudapy::gradient
