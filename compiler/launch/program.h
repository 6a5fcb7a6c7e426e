#pragma once

// A checked kernel, and the forms that it takes for different launches. To launch one:
//   1. fill in the slots of the inputs and the status, tag, stack and shared slots, and call `set_threads`;
//   2. `classify` them, and look the key up among the forms built so far; on a miss, `specialise`;
//   3. allocate any scratch, and run `for_each_grid(form.mapping, processors, slots, ...)`, passing the slots that
//   `form.text.parameters` lists.

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "compiler/analysis/traits.h"
#include "compiler/emit/emit.h"
#include "compiler/instrument/instrument.h"
#include "compiler/ir/module.h"
#include "compiler/launch/classifier.h"
#include "compiler/launch/geometry.h"
#include "compiler/passes/runner.h"
#include "compiler/schedule/mapping.h"

namespace cudapy::launch {

using opt::Mapping;

struct Form {
  emit::KernelText text;
  Mapping mapping;
  /// The text has barriers or warp operations, as a tuned form may although the user's kernel has none.
  bool cooperates = false;
  /// What was done and declined, by source line. Its first line starts with "tuned:" or "plain:".
  std::string report;
  /// It has instructions that only its target's own architecture has.
  bool is_for_one_architecture = false;
  /// Its own, and then the others that are worth timing. Empty if there is no choice.
  std::vector<std::string> schedules;
};

/// Thread-safe, and safe on a small stack.
class Program {
 public:
  explicit Program(ir::Module checked);

  /// For its inputs, sites, call sites and warnings.
  const ir::Module& module() const { return module_; }
  const opt::Traits& traits() const { return traits_; }
  const Classifier& classifier() const { return classifier_; }

  /// Fills in the extent and block slots. Every extent must be positive.
  void set_threads(uint64_t* slots, const Extents& threads, const std::optional<Extents>& block) const;
  /// Reads addresses but never what they point to.
  void classify(const uint64_t* slots, Optimize optimize, DeviceKind device, FormKey& key) const {
    classifier_.classify(slots, optimize, device, key);
  }
  Form specialise(const FormKey& key, const emit::Options& options = {}, const opt::Switches& switches = {},
                  const opt::Target& target = {}) const;

  /// The plain form for any strides, in a launch whose threads keep apart where they can: what `cp.translate` shows.
  std::string general() const;

  /// A copy that also looks for mistakes, and what its launches must provide.
  std::unique_ptr<Program> instrumented(const instrument::Request& request, instrument::Shadows& shadows) const;

 private:
  Program(ir::Module prepared, const Program& original);

  ir::Module module_;
  size_t stack_bytes_;
  opt::Traits traits_;
  Classifier classifier_;
  /// Copies share the pool.
  std::shared_ptr<std::mutex> pool_mutex_ = std::make_shared<std::mutex>();
};

}  // namespace cudapy::launch
