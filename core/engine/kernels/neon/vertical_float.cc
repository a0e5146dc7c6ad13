#include "core/engine/kernels/neon/vectors.h"

namespace halfpixel::internal::neon {
namespace {

// Independent totals hide the latency of the additions.
template <typename In, size_t kEights>
void SumRows(const FloatJob sum, size_t samples) {
  constexpr size_t kStep = 8 * kEights;
  for (size_t position = 0; position < samples; position += kStep) {
    const size_t start = StepStart(position, kStep, samples);
    if (sum.taps <= 2) PrefetchOutput<kStep>(sum.out + start);
    float32x4_t totals[2 * kEights];
    for (float32x4_t& total : totals) total = vdupq_n_f32(0);
    for (int tap = 0; tap < sum.taps; ++tap) {
      const float weight = sum.Weight(tap);
      if (weight == 0) [[unlikely]]
        continue;
      const In* row = sum.Samples<In>(tap) + start;
      asm("" : "+r"(row));  // Or GCC works out an address for each load.
      PrefetchAlong<kStep * sizeof(In)>(row);
      for (size_t i = 0; i < kEights; ++i) {
        const EightFloats values = LoadFloats(row + 8 * i);
        totals[2 * i] = AddProduct(totals[2 * i], values.low, weight);
        totals[2 * i + 1] = AddProduct(totals[2 * i + 1], values.high, weight);
      }
    }
    for (size_t i = 0; i < 2 * kEights; ++i) vst1q_f32(sum.out + start + i * kFloats, totals[i]);
  }
}

}  // namespace

void VerticalFloat(const RowSum* sums, const Strip& strip, DType from, size_t samples) {
  if (samples < 8) return scalar::VerticalReal<float>(sums, strip, from, samples);
  VisitNarrowType(from, [&](auto zero) {
    using In = decltype(zero);
    const auto run = samples < 32 ? SumRows<In, 1> : SumRows<In, 4>;
    for (int row = 0; row < strip.rows; ++row) run({sums, strip, row}, samples);
  });
}

}  // namespace halfpixel::internal::neon
