// A vector holds a step's four units of one row, which one byte permute takes from one load. That
// goes on while the units are close together and clear of the row's end; lanes do the rest.
#include "core/engine/kernels/avx512/fixed.h"

HP_BEGIN_AVX512
namespace halfpixel::internal::avx512 {
namespace {

using Permutation = std::array<uint8_t, kBytes>;
static_assert(FixedTable::kUnitsPerStep == kLanes);

HP_INLINE __m512i PermuteBytes(__m512i bytes, __m512i indices) {
  __m512i result;
  asm("vpermb %2, %1, %0" : "=v"(result) : "v"(indices), "vm"(bytes));
  return result;
}

// Pairs of taps as int16, from the 64 bytes at `from`.
template <typename In>
HP_INLINE __m512i LoadPairs(const std::byte* from, __m512i indices) {
  if constexpr (sizeof(In) == 2) return PermuteBytes(_mm512_loadu_si512(from), indices);
  constexpr __mmask64 kLowBytes = 0x5555555555555555;
  __m512i result;
  asm("vpermb %2, %1, %0%{%3%}%{z%}"
      : "=v"(result)
      : "v"(indices), "v"(_mm512_loadu_si512(from)), "Yk"(kLowBytes));
  return result;
}

// Packing leaves one unit of several rows in each lane. This brings each row's samples together.
constexpr Permutation RowsTogether(int unit_samples, int sample_bytes) {
  Permutation indices{};
  const int row_bytes = kLaneBytes * sample_bytes;
  const int unit_bytes = unit_samples * sample_bytes;
  for (int i = 0; i < kBytes; ++i) {
    const int unit = i % row_bytes / unit_bytes % kLanes;
    indices[i] = unit * kLaneBytes + i / row_bytes * 4 * sample_bytes + i % row_bytes % unit_bytes;
  }
  return indices;
}

// The next two give a step's shuffles and one entry of its weights, a unit in each lane.

template <int kInBytes>
class PixelUnits {
 public:
  explicit PixelUnits(const FixedTable& table)
      : offsets(table.offsets.data()),
        window_bytes(2 * table.channels * kInBytes),
        shuffle_(&ShuffleFor<PairShuffle, kInBytes, 0>(table.channels)),
        weights_(table.weights.data()),
        entries_(table.entries()) {}

  HP_INLINE __m512i Shuffles(ptrdiff_t /*unit*/) const { return LoadToAllLanes(shuffle_); }

  HP_INLINE __m512i Weights(ptrdiff_t unit, ptrdiff_t entry) const {
    const WeightPair* first = weights_ + unit * entries_ + entry;
    __m512i lanes = Broadcast(first);
    for (int i = 1; i < kLanes; ++i)
      lanes = _mm512_mask_set1_epi32(lanes, 0xf << (4 * i), BitsOf(first + i * entries_));
    return lanes;
  }

  const int32_t* offsets;
  int window_bytes;

 private:
  const Shuffle* shuffle_;
  const WeightPair* weights_;
  ptrdiff_t entries_;
};

class WindowUnits {
 public:
  explicit WindowUnits(const FixedTable& table)
      : offsets(table.unit_offsets.data()),
        shuffles_(table.unit_shuffles.data()),
        weights_(table.lane_weights.data()),
        stride_(4 * table.entries()) {}

  HP_INLINE __m512i Shuffles(ptrdiff_t unit) const { return _mm512_loadu_si512(shuffles_ + unit); }

  HP_INLINE __m512i Weights(ptrdiff_t unit, ptrdiff_t entry) const {
    const WeightPair* first = weights_ + unit * stride_ + 4 * entry;
    return LoadLanes(first, first + stride_, first + 2 * stride_, first + 3 * stride_);
  }

  const int32_t* offsets;
  int window_bytes = kLaneBytes;

 private:
  const Shuffle* shuffles_;
  const WeightPair* weights_;
  ptrdiff_t stride_;
};

// Ends four rows' sums, and stores sixteen samples in each; those past the step's are junk.
template <typename Format>
HP_INLINE void StoreRows(const Format& format, const typename Format::Sum* sums, __m512i together,
                         std::byte* const* out, ptrdiff_t offset) {
  const __m512i first = format.End(sums[0].Total(), sums[1].Total());
  const __m512i second = format.End(sums[2].Total(), sums[3].Total());
  if constexpr (sizeof(typename Format::Out) == 2) {
    StoreHalves(out[0] + offset, out[1] + offset, PermuteBytes(first, together));
    StoreHalves(out[2] + offset, out[3] + offset, PermuteBytes(second, together));
  } else {
    const __m512i bytes = PermuteBytes(_mm512_packus_epi16(first, second), together);
    Store16(out[0] + offset, _mm512_castsi512_si128(bytes));
    Store16(out[1] + offset, _mm512_extracti32x4_epi32(bytes, 1));
    Store16(out[2] + offset, _mm512_extracti32x4_epi32(bytes, 2));
    Store16(out[3] + offset, _mm512_extracti32x4_epi32(bytes, 3));
  }
}

// Returns the first unit that it left undone.
template <typename Format, typename Units, int kRows>
ptrdiff_t RunSteps(const FixedTable& table, const RowGroup<std::byte, kRows> rows) {
  using In = typename Format::In;
  constexpr int kOutBytes = sizeof(typename Format::Out);
  constexpr int kEntries = Format::kEntriesPerPair;
  const Format format(table.format);
  const Units units(table);
  const __m512i together =
      _mm512_loadu_si512(&ShuffleFor<RowsTogether, kOutBytes>(UnitSamples(table)));
  const __m512i low_byte_of_lane = _mm512_mullo_epi32(LaneNumbers(), _mm512_set1_epi8(4));
  const __m128i reach = _mm_set1_epi32(kBytes - units.window_bytes);
  const ptrdiff_t pairs = table.pairs;
  const ptrdiff_t pair_bytes = 2 * table.channels * ptrdiff_t{sizeof(In)};
  const ptrdiff_t unit_bytes = UnitSamples(table) * kOutBytes;
  const ptrdiff_t last_store = (ptrdiff_t{table.pixels} * table.channels - 16) * kOutBytes;
  const ptrdiff_t last_start = table.offsets.back() + static_cast<ptrdiff_t>(table.slack_bytes) -
                               kBytes - (pairs - 1) * pair_bytes;
  ptrdiff_t unit = 0;
  for (; unit * unit_bytes <= last_store; unit += kLanes) {
    const int32_t start = units.offsets[unit];
    const __m128i distances = _mm_sub_epi32(Load16(units.offsets + unit), _mm_set1_epi32(start));
    if (start > last_start || _mm_cmpgt_epu32_mask(distances, reach) != 0) break;
    const __m512i indices = _mm512_add_epi8(
        units.Shuffles(unit), PermuteBytes(_mm512_castsi128_si512(distances), low_byte_of_lane));
    typename Format::Sum sums[kRows];
    for (auto& sum : sums) sum = format.Start();
    for (ptrdiff_t pair = 0; pair < pairs; ++pair) {
      const __m512i first_entry = units.Weights(unit, pair * kEntries);
      const __m512i last_entry = units.Weights(unit, pair * kEntries + kEntries - 1);
      for (int i = 0; i < kRows; ++i) {
        sums[i].Add(LoadPairs<In>(rows.in[i] + start + pair * pair_bytes, indices), first_entry,
                    last_entry);
      }
    }
    for (int i = 0; i < kRows; i += 4)
      StoreRows(format, sums + i, together, rows.out + i, unit * unit_bytes);
  }
  return unit;
}

template <typename Format>
struct PermutingKernel {
  template <typename Units>
  static ptrdiff_t RunStrip(const FixedTable& table, const Strip& strip) {
    ptrdiff_t done = 0;  // The same for every row.
    for (int row = 0; row < strip.rows; row += 8) {
      done = strip.rows - row > 4 ? RunSteps<Format, Units, 8>(table, {strip, row})
                                  : RunSteps<Format, Units, 4>(table, {strip, row});
    }
    return done;
  }

  static void Run(const FixedFormat& /*format*/, const FixedTable& table, const Strip& strip) {
    ptrdiff_t done = 0;
    if (table.form == FixedTable::Form::kPixels) {
      done = RunStrip<PixelUnits<sizeof(typename Format::In)>>(table, strip);
    } else if (table.form == FixedTable::Form::kWindows) {
      done = RunStrip<WindowUnits>(table, strip);
    }
    FinishHorizontalFixed(table, strip, done);
  }
};

}  // namespace

void HorizontalFixedVbmi(const FixedTable& table, const Strip& strip) {
  RunFixed<VnniFixed, PermutingKernel>(table.format, table, strip);
}

}  // namespace halfpixel::internal::avx512
HP_END_AVX512
