#pragma once

// A kernel checked for one set of types and captured values, and the code built from it.

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "bindings/kernel/debugging.h"
#include "bindings/kernel/loaded_form.h"
#include "bindings/kernel/pattern.h"
#include "bindings/kernel/reports.h"
#include "compiler/check/check.h"

namespace cudapy::bindings {

struct KernelOptions {
  check::Options check;
  /// For a recursive kernel; 0 for the default.
  int64_t stack_bytes = 0;
  int max_registers = 0;
  bool lineinfo = false;
  /// Writes the CUDA text to a file.
  bool debug = false;
  /// Each launch waits, and so raises its own fault.
  bool waits = false;
  /// The largest block that a launch may ask for; 0 for any.
  int64_t max_block_threads = 0;
  /// It is a copy that looks for mistakes.
  bool is_instrumented = false;
};

/// What must hold of a launch for a specialisation to serve it.
struct Assumptions {
  Pattern kernel;
  std::vector<Pattern> arguments;
  std::vector<Guard> guards;
  uint32_t slot_count = 0;
  size_t handle_count = 0;
  /// What `Frame::need_references` must say of its two lists, where that chose between values and references.
  std::optional<bool> records_by_reference;
  std::optional<bool> captured_by_reference;

  /// If they hold of `frame.arguments`, the frame has the slots of the numbers, and the arrays.
  bool match(Frame& frame) const;
  int traverse(visitproc visit, void* arg) const;
};

/// Everything needs the GIL.
class Specialisation {
 public:
  Specialisation(std::unique_ptr<launch::Program> program, Assumptions assumptions,
                 const ExceptionClasses& exception_classes, const KernelOptions& options);

  const launch::Program& program() const { return *program_; }
  const Assumptions& assumptions() const { return assumptions_; }
  const KernelOptions& options() const { return options_; }
  /// For each thread; 0 leaves it to the back end.
  int max_registers() const;
  Tag& tag() { return tag_; }
  InstrumentedCopies& instrumented() { return instrumented_; }
  /// Sets the frame's key, and gives it.
  const launch::FormKey& classify(Frame& frame, launch::Optimize optimize, const runtime::Device& device) const;
  /// By that schedule, if it is legal, and else by the optimiser's choice. Without a device, it is for an H100.
  launch::Form make_form(const launch::FormKey& key, const runtime::Device* device, const std::string& schedule) const;
  /// The one that launches use: by the schedule that `tune` has kept, if any.
  launch::Form chosen_form(const launch::FormKey& key, const runtime::Device* device) const;
  /// This one needs no GIL.
  std::unique_ptr<LoadedForm> load(const launch::Form& form, const launch::FormKey& key, runtime::Device& device) const;
  /// Launches use `loaded` from now on, and other processes its schedule. `untuned` is the optimiser's choice.
  void keep(std::unique_ptr<LoadedForm> loaded, const launch::Form& untuned, const std::string& schedule);
  runtime::BuildOptions build_options(const launch::Form& form) const;

  /// For a frame whose inputs and threads are filled in. Builds it if need be, without the GIL. The result lives as
  /// long as this object.
  const LoadedForm& form_for(Frame& frame, launch::Optimize optimize, runtime::Device& device);

 private:
  const LoadedForm* find(const launch::FormKey& key, const runtime::Device& device) const;
  const LoadedForm& build(const launch::FormKey& key, runtime::Device& device);

  std::unique_ptr<launch::Program> program_;
  Assumptions assumptions_;
  KernelOptions options_;
  Tag tag_;
  std::vector<std::unique_ptr<LoadedForm>> forms_;
  InstrumentedCopies instrumented_;

  /// Loops often repeat a launch exactly, and comparing its slots is quicker than classifying them.
  struct Latest {
    const LoadedForm* loaded = nullptr;
    launch::Optimize optimize{};
    /// From the shared bytes on.
    std::vector<uint64_t> slots;
  };
  Latest latest_;

  /// Keeps threads from building the same form at once. A forked child needs a new one.
  struct BuildLock {
    pid_t process;
    std::recursive_mutex mutex;
  };
  std::shared_ptr<BuildLock> build_lock_;
};

}  // namespace cudapy::bindings
