#include "core/cpu/worker.h"

#include <cstring>

#include "core/cpu/output.h"

namespace halfpixel::internal {
namespace {

size_t TransposedBytes(const Schedule& schedule) {
  return (schedule.transposed_floats * sizeof(float) + 63) / 64 * 64;
}

size_t ScratchBytes(const Schedule& schedule) {
  return TransposedBytes(schedule) + 3 * schedule.strip_rows * schedule.strip_row_bytes +
         schedule.ring.capacity * schedule.ring.row_bytes;
}

}  // namespace

Worker::Worker(const Task& task)
    : task_(task),
      program_(task.program),
      schedule_(task.schedule),
      sample_bytes_(static_cast<int64_t>(SampleBytes(program_.sample))),
      output_bytes_(static_cast<int64_t>(SampleBytes(program_.output))),
      input_row_stride_(task.window_rows == 0 ? program_.y.input_stride * sample_bytes_
                                              : task.window_stride),
      scratch_(ScratchBytes(schedule_)),
      math_(program_, schedule_, task.kernels, reinterpret_cast<float*>(scratch_.data())),
      tap_rows_(program_.y.stride + 1) {
  std::byte* next = scratch_.data() + TransposedBytes(schedule_);
  for (Targets* strip : {&strips_.front(), &strips_.back(), &sum_rows_}) {
    for (int row = 0; row < schedule_.strip_rows; ++row, next += schedule_.strip_row_bytes)
      (*strip)[row] = next;
  }
  ring_ = next;
}

bool Worker::Run(Range units) {
  const auto bands = static_cast<int64_t>(schedule_.bands.size());
  const int64_t height = program_.y.length;
  int64_t until_poll = 0;
  for (int64_t unit = units.begin; unit < units.end;) {
    const int64_t column = unit / schedule_.strips;
    const int64_t first_strip = unit % schedule_.strips;
    const int64_t strips = std::min(schedule_.strips - first_strip, units.end - unit);
    SetPlane(column / bands);
    SetBand(schedule_.bands[column % bands]);

    const Range positions{first_strip * kMaxStripRows,
                          std::min((first_strip + strips) * kMaxStripRows, height)};
    if (!schedule_.before.empty()) StartRing(positions);
    for (int64_t begin = positions.begin; begin < positions.end; begin += kMaxStripRows) {
      if (task_.should_stop && --until_poll < 0) {
        if (task_.should_stop()) return false;
        until_poll = task_.strips_between_polls;
      }
      RunStrip({begin, std::min(begin + kMaxStripRows, positions.end)});
    }
    unit += strips;
  }
  return true;
}

void Worker::StartBand(const Band& band) {
  plane_input_ = task_.input.data();
  plane_output_ = task_.output + program_.output_offset * output_bytes_;
  SetBand(band);
}

void Worker::Advance(int64_t end_row) {
  const Pass& y = program_.y;
  const std::vector<int32_t>& ring_rows = schedule_.ring.input_rows;
  unfilled_ranks_.end =
      std::lower_bound(ring_rows.begin(), ring_rows.end(), end_row) - ring_rows.begin();
  while (true) {
    Range ready{next_output_, next_output_};
    while (ready.size() < kMaxStripRows && ready.end < y.length &&
           RowsRead(y, ready.end).end <= end_row)
      ++ready.end;
    if (ready.size() == 0) break;
    RunStrip(ready);
    next_output_ = ready.end;
  }
  // The source will not keep these rows. The next output reads past them, so the ring has room.
  while (unfilled_ranks_.size() > 0) FillRing();
}

void Worker::SetBand(const Band& band) {
  band_ = &band;
  band_input_ = plane_input_ + band.inputs.begin * program_.inner.length * sample_bytes_;
}

void Worker::SetPlane(int64_t plane) {
  std::array<int64_t, kMaxRank + 1> indices{};
  int64_t input_offset = program_.input_offset;
  int64_t output_offset = program_.output_offset;
  for (size_t i = program_.outer.size(); i-- > 0;) {
    const Pass& pass = program_.outer[i];
    indices[i] = plane % pass.length;
    plane /= pass.length;
    input_offset += pass.First(indices[i]) * pass.input_stride;
    output_offset += indices[i] * pass.output_stride;
    if (pass.is_channel) plane_channel_ = indices[i];
  }
  plane_input_ = task_.input.data() + input_offset * sample_bytes_;
  plane_output_ = task_.output + output_offset * output_bytes_;
  math_.SetPlane(std::span(indices).first(program_.outer.size()));
}

std::byte* Worker::OutputRow(int64_t row) const {
  const int64_t offset =
      program_.patches ? program_.patches->RowOffset(row) : row * program_.y.output_stride;
  return plane_output_ + offset * output_bytes_;
}

void Worker::RunStrip(Range positions) {
  const Pass& y = program_.y;
  const auto count = static_cast<int>(positions.size());
  const bool direct = schedule_.delivery.direct && (y.filters() || !schedule_.after.empty());
  Targets targets;
  if (direct) {
    const int64_t band_offset = band_->outputs.begin * program_.inner.length * output_bytes_;
    for (int i = 0; i < count; ++i)
      targets[i] = OutputRow(OutputAt(positions.begin + i)) + band_offset;
  }

  Rows rows;
  size_t pixels = band_->inputs.size();
  if (y.filters()) {
    if (program_.horizontal_first) pixels = band_->outputs.size();
    const Targets& sums = direct && schedule_.after.empty() ? targets : sum_rows_;
    for (int i = 0; i < count; ++i) {
      const int64_t output = OutputAt(positions.begin + i);
      GatherTapRows(output);
      math_.Vertical(output, tap_rows_.data(), sums[i], pixels * program_.inner.length);
      rows[i] = sums[i];
    }
  } else {
    for (int i = 0; i < count; ++i) rows[i] = InputRow(y.First(positions.begin + i));
    GiveRowsSlack(count, rows);
  }
  RunSteps(schedule_.after, count, pixels, rows, direct ? &targets : nullptr);
  if (direct) return;
  std::byte* spare = NextStrip()[0];
  for (int i = 0; i < count; ++i) {
    DeliverRow(program_, schedule_, task_.kernels, *band_, rows[i], plane_channel_, spare,
               OutputRow(OutputAt(positions.begin + i)));
  }
}

void Worker::StartRing(Range positions) {
  unfilled_ranks_ = {INT64_MAX, 0};
  for (int64_t position = positions.begin; position < positions.end; ++position) {
    const int64_t output = OutputAt(position);
    const int64_t rank = schedule_.ring.first_rank[output];
    unfilled_ranks_ = {std::min(unfilled_ranks_.begin, rank),
                       std::max(unfilled_ranks_.end, rank + RowsRead(program_.y, output).size())};
  }
}

void Worker::GatherTapRows(int64_t output) {
  const Pass& y = program_.y;
  const Range read = RowsRead(y, output);
  const auto row_of = [&](int tap) {
    return std::clamp(int64_t{y.first[output]} + tap, read.begin, read.end - 1);
  };
  if (schedule_.before.empty()) {
    for (int tap = 0; tap < y.count[output]; ++tap) tap_rows_[tap] = InputRow(row_of(tap));
    return;
  }
  const Ring& ring = schedule_.ring;
  while (unfilled_ranks_.begin < ring.first_rank[output] + read.size()) FillRing();
  const int64_t first_slot = ring.first_rank[output] % static_cast<int32_t>(ring.capacity);
  for (int tap = 0; tap < y.count[output]; ++tap) {
    const int64_t slot = first_slot + row_of(tap) - read.begin;
    tap_rows_[tap] = ring_ + (slot < ring.capacity ? slot : slot - ring.capacity) * ring.row_bytes;
  }
}

void Worker::FillRing() {
  const Ring& ring = schedule_.ring;
  const auto count = static_cast<int>(std::min<int64_t>(kMaxStripRows, unfilled_ranks_.size()));
  Rows rows;
  Targets slots;
  for (int i = 0; i < count; ++i) {
    const int64_t rank = unfilled_ranks_.begin++;
    rows[i] = InputRow(ring.input_rows[rank]);
    slots[i] = ring_ + rank % ring.capacity * ring.row_bytes;
  }
  GiveRowsSlack(count, rows);
  RunSteps(schedule_.before, count, band_->inputs.size(), rows, &slots);
}

// Kernels read a little past a row, which the input's last rows cannot allow.
void Worker::GiveRowsSlack(int count, Rows& rows) {
  if (band_->slack_bytes == 0 || program_.blends()) return;
  const size_t row_bytes = band_->inputs.size() * program_.inner.length * sample_bytes_;
  const std::byte* end = task_.input.data() + task_.input.size();
  const Targets& copies = NextStrip();
  for (int i = 0; i < count; ++i) {
    if (static_cast<size_t>(end - rows[i]) >= row_bytes + band_->slack_bytes) continue;
    std::memcpy(copies[i], rows[i], row_bytes);
    rows[i] = copies[i];
  }
}

void Worker::RunSteps(const std::vector<Step>& steps, int count, size_t pixels, Rows& rows,
                      const Targets* targets) {
  for (const Step& step : steps) {
    const Targets& out = targets != nullptr && &step == &steps.back() ? *targets : NextStrip();
    math_.Apply(step, *band_, {rows.data(), out.data(), count}, pixels);
    std::copy_n(out.begin(), count, rows.begin());
    if (step.kind == Step::Kind::kHorizontal) pixels = band_->outputs.size();
  }
}

}  // namespace halfpixel::internal
