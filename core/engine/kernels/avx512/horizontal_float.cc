// Every form adds an output's taps in order, in one vector element, so the bits are scalar's.
// Masks leave out the taps of weight zero, which must not spread a NaN.
#include "core/engine/kernels/avx512/vectors.h"

HP_BEGIN_AVX512
namespace halfpixel::internal::avx512 {
namespace {

using Table = RealTable<float>;
constexpr ptrdiff_t kBlock = Table::kBlock;
static_assert(2 * kBlock == kFloats);

HP_INLINE __m512 AddProductWhere(__m512 sum, __mmask16 used, __m512 weights, __m512 samples) {
  return _mm512_mask_add_ps(sum, used, sum, _mm512_mul_ps(weights, samples));
}

HP_INLINE __mmask16 NotZero(__m512 weights) {
  return _mm512_cmp_ps_mask(weights, _mm512_setzero_ps(), _CMP_NEQ_UQ);
}

// Takes sixteen outputs' samples out of one load, when their windows are that close.
struct CloseWindows {
  HP_INLINE __m512 Load(const float* row) const {
    return _mm512_permutexvar_ps(indices, LoadMaskedFloats(row + offset, readable));
  }

  __m512i indices;
  ptrdiff_t offset;
  __mmask16 readable;
};

// Takes them out of one load for each lane.
struct FarWindows {
  HP_INLINE __m512 Load(const float* row) const {
    const __m512i lanes =
        LoadLanes(row + offsets[0], row + offsets[1], row + offsets[2], row + offsets[3]);
    return _mm512_permutevar_ps(_mm512_castsi512_ps(lanes), indices);
  }

  __m512i indices;
  ptrdiff_t offsets[kLanes];
};

template <int kRows, typename Windows>
HP_INLINE void SumWindows(const Windows& windows, const float* const* in, ptrdiff_t channels,
                          ptrdiff_t taps, const float* low_weights, const float* high_weights,
                          __m512* sums) {
  for (ptrdiff_t tap = 0; tap < taps; ++tap) {
    const __m512 weights =
        _mm512_castsi512_ps(LoadHalves(low_weights + tap * kBlock, high_weights + tap * kBlock));
    const __mmask16 used = NotZero(weights);
    for (int i = 0; i < kRows; ++i)
      sums[i] = AddProductWhere(sums[i], used, weights, windows.Load(in[i] + tap * channels));
  }
}

// Few, close taps: two blocks at a time. A last odd block fills both halves.
template <int kRows>
void RunWindows(const Table& table, const RowGroup<float, kRows> rows) {
  const ptrdiff_t channels = table.taps.channels;
  const ptrdiff_t samples = std::ssize(table.taps.first) * channels;
  const ptrdiff_t taps = table.block_taps;
  const int32_t* offsets = table.offsets.data();
  const Shuffle* shuffles = table.shuffles.data();
  const float* weights = table.lane_weights.data();
  for (ptrdiff_t low = 0; low < samples; low += kFloats) {
    const ptrdiff_t high = low + kBlock < samples ? low + kBlock : low;
    const int32_t* first = offsets + low / 4;
    const int32_t* second = offsets + high / 4;
    // The low bits of each element number a float, where the table numbers its bytes.
    const __m512i indices =
        _mm512_srli_epi32(LoadHalves(shuffles + low / 4, shuffles + high / 4), 2);
    const int32_t least = std::min({first[0], first[1], second[0], second[1]});
    const int32_t span = std::max({first[0], first[1], second[0], second[1]}) + 4 - least;
    __m512 sums[kRows] = {};
    if (span <= kFloats) {
      const __m128i starts = _mm_unpacklo_epi64(_mm_loadu_si64(first), _mm_loadu_si64(second));
      const __m512i distances = _mm512_permutexvar_epi32(
          LaneNumbers(), _mm512_castsi128_si512(_mm_sub_epi32(starts, _mm_set1_epi32(least))));
      SumWindows<kRows>(
          CloseWindows{_mm512_add_epi32(indices, distances), least, First<__mmask16>(span)},
          rows.in, channels, taps, weights + low * taps, weights + high * taps, sums);
    } else {
      SumWindows<kRows>(FarWindows{indices, {first[0], first[1], second[0], second[1]}}, rows.in,
                        channels, taps, weights + low * taps, weights + high * taps, sums);
    }
    for (int i = 0; i < kRows; ++i)
      StoreMasked(rows.out[i] + low, First<__mmask16>(samples - low), sums[i]);
  }
}

// Eight or more channels: a vector of one pixel's at a time.
template <int kRows>
void RunChannels(const Table& table, const RowGroup<float, kRows> rows) {
  const RowTaps<float>& taps = table.taps;
  const ptrdiff_t channels = taps.channels;
  for (size_t j = 0; j < taps.first.size(); ++j) {
    const float* weights = taps.weights + j * taps.stride;
    const ptrdiff_t window = (taps.first[j] - taps.origin) * channels;
    const int count = taps.count[j];
    for (ptrdiff_t channel = 0; channel < channels; channel += kFloats) {
      const auto wanted = First<__mmask16>(channels - channel);
      __m512 sums[kRows] = {};
      for (int tap = 0; tap < count; ++tap) {
        if (weights[tap] == 0) continue;
        const ptrdiff_t offset = window + tap * channels + channel;
        for (int i = 0; i < kRows; ++i) {
          sums[i] = AddProduct(sums[i], weights[tap], LoadFloats(rows.in[i] + offset, wanted));
        }
      }
      for (int i = 0; i < kRows; ++i)
        StoreMasked(rows.out[i] + j * channels + channel, wanted, sums[i]);
    }
  }
}

template <int kRows>
void RunRows(const Table& table, const RowGroup<float, kRows>& rows) {
  if (table.form == Table::Form::kPlain) return RunChannels(table, rows);
  RunWindows(table, rows);
}

// Leaves a column of eight rows for each input sample, and zeros after them.
void TransposeInput(const Table& table, const RowGroup<float, kBlock> rows, float* columns) {
  const size_t samples = static_cast<size_t>(table.taps.input_pixels) * table.taps.channels;
  const __m512i early = _mm512_setr_epi64(0, 8, 4, 12, 1, 9, 5, 13);
  const __m512i late = _mm512_setr_epi64(2, 10, 6, 14, 3, 11, 7, 15);
  for (size_t position = 0; position < samples; position += kBlock) {
    __m512i v[4];
    for (int i = 0; i < 4; ++i) v[i] = LoadHalves(rows.in[i] + position, rows.in[i + 4] + position);
    const __m512i low01 = _mm512_unpacklo_epi32(v[0], v[1]);
    const __m512i high01 = _mm512_unpackhi_epi32(v[0], v[1]);
    const __m512i low23 = _mm512_unpacklo_epi32(v[2], v[3]);
    const __m512i high23 = _mm512_unpackhi_epi32(v[2], v[3]);
    float* to = columns + position * kBlock;
    _mm512_store_si512(to, _mm512_permutex2var_epi64(low01, early, low23));
    _mm512_store_si512(to + kFloats, _mm512_permutex2var_epi64(high01, early, high23));
    _mm512_store_si512(to + 2 * kFloats, _mm512_permutex2var_epi64(low01, late, low23));
    _mm512_store_si512(to + 3 * kFloats, _mm512_permutex2var_epi64(high01, late, high23));
  }
  std::memset(columns + samples * kBlock, 0,
              (table.scratch_floats - samples * kBlock) * sizeof(float));
}

// Stores a block of each row, from four vectors that each hold two outputs of every row.
HP_INLINE void StoreBlock(const __m512* sums, float* const* out, ptrdiff_t position,
                          __mmask8 wanted) {
  const __m512i early = _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11);
  const __m512i late = _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15);
  // Lane i of these holds four outputs of row 2 * i, or of the row after it.
  const __m512 even[2] = {_mm512_shuffle_ps(sums[0], sums[1], 0x44),
                          _mm512_shuffle_ps(sums[2], sums[3], 0x44)};
  const __m512 odd[2] = {_mm512_shuffle_ps(sums[0], sums[1], 0xee),
                         _mm512_shuffle_ps(sums[2], sums[3], 0xee)};
  for (const int row : {0, 1, 4, 5}) {
    const __m512* lanes = row % 2 == 0 ? even : odd;
    const __m512 two_rows = _mm512_castpd_ps(_mm512_permutex2var_pd(
        _mm512_castps_pd(lanes[0]), row < 4 ? early : late, _mm512_castps_pd(lanes[1])));
    StoreMasked(out[row] + position, wanted, _mm512_castps512_ps256(two_rows));
    StoreMasked(out[row + 2] + position, wanted, _mm512_extractf32x8_ps(two_rows, 1));
  }
}

// Any taps. A vector interleaves two outputs' columns, so that their weights are one broadcast.
// Returns whether a result is NaN, which without kSkipsZeros may have come through a zero weight.
template <bool kSkipsZeros>
bool SumColumns(const Table& table, const RowGroup<float, kBlock> rows, const float* columns) {
  const ptrdiff_t samples = std::ssize(table.taps.first) * table.taps.channels;
  const ptrdiff_t tap_step = table.taps.channels * kBlock;
  const int32_t* first_taps = table.offsets.data();
  const float* weights = table.lane_weights.data();
  const int taps = table.block_taps;
  const __m512i interleave =
      _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  bool has_nan = false;
  for (ptrdiff_t position = 0; position < samples; position += kBlock) {
    ptrdiff_t offsets[kBlock];
    for (ptrdiff_t i = 0; i < kBlock; ++i) offsets[i] = first_taps[position + i] * kBlock;
    __m512 sums[4] = {};
    const float* column = columns;
    for (int tap = 0; tap < taps; ++tap, column += tap_step, weights += kBlock) {
      for (ptrdiff_t i = 0; i < 4; ++i) {
        double two_weights = 0;
        std::memcpy(&two_weights, weights + 2 * i, sizeof(two_weights));
        const __m512 factors = _mm512_castpd_ps(_mm512_set1_pd(two_weights));
        const __m512 two_columns = _mm512_permutex2var_ps(
            _mm512_castps256_ps512(_mm256_load_ps(column + offsets[2 * i])), interleave,
            _mm512_castps256_ps512(_mm256_load_ps(column + offsets[2 * i + 1])));
        sums[i] =
            AddProductWhere(sums[i], kSkipsZeros ? NotZero(factors) : First<__mmask16>(kFloats),
                            factors, two_columns);
      }
    }
    has_nan |= (_mm512_cmp_ps_mask(sums[0], sums[1], _CMP_UNORD_Q) |
                _mm512_cmp_ps_mask(sums[2], sums[3], _CMP_UNORD_Q)) != 0;
    StoreBlock(sums, rows.out, position, First<__mmask8>(samples - position));
  }
  return has_nan;
}

}  // namespace

void HorizontalFloat(const Table& table, const Strip& strip, float* scratch) {
  if (table.form == Table::Form::kTransposed) {
    for (int row = 0; row < strip.rows; row += kBlock) {
      const RowGroup<float, kBlock> rows(strip, row);
      TransposeInput(table, rows, scratch);
      if (SumColumns<false>(table, rows, scratch)) SumColumns<true>(table, rows, scratch);
    }
    return;
  }
  int row = 0;
  for (; row + 4 <= strip.rows; row += 4) RunRows<4>(table, {strip, row});
  for (; row < strip.rows; ++row) RunRows<1>(table, {strip, row});
}

}  // namespace halfpixel::internal::avx512
HP_END_AVX512
