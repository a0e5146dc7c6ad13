#include "core/engine/kernels/avx512/vectors.h"

HP_BEGIN_AVX512
namespace halfpixel::internal::avx512 {
namespace {

template <typename Out>
HP_INLINE void StoreStep(const float* in, const StoreRule& rule, bool is_plain, Out* out,
                         __mmask16 wanted) {
  __m512 values = LoadFloats(in, wanted);
  if (!is_plain) {
    values = _mm512_mul_ps(values, _mm512_set1_ps(rule.scale));
    if (std::is_integral_v<Out> && rule.half_up) {
      const __m512 nearest = _mm512_roundscale_ps(values, kToNearest);
      const __mmask16 fell =
          _mm512_cmp_ps_mask(_mm512_sub_ps(values, nearest), _mm512_set1_ps(0.5F), _CMP_EQ_OQ);
      values = _mm512_mask_add_ps(nearest, fell, nearest, _mm512_set1_ps(1));
    }
  }
  StoreFloats(out, wanted, values);
}

template <typename Out>
void StoreRow(const float* in, const StoreRule rule, Out* out, ptrdiff_t samples) {
  const bool is_plain = rule.is_plain();
  ptrdiff_t i = 0;
  for (; i + kFloats <= samples; i += kFloats)
    StoreStep(in + i, rule, is_plain, out + i, First<__mmask16>(kFloats));
  if (i < samples) StoreStep(in + i, rule, is_plain, out + i, First<__mmask16>(samples - i));
}

template <typename In, typename Out>
HP_INLINE void NormalizeStep(const In* in, const float* gain, const float* bias, Out* out,
                             __mmask16 wanted) {
  static_assert(kPatternSlack >= kFloats);
  StoreFloats(
      out, wanted,
      _mm512_fmadd_ps(LoadFloats(in, wanted), _mm512_loadu_ps(gain), _mm512_loadu_ps(bias)));
}

template <typename In, typename Out>
void NormalizeRow(const In* in, const GainPattern<float> pattern, Out* out, ptrdiff_t samples) {
  const size_t advance = kFloats % pattern.period;
  size_t phase = 0;
  ptrdiff_t i = 0;
  for (; i + kFloats <= samples; i += kFloats) {
    NormalizeStep(in + i, pattern.gain + phase, pattern.bias + phase, out + i,
                  First<__mmask16>(kFloats));
    phase += advance;
    if (phase >= pattern.period) phase -= pattern.period;
  }
  if (i == samples) return;
  NormalizeStep(in + i, pattern.gain + phase, pattern.bias + phase, out + i,
                First<__mmask16>(samples - i));
}

template <typename In>
void NormalizeFrom(const In* in, const GainPattern<float>& pattern, DType to, std::byte* out,
                   size_t samples) {
  if (to == DType::kFloat16)
    return NormalizeRow(in, pattern, reinterpret_cast<Float16*>(out), samples);
  if (to == DType::kBfloat16)
    return NormalizeRow(in, pattern, reinterpret_cast<Bfloat16*>(out), samples);
  NormalizeRow(in, pattern, reinterpret_cast<float*>(out), samples);
}

template <int kChannels>
HP_INLINE void NormalizePlanesStep(const uint8_t* in, const float* gain, const float* bias,
                                   float* __restrict out, ptrdiff_t plane_stride, ptrdiff_t count) {
  static constexpr Shuffle kFirstChannel = FirstChannelShuffle(kChannels, 0);
  // Four pixels are kChannels int32, which go to the start of their lane.
  const __m512i spread =
      _mm512_add_epi32(_mm512_mullo_epi32(LaneNumbers(), _mm512_set1_epi32(kChannels)),
                       _mm512_set4_epi32(3, 2, 1, 0));
  const __m512i lanes = _mm512_permutexvar_epi32(spread, LoadUpTo(in, count * kChannels));
  for (int channel = 0; channel < kChannels; ++channel) {
    const __m512i shuffle =
        _mm512_add_epi32(LoadToAllLanes(&kFirstChannel), _mm512_set1_epi32(channel));
    const __m512 values = _mm512_cvtepi32_ps(_mm512_shuffle_epi8(lanes, shuffle));
    StoreMasked(
        out + channel * plane_stride, First<__mmask16>(count),
        _mm512_fmadd_ps(values, _mm512_set1_ps(gain[channel]), _mm512_set1_ps(bias[channel])));
  }
}

template <int kChannels>
void NormalizePlanesOf(const uint8_t* in, const float* gain, const float* bias, float* out,
                       ptrdiff_t plane_stride, ptrdiff_t pixels) {
  ptrdiff_t i = 0;
  for (; i + kFloats <= pixels; i += kFloats)
    NormalizePlanesStep<kChannels>(in + i * kChannels, gain, bias, out + i, plane_stride, kFloats);
  if (i == pixels) return;
  NormalizePlanesStep<kChannels>(in + i * kChannels, gain, bias, out + i, plane_stride, pixels - i);
}

}  // namespace

void NormalizePlanes(const uint8_t* in, size_t channels, const float* gain, const float* bias,
                     float* out, ptrdiff_t plane_stride, size_t pixels) {
  const auto run = channels == 2   ? NormalizePlanesOf<2>
                   : channels == 3 ? NormalizePlanesOf<3>
                                   : NormalizePlanesOf<4>;
  run(in, gain, bias, out, plane_stride, pixels);
}

void StoreFloat(const float* in, const StoreRule& rule, DType to, std::byte* out, size_t samples) {
  VisitNarrowType(
      to, [&](auto zero) { StoreRow(in, rule, reinterpret_cast<decltype(zero)*>(out), samples); });
}

void Normalize(const std::byte* in, DType from, const GainPattern<float>& pattern, DType to,
               std::byte* out, size_t samples) {
  VisitNarrowType(from, [&](auto zero) {
    NormalizeFrom(reinterpret_cast<const decltype(zero)*>(in), pattern, to, out, samples);
  });
}

}  // namespace halfpixel::internal::avx512
HP_END_AVX512
