#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "compiler/support/source.h"

namespace cudapy {

/// Another place that explains a diagnostic: an earlier assignment, or a call that led here.
struct Note {
  Span span;
  std::string message;
};

/// A user's mistake, or a warning: the cause in the user's terms, and the fix.
struct Diagnostic {
  Span span;
  std::string message;
  std::string fix;
  std::vector<Note> notes;
};

/// `file:line:column: <severity>: message`, the line with a caret, the fix, then each note in the same form.
std::string render(const Diagnostic& diagnostic, std::string_view severity);

/// Carries its own text, so it may outlive the source files. Only `diagnostic()` needs them.
class CompileError : public std::runtime_error {
 public:
  explicit CompileError(Diagnostic diagnostic);

  const Diagnostic& diagnostic() const { return diagnostic_; }
  const std::string& filename() const { return filename_; }
  Position position() const { return position_; }
  /// For a thrower whose source file is about to go.
  void forget_spans();

 private:
  Diagnostic diagnostic_;
  std::string filename_;
  Position position_;
};

/// For an error whose source file will not outlive the throw.
[[noreturn]] void throw_detached(Diagnostic diagnostic);

/// A bug of ours, never the user's mistake.
class InternalError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

}  // namespace cudapy
