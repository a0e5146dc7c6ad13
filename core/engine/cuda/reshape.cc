#include "core/engine/cuda/reshape.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/engine/cuda/tiling.h"

namespace halfpixel::internal::cuda {
namespace {

template <typename T>
void Repeat(std::vector<T>& values, int64_t times) {
  const size_t size = values.size();
  values.resize(size * times);
  for (size_t i = size; i < values.size(); ++i) values[i] = values[i - size];
}

bool CanStack(const Program& program) {
  if (program.outer.empty() || program.patches) return false;
  const Pass& planes = program.outer.back();
  const Pass& y = program.y;
  if (planes.kind != Pass::Kind::kCopy || planes.is_channel || y.kind == Pass::Kind::kCopy ||
      planes.output_stride != y.length * y.output_stride ||
      planes.input_stride != y.input_length * y.input_stride) {
    return false;
  }
  // A tap outside its plane would read the next one.
  for (int64_t j = 0; j < y.length; ++j) {
    if (y.First(j) < 0 || y.First(j) + y.Count(j) > y.input_length) return false;
  }
  return true;
}

}  // namespace

void SpellOutCopy(Pass& pass) {
  if (pass.kind != Pass::Kind::kCopy) return;
  pass.kind = Pass::Kind::kPick;
  pass.first.resize(pass.length);
  std::iota(pass.first.begin(), pass.first.end(), 0);
}

void StackSmallPlanes(Program& program) {
  constexpr int64_t kSamplesWorthABlock = 32768;
  constexpr int64_t kMostEntries = 65536;  // Each stacked plane repeats the tables.
  if (!CanStack(program)) return;
  Pass& planes = program.outer.back();
  Pass& y = program.y;
  int64_t times =
      std::min({planes.length, INT32_MAX / y.input_length, kMostEntries / MostRowEntries(y),
                kSamplesWorthABlock / y.length / program.x.length / program.inner.length});
  if (times < 2) return;
  while (planes.length % times != 0) --times;

  Repeat(y.first, times);
  Repeat(y.count, times);
  std::visit([&](auto& weights) { Repeat(weights, times); }, y.weights);
  for (int64_t j = 0; j < std::ssize(y.first); ++j) {
    y.first[j] += static_cast<int32_t>(j / y.length * y.input_length);
  }
  y.length *= times;
  y.input_length *= times;
  planes.length = planes.input_length = planes.length / times;
  planes.input_stride *= times;
  planes.output_stride *= times;
}

PackedInput::Kept PackedInput::Kept::Of(const Pass& pass, int64_t sample_bytes) {
  std::vector<Range> reads;
  if (pass.kind == Pass::Kind::kCopy) reads.push_back({0, pass.length});
  for (int64_t j = 0; j < std::ssize(pass.first); ++j) {
    const Window window = InputsRead(pass, {j, j + 1});
    reads.push_back({window.begin, int64_t{window.begin} + window.size});
  }
  std::sort(reads.begin(), reads.end(), [](Range a, Range b) { return a.begin < b.begin; });

  Kept kept{
      .runs = {reads.front()}, .ranks = {0}, .stride_bytes = pass.input_stride * sample_bytes};
  for (const Range read : reads) {
    if (read.begin > kept.runs.back().end) kept.runs.push_back(read);
    kept.runs.back().end = std::max(kept.runs.back().end, read.end);
  }
  for (const Range run : kept.runs) kept.ranks.push_back(kept.ranks.back() + run.size());
  return kept;
}

int64_t PackedInput::Kept::IndexAt(int64_t rank) const {
  const auto run = std::upper_bound(ranks.begin(), ranks.end(), rank) - ranks.begin() - 1;
  return runs[run].begin + rank - ranks[run];
}

// An index just outside the input gets a rank just outside the packed one.
int64_t PackedInput::Kept::RankOf(int64_t index) const {
  const auto run = std::partition_point(runs.begin(), runs.end() - 1,
                                        [&](Range kept) { return kept.end <= index; });
  return ranks[run - runs.begin()] + index - run->begin;
}

PackedInput::PackedInput(Program& program, int64_t input_bytes)
    : row_bytes_(program.computes ? input_bytes : 0),
      pitch_bytes_(row_bytes_),
      size_bytes_(row_bytes_) {
  constexpr int64_t kRowCostBytes = 128;  // Finding a row takes as long as copying this much.
  if (!program.computes) return;
  const auto sample_bytes = static_cast<int64_t>(SampleBytes(program.sample));
  std::vector<Pass*> passes = {&program.y};
  for (size_t i = program.outer.size(); i-- > 0;) passes.push_back(&program.outer[i]);
  std::vector<Kept> axes;
  int64_t rows = 1;
  for (const Pass* pass : passes) rows *= axes.emplace_back(Kept::Of(*pass, sample_bytes)).size();

  Pass& x = program.x;
  Range columns{0, x.length};
  if (x.kind != Pass::Kind::kCopy) {
    const Window window = InputsRead(x, columns);
    columns = {window.begin, int64_t{window.begin} + window.size};
  }
  const int64_t pixel_bytes = program.inner.length * sample_bytes;
  const int64_t row_bytes = columns.size() * pixel_bytes;
  const int64_t pitch_bytes = (row_bytes + kVectorBytes - 1) / kVectorBytes * kVectorBytes;
  if (rows >= input_bytes / (pitch_bytes + kRowCostBytes)) return;

  axes_ = std::move(axes);
  first_byte_ = program.input_offset * sample_bytes + columns.begin * pixel_bytes;
  row_bytes_ = row_bytes;
  pitch_bytes_ = pitch_bytes;
  size_bytes_ = rows * pitch_bytes;

  program.input_offset = 0;
  for (int32_t& first : x.first) first -= static_cast<int32_t>(columns.begin);
  x.input_length = columns.size();
  int64_t stride = pitch_bytes / sample_bytes;
  for (size_t i = 0; i < passes.size(); ++i) {
    for (int32_t& first : passes[i]->first) first = static_cast<int32_t>(axes_[i].RankOf(first));
    passes[i]->input_length = axes_[i].size();
    passes[i]->input_stride = stride;
    stride *= axes_[i].size();
  }
}

void PackedInput::Gather(const std::byte* input, int64_t offset,
                         std::span<std::byte> target) const {
  const int64_t end = offset + std::ssize(target);
  for (int64_t row = offset / pitch_bytes_; row * pitch_bytes_ < end; ++row) {
    const std::byte* source = input + first_byte_;
    int64_t rest = row;
    for (const Kept& axis : axes_) {
      source += axis.IndexAt(rest % axis.size()) * axis.stride_bytes;
      rest /= axis.size();
    }
    const int64_t row_begin = row * pitch_bytes_;
    const Range part{std::max(row_begin, offset), std::min(row_begin + row_bytes_, end)};
    if (part.size() <= 0) continue;
    std::memcpy(&target[part.begin - offset], source + (part.begin - row_begin), part.size());
  }
}

}  // namespace halfpixel::internal::cuda
