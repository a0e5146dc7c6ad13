// Which part of a program a block does.
#pragma once

#include "core/engine/cuda/kernels/portable.h"

namespace halfpixel::internal::cuda {

struct Division {
  int quotient;
  int remainder;
};

// Divides by multiplying. Exact while dividend * divisor < 2^31, which the tiling ensures.
struct Divisor {
  int value;
  uint32_t reciprocal;

  static HP_DEVICE Divisor Of(int value) { return {value, 0x7fffffffU / value + 1}; }

  HP_DEVICE Division Divide(int dividend) const {
    const uint32_t doubled = 2 * dividend;
    const auto quotient = static_cast<int>(uint64_t{doubled} * reciprocal >> 32);
    assert(quotient == dividend / value);
    return {quotient, dividend - quotient * value};
  }
};

struct TileSide {
  int32_t in_tables;  // Where the tables have its first output.
  int32_t outputs;
  Window window;
};

// One thread works this out, in shared memory.
struct Tile {
  int64_t input_offset;   // In samples, to the corner of the windows.
  int64_t output_offset;  // In elements. With patches, to the plane.
  TileSide y;
  TileSide x;
  int32_t first_gain;
  Divisor channels;
  Divisor width;

  // The threads of a pass form rows of this many.
  Divisor first_across;
  Divisor second_across;
  int32_t lead;  // Samples loaded before the window, to start at a whole vector.
  bool loads_vectors;
  bool stores_vectors;

  HP_DEVICE int output_samples() const { return x.outputs * channels.value; }
  HP_DEVICE int input_samples() const { return x.window.size * channels.value; }
};

// Shares a grid of work among the block's threads: calls body(row, column).
template <typename Body>
HP_DEVICE void ForEachCell(int thread, int rows, Divisor across, const Body& body) {
  HP_NO_UNROLL
  for (int cell = thread; cell < rows * across.value; cell += kBlockThreads) {
    const Division place = across.Divide(cell);
    body(place.quotient, place.remainder);
  }
}

HP_DEVICE uint32_t PlaneOf(const DeviceProgram& program, uint32_t block) {
  return block / (program.channel_tiles * program.x.tiles * program.y.tiles);
}

HP_DEVICE uint32_t IndexOf(const OuterAxis& axis, uint32_t plane) {
  return plane / axis.planes_inside % axis.length;
}

HP_DEVICE TileSide LocateSide(const DeviceProgram& program, const TiledAxis& axis, uint32_t index,
                              Tile& tile) {
  const int64_t first = int64_t{index} * axis.tile;
  const auto outputs = static_cast<int32_t>(Min<int64_t>(axis.tile, axis.length - first));
  if (axis.output_offsets.offset == 0) tile.output_offset += first * axis.output_stride;
  if (axis.repeats) {
    tile.input_offset += first * axis.input_stride;
    return {0, outputs, {0, outputs}};
  }
  const Window window = ReadAt(TableOf(program, axis.windows), index);
  tile.input_offset += window.begin * axis.input_stride;
  return {static_cast<int32_t>(first), outputs, window};
}

// Leaves to the kernel how its threads are arranged.
HP_DEVICE Tile LocateTile(const DeviceProgram& program, uint32_t block) {
  const uint32_t plane = PlaneOf(program, block);
  const int64_t channel = int64_t{block % program.channel_tiles} * program.tile_channels;
  block /= program.channel_tiles;

  Tile tile{};
  tile.input_offset = program.input_offset + channel;
  tile.output_offset = program.output_offset + channel * program.channel_stride;
  tile.first_gain = program.gains_by_channel ? static_cast<int32_t>(channel) : 0;
  tile.x = LocateSide(program, program.x, block % program.x.tiles, tile);
  tile.y = LocateSide(program, program.y, block / program.x.tiles % program.y.tiles, tile);
  tile.channels = Divisor::Of(
      static_cast<int>(Min<int64_t>(program.tile_channels, program.channels - channel)));
  tile.width = Divisor::Of(tile.x.outputs);
  HP_NO_UNROLL
  for (int i = 0; i < program.outer_rank; ++i) {
    const OuterAxis& axis = program.outer[i];
    const uint32_t index = IndexOf(axis, plane);
    const int64_t source =
        axis.first.offset == 0 ? int64_t{index} : ReadAt(TableOf(program, axis.first), index);
    tile.input_offset += source * axis.input_stride;
    tile.output_offset += index * axis.output_stride;
    if (axis.is_channel) tile.first_gain = static_cast<int32_t>(index);
  }
  return tile;
}

// Whether each run of `elements` in the tile's rows can be written as one aligned vector.
HP_DEVICE bool CanStoreVectors(const DeviceProgram& program, const Tile& tile,
                               const std::byte* output, int elements) {
  return program.dense_rows &&
         ((tile.output_samples() | program.y.output_stride) & (elements - 1)) == 0 &&
         IsAligned(output + tile.output_offset * program.output_bytes,
                   elements * program.output_bytes);
}

// A sample in a row of the tile's outputs.
struct Column {
  int x;
  int channel;
};

// Counts them in the output's order, so that neighbouring threads write neighbouring elements.
HP_DEVICE Column ColumnAt(const DeviceProgram& program, const Tile& tile, int index) {
  const bool planar = program.planar;
  const Division place = (planar ? tile.width : tile.channels).Divide(index);
  return planar ? Column{place.remainder, place.quotient} : Column{place.quotient, place.remainder};
}

HP_DEVICE int64_t OutputOffset(const DeviceProgram& program, const TiledAxis& axis,
                               const TileSide& side, int index) {
  if (axis.output_offsets.offset == 0) return index * axis.output_stride;
  return ReadAt(TableOf(program, axis.output_offsets), side.in_tables + index);
}

HP_DEVICE int64_t ColumnOffset(const DeviceProgram& program, const Tile& tile, Column column) {
  return OutputOffset(program, program.x, tile.x, column.x) +
         column.channel * program.channel_stride;
}

}  // namespace halfpixel::internal::cuda
