// The element types as C++ types, and the one definition of how each is read and rounded.
#pragma once

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "halfpixel/tensor.h"

namespace halfpixel::internal {

// IEEE binary128 on every processor, so that 64-bit integers get the same results everywhere.
#if defined(__x86_64__)
using Float128 = __float128;
#else
using Float128 = long double;
static_assert(std::numeric_limits<long double>::digits == 113);
#endif

// A type for sums only: no tensor has it.
inline constexpr auto kFloat128 = static_cast<DType>(-1);

inline size_t SampleBytes(DType type) {
  return type == kFloat128 ? sizeof(Float128) : ElementSize(type);
}

inline bool IsFloat(DType type) {
  return type == DType::kFloat32 || type == DType::kFloat64 || type == DType::kFloat16 ||
         type == DType::kBfloat16;
}

inline bool IsComplex(DType type) {
  return type == DType::kComplex64 || type == DType::kComplex128;
}

inline bool Is64BitInteger(DType type) { return type == DType::kInt64 || type == DType::kUint64; }

// A complex element is two samples; any other is one.
inline DType SampleTypeOf(DType type) {
  return type == DType::kComplex64    ? DType::kFloat32
         : type == DType::kComplex128 ? DType::kFloat64
                                      : type;
}

// Whether float32 holds every value of the type.
inline bool FitsFloat32(DType type) { return type == DType::kFloat32 || SampleBytes(type) <= 2; }

struct Float16 {
  uint16_t bits;

  static constexpr Float16 From(float value) {
    const auto all = std::bit_cast<uint32_t>(value);
    const uint32_t sign = (all >> 16) & 0x8000;
    const uint32_t size = all & 0x7fffffff;
    uint32_t half = 0;
    if (size > 0x7f800000) {  // NaN
      half = 0x7e00 | ((size >> 13) & 0x3ff);
    } else if (size >= 0x477ff000) {  // 65520 and up
      half = 0x7c00;
    } else if (size < 0x38800000) {  // Adding 1/2 leaves the bits of a subnormal, rounded.
      half = std::bit_cast<uint32_t>(std::bit_cast<float>(size) + 0.5F) - 0x3f000000;
    } else {
      half = (size - 0x38000000 + 0xfff + ((size >> 13) & 1)) >> 13;
    }
    return {static_cast<uint16_t>(sign | half)};
  }

  constexpr explicit operator float() const {
    const uint32_t sign = (bits & 0x8000U) << 16;
    const uint32_t size = bits & 0x7fffU;
    if (size >= 0x7c00) return std::bit_cast<float>(sign | 0x7f800000 | (size << 13));
    if (size >= 0x400) return std::bit_cast<float>(sign | ((size << 13) + 0x38000000));
    return std::bit_cast<float>(sign |
                                std::bit_cast<uint32_t>(static_cast<float>(size) * 0x1p-24F));
  }
};

struct Bfloat16 {
  uint16_t bits;

  static constexpr Bfloat16 From(float value) {
    const auto all = std::bit_cast<uint32_t>(value);
    if ((all & 0x7fffffff) > 0x7f800000) return {static_cast<uint16_t>((all >> 16) | 0x40)};
    return {static_cast<uint16_t>((all + 0x7fff + ((all >> 16) & 1)) >> 16)};
  }

  constexpr explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

template <typename T>
inline constexpr bool kIsHalfFloat = std::is_same_v<T, Float16> || std::is_same_v<T, Bfloat16>;

template <typename Real, typename T>
constexpr Real ToReal(T sample) {
  if constexpr (kIsHalfFloat<T>) {
    return static_cast<Real>(static_cast<float>(sample));
  } else {
    return static_cast<Real>(sample);
  }
}

// Rounds to odd, so that rounding the result again to 16 bits equals rounding once.
constexpr float ToFloatRoundedToOdd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || value != value) return nearest;
  const bool went_outward = value > 0 ? nearest > value : nearest < value;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(nearest) - (went_outward ? 1 : 0)) | 1);
}

// Rounds half to even. Requires |value| under a quarter of 2^(Real's digits).
template <typename Real>
constexpr Real RoundToWhole(Real value) {
  constexpr double kShift = sizeof(Real) == 4 ? 0x1.8p23 : sizeof(Real) == 8 ? 0x1.8p52 : 0x1.8p112;
  if constexpr (sizeof(Real) == 16) {
    // Sums of 64-bit samples are good to about 2^-44. Dropping that noise restores exact ties.
    value = (value + static_cast<Real>(0x1.8p71)) - static_cast<Real>(0x1.8p71);
  }
  return (value + static_cast<Real>(kShift)) - static_cast<Real>(kShift);
}

// Integers round half to even and saturate; floats round to nearest and overflow to infinity.
// Real must hold every value of an integer T.
template <typename T, typename Real>
constexpr T FromReal(Real value) {
  if constexpr (std::is_integral_v<T>) {
    constexpr auto kLowest = static_cast<Real>(std::numeric_limits<T>::min());
    constexpr auto kHighest = static_cast<Real>(std::numeric_limits<T>::max());
    const Real raised = value > kLowest ? value : kLowest;
    return static_cast<T>(RoundToWhole(raised < kHighest ? raised : kHighest));
  } else if constexpr (!kIsHalfFloat<T>) {
    return static_cast<T>(value);
  } else if constexpr (std::is_same_v<Real, float>) {
    return T::From(value);
  } else {
    return T::From(ToFloatRoundedToOdd(static_cast<double>(value)));
  }
}

// Calls visit(T{}) for a type that FitsFloat32. Bool counts as uint8.
template <typename Visitor>
auto VisitNarrowType(DType type, Visitor&& visit) {
  // NOLINTBEGIN(bugprone-branch-clone): the branches differ in their types.
  switch (type) {
    case DType::kBool:
    case DType::kUint8:
      return visit(uint8_t{});
    case DType::kInt8:
      return visit(int8_t{});
    case DType::kUint16:
      return visit(uint16_t{});
    case DType::kInt16:
      return visit(int16_t{});
    case DType::kFloat16:
      return visit(Float16{});
    case DType::kBfloat16:
      return visit(Bfloat16{});
    default:
      assert(type == DType::kFloat32);
      return visit(float{});
  }
  // NOLINTEND(bugprone-branch-clone)
}

// Calls visit(T{}) for any type but the complex ones.
template <typename Visitor>
auto VisitType(DType type, Visitor&& visit) {
  if (type == DType::kInt32) return visit(int32_t{});
  if (type == DType::kUint32) return visit(uint32_t{});
  if (type == DType::kInt64) return visit(int64_t{});
  if (type == DType::kUint64) return visit(uint64_t{});
  if (type == DType::kFloat64) return visit(double{});
  if (type == kFloat128) return visit(Float128{});
  return VisitNarrowType(type, visit);
}

// VisitNarrowType for float sums, and VisitType for wider ones.
template <typename Real, typename Visitor>
auto VisitTypeWithin(DType type, Visitor&& visit) {
  if constexpr (std::is_same_v<Real, float>) {
    return VisitNarrowType(type, visit);
  } else {
    return VisitType(type, visit);
  }
}

// Calls visit(Real{}) for one of the three types that sums are kept in.
template <typename Visitor>
auto VisitReal(DType type, Visitor&& visit) {
  if (type == DType::kFloat32) return visit(float{});
  if (type == DType::kFloat64) return visit(double{});
  assert(type == kFloat128);
  return visit(Float128{});
}

}  // namespace halfpixel::internal
