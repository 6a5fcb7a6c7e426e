#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/support/source.h"
#include "compiler/support/types.h"

namespace cudapy::syntax {

enum class SignatureStyle : uint8_t {
  C,      ///< `void (float, float* x, int**, double[:, :])`. `int` is int32 and `float` is float32.
  Numba,  ///< `void(float32[:], f4[:, ::1], boolean, intp)`, or `(i8, f4)` with no result. `int` and `float` have 64
          ///< bits.
};

/// The type that one word of a signature names, such as `void`, `float` or `uint8`.
std::optional<DataType> type_named(std::string_view name, SignatureStyle style);

/// Throws CompileError, located in a file called "<signature>"; as for the parser, its `diagnostic()` has no spans.
Signature parse_signature(std::string_view text, SignatureStyle style = SignatureStyle::C);

/// `# name : result (type [name], ...)`. See `FunctionDef::signature_comment`.
struct SignatureComment {
  struct Parameter {
    Span span;
    std::string name;  ///< Empty where it was left out.
  };

  Span span;
  Span result_span;
  Signature signature;
  /// One for each of `signature.parameters`.
  std::vector<Parameter> parameters;
};

}  // namespace cudapy::syntax
