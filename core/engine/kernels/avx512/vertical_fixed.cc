#include "core/engine/kernels/avx512/fixed.h"

HP_BEGIN_AVX512
namespace halfpixel::internal::avx512 {
namespace {

constexpr ptrdiff_t kStep = 64;  // Samples at a time.

// Saturates two vectors of int16 to one of uint8, in order.
HP_INLINE __m512i PackInOrder(__m512i first, __m512i second) {
  return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7),
                                  _mm512_packus_epi16(first, second));
}

template <typename Format>
struct VerticalFixedKernel {
  using Sum = typename Format::Sum;
  static constexpr ptrdiff_t kInBytes = sizeof(typename Format::In);
  static constexpr ptrdiff_t kOutBytes = sizeof(typename Format::Out);

  static void Run(const FixedFormat& fixed, const RowSum* sums, const Strip& strip,
                  ptrdiff_t samples) {
    const Format format(fixed);
    for (int row = 0; row < strip.rows; ++row) {
      if (IsInterpolation<Format>(fixed, sums[row])) {
        RunRow<Interpolate>(format, sums[row], strip.in[row], strip.out[row], samples);
      } else {
        RunRow<SumRows>(format, sums[row], strip.in[row], strip.out[row], samples);
      }
    }
  }

  template <auto kRunStep>
  static void RunRow(const Format format, const RowSum sum, const std::byte* in,
                     std::byte* __restrict out, ptrdiff_t samples) {
    ptrdiff_t start = 0;
    for (; start + kStep <= samples; start += kStep)
      kRunStep(format, sum, in + start * kInBytes, out + start * kOutBytes, kStep);
    if (start < samples)
      kRunStep(format, sum, in + start * kInBytes, out + start * kOutBytes, samples - start);
  }

  HP_INLINE static void SumRows(const Format& format, const RowSum& sum, const std::byte* in,
                                std::byte* out, ptrdiff_t count) {
    PrefetchTallSum<kStep * kInBytes>(sum, in);
    const auto* weights = static_cast<const WeightPair*>(sum.weights);
    Sum sums[4] = {format.Start(), format.Start(), format.Start(), format.Start()};
    for (ptrdiff_t tap = 0; tap < sum.taps; tap += 2, weights += Format::kEntriesPerPair) {
      // An odd last tap pairs with itself.
      AddPair(sum.Row(in, tap), sum.Row(in, tap + 1 < sum.taps ? tap + 1 : tap), count * kInBytes,
              weights, sums);
    }
    Store(format.End(sums[0].Total(), sums[1].Total()),
          format.End(sums[2].Total(), sums[3].Total()), out, count * kOutBytes);
  }

  // Interleaving two rows lets one multiplication apply both of their weights.
  HP_INLINE static void AddPair(const std::byte* even, const std::byte* odd, ptrdiff_t bytes,
                                const WeightPair* entries, Sum* sums) {
    for (ptrdiff_t half = 0; half < kInBytes; ++half) {
      const __m512i upper = LoadUpTo(even + half * kBytes, bytes - half * kBytes);
      const __m512i lower = LoadUpTo(odd + half * kBytes, bytes - half * kBytes);
      if constexpr (kInBytes == 1) {
        const __m512i zero = _mm512_setzero_si512();
        const __m512i low = _mm512_unpacklo_epi8(upper, lower);
        const __m512i high = _mm512_unpackhi_epi8(upper, lower);
        sums[0].Add(_mm512_unpacklo_epi8(low, zero), entries);
        sums[1].Add(_mm512_unpackhi_epi8(low, zero), entries);
        sums[2].Add(_mm512_unpacklo_epi8(high, zero), entries);
        sums[3].Add(_mm512_unpackhi_epi8(high, zero), entries);
      } else {
        sums[2 * half].Add(_mm512_unpacklo_epi16(upper, lower), entries);
        sums[2 * half + 1].Add(_mm512_unpackhi_epi16(upper, lower), entries);
      }
    }
  }

  // For sums that pass IsInterpolation.
  HP_INLINE static void Interpolate(const Format& /*format*/, const RowSum& sum,
                                    const std::byte* in, std::byte* out, ptrdiff_t count) {
    const __m512i weight = _mm512_set1_epi16(
        static_cast<int16_t>(2 * static_cast<const WeightPair*>(sum.weights)->odd));
    __m512i words[2];
    for (ptrdiff_t half = 0; half < 2; ++half) {
      const __m512i upper = LoadFractions(sum.Row(in, 0), half, count);
      const __m512i lower = LoadFractions(sum.Row(in, sum.taps - 1), half, count);
      words[half] = Format::EndShifted(
          _mm512_add_epi16(upper, _mm512_mulhrs_epi16(_mm512_sub_epi16(lower, upper), weight)));
    }
    Store(words[0], words[1], out, count * kOutBytes);
  }

  // Half of a step's samples with kFractionBits, in the order that Store takes.
  HP_INLINE static __m512i LoadFractions(const std::byte* row, ptrdiff_t half, ptrdiff_t count) {
    if constexpr (kInBytes == 2) return LoadUpTo(row + half * kBytes, 2 * count - half * kBytes);
    const __m512i bytes = LoadUpTo(row, count);
    const __m512i zero = _mm512_setzero_si512();
    return _mm512_slli_epi16(
        half == 0 ? _mm512_unpacklo_epi8(bytes, zero) : _mm512_unpackhi_epi8(bytes, zero),
        kFractionBits);
  }

  // Unpacking and packing work within lanes, so only a change of width needs a permute.
  HP_INLINE static void Store(__m512i first, __m512i second, std::byte* out, ptrdiff_t bytes) {
    if constexpr (kOutBytes == 2) {
      const __m512i low = _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11);
      const __m512i high = _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15);
      StoreUpTo(out, bytes, _mm512_permutex2var_epi64(first, low, second));
      StoreUpTo(out + kBytes, bytes - kBytes, _mm512_permutex2var_epi64(first, high, second));
    } else if constexpr (kInBytes == 2) {
      StoreUpTo(out, bytes, PackInOrder(first, second));
    } else {
      StoreUpTo(out, bytes, _mm512_packus_epi16(first, second));
    }
  }
};

HP_INLINE void OpenCvStep(const std::byte* upper, const std::byte* lower, WeightPair weights,
                          std::byte* out, ptrdiff_t start, ptrdiff_t count) {
  __m512i halves[2];
  for (ptrdiff_t half = 0; half < 2; ++half) {
    const ptrdiff_t offset = 2 * start + half * kBytes;
    const ptrdiff_t bytes = 2 * count - half * kBytes;
    const __m512i sum = _mm512_add_epi16(
        _mm512_mulhi_epi16(LoadUpTo(upper + offset, bytes), _mm512_set1_epi16(weights.even)),
        _mm512_mulhi_epi16(LoadUpTo(lower + offset, bytes), _mm512_set1_epi16(weights.odd)));
    halves[half] = _mm512_mulhrs_epi16(sum, _mm512_set1_epi16(1 << 13));  // (sum + 2) >> 2
  }
  StoreUpTo(out + start, count, PackInOrder(halves[0], halves[1]));
}

void VerticalOpenCv(const RowSum& sum, const std::byte* in, std::byte* out, ptrdiff_t samples) {
  const std::byte* upper = sum.Row(in, 0);
  const std::byte* lower = sum.Row(in, sum.taps - 1);
  const WeightPair weights = *static_cast<const WeightPair*>(sum.weights);
  ptrdiff_t start = 0;
  for (; start + kStep <= samples; start += kStep)
    OpenCvStep(upper, lower, weights, out, start, kStep);
  if (start < samples) OpenCvStep(upper, lower, weights, out, start, samples - start);
}

template <template <typename, typename, bool, bool> class Format>
void VerticalFixedIn(const RowSum* sums, const Strip& strip, const FixedFormat& format,
                     ptrdiff_t samples) {
  if (format.ending != FixedFormat::Ending::kOpenCv)
    return RunFixed<Format, VerticalFixedKernel>(format, sums, strip, samples);
  for (int row = 0; row < strip.rows; ++row)
    VerticalOpenCv(sums[row], strip.in[row], strip.out[row], samples);
}

}  // namespace

void VerticalFixed(const RowSum* sums, const Strip& strip, const FixedFormat& format,
                   size_t samples) {
  VerticalFixedIn<PlainFixed>(sums, strip, format, samples);
}

void VerticalFixedVnni(const RowSum* sums, const Strip& strip, const FixedFormat& format,
                       size_t samples) {
  VerticalFixedIn<VnniFixed>(sums, strip, format, samples);
}

}  // namespace halfpixel::internal::avx512
HP_END_AVX512
