#include "compiler/standalone/host/values.h"

#include <bit>
#include <limits>

#include "tests/cpp/catch.h"

namespace cudapy::host {
namespace {

using cpy::Word;

std::string show(Kind kind, const char* spec, Word first, Word second = 0) {
  const Word words[] = {first, second};
  const Word* next = words;
  return value_text(kind, spec, next);
}

std::string real(double value, const char* spec = "") { return show(Kind::Double, spec, std::bit_cast<Word>(value)); }
std::string integer(long long value, const char* spec = "") { return show(Kind::Signed, spec, value); }

std::string complex(double re, double im, const char* spec = "") {
  return show(Kind::ComplexDouble, spec, std::bit_cast<Word>(re), std::bit_cast<Word>(im));
}

}  // namespace

TEST_CASE("a standalone kernel prints floats as Python does") {
  CHECK(real(0.1) == "0.1");
  CHECK(real(100) == "100.0");
  CHECK(real(-0.0) == "-0.0");
  CHECK(real(1e16) == "1e+16");
  CHECK(real(1.5e-5) == "1.5e-05");
  CHECK(real(0.1 + 0.2) == "0.30000000000000004");
  CHECK(real(-std::numeric_limits<double>::infinity()) == "-inf");
  CHECK(show(Kind::Float, "", std::bit_cast<Word>(double{0.1F})) == "0.1");
  CHECK(real(-3.14159, "08.2f") == "-0003.14");
  CHECK(real(1234567.891, ",.1f") == "1,234,567.9");
  CHECK(real(0.256, ".1%") == "25.6%");
  CHECK(real(12, ".3") == "12.0");
  CHECK(real(120, ".3") == "1.2e+02");
  CHECK(real(-0.01, "z.1f") == "0.0");
}

TEST_CASE("a standalone kernel prints other numbers as Python does") {
  CHECK(integer(std::numeric_limits<long long>::min()) == "-9223372036854775808");
  CHECK(integer(0x41, "c") + integer(0xE9, "2c") + integer(0x20AC, "c") + integer(0x1F600, "c") == "A é€😀");
  CHECK(show(Kind::Unsigned, "", ~0ULL) == "18446744073709551615");
  CHECK(integer(255, "#06x") == "0x00ff");
  CHECK(integer(-5, "b") == "-101");
  CHECK(integer(42, "·^7") == "··42···");
  CHECK(integer(1234, "08,") == "0,001,234");
  CHECK(integer(3, "+.1f") == "+3.0");
  CHECK(show(Kind::Bool, "", 1) == "True");
  CHECK(show(Kind::Bool, "3", 1) == "  1");
  CHECK(complex(1, -2.5) == "(1-2.5j)");
  CHECK(complex(0, 2) == "2j");
  CHECK(complex(1, 2, ".1f") == "1.0+2.0j");
}

TEST_CASE("a value that is converted to a string is cut and padded as one") {
  const Word word = 12345;
  CHECK(formatted(Kind::Signed, true, "5.3", &word) == "123  ");
  CHECK(formatted(Kind::Signed, false, "7", &word) == "  12345");
}

}  // namespace cudapy::host
