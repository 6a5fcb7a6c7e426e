#pragma once

// The values of literals whose extent the lexer has found.

#include <string>
#include <string_view>

#include "compiler/syntax/ast.h"

namespace cudapy::syntax {

void decode_number(std::string_view text, Constant& constant);

struct StringStyle {
  bool raw = false;
  bool bytes = false;
  bool doubled_braces = false;
  /// Of the prefix with the opening quotes, and of the closing quotes.
  uint32_t opening_size = 0;
  uint32_t closing_size = 0;
};

/// `literal` starts with a string's prefix and quotes.
StringStyle style_of(std::string_view literal);

/// Appends the value of `body`, and returns whether it holds a `\N{NAME}`. Throws CompileError for a bad escape.
bool decode_string(Span body, const StringStyle& style, std::string& value);

}  // namespace cudapy::syntax
