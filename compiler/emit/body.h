#pragma once

#include <string>
#include <vector>

#include "compiler/emit/expressions.h"

namespace cudapy::emit {

/// Adds the statements of function number `function`, whose params have the names `param_names`.
/// `parameters` is null for a helper.
void write_body(const Context& context, uint32_t function, const std::vector<std::string>& param_names,
                const Parameters* parameters, Names& names, Lines& lines);

/// Adds a statement that holds no blocks and jumps nowhere. `counter` names the variable that counts the iterations of
/// the function's loops; it is empty outside of loops.
void write_simple(const ir::Stmt& stmt, const std::string& counter, const Context& context, Expressions& expressions,
                  Names& names, Lines& lines);

}  // namespace cudapy::emit
