#pragma once

#include <cstdint>
#include <vector>

#include "compiler/analysis/facts.h"
#include "compiler/analysis/traits.h"
#include "compiler/ir/module.h"
#include "compiler/launch/classify.h"

namespace cudapy::launch {

/// The few facts of a launch that select a form, encoded. Reuse one, and `classify` allocates nothing.
using FormKey = std::vector<uint8_t>;

/// Joins classify.h to a kernel's IR.
class Classifier {
 public:
  /// `module` must outlive it.
  Classifier(const ir::Module& module, const opt::Traits& traits);

  void classify(const uint64_t* slots, Optimize optimize, DeviceKind device, FormKey& key) const;
  opt::Facts decode(const FormKey& key) const;
  static FormKey encode(const opt::Facts& facts);

  const Outline& outline() const { return outline_; }

 private:
  void add_array(const ir::Input& input, const opt::Traits& traits);
  void add_integers(const ir::Input& input, const opt::Traits& traits);

  const ir::Module& module_;
  Outline outline_;
  /// For each array and each integer of the outline.
  std::vector<const ir::Input*> inputs_;
  std::vector<ir::Expr> integer_slots_;
};

}  // namespace cudapy::launch
