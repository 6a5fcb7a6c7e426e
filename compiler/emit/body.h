#pragma once

#include <string>
#include <vector>

#include "compiler/emit/context.h"
#include "compiler/emit/lines.h"
#include "compiler/emit/names.h"
#include "compiler/emit/parameters.h"

namespace cudapy::emit {

/// Adds the statements of function number `function`, whose params have the names `param_names`.
/// `parameters` is null for a helper.
void write_body(const Context& context, uint32_t function, const std::vector<std::string>& param_names,
                const Parameters* parameters, Names& names, Lines& lines);

}  // namespace cudapy::emit
