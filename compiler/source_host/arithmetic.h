#pragma once

// Python's arithmetic on constants. Each function gives nothing where Python would raise, or where the result could
// differ from Python's.

#include <complex>
#include <optional>
#include <string_view>

#include "compiler/check/host.h"

namespace cudapy::source_host {

/// Wide enough for the steps of `(1 << 64) - 1`.
__extension__ using WideInt = __int128;

struct Numeric {
  /// NumPy's float64 computes as Python's float does, but does not yield to a float32 in a kernel.
  enum class Kind : uint8_t { Int, Float, Float64, Complex };

  Kind kind = Kind::Int;
  WideInt integer = 0;
  std::complex<double> real;
};

std::optional<Numeric> numeric_of(const syntax::Constant& constant);
/// Of a number, or of a constant such as `math.pi`.
std::optional<Numeric> numeric_of(const check::HostValue& value);
std::optional<check::host::Number> number_of(const Numeric& numeric);

std::optional<Numeric> compute(syntax::UnaryOp op, const Numeric& operand);
std::optional<Numeric> compute(syntax::BinaryOp op, const Numeric& left, const Numeric& right);
/// `function` is a dotted name such as `math.sqrt` or `builtins.int`.
std::optional<Numeric> compute(std::string_view function, const Numeric& argument);
/// As `np.float32(x)` does.
std::optional<check::host::Number> cast(Scalar type, const Numeric& argument);

}  // namespace cudapy::source_host
