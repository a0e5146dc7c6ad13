#include "core/engine/kernels/avx2/vectors.h"

HP_BEGIN_AVX2
namespace halfpixel::internal::avx2 {
namespace {

// Makes kOutputs rows from kInputs, sharing each offset and shuffle. With fewer inputs than
// outputs, the rows are all the same. kLoads is 0 if not constant.
template <int kLoads, bool kShared, int kInputs, int kOutputs>
HP_INLINE void PickRows(const PickTable& table, const std::byte* const* inputs,
                        std::byte* const* outputs) {
  constexpr size_t kStep = 2 * kLaneBytes;
  const size_t row_bytes = table.sources.size() * table.pixel_bytes;
  const int loads = kLoads > 0 ? kLoads : table.loads;
  const std::byte* in[kInputs];
  std::byte* out[kOutputs];
  for (int i = 0; i < kInputs; ++i) in[i] = inputs[i];
  for (int i = 0; i < kOutputs; ++i) out[i] = outputs[i];
  const int32_t* offsets = table.offsets.data();
  const Shuffle* shuffles = table.shuffles.data();
  for (size_t position = 0; position < row_bytes; position += kStep) {
    __m256i picked[kInputs] = {};
    for (int load = 0; load < loads; ++load, offsets += 2, shuffles += 2) {
      const __m256i shuffle = LoadOnce(shuffles);
      for (int i = 0; i < kInputs; ++i) {
        const __m256i windows = kShared ? LoadToBothLanes(in[i] + offsets[0])
                                        : LoadLanes(in[i] + offsets[0], in[i] + offsets[1]);
        picked[i] = _mm256_or_si256(picked[i], _mm256_shuffle_epi8(windows, shuffle));
      }
    }

    for (int i = 0; i < kOutputs; ++i)
      Store32(out[i] + StepStart(position, kStep, row_bytes), picked[i % kInputs]);
  }
}

template <int kLoads, bool kShared = false>
void PickStrip(const PickTable& table, const Strip& strip) {
  for (int row = 0; row < strip.rows;) {
    const std::byte* const* in = strip.in + row;
    if (row + 2 <= strip.rows && in[0] == in[1]) {
      PickRows<kLoads, kShared, 1, 2>(table, in, strip.out + row);
      row += 2;
    } else if (row + 4 <= strip.rows && in[1] != in[2]) {
      PickRows<kLoads, kShared, 4, 4>(table, in, strip.out + row);
      row += 4;
    } else {
      PickRows<kLoads, kShared, 1, 1>(table, in, strip.out + row);
      ++row;
    }
  }
}

}  // namespace

void Pick(const PickTable& table, const Strip& strip) {
  switch (table.loads) {
    case 0:
      return scalar::Pick(table, strip);
    case 1:
      return table.pairs_share_a_load ? PickStrip<1, true>(table, strip)
                                      : PickStrip<1>(table, strip);
    case 2:
      return PickStrip<2>(table, strip);
    case 3:
      return PickStrip<3>(table, strip);
    default:
      return PickStrip<0>(table, strip);
  }
}

}  // namespace halfpixel::internal::avx2
HP_END_AVX2
