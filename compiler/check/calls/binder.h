#pragma once

// Matches arguments to parameters, as Python does.

#include <string_view>
#include <vector>

#include "compiler/check/values/builder.h"

namespace cudapy::check {

struct Formal {
  std::string_view name;
  syntax::Parameter::Kind kind = syntax::Parameter::Kind::Normal;
  bool optional = false;
};

struct Arguments {
  struct Keyword {
    std::string_view name;
    Span name_span;
    Operand operand;
  };

  std::vector<Operand> positional;
  std::vector<Keyword> keywords;
};

struct BoundArguments {
  /// One for each formal; Unbound for `*args` and for one that was left out.
  std::vector<Operand> named;
  std::vector<Operand> rest;
};

/// `callee` and `notes` are for messages.
BoundArguments bind_arguments(const Builder& b, std::string_view callee, const std::vector<Formal>& formals,
                              Arguments arguments, const std::vector<Note>& notes = {});

/// Reads a list such as "x, y?, *rest, key?", where `?` marks what is optional. The result points into `text`.
std::vector<Formal> parse_formals(std::string_view text);

}  // namespace cudapy::check
