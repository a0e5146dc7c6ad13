#include "core/engine/cpu/row_stream.h"

#include <deque>

#include "core/base/errors.h"
#include "core/engine/cpu/worker.h"
#include "core/engine/plan/cost.h"

namespace halfpixel::internal {
namespace {

// How many rows before a chunk the outputs that end in it can still read.
int64_t RowsToKeep(const Program& program, const Schedule& schedule) {
  if (!schedule.before.empty()) return 0;  // They wait in the workers' rings instead.
  int64_t rows = 0;
  int64_t end = 0;
  for (int64_t output = 0; output < program.y.length; ++output) {
    const Range read = RowsRead(program.y, output);
    end = std::max(end, read.end);
    rows = std::max(rows, end - read.begin);
  }
  return rows;
}

}  // namespace

Status StreamRows(const PlanState& plan, const KernelTable& kernels, RowSource& source,
                  std::byte* output, const std::function<bool()>& should_stop) {
  const Program& program = plan.program;
  const Schedule& schedule = plan.schedule;
  const Geometry& geometry = plan.resolution.geometry;
  const int64_t row_samples = program.y.input_stride;
  const int64_t channels = row_samples / geometry.axes[*geometry.width_axis].source_length;
  const int64_t first_row = program.input_offset / row_samples;
  const int64_t first_sample = program.input_offset % row_samples;
  Range samples{INT64_MAX, 0};
  size_t slack_bytes = 0;
  for (const Band& band : schedule.bands) {
    samples = {std::min(samples.begin, first_sample + band.inputs.begin * program.inner.length),
               std::max(samples.end, first_sample + band.inputs.end * program.inner.length)};
    slack_bytes = std::max(slack_bytes, band.slack_bytes);
  }
  HP_RETURN_IF_ERROR(
      source.Start(samples.begin / channels, (samples.end + channels - 1) / channels));

  const auto sample_bytes = static_cast<int64_t>(SampleBytes(program.sample));
  const int64_t row_bytes = row_samples * sample_bytes;
  const int64_t chunk = RowsPerChunk(row_bytes);
  const int64_t window_rows =
      std::min(chunk + RowsToKeep(program, schedule), program.y.input_length);
  const int64_t stride = (row_bytes + 63) / 64 * 64;
  const size_t window_bytes = window_rows * stride + slack_bytes;
  const Scratch memory(window_bytes);
  InputWindow window{window_rows, stride};
  if (program.y.filters() && schedule.before.empty())
    window.sums = RowSums::OfInput(program, stride, window_rows);
  const Task task{
      program, schedule,
      kernels, std::span(memory.data(), window_bytes).subspan(first_sample * sample_bytes),
      output,  should_stop,
      0,       &window};
  std::deque<Worker> workers;
  for (const Band& band : schedule.bands) workers.emplace_back(task).StartBand(band);

  const std::vector<int32_t> rows = AllRowsRead(program.y);
  for (auto row = rows.begin(); row != rows.end();) {
    if (should_stop && should_stop()) return Stopped();
    const int64_t end_row = *row + chunk;
    for (; row != rows.end() && *row < end_row; ++row) {
      HP_RETURN_IF_ERROR(source.Read(
          first_row + *row, std::span(memory.data() + *row % window_rows * stride, row_bytes)));
    }
    source.EndChunk();
    for (Worker& worker : workers) worker.Advance(end_row);
  }
  return {};
}

}  // namespace halfpixel::internal
