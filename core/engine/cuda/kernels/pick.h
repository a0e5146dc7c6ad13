// Programs with no arithmetic: each output is the bits of one input.
#pragma once

#include "core/engine/cuda/kernels/tile.h"

namespace halfpixel::internal::cuda {

HP_DEVICE Tile LocatePickTile(const DeviceProgram& program, const Job& job, uint32_t block) {
  Tile tile = LocateTile(program, block);
  const int samples = kVectorBytes / program.sample_bytes;
  tile.stores_vectors = CanStoreVectors(program, tile, job.output, samples);
  tile.first_across = Divisor::Of(tile.output_samples() / (tile.stores_vectors ? samples : 1));
  return tile;
}

// A thread gathers N neighbouring outputs in each of its rows.
template <typename Bits, int N>
HP_DEVICE void PickRuns(const DeviceProgram& program, const Job& job, const Tile& tile,
                        int thread) {
  using Word = std::conditional_t<N == 1, Bits, uint32_t>;
  constexpr int kInWord = N == 1 ? 1 : 4 / sizeof(Bits);
  const int height = tile.y.outputs;
  const int32_t* input_rows = TableOf(program, program.entry_rows) + tile.y.in_tables;
  const Window* taps = TableOf(program, program.x_taps) + tile.x.in_tables;
  const Bits* corner = reinterpret_cast<const Bits*>(job.input) + tile.input_offset;

  ForEachCell(thread, CeilDivide(height, kThreadRows), tile.first_across, [&](int quad, int cell) {
    const int top = kThreadRows * quad;
    Vector<const Bits*, kThreadRows> rows;
    Unrolled<kThreadRows>([&](int r) {
      const int row = ReadAt(input_rows, Min(top + r, height - 1)) - tile.y.window.begin;
      rows[r] = corner + row * program.y.input_stride;
    });

    const Column first = ColumnAt(program, tile, N * cell);
    Column column = first;
    Vector<Vector<Word, N / kInWord>, kThreadRows> runs{};
    Unrolled<N>([&](int i) {
      const int x = Read<int32_t>(&taps[column.x].begin) - tile.x.window.begin;
      const int64_t offset = x * program.channels + column.channel;
      Unrolled<kThreadRows>([&](int r) {
        runs[r][i / kInWord] |= Word{ReadAt(rows[r], offset)} << 8 * sizeof(Bits) * (i % kInWord);
      });
      if (++column.channel == tile.channels.value) column = {column.x + 1, 0};
    });

    Bits* target = reinterpret_cast<Bits*>(job.output) + tile.output_offset +
                   ColumnOffset(program, tile, first);
    HP_NO_UNROLL
    for (int frame = 0; frame < (N == 1 ? program.frames : 1); ++frame) {
      Unrolled<kThreadRows>([&](int r) {
        if (top + r >= height) return;
        const int64_t offset = OutputOffset(program, program.y, tile.y, top + r);
        Write(target + frame * program.frame_stride + offset, runs[r]);
      });
    }
  });
}

HP_DEVICE void PickTile(const DeviceProgram& program, const Job& job, const Tile& tile,
                        int thread) {
  VisitBits(program.sample_bytes, [&](auto zero) {
    using Bits = decltype(zero);
    tile.stores_vectors ? PickRuns<Bits, kVectorBytes / sizeof(Bits)>(program, job, tile, thread)
                        : PickRuns<Bits, 1>(program, job, tile, thread);
  });
}

}  // namespace halfpixel::internal::cuda
