#include <algorithm>
#include <array>

#include "core/kernels/scalar/scalar.h"

namespace halfpixel::internal::scalar {
namespace {

// Sums go a block at a time, so that each row is read in order and the compiler can vectorise.
constexpr size_t kBlock = 256;

template <typename In, typename Out>
void VerticalFixedAs(const std::byte* const* rows, const WeightPair* weights, int pairs,
                     const FixedFormat format, Out* out, size_t samples) {
  for (size_t begin = 0; begin < samples; begin += kBlock) {
    const size_t size = std::min(kBlock, samples - begin);
    std::array<int32_t, kBlock> sums;
    std::fill_n(sums.begin(), size, format.bias);
    for (int tap = 0; tap < 2 * pairs; ++tap) {
      const In* row = reinterpret_cast<const In*>(rows[tap]) + begin;
      const int32_t weight = UnpackWeight(weights, tap, format.wide_weights);
      for (size_t i = 0; i < size; ++i) sums[i] += weight * row[i];
    }
    for (size_t i = 0; i < size; ++i)
      out[begin + i] = static_cast<Out>(EndFixedSum(sums[i], format));
  }
}

}  // namespace

void VerticalFixed(const std::byte* const* rows, const WeightPair* weights, int pairs,
                   const FixedFormat& format, std::byte* out, size_t samples) {
  auto* bytes = reinterpret_cast<uint8_t*>(out);
  if (format.ending == FixedFormat::Ending::kOpenCv) {
    const auto* upper = reinterpret_cast<const int16_t*>(rows[0]);
    const auto* lower = reinterpret_cast<const int16_t*>(rows[1]);
    const WeightPair pair = *weights;
    for (size_t i = 0; i < samples; ++i)
      bytes[i] = OpenCvBlend(upper[i], pair.even, lower[i], pair.odd);
  } else if (format.from == DType::kInt16) {
    VerticalFixedAs<int16_t>(rows, weights, pairs, format, bytes, samples);
  } else if (format.to == DType::kInt16) {
    VerticalFixedAs<uint8_t>(rows, weights, pairs, format, reinterpret_cast<int16_t*>(out),
                             samples);
  } else {
    VerticalFixedAs<uint8_t>(rows, weights, pairs, format, bytes, samples);
  }
}

template <typename Real>
void VerticalReal(const std::byte* const* rows, DType from, const Real* weights, int taps,
                  Real* out, size_t samples) {
  VisitTypeWithin<Real>(from, [&](auto zero) {
    for (size_t begin = 0; begin < samples; begin += kBlock) {
      const size_t size = std::min(kBlock, samples - begin);
      Real* sums = out + begin;
      std::fill_n(sums, size, Real{0});
      for (int tap = 0; tap < taps; ++tap) {
        const auto* row = reinterpret_cast<const decltype(zero)*>(rows[tap]) + begin;
        const Real weight = weights[tap];
        for (size_t i = 0; i < size; ++i) sums[i] += weight * ToReal<Real>(row[i]);
      }
    }
  });
}

template void VerticalReal(const std::byte* const*, DType, const float*, int, float*, size_t);
template void VerticalReal(const std::byte* const*, DType, const double*, int, double*, size_t);
template void VerticalReal(const std::byte* const*, DType, const Float128*, int, Float128*, size_t);

}  // namespace halfpixel::internal::scalar
