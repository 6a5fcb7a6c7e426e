#pragma once

// The form of a kernel from which both its forward and its backward kernels are made. It computes the same bits.
//
// - Helpers are inlined. Those that remain are recursive, or are library functions with derivatives of their own.
// - Every access is to one known array, local array or global. All Allocates open the kernel.
// - There are no jumps, no Scope, no Loop and no Fail, but inside the branch of an update.
// - Each operation on floats has a Let of its own, as has each address that is read as a number.
// - The branch of an update counts only for the forward kernel. Before it stand *stand-ins*, which say what it does and
//   count only for the backward one.

#include <map>

#include "compiler/ir/module.h"

namespace cudapy::gradient {

/// The values of `Stmt::update_number` that mark a stand-in: part of a sum, or of an update whose order matters.
constexpr uint32_t kSumStandIn = 1;
constexpr uint32_t kOrderedStandIn = 2;

inline bool is_stand_in(const ir::Stmt& stmt) { return ir::is_access(stmt) && stmt.update_number != 0; }

inline bool reads_address(ir::Expr e) {
  return e->op == ir::Op::Bitcast && (*e)[0]->type.is_pointer() && !e->type.is_pointer();
}

/// Of a For that ends after an iteration in which one of its carried values has become other than 0.
struct EarlyEnd {
  size_t carried = 0;
  /// It was a Loop, so its range means nothing.
  bool is_endless = false;
};

struct NormalForm {
  ir::Module module;
  std::map<ir::Label, EarlyEnd> early_ends;
};

NormalForm normalise(ir::Module module);

// These are its larger steps, each in a file of its name.

/// Makes each pointer that a variable holds a choice among arrays, and each access through one a branch.
void resolve_pointers(ir::Module& module);

/// Replaces jumps by values that say where the thread is going, and branches around what it skips.
std::map<ir::Label, EarlyEnd> replace_jumps(ir::Pool& pool, ir::Block& body);

}  // namespace cudapy::gradient
