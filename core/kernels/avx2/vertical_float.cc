#include "core/kernels/avx2/vectors.h"

HP_BEGIN_AVX2
namespace halfpixel::internal::avx2 {
namespace {

// One or two taps, whose weights are not zero. Memory limits this, so the output is prefetched too.
template <typename In, int kTaps>
HP_INLINE void SumFewRows(const FloatJob& sum, size_t samples) {
  const In* rows[kTaps];
  __m256 weights[kTaps];
  for (int tap = 0; tap < kTaps; ++tap) {
    rows[tap] = sum.Samples<In>(tap);
    weights[tap] = _mm256_set1_ps(sum.Weight(tap));
  }
  float* out = sum.out;
  const bool prefetches = sum.upcoming_rows > 0;
  const auto sum_at = [&](size_t start) {
    __m256 total = _mm256_setzero_ps();
    for (int tap = 0; tap < kTaps; ++tap)
      total = AddProduct(total, weights[tap], LoadFloats(rows[tap] + start));
    _mm256_storeu_ps(out + start, total);
  };
  size_t start = 0;
  for (; start + 4 * kFloats <= samples; start += 4 * kFloats) {
    PrefetchOutput<4 * kFloats>(out + start);
    if (prefetches) PrefetchUpcoming<4 * kFloats * sizeof(In)>(sum, sum.in + start * sizeof(In));
    for (size_t i = 0; i < 4; ++i) sum_at(start + i * kFloats);
  }
  for (; start + kFloats < samples; start += kFloats) sum_at(start);
  if (start < samples) sum_at(samples - kFloats);
}

// Adds the taps [begin, end) of a sum to kVectors vectors of totals.
template <typename In, size_t kVectors>
HP_INLINE void AddTaps(const FloatJob& sum, int begin, int end, size_t start, __m256* totals) {
  for (int tap = begin; tap < end; ++tap) {
    if (sum.Weight(tap) == 0) [[unlikely]]
      continue;
    const In* row = sum.Samples<In>(tap) + start;
    const __m256 weight = _mm256_set1_ps(sum.Weight(tap));
    for (size_t i = 0; i < kVectors; ++i)
      totals[i] = AddProduct(totals[i], weight, LoadFloats(row + i * kFloats));
  }
}

template <size_t kVectors>
HP_INLINE void StoreTotals(const FloatJob& sum, size_t start, const __m256* totals) {
  for (size_t i = 0; i < kVectors; ++i) _mm256_storeu_ps(sum.out + start + i * kFloats, totals[i]);
}

// Independent totals hide the latency of the additions.
template <typename In, size_t kVectors>
void SumRows(const FloatJob sum, size_t samples) {
  constexpr size_t kStep = kVectors * kFloats;
  for (size_t position = 0; position < samples; position += kStep) {
    const size_t start = StepStart(position, kStep, samples);
    PrefetchUpcoming<kStep * sizeof(In)>(sum, sum.in + start * sizeof(In));
    __m256 totals[kVectors] = {};
    AddTaps<In, kVectors>(sum, 0, sum.taps, start, totals);
    StoreTotals<kVectors>(sum, start, totals);
  }
}

// Two sums that load, and convert, the rows they share once. Those have no weight of zero.
constexpr size_t kSharedVectors = 4;

template <typename In>
void SumSharedRows(const FloatJob upper, const FloatJob lower, size_t samples) {
  constexpr size_t kStep = kSharedVectors * kFloats;
  const int first_shared = upper.taps - lower.shared_taps;
  for (size_t position = 0; position < samples; position += kStep) {
    const size_t start = StepStart(position, kStep, samples);
    PrefetchUpcoming<kStep * sizeof(In)>(upper, upper.in + start * sizeof(In));
    PrefetchUpcoming<kStep * sizeof(In)>(lower, lower.in + start * sizeof(In));
    __m256 upper_totals[kSharedVectors] = {};
    __m256 lower_totals[kSharedVectors] = {};
    AddTaps<In, kSharedVectors>(upper, 0, first_shared, start, upper_totals);
    for (int tap = 0; tap < lower.shared_taps; ++tap) {
      const In* row = lower.Samples<In>(tap) + start;
      const __m256 upper_weight = _mm256_set1_ps(upper.Weight(first_shared + tap));
      const __m256 lower_weight = _mm256_set1_ps(lower.Weight(tap));
      for (size_t i = 0; i < kSharedVectors; ++i) {
        const __m256 values = InRegister(LoadFloats(row + i * kFloats));
        upper_totals[i] = AddProduct(upper_totals[i], upper_weight, values);
        lower_totals[i] = AddProduct(lower_totals[i], lower_weight, values);
      }
    }
    AddTaps<In, kSharedVectors>(lower, lower.shared_taps, lower.taps, start, lower_totals);
    StoreTotals<kSharedVectors>(upper, start, upper_totals);
    StoreTotals<kSharedVectors>(lower, start, lower_totals);
  }
}

template <typename In>
void VerticalFloatFrom(const RowSum* sums, const Strip strip, size_t samples) {
  for (int row = 0; row < strip.rows; ++row) {
    const RowSum& sum = sums[row];
    if (sum.taps == 2 && HasNoZero(sum, 2)) {
      SumFewRows<In, 2>({sums, strip, row}, samples);
    } else if (sum.taps == 1 && HasNoZero(sum, 1)) {
      SumFewRows<In, 1>({sums, strip, row}, samples);
    } else if (row + 1 < strip.rows && sums[row + 1].shared_taps > 2 &&
               samples >= kSharedVectors * kFloats && HasNoZero(sum, sum.taps) &&
               HasNoZero(sums[row + 1], sums[row + 1].taps)) {
      SumSharedRows<In>({sums, strip, row}, {sums, strip, row + 1}, samples);
      ++row;
    } else if (samples >= 8 * kFloats) {
      SumRows<In, 8>({sums, strip, row}, samples);
    } else {
      SumRows<In, 1>({sums, strip, row}, samples);
    }
  }
}

}  // namespace

void VerticalFloat(const RowSum* sums, const Strip& strip, DType from, size_t samples) {
  if (samples < kFloats) return scalar::VerticalReal<float>(sums, strip, from, samples);
  VisitNarrowType(from,
                  [&](auto zero) { VerticalFloatFrom<decltype(zero)>(sums, strip, samples); });
}

}  // namespace halfpixel::internal::avx2
HP_END_AVX2
