// RGBA in uint8 or float32. Scalar does other pixels, and what is left over.
#include "core/engine/kernels/avx2/vectors.h"

HP_BEGIN_AVX2
namespace halfpixel::internal::avx2 {
namespace {

constexpr size_t kRgba = 4;
constexpr int kAlphaElements = 0x88;  // Of a vector of two pixels, or a lane of two in int16.

HP_INLINE __m256 AlphasOf(__m256 pixels) { return _mm256_permute_ps(pixels, 0xff); }

HP_INLINE __m256i PremultiplyWords(__m256i pixels) {
  const __m256i alphas = _mm256_shufflehi_epi16(_mm256_shufflelo_epi16(pixels, 0xff), 0xff);
  const __m256i product =
      _mm256_add_epi16(_mm256_mullo_epi16(pixels, alphas), _mm256_set1_epi16(128));
  const __m256i colors =
      _mm256_srli_epi16(_mm256_add_epi16(product, _mm256_srli_epi16(product, 8)), 8);
  return _mm256_blend_epi16(colors, pixels, kAlphaElements);
}

struct Premultiplier {
  static constexpr size_t kBytePixels = 8;

  HP_INLINE static void Bytes(const std::byte* in, std::byte* out) {
    const __m256i zero = _mm256_setzero_si256();
    Store32(out, _mm256_packus_epi16(PremultiplyWords(_mm256_unpacklo_epi8(Load32(in), zero)),
                                     PremultiplyWords(_mm256_unpackhi_epi8(Load32(in), zero))));
  }
  HP_INLINE static __m256 Colors(__m256 pixels) { return _mm256_mul_ps(pixels, AlphasOf(pixels)); }
};

struct Unpremultiplier {
  static constexpr size_t kBytePixels = 2;

  // A quotient of such small integers is never rounded up to a whole number, so its floor is exact.
  HP_INLINE static void Bytes(const std::byte* in, std::byte* out) {
    const __m256 pixels = LoadFloats(reinterpret_cast<const uint8_t*>(in));
    const __m256 alphas = AlphasOf(pixels);
    const __m256 quotients =
        _mm256_floor_ps(_mm256_div_ps(_mm256_mul_ps(pixels, _mm256_set1_ps(255)), alphas));
    const __m256 colors =
        _mm256_blendv_ps(quotients, pixels, _mm256_cmp_ps(alphas, _mm256_setzero_ps(), _CMP_EQ_OQ));
    StoreFloats(reinterpret_cast<uint8_t*>(out), _mm256_blend_ps(colors, pixels, kAlphaElements));
  }
  HP_INLINE static __m256 Colors(__m256 pixels) {
    const __m256 invisible = _mm256_cmp_ps(AlphasOf(pixels), _mm256_setzero_ps(), _CMP_LE_OQ);
    return _mm256_andnot_ps(invisible, _mm256_div_ps(pixels, AlphasOf(pixels)));
  }
};

template <typename Weigher, auto kScalar>
void WeighColors(const std::byte* in, DType type, size_t channels, std::byte* out, size_t pixels) {
  size_t done = 0;
  if (channels == kRgba && type == DType::kUint8) {
    for (; done + Weigher::kBytePixels <= pixels; done += Weigher::kBytePixels) {
      Weigher::Bytes(in + done * kRgba, out + done * kRgba);
    }
  } else if (channels == kRgba && type == DType::kFloat32) {
    for (; done + 2 <= pixels; done += 2) {
      const __m256 pair = _mm256_loadu_ps(reinterpret_cast<const float*>(in) + done * kRgba);
      _mm256_storeu_ps(reinterpret_cast<float*>(out) + done * kRgba,
                       _mm256_blend_ps(Weigher::Colors(pair), pair, kAlphaElements));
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

}  // namespace halfpixel::internal::avx2
HP_END_AVX2
