#pragma once

#include <array>
#include <cstdint>
#include <utility>

namespace cudapy {

/// An integer wide enough for any that a float64 can hold, with Python's operators. The caller keeps the results
/// within `kMostBits`: beyond twice that they wrap.
class BigInt {
 public:
  static constexpr int kMostBits = 1024;

  BigInt(int64_t value = 0);  // NOLINT(google-explicit-constructor): lets sums read as sums.
  static BigInt of_unsigned(uint64_t value);

  bool is_negative() const { return words_.back() >> 31 != 0; }
  /// Not counting the sign: 0 for 0 and for -1.
  int bits() const;
  uint64_t low_bits() const { return words_[0] | uint64_t{words_[1]} << 32; }

  /// The nearest float64, and the sign of what that lacks.
  std::pair<double, int> rounded() const;
  /// The float64 nearest to the quotient. The divisor is not 0.
  static double ratio(const BigInt& a, const BigInt& b);
  static std::pair<BigInt, BigInt> floor_divide(const BigInt& a, const BigInt& b);

  BigInt operator~() const;
  BigInt operator-() const { return ~*this + 1; }
  BigInt operator<<(int count) const;
  BigInt operator>>(int count) const;
  friend BigInt operator+(const BigInt& a, const BigInt& b);
  friend BigInt operator-(const BigInt& a, const BigInt& b) { return a + -b; }
  friend BigInt operator*(const BigInt& a, const BigInt& b);
  friend BigInt operator&(const BigInt& a, const BigInt& b);
  friend BigInt operator|(const BigInt& a, const BigInt& b) { return ~(~a & ~b); }
  friend BigInt operator^(const BigInt& a, const BigInt& b) { return (a | b) & ~(a & b); }
  bool operator==(const BigInt&) const = default;
  bool operator<(const BigInt& other) const { return (*this - other).is_negative(); }

 private:
  static constexpr int kWords = 2 * kMostBits / 32 + 4;

  BigInt magnitude() const { return is_negative() ? -*this : *this; }
  /// Zero below the first, and the sign above the last.
  uint32_t word(int index) const;
  BigInt bits_from(int first) const;

  /// Two's complement, lowest first.
  std::array<uint32_t, kWords> words_{};
};

}  // namespace cudapy
