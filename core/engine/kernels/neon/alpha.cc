// RGBA in uint8 or float32, split into channels by structure loads. Scalar does other pixels, and
// what is left over.
#include "core/engine/kernels/neon/vectors.h"

namespace halfpixel::internal::neon {
namespace {

constexpr size_t kRgba = 4;
constexpr size_t kAlpha = 3;

// In each of these two, Bytes is made from sixteen alphas and weighs one channel of their pixels.

struct Premultiplier {
  struct Bytes {
    explicit Bytes(uint8x16_t alphas) : alphas(alphas) {}

    HP_INLINE uint8x16_t Weigh(uint8x16_t colors) const {
      const uint16x8_t low = vmull_u8(vget_low_u8(colors), vget_low_u8(alphas));
      const uint16x8_t high = vmull_high_u8(colors, alphas);
      return vraddhn_high_u16(vraddhn_u16(low, vrshrq_n_u16(low, 8)), high, vrshrq_n_u16(high, 8));
    }

    uint8x16_t alphas;
  };

  HP_INLINE static float32x4_t Weigh(float32x4_t colors, float32x4_t alphas) {
    return vmulq_f32(colors, alphas);
  }
};

struct Unpremultiplier {
  struct Bytes {
    // An alpha of zero leaves the colours alone, as 255 does.
    explicit Bytes(uint8x16_t alphas) {
      const uint8x16_t divisors = vorrq_u8(alphas, vceqzq_u8(alphas));
      for (int i = 0; i < 4; ++i) gains[i] = vdivq_f32(vdupq_n_f32(255), EveryFourth(divisors, i));
    }

    HP_INLINE uint8x16_t Weigh(uint8x16_t colors) const {
      uint32x4_t quotients[4];
      for (int i = 0; i < 4; ++i) {
        const float32x4_t quotient =
            vfmaq_f32(vdupq_n_f32(kQuotientNudge), EveryFourth(colors, i), gains[i]);
        quotients[i] = vminq_u32(vcvtq_u32_f32(quotient), vdupq_n_u32(255));
      }
      return vreinterpretq_u8_u32(vsliq_n_u32(vsliq_n_u32(quotients[0], quotients[1], 8),
                                              vsliq_n_u32(quotients[2], quotients[3], 8), 16));
    }

    HP_INLINE static float32x4_t EveryFourth(uint8x16_t bytes, int first) {
      const uint32x4_t shifted = vshlq_u32(vreinterpretq_u32_u8(bytes), vdupq_n_s32(-8 * first));
      return vcvtq_f32_u32(vandq_u32(shifted, vdupq_n_u32(255)));
    }

    float32x4_t gains[4];
  };

  HP_INLINE static float32x4_t Weigh(float32x4_t colors, float32x4_t alphas) {
    return vbslq_f32(vclezq_f32(alphas), vdupq_n_f32(0), vdivq_f32(colors, alphas));
  }
};

template <typename Weigher, auto kScalar>
void WeighColors(const std::byte* in, DType type, size_t channels, std::byte* out, size_t pixels) {
  size_t done = 0;
  if (channels == kRgba && type == DType::kUint8) {
    for (; done + kLaneBytes <= pixels; done += kLaneBytes) {
      const uint8x16x4_t planes = vld4q_u8(reinterpret_cast<const uint8_t*>(in) + done * kRgba);
      const typename Weigher::Bytes weigher(planes.val[kAlpha]);
      const uint8x16x4_t weighed = {weigher.Weigh(planes.val[0]), weigher.Weigh(planes.val[1]),
                                    weigher.Weigh(planes.val[2]), planes.val[kAlpha]};
      vst4q_u8(reinterpret_cast<uint8_t*>(out) + done * kRgba, weighed);
    }
  } else if (channels == kRgba && type == DType::kFloat32) {
    for (; done + kFloats <= pixels; done += kFloats) {
      float32x4x4_t planes = vld4q_f32(reinterpret_cast<const float*>(in) + done * kRgba);
      for (size_t i = 0; i < kAlpha; ++i)
        planes.val[i] = Weigher::Weigh(planes.val[i], planes.val[kAlpha]);
      vst4q_f32(reinterpret_cast<float*>(out) + done * kRgba, planes);
    }
  }
  const size_t bytes = done * channels * SampleBytes(type);
  kScalar(in + bytes, type, channels, out + bytes, pixels - done);
}

}  // namespace

void PremultiplyRow(const std::byte* in, DType type, size_t channels, std::byte* out,
                    size_t pixels) {
  WeighColors<Premultiplier, scalar::PremultiplyRow>(in, type, channels, out, pixels);
}

void UnpremultiplyRow(const std::byte* in, DType type, size_t channels, std::byte* out,
                      size_t pixels) {
  WeighColors<Unpremultiplier, scalar::UnpremultiplyRow>(in, type, channels, out, pixels);
}

}  // namespace halfpixel::internal::neon
