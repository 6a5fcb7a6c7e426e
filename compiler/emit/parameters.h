#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/emit/context.h"
#include "compiler/emit/emit.h"
#include "compiler/emit/names.h"
#include "compiler/emit/spelling.h"
#include "compiler/ir/node_map.h"

namespace cudapy::emit {

/// What a person would call a slot of an input: `x`, `x_size`, `a_shape1`.
std::string readable_slot_name(const ir::Module& module, uint32_t slot);

/// A kernel's parameters: one for each slot that it reads, in order, wide enough for every read of it.
class Parameters {
 public:
  /// `reports` is that of `DeviceCodeOptions`.
  Parameters(const Context& context, std::string reports, Names& names);

  /// For reading, these follow the `cpy::Launch`.
  std::vector<KernelParameter> layout() const;
  std::vector<std::string> declarations() const;
  Text read(uint32_t slot, ir::Type type) const;
  /// As a `cpy::Status*`.
  std::string status() const;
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
  std::string reports_;
  /// The name of the `cpy::Launch`, if the kernel takes one.
  std::string launch_;
  std::map<uint32_t, Parameter> by_slot_;
  ir::ExprSet scanned_;
};

}  // namespace cudapy::emit
