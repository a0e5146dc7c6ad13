#include "core/engine/plan/big_int.h"

#include <algorithm>
#include <bit>

namespace halfpixel::internal {
namespace {

using Limbs = std::vector<uint32_t>;

std::strong_ordering CompareMagnitudes(const Limbs& a, const Limbs& b) {
  if (a.size() != b.size()) return a.size() <=> b.size();
  for (size_t i = a.size(); i-- > 0;) {
    if (a[i] != b[i]) return a[i] <=> b[i];
  }
  return std::strong_ordering::equal;
}

}  // namespace

BigInt::BigInt(int64_t value) : negative_(value < 0) {
  const auto bits = static_cast<uint64_t>(value);
  const uint64_t magnitude = negative_ ? 0 - bits : bits;
  if (magnitude == 0) return;
  limbs_ = {static_cast<uint32_t>(magnitude), static_cast<uint32_t>(magnitude >> 32)};
  Trim();
}

BigInt BigInt::PowerOfTwo(int exponent) {
  BigInt power;
  power.limbs_.resize(exponent / 32 + 1);
  power.limbs_.back() = uint32_t{1} << (exponent % 32);
  return power;
}

void BigInt::Trim() {
  while (!limbs_.empty() && limbs_.back() == 0) limbs_.pop_back();
  if (limbs_.empty()) negative_ = false;
}

BigInt operator-(BigInt a) {
  a.negative_ = !a.negative_ && !a.limbs_.empty();
  return a;
}

BigInt operator+(const BigInt& a, const BigInt& b) {
  const bool a_is_larger = std::is_gteq(CompareMagnitudes(a.limbs_, b.limbs_));
  BigInt sum = a_is_larger ? a : b;
  const Limbs& smaller = a_is_larger ? b.limbs_ : a.limbs_;
  const int64_t sign = a.negative_ == b.negative_ ? 1 : -1;
  int64_t carry = 0;
  for (size_t i = 0; i < sum.limbs_.size(); ++i) {
    carry += sum.limbs_[i] + (i < smaller.size() ? sign * smaller[i] : 0);
    sum.limbs_[i] = static_cast<uint32_t>(carry);
    carry >>= 32;
  }
  if (carry != 0) sum.limbs_.push_back(static_cast<uint32_t>(carry));
  sum.Trim();
  return sum;
}

BigInt operator*(const BigInt& a, const BigInt& b) {
  BigInt product;
  product.negative_ = a.negative_ != b.negative_;
  product.limbs_.resize(a.limbs_.size() + b.limbs_.size());
  for (size_t i = 0; i < a.limbs_.size(); ++i) {
    uint64_t carry = 0;
    for (size_t j = 0; j < b.limbs_.size(); ++j) {
      carry += uint64_t{a.limbs_[i]} * b.limbs_[j] + product.limbs_[i + j];
      product.limbs_[i + j] = static_cast<uint32_t>(carry);
      carry >>= 32;
    }
    product.limbs_[i + b.limbs_.size()] = static_cast<uint32_t>(carry);
  }
  product.Trim();
  return product;
}

std::strong_ordering operator<=>(const BigInt& a, const BigInt& b) {
  if (a.negative_ != b.negative_) return b.negative_ <=> a.negative_;
  return a.negative_ ? CompareMagnitudes(b.limbs_, a.limbs_)
                     : CompareMagnitudes(a.limbs_, b.limbs_);
}

int BigInt::BitWidth() const {
  if (limbs_.empty()) return 0;
  return static_cast<int>(32 * (limbs_.size() - 1) + std::bit_width(limbs_.back()));
}

Int128 BigInt::ToInt128(int shift) const {
  Int128 magnitude = 0;
  for (size_t i = shift / 32; i < limbs_.size(); ++i) {
    const int position = static_cast<int>(32 * i) - shift;
    magnitude |= position < 0 ? Int128{limbs_[i] >> -position} : Int128{limbs_[i]} << position;
  }
  return negative_ ? -magnitude : magnitude;
}

int64_t FloorDivide(const BigInt& a, const BigInt& b) {
  auto quotient = static_cast<int64_t>(std::floor(Ratio<double>(a, b)));
  while (b * quotient > a) --quotient;
  while (b * (quotient + 1) <= a) ++quotient;
  return quotient;
}

Fraction Fraction::Of(double value) {
  if (value == 0) return {};
  int exponent = 0;
  auto mantissa = static_cast<int64_t>(std::ldexp(std::frexp(value, &exponent), 53));
  const int zeros = std::countr_zero(static_cast<uint64_t>(mantissa));
  mantissa >>= zeros;
  exponent += zeros - 53;
  return {BigInt::PowerOfTwo(std::max(exponent, 0)) * mantissa,
          BigInt::PowerOfTwo(std::max(-exponent, 0))};
}

}  // namespace halfpixel::internal
