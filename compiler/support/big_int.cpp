#include "compiler/support/big_int.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

namespace cudapy {

BigInt::BigInt(int64_t value) {
  words_.fill(value < 0 ? UINT32_MAX : 0);
  words_[0] = static_cast<uint32_t>(value);
  words_[1] = static_cast<uint32_t>(static_cast<uint64_t>(value) >> 32);
}

BigInt BigInt::of_unsigned(uint64_t value) {
  BigInt result(static_cast<int64_t>(value));
  std::fill(result.words_.begin() + 2, result.words_.end(), 0);
  return result;
}

uint32_t BigInt::word(int index) const {
  if (index < 0) return 0;
  return index < kWords ? words_[index] : is_negative() ? UINT32_MAX : 0;
}

int BigInt::bits() const {
  for (int i = kWords - 1; i >= 0; --i) {
    if (const uint32_t differing = words_[i] ^ word(kWords)) return 32 * (i + 1) - std::countl_zero(differing);
  }
  return 0;
}

BigInt BigInt::bits_from(int first) const {
  BigInt result;
  for (int i = 0; i < kWords; ++i) {
    const int at = i + (first >> 5);
    result.words_[i] = static_cast<uint32_t>((word(at) | uint64_t{word(at + 1)} << 32) >> (first & 31));
  }
  return result;
}

BigInt BigInt::operator<<(int count) const { return bits_from(-count); }
BigInt BigInt::operator>>(int count) const { return bits_from(count); }

BigInt BigInt::operator~() const {
  BigInt result = *this;
  for (uint32_t& each : result.words_) each = ~each;
  return result;
}

BigInt operator&(const BigInt& a, const BigInt& b) {
  BigInt result;
  for (int i = 0; i < BigInt::kWords; ++i) result.words_[i] = a.words_[i] & b.words_[i];
  return result;
}

BigInt operator+(const BigInt& a, const BigInt& b) {
  BigInt result;
  uint64_t carry = 0;
  for (int i = 0; i < BigInt::kWords; ++i, carry >>= 32) {
    carry += uint64_t{a.words_[i]} + b.words_[i];
    result.words_[i] = static_cast<uint32_t>(carry);
  }
  return result;
}

BigInt operator*(const BigInt& a, const BigInt& b) {
  BigInt result;
  for (int i = 0; i < BigInt::kWords; ++i) {
    uint64_t carry = 0;
    for (int j = 0; a.words_[i] != 0 && i + j < BigInt::kWords; ++j, carry >>= 32) {
      carry += uint64_t{a.words_[i]} * b.words_[j] + result.words_[i + j];
      result.words_[i + j] = static_cast<uint32_t>(carry);
    }
  }
  return result;
}

std::pair<BigInt, BigInt> BigInt::floor_divide(const BigInt& a, const BigInt& b) {
  const BigInt divisor = b.magnitude();
  BigInt rest = a.magnitude();
  BigInt quotient;
  for (int place = rest.bits() - divisor.bits(); place >= 0; --place) {
    const BigInt smaller = rest - (divisor << place);
    if (smaller.is_negative()) continue;
    rest = smaller;
    quotient.words_[place / 32] |= uint32_t{1} << (place % 32);
  }
  if (a.is_negative() != b.is_negative()) quotient = rest == 0 ? -quotient : ~quotient;
  return {quotient, a - quotient * b};
}

std::pair<double, int> BigInt::rounded() const {
  const BigInt size = magnitude();
  const int dropped = std::max(size.bits() - DBL_MANT_DIG, 0);
  uint64_t kept = (size >> dropped).low_bits();
  const BigInt twice_rest = (size - (of_unsigned(kept) << dropped)) << 1;
  const BigInt unit = BigInt(1) << dropped;
  const bool rounds_up = unit < twice_rest || (unit == twice_rest && kept % 2 == 1);
  if (rounds_up) ++kept;
  const int sign = is_negative() ? -1 : 1;
  return {sign * std::ldexp(static_cast<double>(kept), dropped), twice_rest == 0 ? 0 : rounds_up ? -sign : sign};
}

double BigInt::ratio(const BigInt& a, const BigInt& b) {
  // With bits to spare, and the last one set if any were dropped, the quotient rounds as the true one does.
  const int scale = std::max(b.bits() - a.bits() + 64, 0);
  const auto [quotient, rest] = floor_divide(a.magnitude() << scale, b.magnitude());
  const double size = std::ldexp((rest == 0 ? quotient : quotient | 1).rounded().first, -scale);
  return a.is_negative() != b.is_negative() ? -size : size;
}

}  // namespace cudapy
