// Choosing how much of a plane one block does.
#pragma once

#include <optional>
#include <vector>

#include "core/engine/cuda/tables.h"
#include "core/engine/plan/program.h"

namespace halfpixel::internal::cuda {

// What any card gives a block without being asked, less the Tile.
inline constexpr int64_t kMaxSharedBytes = 47 * 1024;

struct TileShape {
  int32_t rows = 1;  // 1, 2 or a multiple of kThreadRows.
  int32_t width = 1;
  int32_t channels = 1;
};

struct Tiling {
  TileShape shape;
  std::vector<Window> y_windows;  // For each tile; for a copy, for the first.
  std::vector<Window> x_windows;
  int32_t pitch = 0;
  int32_t blend_bytes = 0;
  int32_t shared_bytes = 0;
};

bool OnlyPicks(const Program& program);

// The most entries that the tables hold for a vertical pass: its taps, padded for each row.
inline int64_t MostRowEntries(const Pass& y) {
  return y.length * (static_cast<int64_t>(y.stride) + kRowsInFlight);
}

// Whether a row of such a tile is one run of the output.
bool HasDenseRows(const Program& program, TileShape shape);

// Whether the two-tap kernel can run it.
bool HasTwoTaps(const Program& program, TileShape shape);

// Without sums of its own, a program that does more than pick takes the cheapest that lose nothing.
inline bool SumsInIntegers(const Program& program) {
  return !program.real && program.sample == DType::kUint8;
}

// How many input planes are blended into one, at most. Saturates; 0 if there is no blend.
int64_t BlendTaps(const Program& program);

// The inputs that the outputs read, kept inside the input.
Window InputsRead(const Pass& pass, Range outputs);

// Fails if such a tile is too large for a block.
std::optional<Tiling> TileAs(const Program& program, TileShape shape);

// The shape that is expected to be fastest. Fails if even one output's taps overflow a block.
std::optional<Tiling> ChooseTiling(const Program& program);

}  // namespace halfpixel::internal::cuda
