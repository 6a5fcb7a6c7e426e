#pragma once

// Where a reversal touches the adjoints of arrays.

#include <optional>
#include <vector>

#include "compiler/gradient/gradient.h"

namespace cudapy::gradient {

/// A thread index or a loop's counter, which takes the values from `least` up to but without `end`.
struct Variable {
  ir::Expr value = nullptr;
  ir::Expr least = nullptr;
  ir::Expr end = nullptr;
  /// 0 for a thread index.
  ir::Label loop = 0;

  bool operator==(const Variable&) const = default;
};

struct Touch {
  /// See `Reversal`.
  enum class How : uint8_t { Gives, Takes, Reads };

  How how = How::Gives;
  /// In the order of execution, from 1. The statement has it as its `update_number`.
  uint32_t number = 0;
  uint32_t array = 0;
  /// Along each axis of the array, if its index shows them.
  std::optional<std::vector<ir::Expr>> positions;
  /// The thread indices, from z to x, and then the loops around it, from the outermost.
  std::vector<Variable> variables;
  /// Each branch around it, and the arm that it is in.
  std::vector<std::pair<const ir::Stmt*, size_t>> arms;
};

/// The place in the request of the array whose adjoint an access touches, if it does.
std::optional<uint32_t> adjoint_touched(const ir::Stmt& stmt, const Slots& slots);

/// Numbers them too.
std::vector<Touch> find_touches(const ir::Module& module, const Request& request, const Slots& slots, ir::Block& body);

/// Whether no element that these touches of one memory take is touched again afterwards, or by another thread.
/// Then the takes may be reads, and the zeros can be stored later.
bool takes_come_last(ir::Pool& pool, const Request& request, const std::vector<const Touch*>& touches);

}  // namespace cudapy::gradient
