// RGBA in uint8 or float32. Scalar does other pixels.
#include "core/engine/kernels/avx512/vectors.h"

HP_BEGIN_AVX512
namespace halfpixel::internal::avx512 {
namespace {

constexpr size_t kRgba = 4;
constexpr uint64_t kColors = 0x7777777777777777;  // Of elements of any size.
constexpr auto kFloatColors = static_cast<__mmask16>(kColors);

HP_INLINE __m512i PremultiplyWords(__m512i colors, __m512i alphas) {
  const __m512i product =
      _mm512_add_epi16(_mm512_mullo_epi16(colors, alphas), _mm512_set1_epi16(128));
  return _mm512_mulhi_epu16(product, _mm512_set1_epi16(257));  // (product + (product >> 8)) >> 8
}

HP_INLINE __m512i PremultiplyBytes(__m512i pixels) {
  const __m512i high_bytes = _mm512_srli_epi16(pixels, 8);
  const __m512i low_bytes = _mm512_and_si512(pixels, _mm512_set1_epi16(0xff));
  const __m512i alphas = _mm512_shuffle_epi8(
      high_bytes, _mm512_set4_epi32(0x0f0e0f0e, 0x0b0a0b0a, 0x07060706, 0x03020302));
  const __m512i colors =
      _mm512_or_si512(PremultiplyWords(low_bytes, alphas),
                      _mm512_slli_epi16(PremultiplyWords(high_bytes, alphas), 8));
  return _mm512_mask_blend_epi8(kColors, pixels, colors);
}

HP_INLINE __m512i UnpremultiplyBytes(__m512i pixels) {
  const __m512i largest = _mm512_set1_epi32(255);
  const __m512i alphas = _mm512_srli_epi32(pixels, 24);
  const __m512 gains = _mm512_mask_div_ps(_mm512_set1_ps(1), _mm512_test_epi32_mask(alphas, alphas),
                                          _mm512_set1_ps(255), _mm512_cvtepi32_ps(alphas));
  __m512i result = _mm512_slli_epi32(alphas, 24);
  for (const unsigned shift : {0, 8, 16}) {
    const __m512 color =
        _mm512_cvtepi32_ps(_mm512_and_si512(_mm512_srli_epi32(pixels, shift), largest));
    const __m512i quotient =
        _mm512_cvttps_epi32(_mm512_fmadd_ps(color, gains, _mm512_set1_ps(kQuotientNudge)));
    result = _mm512_or_si512(result, _mm512_slli_epi32(_mm512_min_epi32(quotient, largest), shift));
  }
  return result;
}

HP_INLINE __m512i PremultiplyFloats(__m512i bits) {
  const __m512 pixels = _mm512_castsi512_ps(bits);
  return _mm512_castps_si512(
      _mm512_mask_mul_ps(pixels, kFloatColors, pixels, _mm512_permute_ps(pixels, 0xff)));
}

HP_INLINE __m512i UnpremultiplyFloats(__m512i bits) {
  const __m512 pixels = _mm512_castsi512_ps(bits);
  const __m512 alphas = _mm512_permute_ps(pixels, 0xff);
  const __mmask16 visible = _mm512_cmp_ps_mask(alphas, _mm512_setzero_ps(), _CMP_NLE_UQ);
  return _mm512_castps_si512(
      _mm512_mask_blend_ps(kFloatColors, pixels, _mm512_maskz_div_ps(visible, pixels, alphas)));
}

template <__m512i (*kMap)(__m512i)>
void MapVectors(const std::byte* in, std::byte* out, ptrdiff_t bytes) {
  ptrdiff_t i = 0;
  for (; i + kBytes <= bytes; i += kBytes)
    _mm512_storeu_si512(out + i, kMap(_mm512_loadu_si512(in + i)));
  if (i < bytes) StoreUpTo(out + i, bytes - i, kMap(LoadUpTo(in + i, bytes - i)));
}

}  // namespace

void PremultiplyRow(const std::byte* in, DType type, size_t channels, std::byte* out,
                    size_t pixels) {
  const size_t bytes = pixels * channels * SampleBytes(type);
  if (channels == kRgba && type == DType::kUint8)
    return MapVectors<PremultiplyBytes>(in, out, bytes);
  if (channels == kRgba && type == DType::kFloat32)
    return MapVectors<PremultiplyFloats>(in, out, bytes);
  scalar::PremultiplyRow(in, type, channels, out, pixels);
}

void UnpremultiplyRow(const std::byte* in, DType type, size_t channels, std::byte* out,
                      size_t pixels) {
  const size_t bytes = pixels * channels * SampleBytes(type);
  if (channels == kRgba && type == DType::kUint8)
    return MapVectors<UnpremultiplyBytes>(in, out, bytes);
  if (channels == kRgba && type == DType::kFloat32)
    return MapVectors<UnpremultiplyFloats>(in, out, bytes);
  scalar::UnpremultiplyRow(in, type, channels, out, pixels);
}

}  // namespace halfpixel::internal::avx512
HP_END_AVX512
