#include "core/engine/kernels/avx512/vectors.h"

HP_BEGIN_AVX512
namespace halfpixel::internal::avx512 {
namespace {

// A vector holds a pair of lanes of two rows, which share each offset and shuffle.
void PickLanes(const PickTable& table, const RowGroup<std::byte, 2> rows) {
  constexpr size_t kStep = 2 * kLaneBytes;
  const size_t row_bytes = table.sources.size() * table.pixel_bytes;
  const int loads = table.loads;
  const int32_t* offsets = table.offsets.data();
  const Shuffle* shuffles = table.shuffles.data();
  for (size_t position = 0; position < row_bytes; position += kStep) {
    __m512i picked = _mm512_setzero_si512();
    for (int load = 0; load < loads; ++load, offsets += 2, shuffles += 2) {
      const __m512i windows = LoadLanes(rows.in[0] + offsets[0], rows.in[0] + offsets[1],
                                        rows.in[1] + offsets[0], rows.in[1] + offsets[1]);
      const __m512i shuffle = _mm512_broadcast_i64x4(Load32(shuffles));
      picked = _mm512_or_si512(picked, _mm512_shuffle_epi8(windows, shuffle));
    }
    const size_t start = StepStart(position, kStep, row_bytes);
    StoreHalves(rows.out[0] + start, rows.out[1] + start, picked);
  }
}

// A pixel of up to a vector is one masked move, where scalar would call memcpy.
void PickPixels(const PickTable& table, const std::byte* in, std::byte* out) {
  const auto bytes = static_cast<ptrdiff_t>(table.pixel_bytes);
  for (const int32_t source : table.sources) {
    StoreUpTo(out, bytes, LoadUpTo(in + source * bytes, bytes));
    out += bytes;
  }
}

}  // namespace

void Pick(const PickTable& table, const Strip& strip) {
  if (table.loads > 0) {
    for (int row = 0; row < strip.rows; row += 2) PickLanes(table, {strip, row});
  } else if (table.pixel_bytes > kLaneBytes && table.pixel_bytes <= kBytes) {
    for (int row = 0; row < strip.rows; ++row) PickPixels(table, strip.in[row], strip.out[row]);
  } else {
    scalar::Pick(table, strip);
  }
}

}  // namespace halfpixel::internal::avx512
HP_END_AVX512
