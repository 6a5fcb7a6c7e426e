#pragma once

// A flat thread index that is taken apart by `//` and `%` stands for several axes.

#include "compiler/analysis/main_path.h"

namespace cudapy::opt {

/// Spells the digits of a thread index in one way, as quotients of quotients, however they were found:
///
///     n, y, x = t // (h * w), t % (h * w) // w, t - t // w * w      becomes      t // w // h, t // w % h, t % w
///
/// That is the same wherever the conditions that it gives hold.
std::vector<ir::Expr> chain_divisions(ir::Pool& pool, ir::Block& body);

/// Adds to the path's axes the quotients and remainders of them that its loops' addresses use.
void split_axes(ir::Pool& pool, const Facts& facts, MainPath& path);

}  // namespace cudapy::opt
