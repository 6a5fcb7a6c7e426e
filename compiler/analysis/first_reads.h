#pragma once

// Whether what an array starts with can be seen. Both proofs run the code on the integers that are known now, and take
// both ways where a condition is not. They give up after a bounded number of steps.

#include <array>
#include <cstdint>
#include <span>

#include "compiler/ir/stmt.h"

namespace cudapy::opt {

struct FixedArray {
  ir::Expr pointer = nullptr;
  int64_t size_bytes = 0;
};

/// How many operands and yields of these statements, at any depth, may point into the array.
size_t count_uses(std::span<const ir::Stmt> statements, ir::Expr array);

/// Whether the statements of `block` from `first` on write each element of a local array before they read it. If it is
/// `used_elsewhere`, they must write them all.
bool is_written_first(const FixedArray& local, const ir::Block& block, size_t first, bool used_elsewhere);

/// Whether each element of a shared array that a thread reads was written by that thread, or by any before a barrier.
/// No helper may name the array.
bool is_written_first(const FixedArray& shared, const ir::Block& kernel, const std::array<uint16_t, 3>& block);

}  // namespace cudapy::opt
