#include "core/engine/cuda/tiling.h"

#include <algorithm>
#include <cmath>

namespace halfpixel::internal::cuda {
namespace {

// These two keep the kernels' divisions exact.
constexpr int64_t kMaxTileSamples = 32768;
constexpr int64_t kMaxTileChannels = 4096;

constexpr int64_t kBlendTapBytes = 16;
constexpr double kResidentBlocks = 512;  // On a large card.

int64_t CeilDivide(int64_t n, int64_t d) { return (n + d - 1) / d; }
int64_t RoundUp(int64_t n, int64_t unit) { return CeilDivide(n, unit) * unit; }

std::vector<Window> WindowsOf(const Pass& pass, int64_t tile) {
  std::vector<Window> windows;
  const int64_t length = pass.kind == Pass::Kind::kCopy ? tile : pass.length;
  for (int64_t begin = 0; begin < length; begin += tile) {
    windows.push_back(InputsRead(pass, {begin, std::min(begin + tile, pass.length)}));
  }
  return windows;
}

int64_t LongestOf(const std::vector<Window>& windows) {
  int64_t longest = 0;
  for (const Window window : windows) longest = std::max<int64_t>(longest, window.size);
  return longest;
}

struct Footprint {
  int64_t pitch = 0;
  int64_t blend_bytes = 0;
  int64_t bytes = 0;
};

Footprint FootprintOf(const Program& program, TileShape shape, int64_t input_rows,
                      int64_t input_width) {
  if (OnlyPicks(program)) return {};
  const int64_t sample_bytes = program.real == DType::kFloat64 ? 8
                               : SumsInIntegers(program)       ? 2
                                                               : 4;
  const int64_t blend_bytes = RoundUp(BlendTaps(program), 2) * kBlendTapBytes;
  if (program.horizontal_first) {
    const int64_t samples = int64_t{shape.width} * shape.channels;
    const int64_t pitch = samples < 4 ? samples : RoundUp(samples, 4);
    return {pitch, blend_bytes, blend_bytes + input_rows * pitch * sample_bytes};
  }
  // Rows are loaded in whole vectors, which may start before the window.
  const int64_t vector = kVectorBytes / static_cast<int64_t>(SampleBytes(program.sample));
  const int64_t pitch = RoundUp(input_width * shape.channels + vector - 1, 16);
  return {pitch, blend_bytes, blend_bytes + shape.rows * pitch * sample_bytes};
}

bool IsAllowed(const Program& program, TileShape shape) {
  return int64_t{shape.rows} * shape.width * shape.channels <= kMaxTileSamples &&
         shape.channels <= kMaxTileChannels &&
         (!program.premultiply || shape.channels == program.inner.length);
}

// A guess that needs no walk over the taps.
int64_t LikelyWindow(const Pass& pass, int64_t outputs) {
  const int64_t travel = std::abs(pass.First(pass.length - 1) - pass.First(0));
  const int64_t steps = std::min(outputs, pass.length) - 1;
  return std::min(pass.input_length,
                  CeilDivide(travel * steps, std::max<int64_t>(pass.length - 1, 1)) +
                      std::max<int64_t>(pass.stride, 1));
}

// The instructions that one thread of a block runs, roughly.
double BlockCost(const Program& program, TileShape shape, int64_t input_rows, int64_t input_width) {
  constexpr double kStart = 500;
  constexpr double kCell = 100;
  constexpr double kHorizontalTap = 14;
  constexpr double kVerticalEntry = 44;
  const auto rounds = [](int64_t rows, int64_t across) {
    return static_cast<double>(CeilDivide(rows * across, kBlockThreads));
  };
  const int64_t samples = int64_t{shape.width} * shape.channels;
  const int64_t quads = CeilDivide(shape.rows, kThreadRows);
  const size_t sample_bytes = SampleBytes(program.sample);
  const auto vector = static_cast<int64_t>(kVectorBytes / sample_bytes);
  if (OnlyPicks(program)) {
    const int64_t run = samples % vector == 0 ? vector : 1;
    return kStart + rounds(quads, samples / run) * (kCell + 20 * static_cast<double>(run));
  }

  const auto reads = static_cast<double>(std::max<int64_t>(BlendTaps(program), 1));
  if (HasTwoTaps(program, shape)) {
    return kStart + rounds(CeilDivide(input_rows, 4), samples) * (50 + 50 * reads) +
           rounds(shape.rows, samples) * 20;
  }
  const auto horizontal =
      kHorizontalTap * static_cast<double>(std::max<size_t>(program.x.stride, 1));
  const auto vertical = [&](int64_t rows) {
    const auto taps = static_cast<int64_t>(std::max<size_t>(program.y.stride, 1));
    return kVerticalEntry *
           static_cast<double>(std::min(rows * taps, LikelyWindow(program.y, rows)));
  };
  if (program.horizontal_first) {
    return kStart + rounds(CeilDivide(input_rows, 4), samples) * (kCell + reads * horizontal) +
           rounds(quads, CeilDivide(samples, 4)) * (2 * kCell + vertical(kThreadRows));
  }
  const int group = VectorGroupRows(sample_bytes);
  return kStart +
         rounds(CeilDivide(shape.rows, group), input_width * shape.channels / vector + 1) *
             (kCell + reads * vertical(group)) +
         rounds(quads, samples) * (kCell + horizontal);
}

std::optional<double> CostOf(const Program& program, TileShape shape) {
  const int64_t input_rows = LikelyWindow(program.y, shape.rows);
  const int64_t input_width = LikelyWindow(program.x, shape.width);
  if (!IsAllowed(program, shape)) return std::nullopt;
  const int64_t shared_bytes = FootprintOf(program, shape, input_rows, input_width).bytes;
  if (shared_bytes > kMaxSharedBytes) return std::nullopt;
  auto blocks = static_cast<double>(CeilDivide(program.y.length, shape.rows) *
                                    CeilDivide(program.x.length, shape.width) *
                                    CeilDivide(program.inner.length, shape.channels));
  for (const Pass& pass : program.outer) blocks *= static_cast<double>(pass.length);
  // Short runs waste most of each memory transaction.
  const int64_t run = shape.channels < program.inner.length ? shape.channels
                                                            : int64_t{shape.width} * shape.channels;
  // The two-tap kernel gains from rows that adjoin, and from room for many blocks.
  const bool is_hindered = HasTwoTaps(program, shape) && (shape.width < program.x.length ||
                                                          shared_bytes > kMaxSharedBytes * 2 / 3);
  return (1 + blocks / kResidentBlocks) * BlockCost(program, shape, input_rows, input_width) *
         (1 + 8 / static_cast<double>(run)) * (is_hindered ? 1.5 : 1);
}

// Sizes that cut `length` into nearly equal parts: 1, 2, 4, 8, 12, 16, 24 and so on, or less.
std::vector<int32_t> PartSizes(int64_t length, int64_t unit) {
  std::vector<int32_t> sizes;
  for (int64_t most = 1; most <= kMaxTileSamples;
       most += most < 8 ? most : std::bit_floor<uint64_t>(most) / 2) {
    const int64_t even = CeilDivide(length, CeilDivide(length, most));
    const auto size = static_cast<int32_t>(most < unit ? even : RoundUp(even, unit));
    if (sizes.empty() || size != sizes.back()) sizes.push_back(size);
    if (most >= length) break;
  }
  return sizes;
}

std::vector<int32_t> ChannelCounts(int64_t channels) {
  std::vector<int32_t> counts;
  for (const int64_t count : {1, 16, 64, 256}) {
    if (count < channels) counts.push_back(static_cast<int32_t>(count));
  }
  if (channels <= kMaxTileChannels) counts.push_back(static_cast<int32_t>(channels));
  return counts;
}

}  // namespace

bool OnlyPicks(const Program& program) {
  return !program.real && !program.x.filters() && !program.y.filters() && !program.premultiply &&
         program.normalization.empty();
}

bool HasDenseRows(const Program& program, TileShape shape) {
  const int64_t channels = program.inner.length;
  return !program.patches && shape.channels == channels && program.x.output_stride == channels &&
         (channels == 1 || program.inner.output_stride == 1);
}

bool HasTwoTaps(const Program& program, TileShape shape) {
  const auto has_two = [](const Pass& pass) { return pass.filters() && pass.stride == 2; };
  return program.sample == DType::kFloat32 && program.real == DType::kFloat32 &&
         program.horizontal_first && has_two(program.x) && has_two(program.y) &&
         BlendTaps(program) <= 2 && !program.premultiply && program.normalization.empty() &&
         program.output == DType::kFloat32 && HasDenseRows(program, shape);
}

int64_t BlendTaps(const Program& program) {
  int64_t taps = program.blends() ? 1 : 0;
  for (const Pass& pass : program.outer) {
    if (pass.filters()) taps = std::min<int64_t>(taps * pass.stride, INT32_MAX);
  }
  return taps;
}

Window InputsRead(const Pass& pass, Range outputs) {
  int64_t first = INT64_MAX;
  int64_t last = INT64_MIN;
  for (int64_t j = outputs.begin; j < outputs.end; ++j) {
    first = std::min(first, pass.First(j));
    last = std::max(last, pass.First(j) + pass.Count(j) - 1);
  }
  first = std::clamp<int64_t>(first, 0, pass.input_length - 1);
  last = std::clamp<int64_t>(last, 0, pass.input_length - 1);
  return {static_cast<int32_t>(first), static_cast<int32_t>(last - first + 1)};
}

std::optional<Tiling> TileAs(const Program& program, TileShape shape) {
  shape.width = static_cast<int32_t>(std::min<int64_t>(shape.width, program.x.length));
  shape.channels = static_cast<int32_t>(std::min<int64_t>(shape.channels, program.inner.length));
  if (!IsAllowed(program, shape)) return std::nullopt;
  Tiling tiling{shape, WindowsOf(program.y, shape.rows), WindowsOf(program.x, shape.width)};
  const Footprint footprint =
      FootprintOf(program, shape, LongestOf(tiling.y_windows), LongestOf(tiling.x_windows));
  if (footprint.bytes > kMaxSharedBytes) return std::nullopt;
  tiling.pitch = static_cast<int32_t>(footprint.pitch);
  tiling.blend_bytes = static_cast<int32_t>(footprint.blend_bytes);
  tiling.shared_bytes = static_cast<int32_t>(footprint.bytes);
  return tiling;
}

std::optional<Tiling> ChooseTiling(const Program& program) {
  const auto vector = static_cast<int64_t>(kVectorBytes / SampleBytes(program.output));
  const std::vector<int32_t> heights = PartSizes(program.y.length, kThreadRows);
  const std::vector<int32_t> widths = PartSizes(program.x.length, OnlyPicks(program) ? vector : 4);
  std::vector<std::pair<double, TileShape>> ranked;
  for (const int32_t channels : ChannelCounts(program.inner.length)) {
    for (const int32_t rows : heights) {
      for (const int32_t width : widths) {
        const TileShape shape{
            rows, static_cast<int32_t>(std::min<int64_t>(width, program.x.length)), channels};
        if (const std::optional<double> cost = CostOf(program, shape))
          ranked.emplace_back(*cost, shape);
      }
    }
  }
  std::sort(ranked.begin(), ranked.end(), [](auto a, auto b) { return a.first < b.first; });
  for (const auto& [cost, shape] : ranked) {
    if (std::optional<Tiling> tiling = TileAs(program, shape)) return tiling;
  }
  return std::nullopt;
}

}  // namespace halfpixel::internal::cuda
