#include "core/engine/kernels/avx2/vectors.h"

HP_BEGIN_AVX2
namespace halfpixel::internal::avx2 {
namespace {

template <typename Out>
void StoreVectors(const float* in, const StoreRule rule, Out* out, size_t samples) {
  const bool is_plain = rule.is_plain();
  for (size_t position = 0; position < samples; position += kFloats) {
    const size_t i = StepStart(position, kFloats, samples);
    __m256 values = _mm256_loadu_ps(in + i);
    if (!is_plain) {
      values = _mm256_mul_ps(values, _mm256_set1_ps(rule.scale));
      if (std::is_integral_v<Out> && rule.half_up) {
        const __m256 nearest =
            _mm256_round_ps(values, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
        const __m256 fell =
            _mm256_cmp_ps(_mm256_sub_ps(values, nearest), _mm256_set1_ps(0.5F), _CMP_EQ_OQ);
        values = _mm256_add_ps(nearest, _mm256_and_ps(fell, _mm256_set1_ps(1)));
      }
    }
    StoreFloats(out + i, values);
  }
}

// Takes whole vectors, and returns the pattern's phase at the end.
template <typename In, typename Out>
size_t NormalizeVectors(const In* in, const GainPattern<float> pattern, Out* out, size_t samples) {
  const size_t advance = kFloats % pattern.period;
  size_t phase = 0;
  __m256 gain = _mm256_loadu_ps(pattern.gain);
  __m256 bias = _mm256_loadu_ps(pattern.bias);
  for (size_t i = 0; i < samples; i += kFloats) {
    StoreFloats(out + i, _mm256_fmadd_ps(LoadFloats(in + i), gain, bias));
    if (advance == 0) continue;
    phase += advance;
    if (phase >= pattern.period) phase -= pattern.period;
    gain = _mm256_loadu_ps(pattern.gain + phase);
    bias = _mm256_loadu_ps(pattern.bias + phase);
  }
  return phase;
}

template <typename In>
size_t NormalizeFrom(const In* in, const GainPattern<float>& pattern, DType to, std::byte* out,
                     size_t samples) {
  if (to == DType::kFloat16)
    return NormalizeVectors(in, pattern, reinterpret_cast<Float16*>(out), samples);
  if (to == DType::kBfloat16)
    return NormalizeVectors(in, pattern, reinterpret_cast<Bfloat16*>(out), samples);
  return NormalizeVectors(in, pattern, reinterpret_cast<float*>(out), samples);
}

// The low lane starts with the first four pixels and the high one ends with the last four, so
// nothing past the eight is read.
template <int kChannels>
void NormalizePlanesOf(const uint8_t* in, const float* gain, const float* bias, float* out,
                       ptrdiff_t plane_stride, size_t pixels) {
  __m256i shuffles[kChannels];
  __m256 gains[kChannels];
  __m256 biases[kChannels];
  for (int channel = 0; channel < kChannels; ++channel) {
    static constexpr auto kFirst = FirstChannelShuffle(kChannels, 0);
    static constexpr auto kLast = FirstChannelShuffle(kChannels, kLaneBytes - 4 * kChannels);
    shuffles[channel] = _mm256_add_epi32(LoadLanes(&kFirst, &kLast), _mm256_set1_epi32(channel));
    gains[channel] = _mm256_set1_ps(gain[channel]);
    biases[channel] = _mm256_set1_ps(bias[channel]);
  }
  for (size_t position = 0; position < pixels; position += kFloats) {
    const size_t start = StepStart(position, kFloats, pixels);
    const __m256i bytes =
        LoadLanes(in + start * kChannels, in + (start + kFloats) * kChannels - kLaneBytes);
    for (int channel = 0; channel < kChannels; ++channel) {
      const __m256 values = _mm256_cvtepi32_ps(_mm256_shuffle_epi8(bytes, shuffles[channel]));
      _mm256_storeu_ps(out + channel * plane_stride + start,
                       _mm256_fmadd_ps(values, gains[channel], biases[channel]));
    }
  }
}

}  // namespace

void NormalizePlanes(const uint8_t* in, size_t channels, const float* gain, const float* bias,
                     float* out, ptrdiff_t plane_stride, size_t pixels) {
  if (pixels < kFloats)
    return scalar::NormalizePlanes(in, channels, gain, bias, out, plane_stride, pixels);
  const auto run = channels == 2   ? NormalizePlanesOf<2>
                   : channels == 3 ? NormalizePlanesOf<3>
                                   : NormalizePlanesOf<4>;
  run(in, gain, bias, out, plane_stride, pixels);
}

void StoreFloat(const float* in, const StoreRule& rule, DType to, std::byte* out, size_t samples) {
  if (samples < kFloats) return scalar::StoreReal(in, rule, to, out, samples);
  VisitNarrowType(to, [&](auto zero) {
    StoreVectors(in, rule, reinterpret_cast<decltype(zero)*>(out), samples);
  });
}

void Normalize(const std::byte* in, DType from, const GainPattern<float>& pattern, DType to,
               std::byte* out, size_t samples) {
  const size_t whole = samples - samples % kFloats;
  const size_t phase = VisitNarrowType(from, [&](auto zero) {
    return NormalizeFrom(reinterpret_cast<const decltype(zero)*>(in), pattern, to, out, whole);
  });
  if (whole == samples) return;
  // The rest is shorter than the pattern's slack, so it needs no wrapping.
  scalar::Normalize<float>(in + whole * SampleBytes(from), from,
                           {pattern.gain + phase, pattern.bias + phase, kPatternSlack}, to,
                           out + whole * SampleBytes(to), samples - whole);
}

}  // namespace halfpixel::internal::avx2
HP_END_AVX2
