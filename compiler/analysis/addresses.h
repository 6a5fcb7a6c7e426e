#pragma once

#include "compiler/analysis/facts.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/ir/module.h"
#include "compiler/ir/node_map.h"
#include "compiler/ir/stmt.h"

namespace cudapy::opt {

/// The bytes that a load, store or atomic touches: `size_bytes` of them, at `root + symbolic + offset_bytes`.
struct Address {
  /// A slot, a global or a local array; or any other pointer, which may point anywhere.
  ir::Expr root = nullptr;
  /// Equal expressions mean equal distances from the root. Null if the address is too complicated to expand.
  ir::Expr symbolic = nullptr;
  int64_t offset_bytes = 0;
  int64_t size_bytes = 0;
};

/// An access's distance from its root: `rest_bytes`, plus each position times its stride.
struct Axes {
  struct Axis {
    Polynomial position;
    Polynomial stride_bytes;
  };

  /// In the order of indexing, one for each stride. There is none at position 0, nor for a leading constant index
  /// whose stride is a constant too.
  std::vector<Axis> all;
  /// A part of the element; or the start of a view that the kernel chooses as it runs.
  Polynomial rest_bytes;
};

/// What an access adds to its root, the last first: each index, with the bytes of its unit.
std::vector<std::pair<ir::Expr, int>> offsets_of(const ir::Stmt& access);

/// Whether, at this distance from an array's start, neighbouring threads are in different rows along every axis on
/// which they differ at all. A warp's access then touches a line of the cache for each thread.
bool is_in_own_row(ir::Pool& pool, const Polynomial& distance_bytes);

/// Addresses in one function, and which of them can meet.
class Addresses {
 public:
  Addresses(const ir::Module& module, const Facts& facts, const ir::Block& body);

  Address of(const ir::Stmt& access);
  /// The distance from the root in bytes, modulo 2^64.
  Polynomial distance(const ir::Stmt& access);
  /// Until `flatten_axes` has run.
  Axes axes(const ir::Stmt& access);

  bool is_known(ir::Expr root) const {
    return root->op == ir::Op::Slot || root->op == ir::Op::Address || local_arrays_.contains(root);
  }
  bool is_read_only(ir::Expr root) const;
  bool may_share_memory(ir::Expr a, ir::Expr b) const;
  bool may_meet(const Address& a, const Address& b) const;

 private:
  void add_axes(ir::Expr offset, Polynomial unit_bytes, Axes& axes);

  const ir::Module& module_;
  const Facts& facts_;
  Polynomials polynomials_;
  ir::ExprSet local_arrays_;
};

}  // namespace cudapy::opt
