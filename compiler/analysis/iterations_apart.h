#pragma once

#include "compiler/analysis/main_path.h"

namespace cudapy::opt {

/// The part of a phase's counter that counts one loop of a nest, from 0 to below `count`.
struct CounterDigit {
  ir::Expr value;
  ir::Expr count;
};

/// What makes sure that no iteration of a loop touches the element that another writes at `written`. `cells` are all
/// that the loop touches.
ir::Expr iterations_are_apart(ir::Pool& pool, const MainPath& path, const std::vector<CounterDigit>& digits,
                              const Cell& written, const std::vector<Cell>& cells);

}  // namespace cudapy::opt
