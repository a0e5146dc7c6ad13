#include "core/kernels/avx2/vectors.h"

HP_BEGIN_AVX2
namespace halfpixel::internal::avx2 {
namespace {

constexpr size_t kFixedStep = 32;  // Samples at a time.

// Where each step starts. The last one overlaps the one before instead of passing the end.
HP_INLINE size_t StepStart(size_t position, size_t step, size_t samples) {
  return position + step <= samples ? position : samples - step;
}

template <typename Format>
struct VerticalFixedKernel {
  using In = typename Format::In;

  static void Run(const FixedFormat& format, const std::byte* const* rows,
                  const WeightPair* weights, int pairs, std::byte* out, size_t samples) {
    if (pairs == 1) return RunWith<1>(Format(format), rows, weights, pairs, out, samples);
    if (pairs == 2) return RunWith<2>(Format(format), rows, weights, pairs, out, samples);
    RunWith<0>(Format(format), rows, weights, pairs, out, samples);
  }

  // With kPairs above 0, the pointers and weights stay in registers.
  template <int kPairs>
  static void RunWith(const Format format, const std::byte* const* __restrict rows,
                      const WeightPair* __restrict weights, int pairs, std::byte* __restrict out,
                      size_t samples) {
    for (size_t position = 0; position < samples; position += kFixedStep) {
      const size_t start = StepStart(position, kFixedStep, samples);
      typename Format::Sum sums[4] = {format.Start(), format.Start(), format.Start(),
                                      format.Start()};
#pragma GCC unroll 2
      for (int pair = 0; pair < (kPairs > 0 ? kPairs : pairs); ++pair) {
        const WeightPair* entries = weights + pair * Format::kEntriesPerPair;
        AddPair(rows[2 * pair] + start * sizeof(In), rows[2 * pair + 1] + start * sizeof(In),
                Broadcast(entries), Broadcast(entries + Format::kEntriesPerPair - 1), sums);
      }
      Store(format.End(sums[0].Total(), sums[1].Total()),
            format.End(sums[2].Total(), sums[3].Total()),
            out + start * sizeof(typename Format::Out));
    }
  }

  // Interleaving two rows lets one vpmaddwd apply both of their weights.
  HP_INLINE static void AddPair(const std::byte* even, const std::byte* odd, __m256i first_entry,
                                __m256i last_entry, typename Format::Sum* sums) {
    if constexpr (sizeof(In) == 1) {
      const __m256i zero = _mm256_setzero_si256();
      const __m256i low = _mm256_unpacklo_epi8(Load32(even), Load32(odd));
      const __m256i high = _mm256_unpackhi_epi8(Load32(even), Load32(odd));
      sums[0].Add(_mm256_unpacklo_epi8(low, zero), first_entry, last_entry);
      sums[1].Add(_mm256_unpackhi_epi8(low, zero), first_entry, last_entry);
      sums[2].Add(_mm256_unpacklo_epi8(high, zero), first_entry, last_entry);
      sums[3].Add(_mm256_unpackhi_epi8(high, zero), first_entry, last_entry);
    } else {
      for (int half = 0; half < 2; ++half) {
        const __m256i upper = Load32(even + 32 * half);
        const __m256i lower = Load32(odd + 32 * half);
        sums[2 * half].Add(_mm256_unpacklo_epi16(upper, lower), first_entry, last_entry);
        sums[2 * half + 1].Add(_mm256_unpackhi_epi16(upper, lower), first_entry, last_entry);
      }
    }
  }

  // Unpacking and packing work within lanes, so only a change of width needs a permute.
  HP_INLINE static void Store(__m256i first, __m256i second, std::byte* out) {
    if constexpr (sizeof(typename Format::Out) == 2) {
      Store32(out, _mm256_permute2x128_si256(first, second, 0x20));
      Store32(out + 32, _mm256_permute2x128_si256(first, second, 0x31));
    } else if constexpr (sizeof(In) == 2) {
      Store32(out, _mm256_permute4x64_epi64(_mm256_packus_epi16(first, second), 0xd8));
    } else {
      Store32(out, _mm256_packus_epi16(first, second));
    }
  }
};

void VerticalOpenCv(const std::byte* upper, const std::byte* lower, WeightPair weights,
                    std::byte* out, size_t samples) {
  const __m256i upper_weight = _mm256_set1_epi16(weights.even);
  const __m256i lower_weight = _mm256_set1_epi16(weights.odd);
  for (size_t position = 0; position < samples; position += kFixedStep) {
    const size_t start = StepStart(position, kFixedStep, samples);
    __m256i halves[2];
    for (size_t half = 0; half < 2; ++half) {
      const size_t offset = 2 * start + 32 * half;
      const __m256i sum =
          _mm256_add_epi16(_mm256_mulhi_epi16(Load32(upper + offset), upper_weight),
                           _mm256_mulhi_epi16(Load32(lower + offset), lower_weight));
      halves[half] = _mm256_mulhrs_epi16(sum, _mm256_set1_epi16(1 << 13));  // (sum + 2) >> 2
    }
    Store32(out + start, _mm256_permute4x64_epi64(_mm256_packus_epi16(halves[0], halves[1]), 0xd8));
  }
}

template <typename In, size_t kVectors, int kTaps>
void VerticalFloatWith(const std::byte* const* __restrict rows, const float* __restrict weights,
                       int taps, float* __restrict out, size_t samples) {
  constexpr size_t kStep = kVectors * kFloats;
  for (size_t position = 0; position < samples; position += kStep) {
    const size_t start = StepStart(position, kStep, samples);
    __m256 sums[kVectors] = {};
#pragma GCC unroll 2
    for (int tap = 0; tap < (kTaps > 0 ? kTaps : taps); ++tap) {
      const In* row = reinterpret_cast<const In*>(rows[tap]) + start;
      const __m256 weight = _mm256_set1_ps(weights[tap]);
      for (size_t i = 0; i < kVectors; ++i) {
        sums[i] = _mm256_add_ps(sums[i], _mm256_mul_ps(weight, LoadFloats(row + i * kFloats)));
      }
    }
    for (size_t i = 0; i < kVectors; ++i) _mm256_storeu_ps(out + start + i * kFloats, sums[i]);
  }
}

template <typename In>
void VerticalFloatFrom(const std::byte* const* rows, const float* weights, int taps, float* out,
                       size_t samples) {
  if (samples < 8 * kFloats) return VerticalFloatWith<In, 1, 0>(rows, weights, taps, out, samples);
  if (taps == 1) return VerticalFloatWith<In, 2, 1>(rows, weights, taps, out, samples);
  if (taps == 2) return VerticalFloatWith<In, 2, 2>(rows, weights, taps, out, samples);
  // Eight independent sums hide the latency of the additions.
  VerticalFloatWith<In, 8, 0>(rows, weights, taps, out, samples);
}

}  // namespace

void VerticalFixed(const std::byte* const* rows, const WeightPair* weights, int pairs,
                   const FixedFormat& format, std::byte* out, size_t samples) {
  if (samples < kFixedStep)
    return scalar::VerticalFixed(rows, weights, pairs, format, out, samples);
  if (format.ending == FixedFormat::Ending::kOpenCv) {
    return VerticalOpenCv(rows[0], rows[1], *weights, out, samples);
  }
  RunFixed<VerticalFixedKernel>(format, rows, weights, pairs, out, samples);
}

void VerticalFloat(const std::byte* const* rows, DType from, const float* weights, int taps,
                   float* out, size_t samples) {
  if (samples < kFloats) return scalar::VerticalReal(rows, from, weights, taps, out, samples);
  VisitNarrowType(from, [&](auto zero) {
    VerticalFloatFrom<decltype(zero)>(rows, weights, taps, out, samples);
  });
}

}  // namespace halfpixel::internal::avx2
HP_END_AVX2
