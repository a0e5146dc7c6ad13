#include "core/engine/kernels/neon/vectors.h"

namespace halfpixel::internal::neon {
namespace {

constexpr size_t kStep = 16;  // Samples at a time.

template <typename Format>
struct VerticalFixedKernel {
  using In = typename Format::In;
  using Out = typename Format::Out;
  using Sum = typename Format::Sum;

  static void Run(const FixedFormat& format, const RowSum* sums, const Strip& strip,
                  size_t samples) {
    for (int row = 0; row < strip.rows; ++row) {
      if (IsInterpolation<Format>(format, sums[row])) {
        Interpolate(sums[row], strip.in[row], strip.out[row], samples);
      } else {
        SumRows(Format(format), sums[row], strip.in[row], strip.out[row], samples);
      }
    }
  }

  static void SumRows(const Format format, const RowSum sum, const std::byte* in, std::byte* out,
                      size_t samples) {
    for (size_t position = 0; position < samples; position += kStep) {
      const size_t start = StepStart(position, kStep, samples);
      const std::byte* from = in + start * sizeof(In);
      if (position * sizeof(In) % 64 == 0) PrefetchTallSum<64>(sum, from);
      const auto* weights = static_cast<const WeightPair*>(sum.weights);
      Sum sums[4] = {format.Start(), format.Start(), format.Start(), format.Start()};
      int tap = 0;
      for (; tap + 2 <= sum.taps; tap += 2, weights += Format::kEntriesPerPair) {
        const int16x4_t entries = Format::LoadEntries(weights);
        AddRow<0>(sum.Row(from, tap), entries, sums);
        AddRow<1>(sum.Row(from, tap + 1), entries, sums);
      }
      if (tap < sum.taps) AddRow<0>(sum.Row(from, tap), Format::LoadEntries(weights), sums);
      Store(format.ToWords(sums[0].Total(), sums[1].Total()),
            format.ToWords(sums[2].Total(), sums[3].Total()), out + start * sizeof(Out));
    }
  }

  template <int kTap>
  HP_INLINE static void AddRow(const std::byte* row, int16x4_t entries, Sum* sums) {
    if constexpr (sizeof(In) == 1) {
      const uint8x16_t bytes = Load16(row);
      const uint8x16_t zero = vdupq_n_u8(0);
      Format::template AddTap<kTap>(vreinterpretq_s16_u8(vzip1q_u8(bytes, zero)), entries, sums);
      Format::template AddTap<kTap>(vreinterpretq_s16_u8(vzip2q_u8(bytes, zero)), entries,
                                    sums + 2);
    } else {
      Format::template AddTap<kTap>(LoadWords<In>(row), entries, sums);
      Format::template AddTap<kTap>(LoadWords<In>(row + kLaneBytes), entries, sums + 2);
    }
  }

  // For sums that pass IsInterpolation.
  static void Interpolate(const RowSum& sum, const std::byte* in, std::byte* out, size_t samples) {
    const auto* upper = reinterpret_cast<const In*>(sum.Row(in, 0));
    const auto* lower = reinterpret_cast<const In*>(sum.Row(in, sum.taps - 1));
    const auto weight = static_cast<int16_t>(2 * static_cast<const WeightPair*>(sum.weights)->odd);
    const auto blend = [&](size_t start) {
      const int16x8_t origin = LoadFractions(upper + start);
      return vaddq_s16(origin,
                       vqrdmulhq_n_s16(vsubq_s16(LoadFractions(lower + start), origin), weight));
    };
    for (size_t position = 0; position < samples; position += kStep) {
      const size_t start = StepStart(position, kStep, samples);
      Store(blend(start), blend(start + 8), out + start * sizeof(Out));
    }
  }

  // Eight samples with kFractionBits.
  HP_INLINE static int16x8_t LoadFractions(const In* from) {
    if constexpr (sizeof(In) == 1) {
      return vreinterpretq_s16_u16(vshll_n_u8(vld1_u8(from), kFractionBits));
    } else {
      return vld1q_s16(from);
    }
  }

  HP_INLINE static void Store(int16x8_t first, int16x8_t second, std::byte* out) {
    if constexpr (sizeof(Out) == 1) {
      Store16(out, Format::ToBytes(first, second));
    } else {
      Store16(out, vreinterpretq_u8_s16(first));
      Store16(out + kLaneBytes, vreinterpretq_u8_s16(second));
    }
  }
};

// OpenCvBlend before its rounding. The multiplication doubles, so each product is halved again.
HP_INLINE int16x8_t OpenCvSum(const std::byte* upper, const std::byte* lower, WeightPair weights) {
  return vsraq_n_s16(vshrq_n_s16(vqdmulhq_n_s16(LoadWords<int16_t>(upper), weights.even), 1),
                     vqdmulhq_n_s16(LoadWords<int16_t>(lower), weights.odd), 1);
}

void VerticalOpenCv(const RowSum& sum, const std::byte* in, std::byte* out, size_t samples) {
  const std::byte* upper = sum.Row(in, 0);
  const std::byte* lower = sum.Row(in, sum.taps - 1);
  const WeightPair weights = *static_cast<const WeightPair*>(sum.weights);
  for (size_t position = 0; position < samples; position += kStep) {
    const size_t start = StepStart(position, kStep, samples);
    const int16x8_t first = OpenCvSum(upper + 2 * start, lower + 2 * start, weights);
    const int16x8_t second =
        OpenCvSum(upper + 2 * start + kLaneBytes, lower + 2 * start + kLaneBytes, weights);
    Store16(out + start, vqrshrun_high_n_s16(vqrshrun_n_s16(first, 2), second, 2));
  }
}

}  // namespace

void VerticalFixed(const RowSum* sums, const Strip& strip, const FixedFormat& format,
                   size_t samples) {
  if (samples < kStep) return scalar::VerticalFixed(sums, strip, format, samples);
  if (format.ending != FixedFormat::Ending::kOpenCv)
    return RunFixed<Fixed, VerticalFixedKernel>(format, sums, strip, samples);
  for (int row = 0; row < strip.rows; ++row)
    VerticalOpenCv(sums[row], strip.in[row], strip.out[row], samples);
}

}  // namespace halfpixel::internal::neon
