// Linear resizing of float32 to dense rows, where an output has so few taps that finding it in the
// general way would cost more than its sums. As a kernel of its own, it needs few registers.
#pragma once

#include "core/engine/cuda/kernels/source.h"

namespace halfpixel::internal::cuda {

HP_DEVICE float SumOfTwo(float first_weight, float first, float second_weight, float second) {
  float sum = 0;
  AddProduct(sum, first_weight, first);
  AddProduct(sum, second_weight, second);
  return sum;
}

// A thread does a run of rows in one column, whose taps it finds once.
template <bool kBlends>
HP_DEVICE void SumTwoTaps(const DeviceProgram& program, const Tile& tile, const float* corner,
                          const BlendTap<float>* blend, float* between, int thread) {
  constexpr int kRun = 16;
  const int rows = tile.y.window.size;
  const int pitch = program.pitch;
  const int64_t stride = program.y.input_stride;
  const int64_t pixel = program.channels;
  const auto near = kBlends ? Load<BlendTap<float>>(blend) : BlendTap<float>{};
  const auto far = kBlends ? Load<BlendTap<float>>(blend + 1) : BlendTap<float>{};
  const auto sample_at = [&](const float* address) {
    if constexpr (!kBlends) return Read<float>(address);
    const auto* bytes = reinterpret_cast<const std::byte*>(address);
    return SumOfTwo(near.weight, Read<float>(bytes + near.offset_bytes), far.weight,
                    Read<float>(bytes + far.offset_bytes));
  };
  ForEachCell(thread, CeilDivide(rows, kRun), tile.first_across, [&](int run, int index) {
    const Division place = tile.channels.Divide(index);
    const int output = tile.x.in_tables + place.quotient;
    const Window taps = ReadAt(TableOf(program, program.x_taps), output);
    const float* weights = TableAs<float>(program, program.x_weights) + output;
    const float left_weight = ReadAt(weights, 0);
    const float right_weight = ReadAt(weights, program.x_table_length);
    const float* top = corner + (taps.begin - tile.x.window.begin) * pixel + place.remainder;
    const int64_t to_right = taps.size > 1 ? pixel : 0;
    HP_NO_UNROLL
    for (int row = kRun * run; row < Min(kRun * run + kRun, rows); row += 4) {
      Quad<float> sums;
      Unrolled<4>([&](int r) {
        const float* left = top + Min(row + r, rows - 1) * stride;
        sums[r] = SumOfTwo(left_weight, sample_at(left), right_weight, sample_at(left + to_right));
      });
      Unrolled<4>([&](int r) {
        if (row + r < rows) between[(row + r) * pitch + index] = sums[r];
      });
    }
  });
}

HP_DEVICE Tile LocateTwoTapTile(const DeviceProgram& program, const Job& job, uint32_t block) {
  Tile tile = LocateTile(program, block);
  tile.stores_vectors = CanStoreVectors(program, tile, job.output, 4);
  tile.first_across = Divisor::Of(tile.output_samples());
  tile.second_across = Divisor::Of(tile.output_samples() / (tile.stores_vectors ? 4 : 1));
  return tile;
}

HP_DEVICE void FirstPassOfTwoTaps(const DeviceProgram& program, const Job& job, const Tile& tile,
                                  std::byte* shared, int thread) {
  const float* corner = reinterpret_cast<const float*>(job.input) + tile.input_offset;
  const auto* blend = reinterpret_cast<const BlendTap<float>*>(shared);
  auto* between = reinterpret_cast<float*>(shared + program.blend_bytes);
  program.blend_taps > 0 ? SumTwoTaps<true>(program, tile, corner, blend, between, thread)
                         : SumTwoTaps<false>(program, tile, corner, blend, between, thread);
}

// The threads pass over the tile's runs of N outputs in order, from the start of a cache line. So
// where its rows adjoin, a warp writes whole lines whatever the width.
template <int N>
HP_DEVICE void WriteTwoTaps(const DeviceProgram& program, const Tile& tile, const float* between,
                            float* corner, int thread) {
  using Run = Vector<float, N>;
  constexpr int kAhead = 2;
  constexpr int kLineBytes = 128;
  const Divisor across = tile.second_across;
  const int runs = tile.y.outputs * across.value;
  const int64_t stride = program.y.output_stride;
  const RowPair* pairs = TableOf(program, program.row_pairs) + tile.y.in_tables;
  const auto write = [&](int first, auto count) {
    constexpr int kCount = decltype(count)::value;
    Division places[kCount];
    Run sums[kCount];
    Unrolled<kCount>([&](int k) {
      places[k] = across.Divide(first + k * kBlockThreads);
      const RowPair pair = ReadAt(pairs, places[k].quotient);
      const float* column = between + N * places[k].remainder;
      const auto upper = Load<Run>(column + pair.offsets[0]);
      const auto lower = Load<Run>(column + pair.offsets[1]);
      Unrolled<N>([&](int i) {
        sums[k][i] = SumOfTwo(pair.weights[0], upper[i], pair.weights[1], lower[i]);
      });
    });
    Unrolled<kCount>([&](int k) {
      Write(corner + places[k].quotient * stride + N * places[k].remainder, sums[k]);
    });
  };
  const auto lead = reinterpret_cast<uintptr_t>(corner) % kLineBytes / sizeof(Run);
  int run = thread - static_cast<int>(lead);
  if (run < 0) run += kBlockThreads;
  HP_NO_UNROLL
  for (; run + (kAhead - 1) * kBlockThreads < runs; run += kAhead * kBlockThreads) {
    write(run, std::integral_constant<int, kAhead>());
  }
  HP_NO_UNROLL
  for (; run < runs; run += kBlockThreads) write(run, std::integral_constant<int, 1>());
}

HP_DEVICE void SecondPassOfTwoTaps(const DeviceProgram& program, const Job& job, const Tile& tile,
                                   const std::byte* shared, int thread) {
  const auto* between = reinterpret_cast<const float*>(shared + program.blend_bytes);
  float* corner = reinterpret_cast<float*>(job.output) + tile.output_offset;
  tile.stores_vectors ? WriteTwoTaps<4>(program, tile, between, corner, thread)
                      : WriteTwoTaps<1>(program, tile, between, corner, thread);
}

}  // namespace halfpixel::internal::cuda
