#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "compiler/support/source.h"

namespace cudapy {

#define CUDAPY_PROBLEMS(...)                    \
  enum class Problem : uint8_t { __VA_ARGS__ }; \
  constexpr std::string_view kProblemNames = #__VA_ARGS__ ","

// The kinds of diagnostic, by cause. Each needs a case in tests/errors/cases.
CUDAPY_PROBLEMS(
    // Reading and parsing
    FileAccess, Encoding, Character, Indentation, Bracket, Literal, Syntax, OtherLanguage, Misplaced, WrongTarget,
    RepeatedName, ArgumentOrder,
    // Finding the kernel
    NoKernel, TwinKernels, NeedsRunning, KernelReturnsValue,
    // Declared types
    MalformedSignature, MisplacedSignature, UnknownType, SignatureMismatch, AnnotationMismatch, SeveralSignatures,
    NoSignatureFits, UndeclaredType, NotAsDeclared,
    // Names
    UnknownName, UnknownAttribute, UnknownBuiltin, ReadBeforeAssigned, HostValue, UnstableCapture,
    // Values
    Unsupported, WrongOperand, WrongValue, ComplexAsReal, NotConstant, NotAType, TypesDiffer, WrongFormat,
    // Statements
    NotIterable, IteratorSpent, WrongUnpacking, Immutable, AssertedTuple, NotAnException,
    // Calls
    NotCallable, NotCalled, ExtraArgument, MissingArgument, UnknownKeyword, MissingSelf, MissingResult,
    // Arrays and tuples
    NotIndexable, TooManyIndices, IndexOutOfRange, ItemsDiffer, ShapeMismatch, WrongView, RaggedArray, ConstantChanged,
    LostUpdate, LocalArrayReused, AtomicTarget, AtomicElement, NeedsTemporary, ExtentsNotKnown,
    // Records
    WrongRecord, StaleCopy, StaleElement, ChangedInUse, ElementCopyChanged, CapturedRecordChanged, RecordGivenTwice,
    // The host's lists
    ListAsArray, ListSliceChanged, ListSliceKept, ListItemKept, ListReplacedAndChanged,
    // Limits
    SourceTooLarge, NestedTooDeeply, KernelTooLarge, TooManySpecialisations, TooManyDimensions, IntegerTooLarge,
    ValueTooLarge, RecordTooLarge, ArrayTooLarge, LocalArraysTooLarge, MessageTooLong,
    // Warnings
    StarImport, KernelPassedOver, ConstantLost, NeedlessFloat, TrueDivisionInLoop, LocalArraysTooLargeForGpu);

/// Another place that explains a diagnostic: an earlier assignment, or a call that led here.
struct Note {
  Span span;
  std::string message;
};

/// A user's mistake, or a warning: the cause in the user's terms, and the fix.
struct Diagnostic {
  Problem kind;
  Span span;
  std::string message;
  std::string fix;
  std::vector<Note> notes;
};

/// `file:line:column: <severity>: message`, the line with a caret, the fix, then each note in the same form.
/// Where the variable CUDAPY_SHOW_KINDS is set, the message ends with its kind in square brackets.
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
