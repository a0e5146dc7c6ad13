#include "core/engine/kernels/bilinear_support.h"
// This one comes last.
#include "core/engine/kernels/avx512/fixed.h"

HP_BEGIN_AVX512
namespace halfpixel::internal::avx512 {
namespace {

constexpr ptrdiff_t kUnit = BilinearTable::kUnit;

// Takes the taps of four consecutive units out of any row.
template <int kLoads>
class TapPicker {
 public:
  HP_INLINE TapPicker(const BilinearTable& table, ptrdiff_t unit)
      : offsets_(&table.offsets[unit]), units_(table.units()), loads_(table.loads) {
    for (int load = 0; load < loads(); ++load)
      shuffles_[load] = _mm512_loadu_si512(&table.shuffles[load * units_ + unit]);
  }

  HP_INLINE __m512i From(const std::byte* row) const {
    __m512i taps = _mm512_setzero_si512();
    for (int load = 0; load < loads(); ++load) {
      const int32_t* at = offsets_ + load * units_;
      const __m512i windows = LoadLanes(row + at[0], row + at[1], row + at[2], row + at[3]);
      taps = _mm512_or_si512(taps, _mm512_shuffle_epi8(windows, shuffles_[load]));
    }
    PrefetchAlong<1>(row + *offsets_);
    return taps;
  }

 private:
  HP_INLINE int loads() const { return kLoads > 0 ? kLoads : loads_; }

  __m512i shuffles_[kLoads > 0 ? kLoads : BilinearTable::kMostLoads];
  const int32_t* offsets_;
  ptrdiff_t units_;
  int loads_;
};

// Sixteen samples a step.
template <typename T, int kLoads>
struct BilinearKernel {
  // The first or the second taps of sixteen samples.
  template <int kTap>
  HP_INLINE static __m512 Floats(__m512i taps) {
    if constexpr (sizeof(T) == 1) taps = _mm512_unpacklo_epi8(taps, taps);
    if constexpr (std::is_same_v<T, Float16>) {
      return _mm512_cvtph_ps(_mm512_cvtepi32_epi16(kTap == 0 ? taps : _mm512_srli_epi32(taps, 16)));
    } else if constexpr (std::is_same_v<T, uint16_t>) {
      return _mm512_cvtepi32_ps(kTap == 0 ? _mm512_maskz_mov_epi16(0x55555555, taps)
                                          : _mm512_srli_epi32(taps, 16));
    } else {
      const __m512i high =
          kTap == 0 ? _mm512_slli_epi32(taps, 16) : _mm512_maskz_mov_epi16(0xaaaaaaaa, taps);
      if constexpr (std::is_same_v<T, Bfloat16>) return _mm512_castsi512_ps(high);
      return _mm512_cvtepi32_ps(_mm512_srai_epi32(high, 32 - 8 * sizeof(T)));
    }
  }

  static void Run(const BilinearTable& table, const RowBlends& rows) {
    for (ptrdiff_t start = 0; start < table.samples; start += kFloats) {
      const TapPicker<kLoads> picker(table, start / kUnit);
      const __m512 first = _mm512_loadu_ps(&table.first_weights[start]);
      const __m512 second = _mm512_loadu_ps(&table.second_weights[start]);
      const auto wanted = First<__mmask16>(table.samples - start);
      __m512 sums[2] = {};
      for (const RowBlend& row : rows) {
        if (row.upper_is == RowBlend::Known::kLower) sums[0] = sums[1];
        for (int i = 0; i < 2; ++i) {
          if (i == 0 ? row.upper_is != RowBlend::Known::kNeither : row.lower_is_known) continue;
          const __m512i taps = picker.From(i == 0 ? row.upper : row.lower);
          sums[i] = _mm512_add_ps(_mm512_mul_ps(first, Floats<0>(taps)),
                                  _mm512_mul_ps(second, Floats<1>(taps)));
        }
        const __m512 upper = AddProduct(_mm512_setzero_ps(), row.upper_weight, sums[0]);
        const __m512 lower = _mm512_mul_ps(_mm512_set1_ps(row.lower_weight), sums[1]);
        StoreFloats(
            reinterpret_cast<T*>(row.out) + start, wanted,
            _mm512_mask_add_ps(upper, static_cast<__mmask16>(row.lower_mask), upper, lower));
      }
    }
  }
};

// Sixty-four samples a step, with the vertical pass done on the picked taps alone.
template <int kLoads>
struct BilinearKernel<uint8_t, kLoads> {
  static void Run(const BilinearTable& table, const RowBlends& rows) {
    const PlainFixed<int16_t, uint8_t, true, false> format(kLastOfTwoPasses);
    const __m512i in_order =
        _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    for (ptrdiff_t start = 0; start < table.samples; start += kBytes) {
      const ptrdiff_t unit = start / kUnit;
      const TapPicker<kLoads> pickers[4] = {
          {table, unit}, {table, unit + 4}, {table, unit + 8}, {table, unit + 12}};
      __m512i weights[4];
      for (ptrdiff_t i = 0; i < 4; ++i)
        weights[i] = _mm512_loadu_si512(&table.fixed_weights[start + i * kFloats]);
      const auto wanted = First<__mmask64>(table.samples - start);
      for (const RowBlend& row : rows) {
        __m512i sums[4];
        for (int i = 0; i < 4; ++i) {
          const __m512i pairs =
              _mm512_unpacklo_epi8(pickers[i].From(row.upper), pickers[i].From(row.lower));
          const __m512i rise = _mm512_maddubs_epi16(pairs, _mm512_set1_epi16(kSecondMinusFirst));
          const __m512i taps =
              _mm512_add_epi16(_mm512_maddubs_epi16(pairs, _mm512_set1_epi32(row.coarse_weights)),
                               _mm512_mulhrs_epi16(rise, _mm512_set1_epi32(row.fine_weight)));
          sums[i] = AddProducts<false>(format.bias, taps, weights[i]);
        }
        const __m512i bytes =
            _mm512_packus_epi16(format.End(sums[0], sums[1]), format.End(sums[2], sums[3]));
        StoreMasked(row.out + start, wanted, _mm512_permutexvar_epi32(in_order, bytes));
      }
    }
  }
};

}  // namespace

void Bilinear(const BilinearTable& table, const RowSum* sums, const Strip& strip) {
  RunBilinear<BilinearKernel>(table, sums, strip);
}

}  // namespace halfpixel::internal::avx512
HP_END_AVX512
