// Puts a kernel's source in the state in which passes find it.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "compiler/ir/module.h"
#include "compiler/launch/classifier.h"
#include "compiler/launch/geometry.h"
#include "compiler/passes/context.h"
#include "compiler/pipeline/pipeline.h"
#include "compiler/source_host/source_host.h"

namespace cudapy::opt::testing {

/// Arrays are C-contiguous, aligned, apart and 4096 long in each axis, and integers are 64, unless `slots` says
/// otherwise.
struct Launch {
  launch::Extents threads = {1 << 22, 1, 1};
  /// By `ir::slot_name`.
  std::map<std::string, uint64_t> slots;
};

inline const Launch kImage = {.threads = {4096, 4096, 1}};

class Stage {
 public:
  /// The kernel has a signature comment. Its helpers are inlined and the launch's facts are bound; nothing else is
  /// done.
  explicit Stage(const std::string& source, const Launch& launch = {});

  Context& context() { return *context_; }
  ir::Pool& pool() { return *module_.pool; }
  ir::Block& body() { return module_.kernel().body; }
  const launch::FormKey& key() const { return key_; }
  Stage& tidied();

  /// All the passes, from the start.
  Lowered form(const Switches& switches = {}) const;

 private:
  source_host::SourceHost host_;
  ir::Module prepared_;
  ir::Module module_;
  Traits traits_;
  launch::FormKey key_;
  Facts facts_;
  std::unique_ptr<Context> context_;
};

}  // namespace cudapy::opt::testing
