#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/emit/emit.h"
#include "compiler/emit/names.h"
#include "compiler/emit/spelling.h"
#include "compiler/ir/node_map.h"

namespace cudapy::emit {

/// A kernel's parameters: one for each slot that it reads, in order, wide enough for every read of it.
class Parameters {
 public:
  /// `reports_syncs` adds the status and tag slots, whether or not the kernel reads them.
  Parameters(const ir::Module& module, bool reports_syncs, Names& names, Prelude& prelude);

  std::vector<KernelParameter> layout() const;
  std::vector<std::string> declarations() const;
  Text read(uint32_t slot, ir::Type type) const;
  /// Whether the pointer comes from a parameter that is declared to point to const.
  bool points_to_const(ir::Expr pointer) const;

 private:
  struct Parameter {
    std::string name;
    ir::Type type;
    bool restricted = false;
    /// Every use of it is the address of a plain load.
    bool only_loaded = true;

    bool is_const() const { return restricted && only_loaded; }
  };

  void scan(const ir::Block& block);
  void scan_value(ir::Expr e);
  void scan_loaded_address(ir::Expr pointer);
  Parameter& note_read(uint32_t slot, ir::Type type);

  Prelude& prelude_;
  std::map<uint32_t, Parameter> by_slot_;
  ir::ExprSet scanned_;
};

}  // namespace cudapy::emit
