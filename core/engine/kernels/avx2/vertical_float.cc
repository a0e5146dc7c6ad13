#include "core/engine/kernels/avx2/vectors.h"

HP_BEGIN_AVX2
namespace halfpixel::internal::avx2 {
namespace {

// One or two taps, whose weights are not zero. Memory limits this, so the output is prefetched.
template <typename In, int kTaps>
HP_INLINE void SumFewRows(const RowSum& sum, const std::byte* in, float* out, ptrdiff_t samples) {
  constexpr ptrdiff_t kVector = kFloats;
  const In* rows[kTaps];
  __m256 weights[kTaps];
  for (int tap = 0; tap < kTaps; ++tap) {
    rows[tap] = reinterpret_cast<const In*>(sum.Row(in, tap));
    weights[tap] = _mm256_broadcast_ss(static_cast<const float*>(sum.weights) + tap);
  }
  const auto sum_at = [&](ptrdiff_t start) {
    __m256 total = _mm256_setzero_ps();
    for (int tap = 0; tap < kTaps; ++tap)
      total = AddProduct(total, weights[tap], LoadFloats(rows[tap] + start));
    _mm256_storeu_ps(out + start, total);
  };
  ptrdiff_t start = 0;
  for (; start + 4 * kVector <= samples; start += 4 * kVector) {
    PrefetchOutput<4 * kFloats>(out + start);
    for (ptrdiff_t i = 0; i < 4; ++i) sum_at(start + i * kVector);
  }
  for (; start + kVector < samples; start += kVector) sum_at(start);
  if (start < samples) sum_at(samples - kVector);
}

// Adds the taps [begin, end) of a sum to kVectors vectors of totals.
template <typename In, size_t kVectors, bool kSkipsZeros>
HP_INLINE void AddTaps(const FloatJob& sum, int begin, int end, size_t start, __m256* totals) {
  for (int tap = begin; tap < end; ++tap) {
    if (kSkipsZeros && sum.Weight(tap) == 0) [[unlikely]]
      continue;
    const In* row = sum.Samples<In>(tap) + start;
    PrefetchAlong<kVectors * kFloats * sizeof(In)>(row);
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
[[gnu::noinline]] void SumRows(const FloatJob sum, size_t samples) {
  constexpr size_t kStep = kVectors * kFloats;
  for (size_t position = 0; position < samples; position += kStep) {
    const size_t start = StepStart(position, kStep, samples);
    __m256 totals[kVectors] = {};
    AddTaps<In, kVectors, true>(sum, 0, sum.taps, start, totals);
    StoreTotals<kVectors>(sum, start, totals);
  }
}

// Two sums that load, and convert, the rows they share once. Those have no weight of zero.
constexpr size_t kSharedVectors = 6;

template <typename In>
[[gnu::noinline]] void SumSharedRows(const FloatJob upper, const FloatJob lower, size_t samples) {
  constexpr size_t kStep = kSharedVectors * kFloats;
  const int first_shared = upper.taps - lower.shared_taps;
  for (size_t position = 0; position < samples; position += kStep) {
    const size_t start = StepStart(position, kStep, samples);
    __m256 upper_totals[kSharedVectors] = {};
    __m256 lower_totals[kSharedVectors] = {};
    AddTaps<In, kSharedVectors, false>(upper, 0, first_shared, start, upper_totals);
    for (int tap = 0; tap < lower.shared_taps; ++tap) {
      const In* row = lower.Samples<In>(tap) + start;
      PrefetchAlong<kStep * sizeof(In)>(row);
      const __m256 upper_weight = _mm256_set1_ps(upper.Weight(first_shared + tap));
      const __m256 lower_weight = _mm256_set1_ps(lower.Weight(tap));
      for (size_t i = 0; i < kSharedVectors; ++i) {
        const __m256 values = InRegister(LoadFloats(row + i * kFloats));
        upper_totals[i] = AddProduct(upper_totals[i], upper_weight, values);
        lower_totals[i] = AddProduct(lower_totals[i], lower_weight, values);
      }
    }
    AddTaps<In, kSharedVectors, false>(lower, lower.shared_taps, lower.taps, start, lower_totals);
    StoreTotals<kSharedVectors>(upper, start, upper_totals);
    StoreTotals<kSharedVectors>(lower, start, lower_totals);
  }
}

template <typename In>
void VerticalFloatFrom(const RowSum* sums, const Strip strip, size_t samples) {
  for (int row = 0; row < strip.rows; ++row) {
    const RowSum& sum = sums[row];
    if (sum.taps == 2 && HasNoZero(sum, 2)) {
      SumFewRows<In, 2>(sum, strip.in[row], reinterpret_cast<float*>(strip.out[row]), samples);
    } else if (sum.taps == 1 && HasNoZero(sum, 1)) {
      SumFewRows<In, 1>(sum, strip.in[row], reinterpret_cast<float*>(strip.out[row]), samples);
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
