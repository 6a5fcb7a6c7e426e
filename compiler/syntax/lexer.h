#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/support/diagnostic.h"
#include "compiler/support/source.h"

namespace cudapy::syntax {

enum class TokenKind : uint8_t {
  Name,
  Keyword,
  Operator,
  Number,
  String,
  FStringStart,  ///< The prefix and the opening quotes. Text and fields follow; a field is ordinary tokens in braces.
  FStringText,
  FStringEnd,
  Newline,
  Indent,
  Dedent,
  End,
  Error,
};

struct Token {
  TokenKind kind = TokenKind::End;
  uint32_t begin = 0;
  uint32_t end = 0;
};

enum class Layout : uint8_t {
  Module,
  Indented,  ///< The first statement sets the margin.
  Fragment,  ///< As Indented, but the text ends before the first statement left of the margin.
  Free,      ///< Indentation means nothing.
};

struct Tokens {
  /// The last is End, or Error where the text could not be read further.
  std::vector<Token> tokens;
  std::vector<Span> comments;
  /// Left for the parser to raise when it gets there, since it may find an earlier mistake or stop sooner.
  std::optional<Diagnostic> error;
  /// The error is a bracket left open, which also explains any mistake that the parser finds after that bracket.
  bool unclosed = false;
};

Tokens tokenize(const SourceFile& file, Layout layout);

}  // namespace cudapy::syntax
