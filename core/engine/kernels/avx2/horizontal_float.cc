// Every form adds an output's taps in order, in one vector element, so the bits are scalar's.
#include "core/engine/kernels/avx2/vectors.h"

HP_BEGIN_AVX2
namespace halfpixel::internal::avx2 {
namespace {

using Table = RealTable<float>;
static_assert(Table::kBlock == kFloats);

// kRows consecutive rows of a strip; past its end, the last row stands in.
template <int kRows>
struct Rows {
  Rows(const Strip& strip, int first) {
    for (int i = 0; i < kRows; ++i) {
      const int row = first + i < strip.rows ? first + i : strip.rows - 1;
      in[i] = reinterpret_cast<const float*>(strip.in[row]);
      out[i] = reinterpret_cast<float*>(strip.out[row]);
    }
  }

  HP_INLINE void Store(const __m256* vectors, size_t position, size_t samples) const {
    if (position + kFloats <= samples) [[likely]] {
      for (int i = 0; i < kRows; ++i) _mm256_storeu_ps(out[i] + position, vectors[i]);
      return;
    }
    const __m256i wanted =
        _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(samples - position)),
                           _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    for (int i = 0; i < kRows; ++i) StoreMasked(out[i] + position, wanted, vectors[i]);
  }

  const float* in[kRows];
  float* out[kRows];
};

// Each form is a function of its own, with a copy of the rows, so that they stay in registers.

// Few, close taps: each lane shuffles its four outputs' samples out of one load.
template <int kRows, int kTaps>
[[gnu::noinline]] void RunWindows(const Table& table, const Rows<kRows>& strip) {
  const Rows<kRows> rows = strip;
  const size_t channels = table.taps.channels;
  const size_t samples = table.taps.first.size() * channels;
  const int taps = kTaps > 0 ? kTaps : table.block_taps;
  const int32_t* offsets = table.offsets.data();
  const Shuffle* shuffles = table.shuffles.data();
  const float* weights = table.lane_weights.data();
  for (size_t position = 0; position < samples; position += kFloats, offsets += 2, shuffles += 2) {
    __m256 sums[kRows] = {};
    for (int tap = 0; tap < taps; ++tap, weights += kFloats) {
      const __m256 weight = _mm256_loadu_ps(weights);
      // A tap of weight zero shuffles in zeros, and so cannot spread a NaN.
      const __m256 unused = _mm256_cmp_ps(weight, _mm256_setzero_ps(), _CMP_EQ_OQ);
      const __m256i shuffle = _mm256_or_si256(Load32(shuffles), _mm256_castps_si256(unused));
      for (int i = 0; i < kRows; ++i) {
        const float* row = rows.in[i] + tap * channels;
        const __m256i windows = LoadLanes(row + offsets[0], row + offsets[1]);
        sums[i] =
            AddProduct(sums[i], weight, _mm256_castsi256_ps(_mm256_shuffle_epi8(windows, shuffle)));
      }
    }
    rows.Store(sums, position, samples);
  }
}

// The same for two taps of one channel, when one load holds both.
template <int kRows>
[[gnu::noinline]] void RunSharedWindows(const Table& table, const Rows<kRows>& strip) {
  const Rows<kRows> rows = strip;
  const size_t samples = table.taps.first.size();
  const int32_t* offsets = table.offsets.data();
  const Shuffle* shuffles = table.shuffles.data();
  const float* weights = table.lane_weights.data();
  for (size_t position = 0; position < samples; position += kFloats) {
    __m256 weight[2];
    __m256i shuffle[2];
    for (int tap = 0; tap < 2; ++tap) {
      weight[tap] = _mm256_loadu_ps(weights + 2 * position + tap * kFloats);
      const __m256i bytes = _mm256_add_epi8(Load32(shuffles + position / 4),
                                            _mm256_set1_epi8(static_cast<char>(4 * tap)));
      shuffle[tap] = _mm256_or_si256(
          bytes, _mm256_castps_si256(_mm256_cmp_ps(weight[tap], _mm256_setzero_ps(), _CMP_EQ_OQ)));
    }
    __m256 sums[kRows] = {};
    for (int i = 0; i < kRows; ++i) {
      const __m256i windows =
          LoadLanes(rows.in[i] + offsets[position / 4], rows.in[i] + offsets[position / 4 + 1]);
      for (int tap = 0; tap < 2; ++tap) {
        sums[i] = AddProduct(sums[i], weight[tap],
                             _mm256_castsi256_ps(_mm256_shuffle_epi8(windows, shuffle[tap])));
      }
    }
    rows.Store(sums, position, samples);
  }
}

// Eight or more channels: a vector of one pixel's at a time.
template <int kRows>
[[gnu::noinline]] void RunChannels(const Table& table, const Rows<kRows>& strip) {
  const Rows<kRows> rows = strip;
  const RowTaps<float>& taps = table.taps;
  const size_t channels = taps.channels;
  for (size_t j = 0; j < taps.first.size(); ++j) {
    const float* weights = taps.weights + j * taps.stride;
    const size_t window = (taps.first[j] - taps.origin) * channels;
    const int count = taps.count[j];
    for (size_t position = 0; position < channels; position += kFloats) {
      const size_t channel = position + kFloats <= channels ? position : channels - kFloats;
      __m256 sums[kRows] = {};
      for (int tap = 0; tap < count; ++tap) {
        if (weights[tap] == 0) continue;
        const size_t offset = window + tap * channels + channel;
        for (int i = 0; i < kRows; ++i) {
          sums[i] = AddProduct(sums[i], _mm256_set1_ps(weights[tap]),
                               _mm256_loadu_ps(rows.in[i] + offset));
        }
      }
      for (int i = 0; i < kRows; ++i)
        _mm256_storeu_ps(rows.out[i] + j * channels + channel, sums[i]);
    }
  }
}

// Transposes four vectors within each lane.
HP_INLINE void TransposeLanes(__m256* v) {
  const __m256 low01 = _mm256_unpacklo_ps(v[0], v[1]);
  const __m256 high01 = _mm256_unpackhi_ps(v[0], v[1]);
  const __m256 low23 = _mm256_unpacklo_ps(v[2], v[3]);
  const __m256 high23 = _mm256_unpackhi_ps(v[2], v[3]);
  v[0] = _mm256_shuffle_ps(low01, low23, 0x44);
  v[1] = _mm256_shuffle_ps(low01, low23, 0xee);
  v[2] = _mm256_shuffle_ps(high01, high23, 0x44);
  v[3] = _mm256_shuffle_ps(high01, high23, 0xee);
}

// One channel: four taps of each of eight outputs are loaded together, and transposed.
template <int kRows, int kTaps>
[[gnu::noinline]] void RunGathers(const Table& table, const Rows<kRows>& strip) {
  const Rows<kRows> rows = strip;
  const size_t samples = table.taps.first.size();
  const int taps = kTaps > 0 ? kTaps : table.block_taps;
  const int32_t* offsets = table.offsets.data();
  const float* weights = table.lane_weights.data();
  for (size_t position = 0; position < samples;
       position += kFloats, offsets += kFloats, weights += taps * kFloats) {
    __m256 sums[kRows] = {};
    for (int first = 0; first < taps; first += 4) {
      for (int i = 0; i < kRows; ++i) {
        const float* row = rows.in[i] + first;
        __m256 v[4];
        for (int j = 0; j < 4; ++j)
          v[j] = _mm256_castsi256_ps(LoadLanes(row + offsets[j], row + offsets[j + 4]));
        TransposeLanes(v);
        for (int tap = 0; tap < 4 && first + tap < taps; ++tap) {
          const __m256 weight = _mm256_loadu_ps(weights + (first + tap) * kFloats);
          const __m256 unused = _mm256_cmp_ps(weight, _mm256_setzero_ps(), _CMP_EQ_OQ);
          sums[i] = AddProduct(sums[i], weight, _mm256_andnot_ps(unused, v[tap]));
        }
      }
    }
    rows.Store(sums, position, samples);
  }
}

// Three or four channels: each lane holds one pixel of one row. A fourth sample that is not the
// pixel's own is overwritten by the next.
[[gnu::noinline]] void RunPixels(const Table& table, const Rows<4>& strip) {
  const Rows<4> rows = strip;
  const RowTaps<float> taps = table.taps;
  const size_t channels = taps.channels;
  const size_t pixels = taps.first.size();
  for (size_t j = 0; j < pixels; ++j) {
    const float* weights = taps.weights + j * taps.stride;
    size_t offset = (taps.first[j] - taps.origin) * channels;
    __m256 upper = _mm256_setzero_ps();
    __m256 lower = upper;
    for (int tap = 0, count = taps.count[j]; tap < count; ++tap, offset += channels) {
      if (weights[tap] == 0) [[unlikely]]
        continue;
      const __m256 weight = _mm256_set1_ps(weights[tap]);
      upper =
          AddProduct(upper, weight, _mm256_loadu2_m128(rows.in[1] + offset, rows.in[0] + offset));
      lower =
          AddProduct(lower, weight, _mm256_loadu2_m128(rows.in[3] + offset, rows.in[2] + offset));
    }
    if (j + 1 < pixels || channels == 4) [[likely]] {
      _mm256_storeu2_m128(rows.out[1] + j * channels, rows.out[0] + j * channels, upper);
      _mm256_storeu2_m128(rows.out[3] + j * channels, rows.out[2] + j * channels, lower);
    } else {
      const __m128i three = _mm_setr_epi32(-1, -1, -1, 0);
      StoreMasked(rows.out[0] + j * channels, three, _mm256_castps256_ps128(upper));
      StoreMasked(rows.out[1] + j * channels, three, _mm256_extractf128_ps(upper, 1));
      StoreMasked(rows.out[2] + j * channels, three, _mm256_castps256_ps128(lower));
      StoreMasked(rows.out[3] + j * channels, three, _mm256_extractf128_ps(lower, 1));
    }
  }
}

template <int kRows>
void RunRows(const Table& table, const Rows<kRows>& rows) {
  if (table.form == Table::Form::kPlain) return RunChannels(table, rows);
  if (table.form == Table::Form::kWindows) {
    if (table.block_taps == 2 && table.taps.channels == 1 && table.windows_hold_all_taps)
      return RunSharedWindows(table, rows);
    return table.block_taps == 2 ? RunWindows<kRows, 2>(table, rows)
                                 : RunWindows<kRows, 0>(table, rows);
  }
  if (table.block_taps == 2) return RunGathers<kRows, 2>(table, rows);
  table.block_taps == 4 ? RunGathers<kRows, 4>(table, rows) : RunGathers<kRows, 0>(table, rows);
}

// Leaves a vector for each input sample, holding it for all eight rows, and zeros after them.
void TransposeInput(const Table& table, const Rows<kFloats>& strip, float* __restrict columns) {
  const Rows<kFloats> rows = strip;
  const size_t samples = static_cast<size_t>(table.taps.input_pixels) * table.taps.channels;
  for (size_t position = 0; position < samples; position += 4) {
    __m256 v[4];
    for (int i = 0; i < 4; ++i) {
      v[i] = _mm256_castsi256_ps(LoadLanes(rows.in[i] + position, rows.in[i + 4] + position));
    }
    TransposeLanes(v);
    for (int i = 0; i < 4; ++i) _mm256_store_ps(columns + (position + i) * kFloats, v[i]);
  }
  std::memset(columns + samples * kFloats, 0,
              (table.scratch_floats - samples * kFloats) * sizeof(float));
}

// Any taps, with broadcast weights and no horizontal sums. Returns false if a result is NaN: taps
// of weight zero take part here, so it may be one that they spread.
bool RunTransposed(const Table& table, const Rows<kFloats>& rows, float* columns) {
  TransposeInput(table, rows, columns);
  const size_t samples = table.taps.first.size() * table.taps.channels;
  const size_t tap_step = table.taps.channels * kFloats;
  const float* weights = table.lane_weights.data();
  const int taps = table.block_taps;
  __m256 any_nan = _mm256_setzero_ps();
  for (size_t position = 0; position < samples; position += kFloats) {
    size_t offsets[kFloats];
    for (size_t i = 0; i < kFloats; ++i) offsets[i] = table.offsets[position + i] * kFloats;
    __m256 sums[kFloats] = {};
    const float* column = columns;
    for (int tap = 0; tap < taps; ++tap, column += tap_step, weights += kFloats) {
      for (size_t i = 0; i < kFloats; ++i) {
        sums[i] =
            AddProduct(sums[i], _mm256_set1_ps(weights[i]), _mm256_load_ps(column + offsets[i]));
      }
    }
    TransposeLanes(sums);
    TransposeLanes(sums + 4);
    __m256 results[kFloats];
    for (int i = 0; i < 4; ++i) {
      any_nan = _mm256_or_ps(any_nan, _mm256_cmp_ps(sums[i], sums[i + 4], _CMP_UNORD_Q));
      results[i] = _mm256_permute2f128_ps(sums[i], sums[i + 4], 0x20);
      results[i + 4] = _mm256_permute2f128_ps(sums[i], sums[i + 4], 0x31);
    }
    rows.Store(results, position, samples);
  }
  return _mm256_movemask_ps(any_nan) == 0;
}

}  // namespace

void HorizontalFloat(const Table& table, const Strip& strip, float* scratch) {
  const int channels = table.taps.channels;
  const bool is_general = table.form == Table::Form::kTransposed;
  if (is_general && (channels == 3 || channels == 4)) {
    for (int row = 0; row < strip.rows; row += 4) RunPixels(table, Rows<4>(strip, row));
    return;
  }
  // Transposing pays only if there are rows to fill the vectors, and each sample is used often.
  const bool is_dense =
      table.taps.first.size() * table.block_taps > 3 * static_cast<size_t>(table.taps.input_pixels);
  if (is_general && (channels > 1 || (is_dense && table.block_taps > 4 && strip.rows > 4))) {
    for (int row = 0; row < strip.rows; row += kFloats) {
      if (RunTransposed(table, Rows<kFloats>(strip, row), scratch)) continue;
      scalar::HorizontalReal(
          table, {strip.in + row, strip.out + row, std::min<int>(kFloats, strip.rows - row)});
    }
    return;
  }
  int row = 0;
  for (; row + 4 <= strip.rows; row += 4) RunRows(table, Rows<4>(strip, row));
  for (; row < strip.rows; ++row) RunRows(table, Rows<1>(strip, row));
}

}  // namespace halfpixel::internal::avx2
HP_END_AVX2
