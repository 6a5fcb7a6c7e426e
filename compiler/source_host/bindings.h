#pragma once

// The places where one scope binds names.

#include <string>
#include <vector>

#include "compiler/syntax/ast.h"

namespace cudapy::source_host {

struct Binding {
  std::string name;  ///< "*" for a star import.
  Span span;
  /// At most one of these says what is bound. With none, only running the code would tell.
  const syntax::Stmt* definition = nullptr;
  const syntax::Expr* value = nullptr;
  std::string imported;  ///< A dotted name.
  /// Where the target sits in the nested tuples that `value` is unpacked into.
  std::vector<size_t> path;
  /// Inside `except ImportError`, so it stands in for an import that failed.
  bool fallback = false;
  /// Inside another statement, so it may not run.
  bool is_conditional = false;
};

/// In source order, without those of nested scopes.
std::vector<Binding> bindings_in(const syntax::Block& scope);

/// What the functions and classes anywhere in `module` bind through `global`.
std::vector<Binding> bindings_through_global(const syntax::Block& module);

}  // namespace cudapy::source_host
