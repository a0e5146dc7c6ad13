#include "core/engine/kernels/neon/vectors.h"

namespace halfpixel::internal::neon {
namespace {

constexpr size_t kStep = 2 * kFloats;

template <typename Out>
HP_INLINE float32x4_t Imitate(float32x4_t values, const StoreRule& rule) {
  values = vmulq_n_f32(values, rule.scale);
  if (!std::is_integral_v<Out> || !rule.half_up) return values;
  const float32x4_t nearest = vrndnq_f32(values);
  const uint32x4_t fell = vceqq_f32(vsubq_f32(values, nearest), vdupq_n_f32(0.5F));
  return vbslq_f32(fell, vaddq_f32(nearest, vdupq_n_f32(1)), nearest);
}

// Requires at least kStep samples.
template <typename Out>
void StoreRow(const float* in, const StoreRule rule, Out* out, size_t samples) {
  const bool is_plain = rule.is_plain();
  for (size_t position = 0; position < samples; position += kStep) {
    const size_t start = StepStart(position, kStep, samples);
    EightFloats values = LoadFloats(in + start);
    if (!is_plain) values = {Imitate<Out>(values.low, rule), Imitate<Out>(values.high, rule)};
    StoreFloats(out + start, values.low, values.high);
  }
}

template <typename In, typename Out>
HP_INLINE void NormalizeStep(const In* in, const GainPattern<float>& pattern, size_t phase,
                             Out* out) {
  const EightFloats values = LoadFloats(in);
  const EightFloats gain = LoadFloats(pattern.gain + phase);
  const EightFloats bias = LoadFloats(pattern.bias + phase);
  StoreFloats(out, vfmaq_f32(bias.low, values.low, gain.low),
              vfmaq_f32(bias.high, values.high, gain.high));
}

// Requires at least kStep samples. The last step overlaps the one before.
template <typename In, typename Out>
void NormalizeRow(const In* in, const GainPattern<float> pattern, Out* out, size_t samples) {
  const size_t advance = kStep % pattern.period;
  const size_t last = samples - kStep;
  size_t phase = 0;
  for (size_t i = 0; i < last; i += kStep) {
    NormalizeStep(in + i, pattern, phase, out + i);
    phase += advance;
    if (phase >= pattern.period) phase -= pattern.period;
  }
  NormalizeStep(in + last, pattern, last % pattern.period, out + last);
}

// Eight pixels, split into their channels.
template <int kChannels>
HP_INLINE auto LoadPlanes(const uint8_t* from) {
  if constexpr (kChannels == 2) return vld2_u8(from);
  if constexpr (kChannels == 3) return vld3_u8(from);
  if constexpr (kChannels == 4) return vld4_u8(from);
}

// Requires at least kStep pixels.
template <int kChannels>
void NormalizePlanesOf(const uint8_t* in, const float* gain, const float* bias,
                       float* __restrict out, ptrdiff_t plane_stride, size_t pixels) {
  for (size_t position = 0; position < pixels; position += kStep) {
    const size_t start = StepStart(position, kStep, pixels);
    const auto planes = LoadPlanes<kChannels>(in + start * kChannels);
    for (int channel = 0; channel < kChannels; ++channel) {
      const EightFloats values =
          UnsignedToFloats(vreinterpretq_s16_u16(vmovl_u8(planes.val[channel])));
      const float32x4_t biases = vdupq_n_f32(bias[channel]);
      StoreFloats(out + channel * plane_stride + start,
                  vfmaq_n_f32(biases, values.low, gain[channel]),
                  vfmaq_n_f32(biases, values.high, gain[channel]));
    }
  }
}

}  // namespace

void NormalizePlanes(const uint8_t* in, size_t channels, const float* gain, const float* bias,
                     float* out, ptrdiff_t plane_stride, size_t pixels) {
  if (pixels < kStep)
    return scalar::NormalizePlanes(in, channels, gain, bias, out, plane_stride, pixels);
  const auto run = channels == 2   ? NormalizePlanesOf<2>
                   : channels == 3 ? NormalizePlanesOf<3>
                                   : NormalizePlanesOf<4>;
  run(in, gain, bias, out, plane_stride, pixels);
}

void StoreFloat(const float* in, const StoreRule& rule, DType to, std::byte* out, size_t samples) {
  if (samples < kStep) return scalar::StoreReal(in, rule, to, out, samples);
  VisitNarrowType(
      to, [&](auto zero) { StoreRow(in, rule, reinterpret_cast<decltype(zero)*>(out), samples); });
}

void Normalize(const std::byte* in, DType from, const GainPattern<float>& pattern, DType to,
               std::byte* out, size_t samples) {
  if (samples < kStep) return scalar::Normalize(in, from, pattern, to, out, samples);
  VisitNarrowType(from, [&](auto zero) {
    const auto* typed = reinterpret_cast<const decltype(zero)*>(in);
    if (to == DType::kFloat16)
      return NormalizeRow(typed, pattern, reinterpret_cast<Float16*>(out), samples);
    if (to == DType::kBfloat16)
      return NormalizeRow(typed, pattern, reinterpret_cast<Bfloat16*>(out), samples);
    NormalizeRow(typed, pattern, reinterpret_cast<float*>(out), samples);
  });
}

}  // namespace halfpixel::internal::neon
