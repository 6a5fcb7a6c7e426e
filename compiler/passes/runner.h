#pragma once

// For tracing a wrong result, or lost time, to one pass.

#include <string>
#include <string_view>
#include <vector>

#include "common/function_ref.h"
#include "compiler/ir/module.h"

namespace cudapy::opt {

struct PassRun {
  std::string_view name;
  double seconds = 0;
  bool changed = false;
  /// What it worked on, as it left it.
  std::string ir;
};

struct Switches {
  /// Switches off the passes in a list such as "jam,share_loads". Throws std::invalid_argument for a name that is not
  /// among those that a form can do without.
  static Switches without(std::string_view names);

  bool is_on(std::string_view pass) const;

  std::vector<std::string_view> off;
  /// Schedules, as `parse_schedules` takes them. The first that is legal is used, and `tune` times all that are.
  std::string schedule;
  /// Verify the IR after each pass, and not only after the last.
  bool verifies = false;
  /// If given, it gets each pass that runs.
  std::vector<PassRun>* trace = nullptr;
};

/// Runs a pass unless it is switched off, and verifies, times and prints its work if asked to.
class PassRunner {
 public:
  PassRunner(const ir::Module& module, const Switches& switches) : module_(module), switches_(switches) {}

  void operator()(std::string_view name, FunctionRef<void()> pass) const { run(name, nullptr, pass); }
  /// For a pass over `body` alone, which may be a draft that is no part of the module yet.
  void operator()(std::string_view name, const ir::Block& body, FunctionRef<void()> pass) const {
    run(name, &body, pass);
  }

 private:
  void run(std::string_view name, const ir::Block* body, FunctionRef<void()> pass) const;

  const ir::Module& module_;
  const Switches& switches_;
};

}  // namespace cudapy::opt
