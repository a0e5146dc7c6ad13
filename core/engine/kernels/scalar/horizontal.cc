#include "core/engine/kernels/scalar/scalar.h"

namespace halfpixel::internal::scalar {
namespace {

template <typename In, typename Out>
void HorizontalFixedAs(const FixedTable& table, const std::byte* in, Out* out) {
  const FixedFormat format = table.format;
  const size_t channels = table.channels;
  for (int j = 0; j < table.pixels; ++j) {
    const auto* window = reinterpret_cast<const In*>(in + table.offsets[j]);
    const WeightPair* weights = &table.weights[static_cast<size_t>(j) * table.entries()];
    for (size_t channel = 0; channel < channels; ++channel) {
      int32_t sum = format.bias;
      for (int tap = 0; tap < table.counts[j]; ++tap) {
        sum += UnpackWeight(weights, tap, format.wide_weights) * window[tap * channels + channel];
      }
      *out++ = static_cast<Out>(EndFixedSum(sum, format));
    }
  }
}

}  // namespace

void HorizontalFixed(const FixedTable& table, const Strip& strip) {
  for (int row = 0; row < strip.rows; ++row) {
    auto* bytes = reinterpret_cast<uint8_t*>(strip.out[row]);
    if (table.format.from == DType::kInt16) {
      HorizontalFixedAs<int16_t>(table, strip.in[row], bytes);
    } else if (table.format.to == DType::kInt16) {
      HorizontalFixedAs<uint8_t>(table, strip.in[row], reinterpret_cast<int16_t*>(bytes));
    } else {
      HorizontalFixedAs<uint8_t>(table, strip.in[row], bytes);
    }
  }
}

template <typename Real>
void HorizontalReal(const RealTable<Real>& table, const Strip& strip) {
  const RowTaps<Real>& taps = table.taps;
  const size_t channels = taps.channels;
  for (int row = 0; row < strip.rows; ++row) {
    const auto* in = reinterpret_cast<const Real*>(strip.in[row]);
    auto* out = reinterpret_cast<Real*>(strip.out[row]);
    for (size_t j = 0; j < taps.first.size(); ++j) {
      const Real* window = in + (taps.first[j] - taps.origin) * channels;
      const std::span<const Real> weights = taps.Of(j);
      for (size_t channel = 0; channel < channels; ++channel) {
        Real sum = 0;
        for (size_t tap = 0; tap < weights.size(); ++tap) {
          if (weights[tap] != 0) sum += weights[tap] * window[tap * channels + channel];
        }
        *out++ = sum;
      }
    }
  }
}

template void HorizontalReal(const RealTable<float>&, const Strip&);
template void HorizontalReal(const RealTable<double>&, const Strip&);
template void HorizontalReal(const RealTable<Float128>&, const Strip&);

}  // namespace halfpixel::internal::scalar
