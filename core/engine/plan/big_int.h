#pragma once

#include <cmath>
#include <compare>
#include <cstdint>
#include <vector>

namespace halfpixel::internal {

using Int128 = __int128;

// A signed integer of any size. A float64 roi is an exact fraction of up to 2,100 bits, and ties
// and crop bounds are decided on that exact value.
class BigInt {
 public:
  BigInt(int64_t value = 0);

  friend BigInt operator+(const BigInt& a, const BigInt& b);
  friend BigInt operator*(const BigInt& a, const BigInt& b);
  friend BigInt operator-(BigInt a);
  friend BigInt operator-(const BigInt& a, const BigInt& b) { return a + -b; }
  friend std::strong_ordering operator<=>(const BigInt& a, const BigInt& b);
  bool operator==(const BigInt&) const = default;

  static BigInt PowerOfTwo(int exponent);

  int BitWidth() const;  // Of the magnitude.

  // The value over 2^shift, rounded toward zero. The result must fit.
  Int128 ToInt128(int shift = 0) const;

 private:
  void Trim();

  bool negative_ = false;
  std::vector<uint32_t> limbs_;  // The magnitude, lowest first, without leading zeros.
};

// a / b. Equal to a correctly rounded division when Real holds both exactly.
template <typename Real>
Real Ratio(const BigInt& a, const BigInt& b) {
  const int a_shift = std::max(a.BitWidth() - 126, 0);
  const int b_shift = std::max(b.BitWidth() - 126, 0);
  const int exponent = a_shift - b_shift;
  const Real scaled =
      static_cast<Real>(a.ToInt128(a_shift)) / static_cast<Real>(b.ToInt128(b_shift));
  // In two halves, as the whole power can be out of range while the result is not.
  return scaled * static_cast<Real>(std::ldexp(1.0, exponent / 2)) *
         static_cast<Real>(std::ldexp(1.0, exponent - exponent / 2));
}

// floor(a / b). Requires b > 0 and a result under 2^52 in magnitude.
int64_t FloorDivide(const BigInt& a, const BigInt& b);

struct Fraction {
  BigInt numerator;
  BigInt denominator = 1;  // Positive.

  // The exact value of a finite number.
  static Fraction Of(double value);
};

}  // namespace halfpixel::internal
