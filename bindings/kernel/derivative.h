#pragma once

// The kernels that are derived from a specialisation to differentiate its launches. Everything needs the GIL.

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "bindings/kernel/specialisation.h"
#include "compiler/gradient/gradient.h"

namespace cudapy::bindings {

class Derivative {
 public:
  Derivative(gradient::Derivative derived, gradient::Request request, const KernelOptions& options);

  const gradient::Derivative& derived() const { return derived_; }
  const gradient::Request& request() const { return request_; }
  const gradient::Slots& layout() const { return layout_; }

  /// Each is prepared at its first use. The forward kernel has the original's sites, and so takes its tag.
  Specialisation& forward();
  Specialisation& step(size_t number, bool overwriting);

  /// Those of the forward launch, and then all the others but the addresses of the log, the demand and the adjoints.
  std::vector<uint64_t> slots_for(const std::vector<uint64_t>& forward_slots, int64_t log_words) const;
  /// Whether, in this launch, threads may meet at an update whose order matters.
  bool may_meet(const std::vector<uint64_t>& slots);

 private:
  Specialisation& prepared(std::unique_ptr<Specialisation>& made, const ir::Module& module);

  gradient::Derivative derived_;
  gradient::Request request_;
  gradient::Slots layout_;
  KernelOptions options_;
  std::unique_ptr<Specialisation> forward_;
  std::vector<std::array<std::unique_ptr<Specialisation>, 2>> steps_;
};

/// For a launch whose slots are filled in, with no array active yet. Its arrays are those that the kernel touches.
gradient::Request request_for(const Specialisation& specialisation, const uint64_t* slots);

/// What a checkpoint must know of a kernel.
struct Habits {
  /// It does not print, and its results do not depend on the order of its threads.
  bool is_repeatable = true;
  /// The first slots of the arrays that it reads.
  std::set<uint32_t> read;
};

/// Those of one kernel.
class Derivatives {
 public:
  /// `options` must outlive it.
  explicit Derivatives(const KernelOptions& options) : options_(options) {}

  /// Finds or makes the one that suits the launch with these slots.
  std::shared_ptr<Derivative> of(const Specialisation& specialisation, gradient::Request request,
                                 const std::vector<uint64_t>& slots);
  const Habits& habits_of(const Specialisation& specialisation);

 private:
  const KernelOptions& options_;
  std::map<const Specialisation*, Habits> habits_;
  std::map<std::pair<const Specialisation*, gradient::Request>, std::shared_ptr<Derivative>> known_;
};

}  // namespace cudapy::bindings
