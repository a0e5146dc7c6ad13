#include "core/engine/kernels/avx512/vectors.h"

HP_BEGIN_AVX512
namespace halfpixel::internal::avx512 {
namespace {

// Four independent totals hide the latency of the additions.
constexpr ptrdiff_t kVectors = 4;
constexpr ptrdiff_t kStep = kVectors * kFloats;
constexpr __mmask16 kAll = 0xffff;

// Adds the taps [begin, end) of a sum to kCount vectors of totals.
template <typename In, ptrdiff_t kCount>
HP_INLINE void AddTaps(const FloatJob& sum, int begin, int end, ptrdiff_t start, __mmask16 wanted,
                       __m512* totals) {
  for (int tap = begin; tap < end; ++tap) {
    if (sum.Weight(tap) == 0) [[unlikely]]
      continue;
    const In* row = sum.Samples<In>(tap) + start;
    PrefetchAlong<kCount * kFloats * sizeof(In)>(row);
    for (ptrdiff_t i = 0; i < kCount; ++i)
      totals[i] = AddProduct(totals[i], sum.Weight(tap), LoadFloats(row + i * kFloats, wanted));
  }
}

HP_INLINE void StoreStep(const FloatJob& sum, ptrdiff_t start, const __m512* totals) {
  for (ptrdiff_t i = 0; i < kVectors; ++i)
    _mm512_storeu_ps(sum.out + start + i * kFloats, totals[i]);
}

// Samples [start, samples).
template <typename In>
void SumRows(const FloatJob sum, ptrdiff_t start, ptrdiff_t samples) {
  for (; start + kStep <= samples; start += kStep) {
    if (sum.taps <= 2) PrefetchOutput<kStep>(sum.out + start);
    __m512 totals[kVectors] = {};
    AddTaps<In, kVectors>(sum, 0, sum.taps, start, kAll, totals);
    StoreStep(sum, start, totals);
  }
  for (; start < samples; start += kFloats) {
    const auto wanted = First<__mmask16>(samples - start);
    __m512 total = _mm512_setzero_ps();
    AddTaps<In, 1>(sum, 0, sum.taps, start, wanted, &total);
    StoreMasked(sum.out + start, wanted, total);
  }
}

// Two sums that load, and convert, the rows they share once. Those have no weight of zero.
template <typename In>
void SumSharedRows(const FloatJob upper, const FloatJob lower, ptrdiff_t samples) {
  const int first_shared = upper.taps - lower.shared_taps;
  ptrdiff_t start = 0;
  for (; start + kStep <= samples; start += kStep) {
    __m512 upper_totals[kVectors] = {};
    __m512 lower_totals[kVectors] = {};
    AddTaps<In, kVectors>(upper, 0, first_shared, start, kAll, upper_totals);
    for (int tap = 0; tap < lower.shared_taps; ++tap) {
      const In* row = lower.Samples<In>(tap) + start;
      PrefetchAlong<kStep * sizeof(In)>(row);
      for (ptrdiff_t i = 0; i < kVectors; ++i) {
        __m512 values = LoadFloats(row + i * kFloats, kAll);
        asm("" : "+v"(values));  // Or GCC loads them again for the second sum.
        upper_totals[i] = AddProduct(upper_totals[i], upper.Weight(first_shared + tap), values);
        lower_totals[i] = AddProduct(lower_totals[i], lower.Weight(tap), values);
      }
    }
    AddTaps<In, kVectors>(lower, lower.shared_taps, lower.taps, start, kAll, lower_totals);
    StoreStep(upper, start, upper_totals);
    StoreStep(lower, start, lower_totals);
  }
  SumRows<In>(upper, start, samples);
  SumRows<In>(lower, start, samples);
}

template <typename In>
void VerticalFloatFrom(const RowSum* sums, const Strip& strip, ptrdiff_t samples) {
  for (int row = 0; row < strip.rows; ++row) {
    if (row + 1 < strip.rows && sums[row + 1].shared_taps > 2 &&
        HasNoZero(sums[row], sums[row].taps) && HasNoZero(sums[row + 1], sums[row + 1].taps)) {
      SumSharedRows<In>({sums, strip, row}, {sums, strip, row + 1}, samples);
      ++row;
    } else {
      SumRows<In>({sums, strip, row}, 0, samples);
    }
  }
}

}  // namespace

void VerticalFloat(const RowSum* sums, const Strip& strip, DType from, size_t samples) {
  VisitNarrowType(from,
                  [&](auto zero) { VerticalFloatFrom<decltype(zero)>(sums, strip, samples); });
}

}  // namespace halfpixel::internal::avx512
HP_END_AVX512
