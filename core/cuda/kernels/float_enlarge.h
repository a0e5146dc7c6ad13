// Shorter forms of the two passes for enlarging float32, where an output has so few taps that
// finding it would otherwise cost more than its sums.
#pragma once

#include "core/cuda/kernels/sums.h"

namespace halfpixel::internal::cuda {

HP_DEVICE bool HasPlainFloats(const DeviceProgram& program) {
  return program.sample == DType::kFloat32 && !program.premultiply;
}

HP_DEVICE bool ReadsTwoFloatTaps(const DeviceProgram& program) {
  return HasPlainFloats(program) && program.most_x_taps == 2 && program.blend_taps <= 2;
}

HP_DEVICE bool WritesPlainFloats(const DeviceProgram& program) {
  return HasPlainFloats(program) && program.dense_rows && program.gains.offset == 0;
}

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

HP_DEVICE void FirstPassOfTwoTaps(const DeviceProgram& program, const Tile& tile,
                                  const std::byte* input, const BlendTap<float>* blend,
                                  float* between, int thread) {
  const float* corner = reinterpret_cast<const float*>(input) + tile.input_offset;
  program.blend_taps > 0 ? SumTwoTaps<true>(program, tile, corner, blend, between, thread)
                         : SumTwoTaps<false>(program, tile, corner, blend, between, thread);
}

template <bool kVectors>
HP_DEVICE void WriteFloatRows(const DeviceProgram& program, const Tile& tile, const float* between,
                              float* corner, int thread) {
  const int height = tile.y.outputs;
  const int size = program.group_rows;
  const int pitch = program.pitch;
  const int samples = tile.output_samples();
  const Divisor across = tile.second_across;
  const int64_t stride = program.y.output_stride;
  ForEachCell(thread, CeilDivide(height, size), across, [&](int index, int cell) {
    const int row = index * size;
    const Group<float> group(program, tile, row);
    const auto sums = SumVertically<kThreadRows, 4, 1>(program, group, [&](int y) {
      if constexpr (kVectors) return Load<Quad<float>>(between + y * pitch + 4 * cell);
      Quad<float> values;
      Unrolled<4>([&](int i) {
        values[i] = between[y * pitch + Min(cell + i * across.value, samples - 1)];
      });
      return values;
    });
    const int rows = Min(size, height - row);
    Unrolled<kThreadRows>([&](int r) {
      if (r >= rows) return;
      float* target = corner + (row + r) * stride;
      if constexpr (kVectors) return Write(target + 4 * cell, sums[r]);
      Unrolled<4>([&](int i) {
        const int column = cell + i * across.value;
        if (column < samples) Write(target + column, sums[r][i]);
      });
    });
  });
}

HP_DEVICE void SecondPassToFloats(const DeviceProgram& program, const Tile& tile,
                                  const float* between, std::byte* output, int thread) {
  float* corner = reinterpret_cast<float*>(output) + tile.output_offset;
  tile.stores_vectors ? WriteFloatRows<true>(program, tile, between, corner, thread)
                      : WriteFloatRows<false>(program, tile, between, corner, thread);
}

}  // namespace halfpixel::internal::cuda
