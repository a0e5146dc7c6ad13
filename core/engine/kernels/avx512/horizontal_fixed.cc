// Four rows at a time, one in each lane, so that they share offsets, shuffles and weights.
#include "core/engine/kernels/avx512/fixed.h"

HP_BEGIN_AVX512
namespace halfpixel::internal::avx512 {
namespace {

using Rows = RowGroup<std::byte, kLanes>;
constexpr ptrdiff_t kUnits = FixedTable::kUnitsPerStep;
static_assert(kUnits == 4);

HP_INLINE __m512i Load(const Rows& rows, ptrdiff_t offset) {
  return LoadLanes(rows.in[0] + offset, rows.in[1] + offset, rows.in[2] + offset,
                   rows.in[3] + offset);
}

// A store may cover bytes of later outputs, which are then written again.
HP_INLINE void Store(__m512i lanes, const Rows& rows, ptrdiff_t offset, ptrdiff_t row_bytes) {
  const __m128i parts[kLanes] = {_mm512_castsi512_si128(lanes), _mm512_extracti32x4_epi32(lanes, 1),
                                 _mm512_extracti32x4_epi32(lanes, 2),
                                 _mm512_extracti32x4_epi32(lanes, 3)};
  const auto wanted = First<__mmask16>(row_bytes - offset);
  for (int i = 0; i < kLanes; ++i) StoreMasked(rows.out[i] + offset, wanted, parts[i]);
}

// Each of the next three sums a step's units, from `unit` on: four int32 in each lane.

template <typename Format>
class PixelSummer {
 public:
  explicit PixelSummer(const FixedTable& table)
      : first_pair_(LoadToAllLanes(&ShuffleFor<PairShuffle, kInBytes, 0>(table.channels))),
        second_pair_(LoadToAllLanes(&ShuffleFor<PairShuffle, kInBytes, 2>(table.channels))),
        offsets_(table.offsets.data()),
        weights_(table.weights.data()),
        pairs_(table.pairs),
        pair_bytes_(2 * table.channels * kInBytes) {}

  HP_INLINE void Sum(const Format& format, const Rows& rows, ptrdiff_t unit,
                     __m512i* totals) const {
    typename Format::Sum sums[kUnits] = {format.Start(), format.Start(), format.Start(),
                                         format.Start()};
    ptrdiff_t pair = 0;
    // A lane holds two pairs of uint8 pixels.
    for (; kInBytes == 1 && pair + 2 <= pairs_; pair += 2) Add<2>(rows, unit, pair, sums);
    for (; pair < pairs_; ++pair) Add<1>(rows, unit, pair, sums);
    for (ptrdiff_t i = 0; i < kUnits; ++i) totals[i] = sums[i].Total();
  }

 private:
  static constexpr int kInBytes = sizeof(typename Format::In);

  template <int kPairs>
  HP_INLINE void Add(const Rows& rows, ptrdiff_t unit, ptrdiff_t pair,
                     typename Format::Sum* sums) const {
    for (ptrdiff_t i = 0; i < kUnits; ++i) {
      const WeightPair* weights = weights_ + ((unit + i) * pairs_ + pair) * Format::kEntriesPerPair;
      const __m512i window = Load(rows, offsets_[unit + i] + pair * pair_bytes_);
      sums[i].Add(_mm512_shuffle_epi8(window, first_pair_), weights);
      if constexpr (kPairs == 2)
        sums[i].Add(_mm512_shuffle_epi8(window, second_pair_), weights + Format::kEntriesPerPair);
    }
  }

  __m512i first_pair_;
  __m512i second_pair_;
  const int32_t* offsets_;
  const WeightPair* weights_;
  ptrdiff_t pairs_;
  ptrdiff_t pair_bytes_;
};

template <typename Format>
class WindowSummer {
 public:
  explicit WindowSummer(const FixedTable& table)
      : offsets_(table.unit_offsets.data()),
        shuffles_(table.unit_shuffles.data()),
        weights_(table.lane_weights.data()),
        pairs_(table.pairs) {}

  HP_INLINE void Sum(const Format& format, const Rows& rows, ptrdiff_t unit,
                     __m512i* totals) const {
    constexpr int kEntries = Format::kEntriesPerPair;
    typename Format::Sum sums[kUnits] = {format.Start(), format.Start(), format.Start(),
                                         format.Start()};
    for (ptrdiff_t pair = 0; pair < pairs_; ++pair) {
      for (ptrdiff_t i = 0; i < kUnits; ++i) {
        const WeightPair* weights = weights_ + ((unit + i) * pairs_ + pair) * kEntries * 4;
        const __m512i window =
            Load(rows, offsets_[unit + i] + 2 * pair * int{sizeof(typename Format::In)});
        sums[i].Add(_mm512_shuffle_epi8(window, LoadToAllLanes(shuffles_ + unit + i)),
                    LoadToAllLanes(weights), LoadToAllLanes(weights + (kEntries - 1) * 4));
      }
    }
    for (ptrdiff_t i = 0; i < kUnits; ++i) totals[i] = sums[i].Total();
  }

 private:
  const int32_t* offsets_;
  const Shuffle* shuffles_;
  const WeightPair* weights_;
  ptrdiff_t pairs_;
};

template <typename Format>
class DotSummer {
 public:
  explicit DotSummer(const FixedTable& table)
      : offsets_(table.offsets.data()),
        weights_((Format::kWide ? table.lane_weights : table.weights).data()),
        pairs_(table.pairs) {}

  HP_INLINE void Sum(const Format& format, const Rows& rows, ptrdiff_t unit,
                     __m512i* totals) const {
#pragma GCC unroll 1
    for (ptrdiff_t i = 0; i < kUnits; ++i)
      totals[i] = _mm512_add_epi32(SumPixels(rows, 4 * (unit + i)), format.bias);
  }

 private:
  static constexpr int kInBytes = sizeof(typename Format::In);

  HP_INLINE __m512i SumPixels(const Rows& rows, ptrdiff_t pixel) const {
    typename Format::Sum sums[4] = {};
    ptrdiff_t pair = 0;
    // A lane holds two eights of uint8 taps.
    for (; kInBytes == 1 && pair + 8 <= pairs_; pair += 8) Add<2>(rows, pixel, pair, sums);
    for (; pair < pairs_; pair += 4) Add<1>(rows, pixel, pair, sums);
    const __m512i first = AddHalves(sums[0].Total(), sums[1].Total());
    const __m512i second = AddHalves(sums[2].Total(), sums[3].Total());
    return _mm512_add_epi32(_mm512_unpacklo_epi64(first, second),
                            _mm512_unpackhi_epi64(first, second));
  }

  // In each lane: a0 + a2, b0 + b2, a1 + a3, b1 + b3.
  HP_INLINE static __m512i AddHalves(__m512i a, __m512i b) {
    return _mm512_add_epi32(_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
  }

  template <int kEights>
  HP_INLINE void Add(const Rows& rows, ptrdiff_t pixel, ptrdiff_t pair,
                     typename Format::Sum* sums) const {
    constexpr int kEntries = Format::kEntriesPerPair;
    const __m512i zero = _mm512_setzero_si512();
    for (ptrdiff_t i = 0; i < 4; ++i) {
      const WeightPair* weights = weights_ + ((pixel + i) * pairs_ + pair) * kEntries;
      const __m512i window = Load(rows, offsets_[pixel + i] + 2 * pair * kInBytes);
      for (int eight = 0; eight < kEights; ++eight, weights += 4 * kEntries) {
        const __m512i samples = kInBytes == 2 ? window
                                : eight == 0  ? _mm512_unpacklo_epi8(window, zero)
                                              : _mm512_unpackhi_epi8(window, zero);
        sums[i].Add(samples, LoadToAllLanes(weights), LoadToAllLanes(weights + (kEntries - 1) * 4));
      }
    }
  }

  const int32_t* offsets_;
  const WeightPair* weights_;
  ptrdiff_t pairs_;
};

template <typename Format, typename Summer>
void RunUnits(const FixedTable& table, const Rows rows, ptrdiff_t unit) {
  constexpr int kOutBytes = sizeof(typename Format::Out);
  const Format format(table.format);
  const Summer summer(table);
  const __m512i compact =
      LoadToAllLanes(&ShuffleFor<CompactShuffle, kOutBytes>(UnitSamples(table)));
  const ptrdiff_t unit_bytes = UnitSamples(table) * kOutBytes;
  const ptrdiff_t row_bytes = ptrdiff_t{table.pixels} * table.channels * kOutBytes;
  for (; unit * unit_bytes < row_bytes; unit += kUnits) {
    __m512i totals[kUnits];
    summer.Sum(format, rows, unit, totals);
    __m512i lanes[2] = {format.End(totals[0], totals[1]), format.End(totals[2], totals[3])};
    if constexpr (kOutBytes == 1) lanes[0] = _mm512_packus_epi16(lanes[0], lanes[1]);
    for (int i = 0; i < kOutBytes; ++i)
      Store(_mm512_shuffle_epi8(lanes[i], compact), rows, (unit + 2 * i) * unit_bytes, row_bytes);
  }
}

// Many channels: eight of one pixel at a time.
template <typename Format>
void RunChannels(const FixedTable& table, const Rows rows) {
  constexpr int kInBytes = sizeof(typename Format::In);
  constexpr int kOutBytes = sizeof(typename Format::Out);
  const Format format(table.format);
  const ptrdiff_t channels = table.channels;
  const ptrdiff_t row_bytes = table.pixels * channels * kOutBytes;
  for (ptrdiff_t pixel = 0; pixel < table.pixels; ++pixel) {
    for (ptrdiff_t channel = 0; channel < channels; channel += 8) {
      const WeightPair* weights = table.weights.data() + pixel * table.entries();
      ptrdiff_t offset = table.offsets[pixel] + channel * kInBytes;
      typename Format::Sum sums[2] = {format.Start(), format.Start()};
      for (int pair = 0; pair < table.pairs; ++pair) {
        __m512i first = Load(rows, offset);
        __m512i second = Load(rows, offset + channels * kInBytes);
        if constexpr (kInBytes == 1) {
          first = _mm512_unpacklo_epi8(first, second);
          sums[0].Add(_mm512_unpacklo_epi8(first, _mm512_setzero_si512()), weights);
          sums[1].Add(_mm512_unpackhi_epi8(first, _mm512_setzero_si512()), weights);
        } else {
          sums[0].Add(_mm512_unpacklo_epi16(first, second), weights);
          sums[1].Add(_mm512_unpackhi_epi16(first, second), weights);
        }
        offset += 2 * channels * kInBytes;
        weights += Format::kEntriesPerPair;
      }
      __m512i lanes = format.End(sums[0].Total(), sums[1].Total());
      if constexpr (kOutBytes == 1) lanes = _mm512_packus_epi16(lanes, lanes);
      Store(lanes, rows, (pixel * channels + channel) * kOutBytes, row_bytes);
    }
  }
}

template <typename Format>
struct HorizontalFixedKernel {
  static void Run(const FixedFormat& /*format*/, const FixedTable& table, const Strip& strip,
                  ptrdiff_t first_unit) {
    for (int row = 0; row < strip.rows; row += kLanes) RunRows(table, Rows(strip, row), first_unit);
  }

  static void RunRows(const FixedTable& table, const Rows& rows, ptrdiff_t first_unit) {
    switch (table.form) {
      case FixedTable::Form::kPixels:
        return RunUnits<Format, PixelSummer<Format>>(table, rows, first_unit);
      case FixedTable::Form::kWindows:
        return RunUnits<Format, WindowSummer<Format>>(table, rows, first_unit);
      case FixedTable::Form::kDots:
        return RunUnits<Format, DotSummer<Format>>(table, rows, first_unit);
      case FixedTable::Form::kChannels:
        return RunChannels<Format>(table, rows);
    }
  }
};

}  // namespace

void HorizontalFixed(const FixedTable& table, const Strip& strip) {
  RunFixed<PlainFixed, HorizontalFixedKernel>(table.format, table, strip, 0);
}

void HorizontalFixedVnni(const FixedTable& table, const Strip& strip) {
  FinishHorizontalFixed(table, strip, 0);
}

void FinishHorizontalFixed(const FixedTable& table, const Strip& strip, ptrdiff_t first_unit) {
  RunFixed<VnniFixed, HorizontalFixedKernel>(table.format, table, strip, first_unit);
}

}  // namespace halfpixel::internal::avx512
HP_END_AVX512
