#pragma once

#include <span>
#include <string_view>

#include "compiler/syntax/signature.h"

namespace cudapy::syntax {

/// Reads a signature that may run over several pieces of one file, such as comment lines. Throws CompileError.
class SignatureReader {
 public:
  /// There must be a piece. A `#` that does not start its piece ends it.
  SignatureReader(std::span<const Span> pieces, SignatureStyle style);

  /// These two stay in the current piece, and give nothing if something else comes next.
  Span word();
  bool accept(std::string_view symbol);

  /// Reads `result (parameters)`, after which its last piece must end.
  SignatureComment signature();
  /// Reads `parameters)`.
  void parameters(SignatureComment& into);

 private:
  std::string_view rest() const { return Span{piece_.file, at_, piece_.end}.text(); }
  Span span_from(uint32_t begin) const { return {piece_.file, begin, previous_end_}; }
  void enter_next_piece();
  void skip_spaces();
  /// Goes on to the next piece that has text, if this one has no more.
  void skip_to_text();
  Span take(size_t size);
  bool accept_later(std::string_view symbol);
  DataType type();
  int dimensions();
  void parameter(SignatureComment& into);
  [[noreturn]] void fail_expected(std::string_view what) const;

  std::span<const Span> later_pieces_;
  SignatureStyle style_;
  Span piece_;
  uint32_t at_ = 0;
  uint32_t previous_end_ = 0;
};

/// Whether the word names a type of C-style signatures, or seems meant to.
bool resembles_type(std::string_view word);

}  // namespace cudapy::syntax
