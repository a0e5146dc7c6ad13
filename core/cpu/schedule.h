// A program as the CPU runs it: bands of columns, steps over strips of rows, and their tables.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "core/kernels/kernels.h"
#include "core/plan/program.h"

namespace halfpixel::internal {

// Turns rows of one type into rows of another.
struct Step {
  enum class Kind {
    kBlend,  // Sums the outer passes' planes.
    kLoad,   // Converts to the type of the sums.
    kPremultiply,
    kHorizontal,
    kUnpremultiply,
    kStore,
    kArrange,  // Splits the channels into planes, or reverses them.
  };

  Kind kind;
  DType from;
  DType to;
};

// A range of columns. Bands keep rows in cache, bound the scratch memory and let threads share
// one long row.
struct Band {
  Range inputs;  // In pixels.
  Range outputs;
  std::variant<std::monostate, PickTable, FixedTable, RealTable<float>, RealTable<double>,
               RealTable<Float128>>
      horizontal;
  std::optional<PickTable> arrangement;
  size_t slack_bytes = 0;  // How far past a row the tables' kernels may read.
};

// The rows that wait for the vertical pass, when they are not the input's own.
struct Ring {
  std::vector<int32_t> input_rows;  // Those that some output reads, rising.
  std::vector<int32_t> first_rank;  // For each output, its first row's index in `input_rows`.
  int64_t capacity = 0;
  size_t row_bytes = 0;
};

// How a finished row reaches the output: as `segments` runs of samples.
struct Delivery {
  bool direct = false;   // The last step writes the output itself.
  int64_t segments = 1;  // One for each channel, or one of whole pixels.
  int64_t stride = 1;    // Between a segment's samples.
  int64_t offset = 0;    // From a pixel's first channel to the segment's first sample.
};

template <typename Real>
struct Gains {
  std::vector<Real> gain;
  std::vector<Real> bias;
  size_t period = 1;

  GainPattern<Real> For(size_t channel) const {
    const size_t start = channel * (period + kPatternSlack);
    return {&gain[start], &bias[start], period};
  }
};

// Borrows the program's tables.
struct Schedule {
  Schedule() = default;
  explicit Schedule(const Program& program);

  std::vector<Band> bands;

  // Without a vertical filter, all steps are in `after`.
  std::vector<Step> before;
  DType vertical_from = DType::kUint8;
  std::vector<Step> after;

  Ring ring;               // Used if `before` has steps.
  bool bottom_up = false;  // The input rows fall as the outputs rise, so run the outputs backward.
  std::vector<WeightPair> vertical_weights;  // Fixed point: `vertical_entries` for each output.
  size_t vertical_entries = 0;

  Delivery delivery;
  std::variant<std::monostate, Gains<float>, Gains<double>> gains;

  // A unit of work is one strip of one band of one plane, numbered in that order from the inside.
  int64_t strips = 0;
  int64_t units = 0;

  int strip_rows = 0;
  size_t strip_row_bytes = 0;
  size_t transposed_floats = 0;
};

// The input rows that some output reads, rising.
std::vector<int32_t> AllRowsRead(const Pass& y);

// The input rows that one output reads.
inline Range RowsRead(const Pass& y, int64_t output) {
  const auto row = [&](int64_t index) { return std::clamp<int64_t>(index, 0, y.input_length - 1); };
  return {row(y.First(output)), row(y.First(output) + y.Count(output) - 1) + 1};
}

}  // namespace halfpixel::internal
