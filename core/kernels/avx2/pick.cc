#include "core/kernels/avx2/vectors.h"

HP_BEGIN_AVX2
namespace halfpixel::internal::avx2 {
namespace {

// Two rows share each offset and shuffle. kLoads is 0 if not constant.
template <int kLoads>
void PickRows(const PickTable& table, const Strip& strip) {
  constexpr size_t kStep = 2 * kLaneBytes;
  const size_t last = table.sources.size() * table.pixel_bytes - kStep;
  const int loads = kLoads > 0 ? kLoads : table.loads;
  for (int row = 0; row < strip.rows; row += 2) {
    const int next = row + 1 < strip.rows ? row + 1 : row;
    const std::byte* const in[2] = {strip.in[row], strip.in[next]};
    std::byte* const out[2] = {strip.out[row], strip.out[next]};
    const int32_t* offsets = table.offsets.data();
    const Shuffle* shuffles = table.shuffles.data();
    for (size_t position = 0; position < last + kStep; position += kStep) {
      __m256i picked[2] = {};
      for (int load = 0; load < loads; ++load, offsets += 2, shuffles += 2) {
        for (int i = 0; i < 2; ++i) {
          const __m256i windows = LoadLanes(in[i] + offsets[0], in[i] + offsets[1]);
          picked[i] = _mm256_or_si256(picked[i], _mm256_shuffle_epi8(windows, Load32(shuffles)));
        }
      }
      for (int i = 0; i < 2; ++i) Store32(out[i] + (position < last ? position : last), picked[i]);
    }
  }
}

}  // namespace

void Pick(const PickTable& table, const Strip& strip) {
  switch (table.loads) {
    case 0:
      return scalar::Pick(table, strip);
    case 1:
      return PickRows<1>(table, strip);
    case 2:
      return PickRows<2>(table, strip);
    case 3:
      return PickRows<3>(table, strip);
    default:
      return PickRows<0>(table, strip);
  }
}

}  // namespace halfpixel::internal::avx2
HP_END_AVX2
