// Loads, stores and roundings that the AVX-512 kernels share. Include it last: it switches the
// instruction set on, for the reason that avx2/vectors.h gives.
//
// A row's last step is the same inlined code as the others, with masks. In the others the masks
// are constant and full, and the compiler drops them.
#pragma once

// GCC 12 warns of the vectors that its own intrinsics leave undefined.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include <cstring>

#include "core/engine/kernels/avx512/avx512.h"
#include "core/engine/kernels/scalar/scalar.h"
#include "core/engine/kernels/vector_support.h"

// clang-format off
#if defined(__clang__)
#define HP_BEGIN_AVX512 _Pragma("clang attribute push(__attribute__((target(\"avx512f,avx512bw,avx512dq,avx512vl\"))), apply_to = function)")
#define HP_END_AVX512 _Pragma("clang attribute pop")
#else
#define HP_BEGIN_AVX512 _Pragma("GCC push_options") _Pragma("GCC target(\"avx512f,avx512bw,avx512dq,avx512vl\")")
#define HP_END_AVX512 _Pragma("GCC pop_options")
#endif
// clang-format on

HP_BEGIN_AVX512
namespace halfpixel::internal::avx512 {

inline constexpr ptrdiff_t kBytes = 64;   // In a vector.
inline constexpr ptrdiff_t kFloats = 16;  // In a vector.
inline constexpr int kLanes = 4;          // In a vector.

// The first `count` elements: none if it is negative, and all if it is too large.
template <typename Mask>
HP_INLINE Mask First(ptrdiff_t count) {
  constexpr Mask kAll = std::numeric_limits<Mask>::max();
  constexpr ptrdiff_t kElements = std::numeric_limits<Mask>::digits;
  if (count >= kElements) return kAll;
  return count > 0 ? kAll >> (kElements - count) : 0;
}

HP_INLINE __m128i Load16(const void* from) {
  return _mm_loadu_si128(static_cast<const __m128i*>(from));
}
HP_INLINE __m256i Load32(const void* from) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(from));
}
HP_INLINE void Store16(void* to, __m128i value) {
  _mm_storeu_si128(static_cast<__m128i*>(to), value);
}
HP_INLINE void Store32(void* to, __m256i value) {
  _mm256_storeu_si256(static_cast<__m256i*>(to), value);
}

// Every masked load and store goes through the functions below. A masked move ignores faults in the
// elements that it leaves out, but a compiler may fold it into the instruction next to it, such as
// an extract or a permute, which does not. So the value is held in a register between the two,
// unless the mask is constant and full. tests/core/check_masked_memory.sh checks the compiled code.
template <typename Mask, typename Vector>
HP_INLINE Vector Unfolded(Mask mask, Vector value) {
  if (!__builtin_constant_p(mask) || mask != std::numeric_limits<Mask>::max())
    asm("" : "+v"(value));
  return value;
}

// The elements that the mask leaves out are zero.
HP_INLINE __m128i LoadMaskedBytes(const void* from, __mmask16 wanted) {
  return Unfolded(wanted, _mm_maskz_loadu_epi8(wanted, from));
}
HP_INLINE __m256i LoadMaskedWords(const void* from, __mmask16 wanted) {
  return Unfolded(wanted, _mm256_maskz_loadu_epi16(wanted, from));
}
HP_INLINE __m512 LoadMaskedFloats(const float* from, __mmask16 wanted) {
  return Unfolded(wanted, _mm512_maskz_loadu_ps(wanted, from));
}

// The mask has a bit for each element.
HP_INLINE void StoreMasked(void* to, __mmask16 wanted, __m128i bytes) {
  _mm_mask_storeu_epi8(to, wanted, Unfolded(wanted, bytes));
}
HP_INLINE void StoreMasked(void* to, __mmask64 wanted, __m512i bytes) {
  _mm512_mask_storeu_epi8(to, wanted, Unfolded(wanted, bytes));
}
HP_INLINE void StoreMasked(void* to, __mmask16 wanted, __m256i words) {
  _mm256_mask_storeu_epi16(to, wanted, Unfolded(wanted, words));
}
HP_INLINE void StoreMasked(float* to, __mmask8 wanted, __m256 floats) {
  _mm256_mask_storeu_ps(to, wanted, Unfolded(wanted, floats));
}
HP_INLINE void StoreMasked(float* to, __mmask16 wanted, __m512 floats) {
  _mm512_mask_storeu_ps(to, wanted, Unfolded(wanted, floats));
}

// These two touch at most `bytes` bytes.
HP_INLINE __m512i LoadUpTo(const void* from, ptrdiff_t bytes) {
  const auto wanted = First<__mmask64>(bytes);
  return Unfolded(wanted, _mm512_maskz_loadu_epi8(wanted, from));
}
HP_INLINE void StoreUpTo(void* to, ptrdiff_t bytes, __m512i value) {
  StoreMasked(to, First<__mmask64>(bytes), value);
}

HP_INLINE __m512i LoadLanes(const void* a, const void* b, const void* c, const void* d) {
  __m512i lanes = _mm512_inserti32x4(_mm512_castsi128_si512(Load16(a)), Load16(b), 1);
  lanes = _mm512_inserti32x4(lanes, Load16(c), 2);
  return _mm512_inserti32x4(lanes, Load16(d), 3);
}
HP_INLINE __m512i LoadToAllLanes(const void* from) { return _mm512_broadcast_i32x4(Load16(from)); }

HP_INLINE __m512i LoadHalves(const void* low, const void* high) {
  return _mm512_inserti64x4(_mm512_castsi256_si512(Load32(low)), Load32(high), 1);
}
HP_INLINE void StoreHalves(void* low, void* high, __m512i value) {
  Store32(low, _mm512_castsi512_si256(value));
  Store32(high, _mm512_extracti64x4_epi64(value, 1));
}

// Each element holds the number of its lane.
HP_INLINE __m512i LaneNumbers() {
  return _mm512_setr_epi32(0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3);
}

HP_INLINE __m512 AddProduct(__m512 sum, float weight, __m512 samples) {
  return _mm512_add_ps(sum, _mm512_mul_ps(_mm512_set1_ps(weight), samples));
}

// Up to sixteen samples as floats.
template <typename T>
HP_INLINE __m512 LoadFloats(const T* from, __mmask16 wanted) {
  if constexpr (std::is_same_v<T, float>) {
    return LoadMaskedFloats(from, wanted);
  } else if constexpr (sizeof(T) == 1) {
    const __m128i bytes = LoadMaskedBytes(from, wanted);
    return _mm512_cvtepi32_ps(std::is_signed_v<T> ? _mm512_cvtepi8_epi32(bytes)
                                                  : _mm512_cvtepu8_epi32(bytes));
  } else {
    const __m256i words = LoadMaskedWords(from, wanted);
    if constexpr (std::is_same_v<T, Float16>) return _mm512_cvtph_ps(words);
    if constexpr (std::is_same_v<T, Bfloat16>)
      return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_cvtepu16_epi32(words), 16));
    return _mm512_cvtepi32_ps(std::is_signed_v<T> ? _mm512_cvtepi16_epi32(words)
                                                  : _mm512_cvtepu16_epi32(words));
  }
}

inline constexpr int kToNearest = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;

// In the low half of each element.
HP_INLINE __m512i ToBfloat16(__m512 values) {
  const __m512i bits = _mm512_castps_si512(values);
  const __m512i odd = _mm512_and_si512(_mm512_srli_epi32(bits, 16), _mm512_set1_epi32(1));
  const __m512i rounded = _mm512_add_epi32(bits, _mm512_add_epi32(odd, _mm512_set1_epi32(0x7fff)));
  const __mmask16 is_nan = _mm512_cmp_ps_mask(values, values, _CMP_UNORD_Q);
  return _mm512_srli_epi32(_mm512_mask_or_epi32(rounded, is_nan, bits, _mm512_set1_epi32(0x400000)),
                           16);
}

// Up to sixteen floats as samples, rounded as FromReal does.
template <typename T>
HP_INLINE void StoreFloats(T* to, __mmask16 wanted, __m512 values) {
  if constexpr (std::is_same_v<T, float>) {
    StoreMasked(to, wanted, values);
  } else if constexpr (std::is_same_v<T, Float16>) {
    StoreMasked(to, wanted, _mm512_maskz_cvtps_ph(wanted, values, kToNearest));
  } else if constexpr (std::is_same_v<T, Bfloat16>) {
    StoreMasked(to, wanted, _mm512_cvtepi32_epi16(ToBfloat16(values)));
  } else {
    // The maximum of NaN and a number is its second operand, the lowest sample.
    const __m512 raised = _mm512_max_ps(values, _mm512_set1_ps(std::numeric_limits<T>::min()));
    const __m512i whole =
        _mm512_cvtps_epi32(_mm512_min_ps(raised, _mm512_set1_ps(std::numeric_limits<T>::max())));
    if constexpr (sizeof(T) == 2) {
      StoreMasked(to, wanted, _mm512_cvtepi32_epi16(whole));
    } else {
      StoreMasked(to, wanted, _mm512_cvtepi32_epi8(whole));
    }
  }
}

}  // namespace halfpixel::internal::avx512
HP_END_AVX512
