#include <algorithm>
#include <array>

#include "core/engine/kernels/scalar/scalar.h"

namespace halfpixel::internal::scalar {
namespace {

// Sums go a block at a time, so that each row is read in order and the compiler can vectorise.
constexpr size_t kBlock = 256;

template <typename In, typename Out>
void VerticalFixedAs(const RowSum& sum, const std::byte* in, std::byte* bytes,
                     const FixedFormat format, size_t samples) {
  auto* out = reinterpret_cast<Out*>(bytes);
  for (size_t begin = 0; begin < samples; begin += kBlock) {
    const size_t size = std::min(kBlock, samples - begin);
    std::array<int32_t, kBlock> totals;
    std::fill_n(totals.begin(), size, format.bias);
    for (int tap = 0; tap < sum.taps; ++tap) {
      const In* row = reinterpret_cast<const In*>(sum.Row(in, tap)) + begin;
      const int32_t weight =
          UnpackWeight(static_cast<const WeightPair*>(sum.weights), tap, format.wide_weights);
      for (size_t i = 0; i < size; ++i) totals[i] += weight * row[i];
    }
    for (size_t i = 0; i < size; ++i)
      out[begin + i] = static_cast<Out>(EndFixedSum(totals[i], format));
  }
}

void VerticalOpenCv(const RowSum& sum, const std::byte* in, std::byte* bytes, size_t samples) {
  const auto* upper = reinterpret_cast<const int16_t*>(sum.Row(in, 0));
  const auto* lower = reinterpret_cast<const int16_t*>(sum.Row(in, sum.taps - 1));
  const WeightPair pair = *static_cast<const WeightPair*>(sum.weights);
  auto* out = reinterpret_cast<uint8_t*>(bytes);
  for (size_t i = 0; i < samples; ++i)
    out[i] = OpenCvBlend(upper[i], pair.even, lower[i], pair.odd);
}

template <typename Real, typename In>
void VerticalRealAs(const RowSum& sum, const std::byte* in, std::byte* bytes, size_t samples) {
  for (size_t begin = 0; begin < samples; begin += kBlock) {
    const size_t size = std::min(kBlock, samples - begin);
    Real* totals = reinterpret_cast<Real*>(bytes) + begin;
    std::fill_n(totals, size, Real{0});
    for (int tap = 0; tap < sum.taps; ++tap) {
      const In* row = reinterpret_cast<const In*>(sum.Row(in, tap)) + begin;
      const Real weight = static_cast<const Real*>(sum.weights)[tap];
      if (weight == 0) continue;
      for (size_t i = 0; i < size; ++i) totals[i] += weight * ToReal<Real>(row[i]);
    }
  }
}

}  // namespace

void VerticalFixed(const RowSum* sums, const Strip& strip, const FixedFormat& format,
                   size_t samples) {
  for (int row = 0; row < strip.rows; ++row) {
    if (format.ending == FixedFormat::Ending::kOpenCv) {
      VerticalOpenCv(sums[row], strip.in[row], strip.out[row], samples);
    } else if (format.from == DType::kInt16) {
      VerticalFixedAs<int16_t, uint8_t>(sums[row], strip.in[row], strip.out[row], format, samples);
    } else if (format.to == DType::kInt16) {
      VerticalFixedAs<uint8_t, int16_t>(sums[row], strip.in[row], strip.out[row], format, samples);
    } else {
      VerticalFixedAs<uint8_t, uint8_t>(sums[row], strip.in[row], strip.out[row], format, samples);
    }
  }
}

template <typename Real>
void VerticalReal(const RowSum* sums, const Strip& strip, DType from, size_t samples) {
  VisitTypeWithin<Real>(from, [&](auto zero) {
    for (int row = 0; row < strip.rows; ++row)
      VerticalRealAs<Real, decltype(zero)>(sums[row], strip.in[row], strip.out[row], samples);
  });
}

template void VerticalReal<float>(const RowSum*, const Strip&, DType, size_t);
template void VerticalReal<double>(const RowSum*, const Strip&, DType, size_t);
template void VerticalReal<Float128>(const RowSum*, const Strip&, DType, size_t);

}  // namespace halfpixel::internal::scalar
