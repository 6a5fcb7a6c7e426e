#pragma once

// Each function throws CompileError at the first syntax error. The file is gone by then, so that error's text, file
// name and position are good, and its `diagnostic()` has no spans.

#include <cstdint>
#include <memory>

#include "compiler/syntax/ast.h"

namespace cudapy::syntax {

std::unique_ptr<Module> parse_module(SourceFile file);

/// The same for a text that may be indented as a whole, as in a string of several lines.
std::unique_ptr<Module> parse_indented_module(SourceFile file);

/// Parses whole lines cut from a file, such as a method with its comments and decorators. The first statement may be
/// indented; parsing stops at the first line that is indented less.
std::unique_ptr<Module> parse_fragment(SourceFile file);

/// Parses the lambda whose keyword starts at `offset` in `file.text()`, and ignores the rest of the text, which must
/// begin at the start of a statement (the whole file serves). The Module's `expression` is a Lambda.
std::unique_ptr<Module> parse_lambda(SourceFile file, uint32_t offset);

/// Parses a text that is one expression, such as a string annotation, into the Module's `expression`.
std::unique_ptr<Module> parse_expression(SourceFile file);

}  // namespace cudapy::syntax
