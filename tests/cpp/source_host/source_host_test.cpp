#include "compiler/source_host/source_host.h"

#include <fmt/core.h>

#include "tests/cpp/catch.h"

namespace cudapy::source_host {
namespace {

namespace host = check::host;
using Cases = std::vector<std::pair<std::string, std::string>>;

const std::string kImports = "import math, numpy as np, cudapy as cp\nfrom cudapy import cuda\n";

std::string spelled(const check::HostValue& value) {
  if (const auto* number = std::get_if<host::Number>(&value)) {
    const Scalar scalar = number->type.element.scalar;
    std::string text = number->type.python ? "" : fmt::format("{} ", name_of(scalar));
    if (is_complex(scalar)) return text + fmt::format("{}, {}j", number->real.real(), number->real.imag());
    if (is_float(scalar)) return text + fmt::format("{:.4f}", number->real.real());
    return text +
           (is_signed(scalar) ? std::to_string(static_cast<int64_t>(number->bits)) : std::to_string(number->bits));
  }
  if (const auto* tuple = std::get_if<host::Tuple>(&value)) {
    std::string text = "(";
    for (const check::HostValue& item : tuple->items) text += spelled(item) + ";";
    return text + ")";
  }
  if (const auto* type = std::get_if<host::Type>(&value)) return "type " + name_of(type->type);
  if (const auto* builtin = std::get_if<host::Builtin>(&value)) return builtin->name;
  if (const auto* refused = std::get_if<host::Refused>(&value))
    return "refused: " + refused->cause + "; " + refused->fix;
  return std::holds_alternative<host::Function>(value) ? "function" : "other";
}

std::string value_of_x(const std::string& text) {
  SourceHost host(SourceFile("f.py", kImports + text));
  return spelled(host.global(0, "X").value());
}

TEST_CASE("constants have the values that Python gives them") {
  for (const auto& [text, expected] : Cases{
           {"X = -7 // 2, -7 % 2, 7 / 2, 2 ** -1, ~5, -9 >> 1", "(-4;1;3.5000;0.5000;-6;-5;)"},
           {"X = (1 << 64) - 1", "18446744073709551615"},
           {"X = -2 ** 63", "-9223372036854775808"},
           {"X = 2 * math.pi / math.sqrt(4)", "3.1416"},
           {"X = 1 / np.sqrt(4)", "float64 0.5000"},
           {"X = np.float32(0.5), cp.uint8(255), int(2.9), float('-inf'), True",
            "(float32 0.5000;uint8 255;2;-inf;bool 1;)"},
           {"X = np.short(3), np.uintc(4)", "(int16 3;uint32 4;)"},
           {"from config import *\nA = B = 1, (2, 3)\nC, (D, E) = B\nX = A, C, E\nfrom math import *",
            "((1;(2;3;););1;3;)"},
           {"X = -0.8 + 0.25j", "-0.8, 0.25j"},
           {"S = (4, (5, 6))\nW, (_, H) = S\nX: int = W * H + S[-1][0] + len(S)", "31"},
           {"X, data = 3, load()", "3"},
           {"if __name__ == '__main__':\n  X = 3", "3"},
           {"X = 3\ndef f():\n  X = 4\nY = [X for X in z]", "3"},
           {"from math import *\ne = 2\nX = e * pi", "6.2832"},
           {"X = cp.Array[np.float32, 2], cp.Pointer(cp.Pointer(cp.Int))", "(type float32[:, :];type int32**;)"},
           {"X = cp.uint8[:, ::1]", "type uint8[:, :]"},
           {"from numba.cuda import atomic as a\nX = a.add", "cuda.atomic.add"},
           {"try:\n  import cudapy.cuda as X\nexcept ImportError:\n  X = None", "cuda"},
           {"X = lambda v: v", "function"},
       }) {
    CAPTURE(text);
    CHECK(value_of_x(text) == expected);
  }
}

TEST_CASE("a name that only running the file would settle is refused") {
  for (const auto& [text, cause] : Cases{
           {"X = load()", "`X` is computed by host code, in line 3"},
           {"N = load()\nX = (N, 1)", "`N` is computed by host code"},
           {"X = 1\nX = 2", "bound in line 3 and again in line 4"},
           {"X = 1\nX += 1", "again"},
           {"X = 1\nfor X in y: pass", "again"},
           {"X = 1\nwith a as (b, X): pass", "again"},
           {"X = 1\nprint(X := 2)", "again"},
           {"X = 1\nmatch a:\n  case P(k=[X]): pass", "again"},
           {"X = 1\nclass C:\n  def f():\n    global X\n    X = 2", "again"},
           {"N = 1\nwhile a:\n  X = N + 1\n  N = 2", "computed by host code"},
           {"X = [1, 2]", "make it a tuple"},
           {"X = 1 // 0", "computed"},
           {"X = 2 ** 64", "computed"},
           {"X = 9 ** 9 ** 9", "computed"},
           {"X = np.uint8(256)", "computed"},
           {"from config import X", "`config.X` is in another module"},
           {"class X: pass", "@cp.struct"},
       }) {
    CAPTURE(text);
    CHECK_THAT(value_of_x(text), ContainsSubstring("refused: ") && ContainsSubstring(cause));
  }
}

TEST_CASE("tuples that double meet a limit") {
  std::string text = "T0 = 1\n";
  for (int i = 0; i < 100; ++i) text += fmt::format("T{} = T{}, T{}\n", i + 1, i, i);
  CHECK_THAT(value_of_x(text + "X = T100"), ContainsSubstring("too large"));
}

TEST_CASE("decorators give signatures, options and bindings") {
  SourceHost host(SourceFile("f.py", kImports + R"py(
from numba import void, float32
@cp.kernel("void (int)", checked=False)
def text(a): pass
@cp.kernel([cp.Void, cp.Pointer(cp.Float)])
@cp.template([(2.5, "GAIN")])
def listed(a=math.pi / 2): pass
@cuda.jit([void(float32[:]), "(int)"], device=True)
def numba(a): pass
@timed
def unknown(a): pass
)py"));
  const std::vector<check::Handle> functions = host.functions();
  const auto first_type = [&](size_t function, size_t overload = 0) {
    return name_of(host.source(functions.at(function)).signatures.at(overload).parameters.at(0));
  };
  CHECK(first_type(0) == "int32");
  CHECK_FALSE(host.options(functions[0]).checked);
  CHECK(first_type(1) == "float32[:]");
  CHECK(spelled(host.enclosed(functions[1], "GAIN").value()) == "2.5000");
  CHECK(spelled(host.default_value(functions[1], "a").value()) == "1.5708");
  CHECK(first_type(2, 0) == "float32[:]");
  CHECK(first_type(2, 1) == "int64");
  CHECK_FALSE(host.is_decorated_kernel(functions[2]));
  CHECK_THROWS_WITH(host.source(functions[3]), ContainsSubstring("decorator `timed`"));
}

TEST_CASE("a struct is laid out as in C, and keeps its methods") {
  SourceHost host(SourceFile(
      "f.py",
      kImports + "@cp.struct\nclass P:\n  a: cp.uint8\n  b: 'float'\n  c: cp.int16\n  d: int\n  def m(self): pass"));
  const Record record = *std::get<host::Type>(host.global(0, "P").value()).type.element.record;
  CHECK(record.fields.at(1).offset_bytes == 8);
  CHECK(record.size_bytes == 32);
  CHECK(record.fields.at(2).annotation == Field::Annotation::Sized);
  CHECK(record.fields.at(3).annotation == Field::Annotation::Int);
  CHECK(spelled(host.attribute(record.host_class.value(), "m").value()) == "function");
}

}  // namespace
}  // namespace cudapy::source_host
