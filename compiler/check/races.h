#pragma once

#include <optional>

#include "compiler/ir/module.h"

namespace cudapy::check {

/// The first statement like `total[0] += x[idx]`, by which all the threads of a kernel update one element of an
/// argument. It errs towards silence: a kernel that synchronises, or that may single out one thread, has none.
std::optional<Span> find_racing_update(const ir::Module& module);

}  // namespace cudapy::check
