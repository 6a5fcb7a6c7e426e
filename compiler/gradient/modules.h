#pragma once

// Small tools for making modules.

#include <span>
#include <string>
#include <vector>

#include "compiler/ir/rewrite.h"

namespace cudapy::gradient {

/// A copy that shares no pool with `module`, since a pool serves one thread at a time. It has yet to be prepared.
ir::Module in_new_pool(const ir::Module& module);

/// Such a copy with another kernel, in which no more multiplies and adds will be fused. It is verified.
ir::Module with_kernel(const ir::Module& module, std::string name, ir::Block body);

const ir::Input& input_at(const ir::Module& module, uint32_t slot);

/// Appends a Let, unless `e` is a leaf, and gives the value.
ir::Expr named(ir::Pool& pool, ir::Block& out, Span span, ir::Expr e, std::string name = {});

/// Removes the statements for which `test` holds, at any depth.
void erase_statements(ir::Block& block, FunctionRef<bool(const ir::Stmt&)> test);

/// How many numbers Python's range has, as an int64.
ir::Expr length_of_range(ir::Pool& pool, std::span<const ir::Expr> range);

inline void append(std::vector<ir::Expr>& to, std::span<const ir::Expr> more) {
  to.insert(to.end(), more.begin(), more.end());
}

/// The order that does not vary from run to run.
struct ById {
  bool operator()(ir::Expr a, ir::Expr b) const { return a->id < b->id; }
};

}  // namespace cudapy::gradient
