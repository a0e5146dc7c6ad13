#include "core/engine/kernels/neon/vectors.h"

namespace halfpixel::internal::neon {
namespace {

// The rows share each offset and shuffle. A lookup leaves the bytes marked kZeroByte as they were.
template <int kRows>
void PickRows(const PickTable& table, const RowGroup<std::byte, kRows> rows) {
  constexpr size_t kStep = 2 * kLaneBytes;
  const size_t row_bytes = table.sources.size() * table.pixel_bytes;
  const int loads = table.loads;
  const int32_t* offsets = table.offsets.data();
  const Shuffle* shuffles = table.shuffles.data();
  for (size_t position = 0; position < row_bytes; position += kStep) {
    uint8x16_t picked[kRows][2] = {};
    for (int load = 0; load < loads; ++load) {
      for (int lane = 0; lane < 2; ++lane, ++offsets, ++shuffles) {
        for (int i = 0; i < kRows; ++i) {
          picked[i][lane] =
              vqtbx1q_u8(picked[i][lane], Load16(rows.in[i] + *offsets), Load16(shuffles));
        }
      }
    }
    const size_t start = StepStart(position, kStep, row_bytes);
    for (int i = 0; i < kRows; ++i) {
      Store16(rows.out[i] + start, picked[i][0]);
      Store16(rows.out[i] + start + kLaneBytes, picked[i][1]);
    }
  }
}

}  // namespace

void Pick(const PickTable& table, const Strip& strip) {
  if (table.loads == 0) return scalar::Pick(table, strip);
  int row = 0;
  for (; row + 4 <= strip.rows; row += 4) PickRows<4>(table, {strip, row});
  for (; row < strip.rows; ++row) PickRows<1>(table, {strip, row});
}

}  // namespace halfpixel::internal::neon
