#include <cmath>

#include "core/engine/kernels/scalar/scalar.h"

namespace halfpixel::internal::scalar {

template <typename Real>
void StoreReal(const Real* in, const StoreRule& rule, DType to, std::byte* out, size_t samples) {
  VisitTypeWithin<Real>(to, [&](auto zero) {
    using Out = decltype(zero);
    auto* typed = reinterpret_cast<Out*>(out);
    if (rule.is_plain()) {
      for (size_t i = 0; i < samples; ++i) typed[i] = FromReal<Out>(in[i]);
    } else {
      for (size_t i = 0; i < samples; ++i) typed[i] = StoreSample<Out>(in[i], rule);
    }
  });
}

template void StoreReal(const float*, const StoreRule&, DType, std::byte*, size_t);
template void StoreReal(const double*, const StoreRule&, DType, std::byte*, size_t);
template void StoreReal(const Float128*, const StoreRule&, DType, std::byte*, size_t);

template <typename Real>
void Normalize(const std::byte* in, DType from, const GainPattern<Real>& pattern, DType to,
               std::byte* out, size_t samples) {
  constexpr size_t kBlock = 256;
  std::array<Real, kBlock> values;
  size_t phase = 0;
  for (size_t begin = 0; begin < samples; begin += kBlock) {
    const size_t size = std::min(kBlock, samples - begin);
    VisitTypeWithin<Real>(from, [&](auto zero) {
      const auto* typed = reinterpret_cast<const decltype(zero)*>(in) + begin;
      for (size_t i = 0; i < size; ++i) {
        values[i] = std::fma(ToReal<Real>(typed[i]), pattern.gain[phase], pattern.bias[phase]);
        if (++phase == pattern.period) phase = 0;
      }
    });
    StoreReal(values.data(), {}, to, out + begin * SampleBytes(to), size);
  }
}

template void Normalize(const std::byte*, DType, const GainPattern<float>&, DType, std::byte*,
                        size_t);
template void Normalize(const std::byte*, DType, const GainPattern<double>&, DType, std::byte*,
                        size_t);

void NormalizePlanes(const uint8_t* in, size_t channels, const float* gain, const float* bias,
                     float* out, ptrdiff_t plane_stride, size_t pixels) {
  for (size_t channel = 0; channel < channels; ++channel) {
    float* plane = out + static_cast<ptrdiff_t>(channel) * plane_stride;
    for (size_t i = 0; i < pixels; ++i) {
      plane[i] =
          std::fma(static_cast<float>(in[i * channels + channel]), gain[channel], bias[channel]);
    }
  }
}

}  // namespace halfpixel::internal::scalar
