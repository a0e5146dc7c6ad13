// The arithmetic of every back end, written once. Vector kernels must give these same bits.
//
// A real sum starts at zero and adds weight * sample in tap order, with the product and the sum
// rounded separately. Taps of weight zero take no part, so they spread no NaN.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/base/sample.h"

namespace halfpixel::internal {

// Our own fixed point has weights of kWeightBits fraction bits that total exactly one. Between two
// passes it keeps unclamped int16 with kFractionBits.
inline constexpr int kWeightBits = 14;
inline constexpr int kFractionBits = 6;

// A fixed-point pass sums integer weights times samples in int32, starting from `bias`.
struct FixedFormat {
  enum class Ending : uint8_t {
    kShift,     // Shift right, then saturate.
    kHalfEven,  // Shift right to kFractionBits, round those half to even, then saturate.
    kOpenCv,    // OpenCV's two-tap vertical step, which truncates each product.
  };

  DType from = DType::kUint8;  // uint8 or int16; `to` likewise.
  DType to = DType::kUint8;
  Ending ending = Ending::kShift;
  int shift = 0;
  int32_t bias = 0;
  bool wide_weights = false;  // The weights need more than 16 bits. uint8 to uint8 only.

  bool operator==(const FixedFormat&) const = default;
};

inline constexpr FixedFormat kFirstOfTwoPasses = {.to = DType::kInt16,
                                                  .shift = kWeightBits - kFractionBits,
                                                  .bias = 1 << (kWeightBits - kFractionBits - 1)};
inline constexpr FixedFormat kLastOfTwoPasses = {.from = DType::kInt16,
                                                 .ending = FixedFormat::Ending::kHalfEven,
                                                 .shift = kWeightBits,
                                                 .bias = 1 << (kWeightBits - 1)};
inline constexpr FixedFormat kOnlyPass = {.ending = FixedFormat::Ending::kHalfEven,
                                          .shift = kFirstOfTwoPasses.shift,
                                          .bias = kFirstOfTwoPasses.bias};

// Not for Ending::kOpenCv.
constexpr int32_t EndFixedSum(int32_t sum, const FixedFormat& format) {
  int32_t value = sum >> format.shift;
  if (format.to == DType::kInt16) return std::clamp(value, -32768, 32767);
  if (format.ending == FixedFormat::Ending::kHalfEven) {
    value =
        (value + (1 << (kFractionBits - 1)) - 1 + ((value >> kFractionBits) & 1)) >> kFractionBits;
  }
  return std::clamp(value, 0, 255);
}

constexpr int32_t OpenCvBlend(int32_t upper, int32_t upper_weight, int32_t lower,
                              int32_t lower_weight) {
  return std::clamp((((upper * upper_weight) >> 16) + ((lower * lower_weight) >> 16) + 2) >> 2, 0,
                    255);
}

// How a real sum becomes a sample. The defaults are ours; the others imitate a library.
struct StoreRule {
  float scale = 1;       // Applied in float32: OpenCV divides a block's sum this way.
  bool half_up = false;  // For integers of up to 16 bits.

  constexpr bool is_plain() const { return scale == 1 && !half_up; }
};

template <typename T, typename Real>
constexpr T StoreSample(Real sum, const StoreRule& rule) {
  if (rule.scale != 1) sum = static_cast<Real>(static_cast<float>(sum) * rule.scale);
  if constexpr (std::is_integral_v<T> && sizeof(T) <= 2) {
    if (rule.half_up) {
      const Real nearest = static_cast<Real>(FromReal<T>(sum));
      return FromReal<T>(sum - nearest == static_cast<Real>(0.5) ? nearest + 1 : nearest);
    }
  }
  return FromReal<T>(sum);
}

// Real sums carry colour * alpha; uint8 follows Pillow, which rounds back to 8 bits.
template <typename T>
constexpr T Premultiply(T color, T alpha) {
  if constexpr (std::is_same_v<T, uint8_t>) {
    const int product = color * alpha + 128;
    return static_cast<T>(((product >> 8) + product) >> 8);
  } else {
    return color * alpha;
  }
}

template <typename T>
constexpr T Unpremultiply(T color, T alpha) {
  if constexpr (std::is_same_v<T, uint8_t>) {
    return alpha == 0 ? color : static_cast<T>(std::min(255, 255 * color / alpha));
  } else {
    return alpha <= 0 ? T{0} : color / alpha;
  }
}

}  // namespace halfpixel::internal
