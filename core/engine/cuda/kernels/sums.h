// One thread's sums along either axis, wherever the samples come from.
#pragma once

#include "core/engine/cuda/kernels/source.h"

namespace halfpixel::internal::cuda {

template <typename Sum, int kRows, int kColumns>
using Sums = Vector<Vector<Sum, kColumns>, kRows>;

template <typename Sum>
HP_DEVICE Sum StartOf(const DeviceProgram& program, const TiledAxis& axis) {
  if constexpr (std::is_integral_v<Sum>) {
    return axis.format.bias;
  } else {
    return program.zero;
  }
}

// One output pixel's taps on four rows. read(x) gives their samples at pixel x of the window.
template <typename Sum, int kTapsAtOnce, typename Reader>
HP_DEVICE Quad<Sum> SumHorizontally(const DeviceProgram& program, const Tile& tile, int x,
                                    const Reader& read) {
  const int output = tile.x.in_tables + x;
  const Window taps = ReadAt(TableOf(program, program.x_taps), output);
  const Sum* weight = TableAs<Sum>(program, program.x_weights) + output;
  const int weight_stride = program.x_table_length;
  const int first = taps.begin - tile.x.window.begin;

  Quad<Sum> sums;
  Unrolled<4>([&](int i) { sums[i] = StartOf<Sum>(program, program.x); });
  const auto add_tap = [&](int tap) {
    const Sum own = ReadAt(weight, 0);
    weight += tap + 1 < taps.size ? weight_stride : 0;
    const Quad<Sum> samples = read(first + tap);
    Unrolled<4>([&](int i) { AddProduct(sums[i], own, samples[i]); });
  };
  HP_UNROLL_BY(kTapsAtOnce)
  for (int tap = 0; tap < taps.size; ++tap) add_tap(tap);
  return sums;
}

// The entries of one of the tile's groups of output rows.
template <typename Sum>
class Group {
 public:
  HP_DEVICE Group(const DeviceProgram& program, const Tile& tile, int first_row)
      : origin_(tile.y.window.begin), last_(tile.y.window.size - 1) {
    // The size of a group is 1, 2 or 4.
    const int index = (tile.y.in_tables + first_row) >> (program.group_rows >> 1);
    const Window entries = ReadAt(TableOf(program, program.groups), index);
    rows_ = TableOf(program, program.entry_rows) + entries.begin;
    weights_ = TableAs<Quad<Sum>>(program, program.entry_weights) + entries.begin;
    size_ = entries.size;
  }

  HP_DEVICE int size() const { return size_; }
  HP_DEVICE Quad<Sum> Weights(int entry) const { return ReadAt(weights_, entry); }

  // In the tile's window. A copy's table runs past its last, shorter tile.
  HP_DEVICE int Row(int entry) const { return Min(ReadAt(rows_, entry) - origin_, last_); }

  // N entries from a multiple of N on, with one load.
  template <int N>
  HP_DEVICE Vector<int, N> Rows(int entry) const {
    if constexpr (N == 1) {
      return {Row(entry)};
    } else {
      auto rows = Read<Vector<int, N>>(rows_ + entry);
      Unrolled<N>([&](int k) { rows[k] = Min(rows[k] - origin_, last_); });
      return rows;
    }
  }

 private:
  const int32_t* rows_;
  const Quad<Sum>* weights_;
  int size_;
  int origin_;
  int last_;
};

template <typename Sum, int kRows, int kColumns>
HP_DEVICE Sums<Sum, kRows, kColumns> StartVerticalSums(const DeviceProgram& program) {
  Sums<Sum, kRows, kColumns> sums;
  const Sum start = StartOf<Sum>(program, program.y);
  Unrolled<kRows>([&](int r) { Unrolled<kColumns>([&](int i) { sums[r][i] = start; }); });
  return sums;
}

// load(row) gives a vector of kColumns samples of any type. The group's size must be a multiple of
// kAhead, the number of rows that are loaded before any is used.
template <int kRows, int kColumns, int kAhead, typename Sum, typename Loader>
HP_DEVICE Sums<Sum, kRows, kColumns> SumVertically(const DeviceProgram& program,
                                                   const Group<Sum>& group, const Loader& load) {
  auto sums = StartVerticalSums<Sum, kRows, kColumns>(program);
  [[maybe_unused]] const int shift = program.product_shift;
  HP_NO_UNROLL
  for (int entry = 0; entry < group.size(); entry += kAhead) {
    decltype(load(0)) rows[kAhead];
    const auto indices = group.template Rows<kAhead>(entry);
    Unrolled<kAhead>([&](int k) { rows[k] = load(indices[k]); });
    Unrolled<kAhead>([&](int k) {
      const Quad<Sum> weights = group.Weights(entry + k);
      Unrolled<kColumns>([&](int i) {
        const Sum sample = ToSum<Sum>(rows[k][i]);
        Unrolled<kRows>([&](int r) {
          if constexpr (std::is_integral_v<Sum>) {
            sums[r][i] += weights[r] * sample >> shift;
          } else {
            AddProduct(sums[r][i], weights[r], sample);
          }
        });
      });
    });
  }
  return sums;
}

// SumVertically for rows of 16 bytes with int16 weights. Interleaving two input rows lets one
// instruction apply two taps.
template <int kRows, typename Loader>
HP_DEVICE Sums<int32_t, kRows, 16> SumBytesVertically(const DeviceProgram& program,
                                                      const Group<int32_t>& group,
                                                      const Loader& load) {
  auto sums = StartVerticalSums<int32_t, kRows, 16>(program);
  HP_NO_UNROLL
  for (int entry = 0; entry < group.size(); entry += kRowsInFlight) {
    Quad<uint32_t> rows[kRowsInFlight];
    const auto indices = group.Rows<kRowsInFlight>(entry);
    Unrolled<kRowsInFlight>([&](int k) { rows[k] = load(indices[k]); });
    Unrolled<kRowsInFlight / 2>([&](int pair) {
      const int k = 2 * pair;
      const Quad<int32_t> upper = group.Weights(entry + k);
      const Quad<int32_t> lower = group.Weights(entry + k + 1);
      Unrolled<8>([&](int i) {
        const uint32_t samples =
            PermuteBytes(rows[k][i / 2], rows[k + 1][i / 2], i % 2 == 0 ? 0x5140 : 0x7362);
        Unrolled<kRows>([&](int r) {
          const uint32_t weights = PermuteBytes(upper[r], lower[r], 0x5410);
          sums[r][2 * i] = AddTwoProducts<0>(sums[r][2 * i], weights, samples);
          sums[r][2 * i + 1] = AddTwoProducts<2>(sums[r][2 * i + 1], weights, samples);
        });
      });
    });
  }
  return sums;
}

}  // namespace halfpixel::internal::cuda
