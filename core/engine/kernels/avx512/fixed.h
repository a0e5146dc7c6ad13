// The fixed-point arithmetic of the AVX-512 kernels.
//
// VNNI and VBMI each give one instruction. Those are written in assembly, so that the compiler is
// never allowed either extension, and one template serves processors with and without them.
#pragma once

#include "core/engine/kernels/avx512/vectors.h"

HP_BEGIN_AVX512
namespace halfpixel::internal::avx512 {

HP_INLINE int32_t BitsOf(const WeightPair* pair) {
  int32_t bits = 0;
  std::memcpy(&bits, pair, sizeof(bits));
  return bits;
}
HP_INLINE __m512i Broadcast(const WeightPair* pair) { return _mm512_set1_epi32(BitsOf(pair)); }

// Adds to each int32 the products of its two int16 samples and weights.
template <bool kVnni>
HP_INLINE __m512i AddProducts(__m512i sum, __m512i samples, __m512i weights) {
  if constexpr (kVnni) {
    asm("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(samples), "v"(weights));
    return sum;
  } else {
    return _mm512_add_epi32(sum, _mm512_madd_epi16(samples, weights));
  }
}

// A format for RunFixed.
template <bool kVnni, typename InType, typename OutType, bool kIsHalfEven, bool kIsWide>
struct Fixed {
  using In = InType;
  using Out = OutType;
  static constexpr bool kWide = kIsWide;
  static constexpr bool kHalfEven = kIsHalfEven;
  static constexpr int kEntriesPerPair = kWide ? 2 : 1;

  // Sums of sixteen outputs. Wide weights keep a second sum, of their high parts.
  struct Sum {
    __m512i low;
    __m512i high;

    // `samples` holds pairs of int16 taps. Only wide weights have two different entries.
    HP_INLINE void Add(__m512i samples, __m512i first_entry, __m512i last_entry) {
      if constexpr (kWide) high = AddProducts<kVnni>(high, samples, first_entry);
      low = AddProducts<kVnni>(low, samples, last_entry);
    }
    // The same, with one pair of weights for all outputs.
    HP_INLINE void Add(__m512i samples, const WeightPair* entries) {
      Add(samples, Broadcast(entries), Broadcast(entries + kEntriesPerPair - 1));
    }
    HP_INLINE __m512i Total() const {
      return kWide ? _mm512_add_epi32(low, _mm512_slli_epi32(high, kLowWeightBits)) : low;
    }
  };

  explicit Fixed(const FixedFormat& format)
      : bias(_mm512_set1_epi32(format.bias)), shift(_mm512_set1_epi32(format.shift)) {}

  HP_INLINE Sum Start() const { return {bias, _mm512_setzero_si512()}; }

  // EndFixedSum on two vectors, to int16 interleaved lane by lane. uint8 needs one more pack.
  HP_INLINE __m512i End(__m512i first, __m512i second) const {
    return EndShifted(
        _mm512_packs_epi32(_mm512_srav_epi32(first, shift), _mm512_srav_epi32(second, shift)));
  }

  HP_INLINE static __m512i EndShifted(__m512i words) {
    if constexpr (!kIsHalfEven) return words;
    // Add a half and truncate, but add nothing to an even number or to a tie just above one.
    constexpr int kHalf = 1 << (kFractionBits - 1);
    const __mmask32 may_rise =
        _mm512_test_epi16_mask(words, _mm512_set1_epi16(2 * kHalf | (kHalf - 1)));
    return _mm512_srai_epi16(
        _mm512_mask_adds_epi16(words, may_rise, words, _mm512_set1_epi16(kHalf)), kFractionBits);
  }

  __m512i bias;
  __m512i shift;
};

template <typename In, typename Out, bool kIsHalfEven, bool kIsWide>
using PlainFixed = Fixed<false, In, Out, kIsHalfEven, kIsWide>;
template <typename In, typename Out, bool kIsHalfEven, bool kIsWide>
using VnniFixed = Fixed<true, In, Out, kIsHalfEven, kIsWide>;

// HorizontalFixedVnni, from `first_unit` to the end of the rows.
void FinishHorizontalFixed(const FixedTable& table, const Strip& strip, ptrdiff_t first_unit);

}  // namespace halfpixel::internal::avx512
HP_END_AVX512
