#pragma once

// What some lowered code reads and writes, and whether two such pieces of code can be run in either order.

#include <map>
#include <vector>

#include "compiler/check/checker.h"

namespace cudapy::check {

/// For each pointer that some code uses, whether it writes through it. The thread stands for what is printed, and null
/// for what a barrier lets other threads write.
using Accesses = std::map<ir::Expr, bool>;

/// With those of the functions that it calls, but for their local arrays.
Accesses accesses_in(Checker& c, const ir::Block& block);

/// False, now or at run time, if neither writes to an array that the other uses. `reachable` has the values, besides
/// captured ones, from which both took their pointers.
ir::Expr may_interfere(Checker& c, const Accesses& first, const Accesses& second, std::vector<Value> reachable);

}  // namespace cudapy::check
