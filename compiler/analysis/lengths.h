#pragma once

#include "compiler/analysis/facts.h"

namespace cudapy::opt {

/// No loop that real threads share has more iterations.
constexpr int64_t kLongestLoop = int64_t{1} << 30;

/// A guess at a count of iterations.
int64_t length_of(ir::Expr count, const Facts& facts);

}  // namespace cudapy::opt
