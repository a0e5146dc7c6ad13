// The other kernels skip a tap of weight zero. The libraries multiply by it, which makes NaN of a
// sample that is not finite and changes nothing else: a sum starts at +0, so it is never -0.
#include <bit>
#include <limits>

#include "core/engine/kernels/scalar/scalar.h"

namespace halfpixel::internal::scalar {
namespace {

// In integers, so that the compiler vectorises it: only a full exponent carries into the sign.
template <typename Real>
bool AllFinite(const Real* values, size_t count) {
  using Bits = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;
  constexpr auto kExponent = std::bit_cast<Bits>(std::numeric_limits<Real>::infinity());
  constexpr auto kExponentOne = std::bit_cast<Bits>(std::numeric_limits<Real>::min());
  Bits carries = 0;
  for (size_t i = 0; i < count; ++i)
    carries |= (std::bit_cast<Bits>(values[i]) & kExponent) + kExponentOne;
  return carries < kExponent + kExponentOne;
}

template <typename Real, typename In>
void AddZeroTimes(const In* in, Real* out, size_t samples) {
  for (size_t i = 0; i < samples; ++i) out[i] += Real{0} * ToReal<Real>(in[i]);
}

}  // namespace

template <typename Real>
void VerticalZeroTaps(const RowSum& sum, const uint8_t* flags, const std::byte* in, DType from,
                      Real* out, size_t samples) {
  for (int tap = 0; tap < sum.taps; ++tap) {
    if (flags[tap] == 0) continue;
    VisitTypeWithin<Real>(from, [&](auto zero) {
      AddZeroTimes(reinterpret_cast<const decltype(zero)*>(sum.Row(in, tap)), out, samples);
    });
  }
}

template <typename Real>
void HorizontalZeroTaps(const RowTaps<Real>& taps, const uint8_t* flags, const Real* in,
                        Real* out) {
  const size_t channels = taps.channels;
  if (AllFinite(in, taps.input_pixels * channels)) return;
  for (size_t j = 0; j < taps.first.size(); ++j) {
    for (int tap = 0; tap < taps.count[j]; ++tap) {
      if (flags[j * taps.stride + tap] == 0) continue;
      AddZeroTimes(in + (taps.first[j] - taps.origin + tap) * channels, out + j * channels,
                   channels);
    }
  }
}

template void VerticalZeroTaps(const RowSum&, const uint8_t*, const std::byte*, DType, float*,
                               size_t);
template void VerticalZeroTaps(const RowSum&, const uint8_t*, const std::byte*, DType, double*,
                               size_t);
template void HorizontalZeroTaps(const RowTaps<float>&, const uint8_t*, const float*, float*);
template void HorizontalZeroTaps(const RowTaps<double>&, const uint8_t*, const double*, double*);

}  // namespace halfpixel::internal::scalar
