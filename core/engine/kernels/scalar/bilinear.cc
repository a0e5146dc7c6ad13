#include "core/engine/kernels/scalar/scalar.h"

namespace halfpixel::internal::scalar {
namespace {

void BilinearFixed(const BilinearTable& table, const RowSum& sum, const std::byte* in,
                   uint8_t* out) {
  const auto column = [&](int32_t sample) {
    int32_t total = kFirstOfTwoPasses.bias;
    for (int tap = 0; tap < sum.taps; ++tap) {
      total += UnpackWeight(static_cast<const WeightPair*>(sum.weights), tap, false) *
               std::to_integer<int32_t>(sum.Row(in, tap)[sample]);
    }
    return EndFixedSum(total, kFirstOfTwoPasses);
  };
  for (int i = 0; i < table.samples; ++i) {
    const WeightPair weights = table.fixed_weights[i];
    int32_t total = kLastOfTwoPasses.bias + weights.even * column(table.sources[i]);
    if (weights.odd != 0) total += weights.odd * column(table.sources[i] + table.channels);
    out[i] = EndFixedSum(total, kLastOfTwoPasses);
  }
}

template <typename T>
void BilinearReal(const BilinearTable& table, const RowSum& sum, const std::byte* in, T* out) {
  for (int i = 0; i < table.samples; ++i) {
    float total = 0;
    for (int tap = 0; tap < sum.taps; ++tap) {
      const T* taps = reinterpret_cast<const T*>(sum.Row(in, tap)) + table.sources[i];
      float across = 0;
      across += table.first_weights[i] * ToReal<float>(taps[0]);
      if (table.second_weights[i] != 0)
        across += table.second_weights[i] * ToReal<float>(taps[table.channels]);
      total += static_cast<const float*>(sum.weights)[tap] * across;
    }
    out[i] = FromReal<T>(total);
  }
}

}  // namespace

void Bilinear(const BilinearTable& table, const RowSum* sums, const Strip& strip) {
  VisitNarrowType(table.type, [&](auto zero) {
    for (int row = 0; row < strip.rows; ++row) {
      auto* out = reinterpret_cast<decltype(zero)*>(strip.out[row]);
      if constexpr (std::is_same_v<decltype(zero), uint8_t>) {
        BilinearFixed(table, sums[row], strip.in[row], out);
      } else {
        BilinearReal(table, sums[row], strip.in[row], out);
      }
    }
  });
}

}  // namespace halfpixel::internal::scalar
