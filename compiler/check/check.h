#pragma once

// Names, types and lowering: from a function's syntax tree to IR. Both entry points throw CompileError.

#include <optional>
#include <string>
#include <vector>

#include "compiler/check/host.h"
#include "compiler/ir/module.h"

namespace cudapy::check {

struct Parameter {
  /// Never VarKeyword.
  using Kind = syntax::Parameter::Kind;

  std::string name;
  Kind kind = Kind::Normal;
  /// From the signature, the signature comment or the annotation, in that order.
  std::optional<DataType> type;
  bool has_default = false;
};

struct Declaration {
  std::string name;
  /// Without the `self` of a bound method.
  std::vector<Parameter> parameters;
  /// By its declared result or, with none, by having a `return` with a value other than None.
  bool returns_value = false;
};

/// What a function says of itself, under signature number `overload` if it has several. Does not check its body.
Declaration declare(Host& host, Handle function, size_t overload = 0);

struct Options {
  bool checked = true;
  bool fastmath = false;
  bool reorder = false;
  /// For the array layer: as `reorder`, but no multiply and add are fused that would not be otherwise.
  bool regroup = false;
};

/// `arguments` has one item for each parameter of the declaration (a Tuple for `*args`), already of its declared type.
/// The module's `inputs` are all those among the arguments, in order, then the captured ones.
ir::Module check_kernel(Host& host, Handle kernel, const std::vector<HostValue>& arguments, const Options& options,
                        size_t overload = 0);

/// In a message, the first element of an array has the number of its axes as its `conversion`, and the others this.
constexpr char kNextElement = '+';

/// The dotted names of all the builtins, sorted. The attributes of values are under `number`, `array` and `dtype`.
std::vector<std::string> builtin_names();
/// The builtins that `from module import *` brings in Python, and so not CUDA's additions to `math`.
std::vector<std::string> importable_names(std::string_view module);

}  // namespace cudapy::check
