// One row at a time, with a step's four units as independent sums.
#include "core/engine/kernels/neon/vectors.h"

namespace halfpixel::internal::neon {
namespace {

constexpr ptrdiff_t kUnits = FixedTable::kUnitsPerStep;
static_assert(kUnits == 4);

// Takes two pixels as int16, one into each half.
constexpr Shuffle HalvesShuffle(int channels, int sample_bytes) {
  Shuffle shuffle{};
  for (int byte = 0; byte < kLaneBytes; ++byte) {
    const int channel = byte % 8 / 2;
    const bool used = channel < channels && byte % 2 < sample_bytes;
    shuffle[byte] = used ? (byte / 8 * channels + channel) * sample_bytes + byte % 2 : kZeroByte;
  }
  return shuffle;
}

// Stores the vector, or as much of it as fits before `end`.
template <typename Vector>
HP_INLINE void StoreBefore(std::byte* to, const std::byte* end, Vector value) {
  if (end - to >= static_cast<ptrdiff_t>(sizeof(value))) [[likely]] {
    std::memcpy(to, &value, sizeof(value));
  } else if (to < end) {
    const Vector spilled = value;
    std::memcpy(to, &spilled, end - to);
  }
}

HP_INLINE int16x8_t LoadShuffled(const std::byte* from, uint8x16_t shuffle) {
  return vreinterpretq_s16_u8(vqtbl1q_u8(Load16(from), shuffle));
}

// Each of the next three sums a step's units, from `unit` on: four int32 each.

template <typename Format>
class PixelSummer {
 public:
  explicit PixelSummer(const FixedTable& table)
      : shuffle_(Load16(&ShuffleFor<HalvesShuffle, kInBytes>(table.channels))),
        offsets_(table.offsets.data()),
        weights_(table.weights.data()),
        pairs_(table.pairs),
        pair_bytes_(2 * table.channels * kInBytes) {}

  HP_INLINE void Sum(const Format& format, const std::byte* row, ptrdiff_t unit,
                     int32x4_t* totals) const {
    typename Format::Sum sums[kUnits] = {format.Start(), format.Start(), format.Start(),
                                         format.Start()};
    for (ptrdiff_t pair = 0; pair < pairs_; ++pair, row += pair_bytes_) {
      for (ptrdiff_t i = 0; i < kUnits; ++i) {
        const int16x4_t entries =
            Format::LoadEntries(weights_ + ((unit + i) * pairs_ + pair) * Format::kEntriesPerPair);
        const int16x8_t pixels = LoadShuffled(row + offsets_[unit + i], shuffle_);
        sums[i].template AddByLane<0, 0>(pixels, entries);
        sums[i].template AddByLane<1, 1>(pixels, entries);
      }
    }
    for (ptrdiff_t i = 0; i < kUnits; ++i) totals[i] = sums[i].Total();
  }

 private:
  static constexpr int kInBytes = sizeof(typename Format::In);

  uint8x16_t shuffle_;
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

  HP_INLINE void Sum(const Format& format, const std::byte* row, ptrdiff_t unit,
                     int32x4_t* totals) const {
    // A pixel's even and odd taps are summed side by side, and joined at the end.
    typename Format::Sum sums[kUnits][2] = {};
    for (ptrdiff_t pair = 0; pair < pairs_; ++pair, row += 2 * sizeof(typename Format::In)) {
      for (ptrdiff_t i = 0; i < kUnits; ++i) {
        const WeightPair* weights =
            weights_ + ((unit + i) * pairs_ + pair) * Format::kEntriesPerPair * 4;
        const int16x8_t taps = LoadShuffled(row + offsets_[unit + i], Load16(shuffles_ + unit + i));
        sums[i][0].template AddEach<0>(taps, weights);
        sums[i][1].template AddEach<1>(taps, weights);
      }
    }
    for (ptrdiff_t i = 0; i < kUnits; ++i)
      totals[i] = vaddq_s32(vpaddq_s32(sums[i][0].Total(), sums[i][1].Total()), format.bias);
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

  HP_INLINE void Sum(const Format& format, const std::byte* row, ptrdiff_t unit,
                     int32x4_t* totals) const {
    for (ptrdiff_t i = 0; i < kUnits; ++i)
      totals[i] = vaddq_s32(SumPixels(row, 4 * (unit + i)), format.bias);
  }

 private:
  using In = typename Format::In;

  HP_INLINE int32x4_t SumPixels(const std::byte* row, ptrdiff_t pixel) const {
    typename Format::Sum sums[4] = {};
    for (ptrdiff_t pair = 0; pair < pairs_; pair += 4, row += 8 * sizeof(In)) {
      for (ptrdiff_t i = 0; i < 4; ++i) {
        const WeightPair* weights =
            weights_ + ((pixel + i) * pairs_ + pair) * Format::kEntriesPerPair;
        const int16x8_t taps = LoadWords<In>(row + offsets_[pixel + i]);
        sums[i].template AddEach<0>(taps, weights);
        sums[i].template AddEach<1>(taps, weights);
      }
    }
    return vpaddq_s32(vpaddq_s32(sums[0].Total(), sums[1].Total()),
                      vpaddq_s32(sums[2].Total(), sums[3].Total()));
  }

  const int32_t* offsets_;
  const WeightPair* weights_;
  ptrdiff_t pairs_;
};

// Here and below, a store may cover bytes of later outputs, which are then written again.
template <typename Format, typename Summer>
void RunUnits(const FixedTable& table, const std::byte* in, std::byte* out) {
  constexpr int kOutBytes = sizeof(typename Format::Out);
  const Format format(table.format);
  const Summer summer(table);
  const uint8x16_t compact = Load16(&ShuffleFor<CompactShuffle, kOutBytes>(UnitSamples(table)));
  const ptrdiff_t unit_bytes = UnitSamples(table) * kOutBytes;
  const ptrdiff_t row_bytes = ptrdiff_t{table.pixels} * table.channels * kOutBytes;
  const auto store = [&](ptrdiff_t unit, uint8x16_t units) {
    StoreBefore(out + unit * unit_bytes, out + row_bytes, vqtbl1q_u8(units, compact));
  };
  for (ptrdiff_t unit = 0; unit * unit_bytes < row_bytes; unit += kUnits) {
    int32x4_t totals[kUnits];
    summer.Sum(format, in, unit, totals);
    const int16x8_t first = format.ToWords(totals[0], totals[1]);
    const int16x8_t second = format.ToWords(totals[2], totals[3]);
    if constexpr (kOutBytes == 1) {
      store(unit, Format::ToBytes(first, second));
    } else {
      store(unit, vreinterpretq_u8_s16(first));
      store(unit + 2, vreinterpretq_u8_s16(second));
    }
  }
}

// Many channels: eight of one pixel at a time.
template <typename Format>
void RunChannels(const FixedTable& table, const std::byte* in, std::byte* out) {
  using In = typename Format::In;
  constexpr int kOutBytes = sizeof(typename Format::Out);
  const Format format(table.format);
  const ptrdiff_t channels = table.channels;
  const std::byte* end = out + table.pixels * channels * kOutBytes;
  for (ptrdiff_t pixel = 0; pixel < table.pixels; ++pixel) {
    for (ptrdiff_t channel = 0; channel < channels; channel += 8) {
      const WeightPair* weights = table.weights.data() + pixel * table.entries();
      const In* taps = reinterpret_cast<const In*>(in + table.offsets[pixel]) + channel;
      typename Format::Sum sums[2] = {format.Start(), format.Start()};
      for (int pair = 0; pair < table.pairs; ++pair, taps += 2 * channels) {
        const int16x4_t entries = Format::LoadEntries(weights + pair * Format::kEntriesPerPair);
        Format::template AddTap<0>(LoadWords<In>(taps), entries, sums);
        Format::template AddTap<1>(LoadWords<In>(taps + channels), entries, sums);
      }
      const int16x8_t words = format.ToWords(sums[0].Total(), sums[1].Total());
      std::byte* to = out + (pixel * channels + channel) * kOutBytes;
      if constexpr (kOutBytes == 1) {
        StoreBefore(to, end, vget_low_u8(Format::ToBytes(words, words)));
      } else {
        StoreBefore(to, end, words);
      }
    }
  }
}

template <typename Format>
struct HorizontalFixedKernel {
  static auto Choose(FixedTable::Form form) -> decltype(&RunChannels<Format>) {
    switch (form) {
      case FixedTable::Form::kPixels:
        return RunUnits<Format, PixelSummer<Format>>;
      case FixedTable::Form::kWindows:
        return RunUnits<Format, WindowSummer<Format>>;
      case FixedTable::Form::kDots:
        return RunUnits<Format, DotSummer<Format>>;
      default:
        return RunChannels<Format>;
    }
  }

  static void Run(const FixedFormat& /*format*/, const FixedTable& table, const Strip& strip) {
    const auto run = Choose(table.form);
    for (int row = 0; row < strip.rows; ++row) run(table, strip.in[row], strip.out[row]);
  }
};

}  // namespace

void HorizontalFixed(const FixedTable& table, const Strip& strip) {
  RunFixed<Fixed, HorizontalFixedKernel>(table.format, table, strip);
}

}  // namespace halfpixel::internal::neon
