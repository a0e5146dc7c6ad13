// Every form adds an output's taps in order, in one vector element, so the bits are scalar's.
#include "core/engine/kernels/neon/vectors.h"

namespace halfpixel::internal::neon {
namespace {

using Table = RealTable<float>;
constexpr size_t kBlock = Table::kBlock;
static_assert(kBlock == 2 * kFloats);

// Stores a block, or as much of it as lies within the row's `samples`.
HP_INLINE void StoreBlock(float* row, size_t position, size_t samples, float32x4_t low,
                          float32x4_t high) {
  if (position + kBlock <= samples) [[likely]] {
    vst1q_f32(row + position, low);
    vst1q_f32(row + position + kFloats, high);
  } else {
    const EightFloats spilled{low, high};
    std::memcpy(row + position, &spilled, (samples - position) * sizeof(float));
  }
}

// Few, close taps: each vector looks its four outputs' samples up in one load.
template <int kRows>
void RunWindows(const Table& table, const RowGroup<float, kRows> rows) {
  const size_t channels = table.taps.channels;
  const size_t samples = table.taps.first.size() * channels;
  const size_t taps = table.block_taps;
  const int32_t* offsets = table.offsets.data();
  const Shuffle* shuffles = table.shuffles.data();
  const float* weights = table.lane_weights.data();
  for (size_t position = 0; position < samples; position += kBlock, offsets += 2, shuffles += 2) {
    float32x4_t sums[kRows][2] = {};
    for (size_t tap = 0; tap < taps; ++tap) {
      for (int half = 0; half < 2; ++half, weights += kFloats) {
        const float32x4_t weight = vld1q_f32(weights);
        // A tap of weight zero looks up zeros, and so cannot spread a NaN.
        const uint8x16_t shuffle =
            vorrq_u8(Load16(shuffles + half), vreinterpretq_u8_u32(vceqzq_f32(weight)));
        for (int i = 0; i < kRows; ++i) {
          const uint8x16_t window = Load16(rows.in[i] + offsets[half] + tap * channels);
          const float32x4_t values = vreinterpretq_f32_u8(vqtbl1q_u8(window, shuffle));
          sums[i][half] = vaddq_f32(sums[i][half], vmulq_f32(weight, values));
        }
      }
    }
    for (int i = 0; i < kRows; ++i)
      StoreBlock(rows.out[i], position, samples, sums[i][0], sums[i][1]);
  }
}

// Eight or more channels: eight of one pixel at a time.
template <int kRows>
void RunChannels(const Table& table, const RowGroup<float, kRows> rows) {
  const RowTaps<float>& taps = table.taps;
  const size_t channels = taps.channels;
  for (size_t j = 0; j < taps.first.size(); ++j) {
    const float* weights = taps.weights + j * taps.stride;
    const size_t window = (taps.first[j] - taps.origin) * channels;
    const int count = taps.count[j];
    for (size_t position = 0; position < channels; position += kBlock) {
      const size_t channel = StepStart(position, kBlock, channels);
      float32x4_t sums[kRows][2] = {};
      for (int tap = 0; tap < count; ++tap) {
        if (weights[tap] == 0) continue;
        for (int i = 0; i < kRows; ++i) {
          const EightFloats values = LoadFloats(rows.in[i] + window + tap * channels + channel);
          sums[i][0] = AddProduct(sums[i][0], values.low, weights[tap]);
          sums[i][1] = AddProduct(sums[i][1], values.high, weights[tap]);
        }
      }
      for (int i = 0; i < kRows; ++i)
        StoreBlock(rows.out[i] + j * channels + channel, 0, kBlock, sums[i][0], sums[i][1]);
    }
  }
}

template <int kRows>
void RunRows(const Table& table, const RowGroup<float, kRows>& rows) {
  if (table.form == Table::Form::kPlain) return RunChannels(table, rows);
  RunWindows(table, rows);
}

HP_INLINE void Transpose(float32x4_t* v) {
  const float32x4_t low02 = vzip1q_f32(v[0], v[2]);
  const float32x4_t high02 = vzip2q_f32(v[0], v[2]);
  const float32x4_t low13 = vzip1q_f32(v[1], v[3]);
  const float32x4_t high13 = vzip2q_f32(v[1], v[3]);
  v[0] = vzip1q_f32(low02, low13);
  v[1] = vzip2q_f32(low02, low13);
  v[2] = vzip1q_f32(high02, high13);
  v[3] = vzip2q_f32(high02, high13);
}

// Leaves a vector for each input sample, holding it for all four rows, and zeros after them.
void TransposeInput(const Table& table, const RowGroup<float, kFloats> rows, float* columns) {
  const size_t samples = static_cast<size_t>(table.taps.input_pixels) * table.taps.channels;
  for (size_t position = 0; position < samples; position += kFloats) {
    float32x4_t v[kFloats];
    for (size_t i = 0; i < kFloats; ++i) v[i] = vld1q_f32(rows.in[i] + position);
    Transpose(v);
    for (size_t i = 0; i < kFloats; ++i) vst1q_f32(columns + (position + i) * kFloats, v[i]);
  }
  const size_t overreach = static_cast<size_t>(table.block_taps) * table.taps.channels;
  std::memset(columns + samples * kFloats, 0, overreach * kFloats * sizeof(float));
}

// Adds a tap to four outputs, each multiplied by its lane of `weights`.
HP_INLINE void AddColumns(const float* column, const size_t* offsets, float32x4_t weights,
                          float32x4_t* sums) {
  sums[0] = vaddq_f32(sums[0], vmulq_laneq_f32(vld1q_f32(column + offsets[0]), weights, 0));
  sums[1] = vaddq_f32(sums[1], vmulq_laneq_f32(vld1q_f32(column + offsets[1]), weights, 1));
  sums[2] = vaddq_f32(sums[2], vmulq_laneq_f32(vld1q_f32(column + offsets[2]), weights, 2));
  sums[3] = vaddq_f32(sums[3], vmulq_laneq_f32(vld1q_f32(column + offsets[3]), weights, 3));
}

// Any taps, with no horizontal sums. Returns false if a result is NaN: taps of weight zero take
// part here, so it may be one that they spread.
bool RunTransposed(const Table& table, const RowGroup<float, kFloats> rows, float* columns) {
  TransposeInput(table, rows, columns);
  const size_t samples = table.taps.first.size() * table.taps.channels;
  const size_t tap_step = table.taps.channels * kFloats;
  const int32_t* first_taps = table.offsets.data();
  const float* weights = table.lane_weights.data();
  const int taps = table.block_taps;
  float32x4_t largest = vdupq_n_f32(0);  // This maximum keeps any NaN.
  for (size_t position = 0; position < samples; position += kBlock) {
    size_t offsets[kBlock];
    for (size_t i = 0; i < kBlock; ++i) offsets[i] = first_taps[position + i] * kFloats;
    float32x4_t sums[kBlock] = {};
    const float* column = columns;
    for (int tap = 0; tap < taps; ++tap, column += tap_step, weights += kBlock) {
      AddColumns(column, offsets, vld1q_f32(weights), sums);
      AddColumns(column, offsets + kFloats, vld1q_f32(weights + kFloats), sums + kFloats);
    }
    Transpose(sums);
    Transpose(sums + kFloats);
    for (size_t i = 0; i < kFloats; ++i) {
      largest = vmaxq_f32(largest, vmaxq_f32(sums[i], sums[i + kFloats]));
      StoreBlock(rows.out[i], position, samples, sums[i], sums[i + kFloats]);
    }
  }
  return vminvq_u32(vceqq_f32(largest, largest)) != 0;
}

}  // namespace

void HorizontalFloat(const Table& table, const Strip& strip, float* scratch) {
  int row = 0;
  if (table.form == Table::Form::kTransposed) {
    for (; row < strip.rows; row += kFloats) {
      if (RunTransposed(table, {strip, row}, scratch)) continue;
      scalar::HorizontalReal(
          table, {strip.in + row, strip.out + row, std::min<int>(kFloats, strip.rows - row)});
    }
    return;
  }
  for (; row + 4 <= strip.rows; row += 4) RunRows<4>(table, {strip, row});
  for (; row < strip.rows; ++row) RunRows<1>(table, {strip, row});
}

}  // namespace halfpixel::internal::neon
