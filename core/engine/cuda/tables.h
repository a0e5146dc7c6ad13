// What the host hands to the kernels. A program is one block of bytes that holds no pointer: a
// DeviceProgram, then its tables.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/base/arithmetic.h"

namespace halfpixel::internal::cuda {

inline constexpr int kBlockThreads = 256;
inline constexpr int kThreadRows = 4;    // A thread works on this many rows, to share its weights.
inline constexpr int kRowsInFlight = 8;  // A first vertical pass loads these before it uses any.
inline constexpr int kVectorBytes = 16;

// The output rows that a thread sums from vectors of the input: what its registers can hold.
constexpr int VectorGroupRows(size_t sample_bytes) { return static_cast<int>(sample_bytes); }

// Bytes from the start of the DeviceProgram. 0: absent.
template <typename T>
struct Table {
  int64_t offset = 0;
};

struct alignas(8) Window {
  int32_t begin;
  int32_t size;
};

// An output row's two taps. The offsets are of rows of its tile's intermediate, in samples.
struct alignas(16) RowPair {
  int32_t offsets[2];
  float weights[2];
};

struct OuterAxis {
  int64_t input_stride = 0;
  int64_t output_stride = 0;
  uint32_t length = 1;
  uint32_t planes_inside = 1;  // The product of the later axes' lengths,
  uint32_t taps = 1;
  uint32_t taps_inside = 1;  // and of their taps.
  bool is_channel = false;
  Table<int32_t> first;  // Absent for a copy.
  Table<void> weights;   // Sum[length][taps]. Filters only.
};

// A copy or a pick has the tables of a filter with one tap of weight 1.
struct TiledAxis {
  int64_t length = 1;
  int64_t input_stride = 0;
  int64_t output_stride = 0;
  int32_t tile = 1;  // Outputs in a tile.
  uint32_t tiles = 1;
  bool repeats = false;  // A copy: the tables cover one tile, and serve for all.
  FixedFormat format;
  Table<Window> windows;          // The inputs that each tile reads.
  Table<int64_t> output_offsets;  // With patches, in place of `output_stride`.
};

struct DeviceProgram {
  DType sample = DType::kUint8;
  DType output = DType::kUint8;
  int32_t sample_bytes = 1;
  int32_t output_bytes = 1;
  int64_t input_offset = 0;
  int64_t output_offset = 0;

  int32_t outer_rank = 0;
  int32_t blend_taps = 0;  // 0 if no outer axis is filtered.
  std::array<OuterAxis, kMaxRank> outer;

  // Output rows come in groups, which read each input row once. A group is a list of entries.
  // The pick kernel has only `entry_rows`, one for each output.
  TiledAxis y;
  int32_t group_rows = kThreadRows;
  Table<Window> groups;
  Table<int32_t> entry_rows;
  Table<void> entry_weights;  // Sum[entries][kThreadRows]
  Table<RowPair> row_pairs;   // The two-tap kernel has these in place of groups.
  int32_t product_shift = 0;  // OpenCV's vertical step truncates each product.

  TiledAxis x;
  int32_t x_table_length = 0;
  Table<Window> x_taps;
  Table<void> x_weights;  // Sum[taps][x_table_length], so that a warp reads them in order.

  int64_t channels = 1;
  int64_t channel_stride = 1;  // In the output.
  int32_t tile_channels = 1;
  uint32_t channel_tiles = 1;

  int32_t pitch = 0;        // Samples in a row of the intermediate, in shared memory.
  int32_t blend_bytes = 0;  // The blend's taps come before it.

  bool may_load_vectors = false;  // As far as the program can tell: the input must be aligned too.
  bool dense_rows = false;        // A tile's row is one run of the output.
  bool planar = false;            // Neighbouring pixels are closer in the output than channels.
  bool premultiply = false;
  bool rounds_between_passes = false;
  float zero = 0;  // Where real sums start. -0 leaves a picked sample as it is.
  StoreRule store;

  Table<void> gains;  // Pairs of gain and bias. Absent: no normalisation.
  bool gains_in_float32 = true;
  bool gains_by_channel = false;  // Within a pixel. An outer axis has its own flag.
  int32_t frames = 1;
  int64_t frame_stride = 0;
};

struct DeviceFill {
  static constexpr int kBlockElements = 16 * kBlockThreads;

  int64_t offset = 0;
  int64_t elements = 1;
  uint32_t value = 0;
  int32_t element_bytes = 1;
  int32_t rank = 0;
  std::array<int64_t, kMaxRank> lengths{};
  std::array<int64_t, kMaxRank> strides{};
};

// The filters are named for the type of their sums and for the pass that runs first.
enum class KernelKind {
  kFill,
  kPick,
  kTwoTaps,
  kFixedVertical,
  kFixedHorizontal,
  kFloatVertical,
  kFloatHorizontal,
  kDoubleVertical,
  kDoubleHorizontal,
};
inline constexpr int kKernelKinds = 9;

struct Job {
  const std::byte* descriptor;  // A DeviceFill or a DeviceProgram.
  const std::byte* input;
  std::byte* output;
  uint32_t first_block;
};

// One launch. It travels as the kernel's argument, so nothing has to outlive the call.
struct Batch {
  static constexpr int kMaxJobs = 64;

  KernelKind kind = KernelKind::kFill;
  int32_t count = 0;
  uint32_t blocks = 0;
  int32_t shared_bytes = 0;
  std::array<Job, kMaxJobs> jobs{};
};

}  // namespace halfpixel::internal::cuda
