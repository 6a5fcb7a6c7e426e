#pragma once

#include <cstdint>
#include <vector>

#include "compiler/analysis/facts.h"
#include "compiler/analysis/traits.h"
#include "compiler/ir/module.h"

namespace cudapy::launch {

enum class Optimize : uint8_t { Auto, Off, Always };

/// What a form is tuned for. Under `Optimize::Always`, the CPU device runs the form that a GPU would.
enum class DeviceKind : uint8_t { Gpu, Cpu };

/// The few facts of a launch that select a form, encoded. Reuse one, and `classify` allocates nothing.
using FormKey = std::vector<uint8_t>;

/// Reads the facts of a launch from its slots. This runs at every launch.
class Classifier {
 public:
  /// `module` must outlive it.
  Classifier(const ir::Module& module, const opt::Traits& traits);

  void classify(const uint64_t* slots, Optimize optimize, DeviceKind device, FormKey& key) const;
  opt::Facts decode(const FormKey& key) const;

 private:
  struct Array {
    const ir::Input* input;
    int64_t element_bytes;
    bool written;
    bool updated;
    bool contestable;
    /// A bit for each separation that names it.
    uint32_t separations;
  };
  struct Footprint;

  static Footprint footprint_of(const Array& array, const uint64_t* slots);
  static opt::ArrayFacts layout_of(const Array& array, const uint64_t* slots, const opt::LaunchFacts& launch,
                                   bool updated);
  uint64_t iterations_in(const uint64_t* slots, uint64_t share) const;
  opt::LaunchFacts launch_facts(const uint64_t* slots, Optimize optimize, DeviceKind device,
                                const Footprint* footprints, uint32_t failed) const;
  uint32_t failed_separations(const uint64_t* slots, const Footprint* footprints) const;
  void find_sharing(const uint64_t* slots, const Footprint* footprints, opt::ArrayFacts* facts) const;

  std::vector<Array> arrays_;
  /// Extents and strides of arrays that the kernel only measures.
  std::vector<uint32_t> other_sizes_;
  std::vector<opt::Facts::Integer> integers_;
  std::vector<ir::Expr> separation_conditions_;
  /// The separations that name an array.
  uint32_t of_arrays_ = 0;
  std::vector<ir::Expr> loop_limits_;
  uint64_t long_loop_;
  bool has_open_limits_;
  bool cooperates_;
  bool has_loops_;
  bool has_nested_loops_;
  bool has_atomics_;
};

}  // namespace cudapy::launch
