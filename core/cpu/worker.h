#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "core/cpu/row_math.h"
#include "core/cpu/schedule.h"
#include "core/cpu/scratch.h"

namespace halfpixel::internal {

// One run of one plan, shared by its workers.
struct Task {
  const Program& program;
  const Schedule& schedule;
  const KernelTable& kernels;
  std::span<const std::byte> input;
  std::byte* output;
  const std::function<bool()>& should_stop;  // May be empty.
  int64_t strips_between_polls = 0;
  // If set, `input` holds only a window of the rows: row r is at (r % window_rows) * window_stride,
  // and starts at the program's first column.
  int64_t window_rows = 0;
  int64_t window_stride = 0;
};

inline Status Stopped() {
  return {StatusCode::kCancelled, "CANCELLED", "the resize was stopped before it finished"};
}

// Streams rows through the steps on one thread.
class Worker {
 public:
  explicit Worker(const Task& task);

  // Does a range of the schedule's units. Returns false if it was told to stop.
  bool Run(Range units);

  // For rows that arrive in order: starts on a whole band of the only plane, ...
  void StartBand(const Band& band);
  // ... and then does all that it can with the input rows before `end_row`.
  void Advance(int64_t end_row);

 private:
  using Rows = std::array<const std::byte*, kMaxStripRows>;
  using Targets = std::array<std::byte*, kMaxStripRows>;

  void SetPlane(int64_t plane);
  void SetBand(const Band& band);
  void StartRing(Range positions);
  void RunStrip(Range positions);
  void GatherTapRows(int64_t output);
  void FillRing();

  // Takes `rows` through the steps, into `targets` if given. Leaves the results in `rows`.
  void RunSteps(const std::vector<Step>& steps, int count, size_t pixels, Rows& rows,
                const Targets* targets);
  void GiveRowsSlack(int count, Rows& rows);

  // The two strips take turns, so a step never writes the rows that it reads.
  const Targets& NextStrip() { return strips_[next_strip_ ^= 1]; }

  int64_t OutputAt(int64_t position) const {
    return schedule_.bottom_up ? program_.y.length - 1 - position : position;
  }
  const std::byte* InputRow(int64_t row) const {
    return band_input_ +
           (task_.window_rows == 0 ? row : row % task_.window_rows) * input_row_stride_;
  }
  std::byte* OutputRow(int64_t row) const;

  const Task& task_;
  const Program& program_;
  const Schedule& schedule_;
  int64_t sample_bytes_;
  int64_t output_bytes_;
  int64_t input_row_stride_;

  Scratch scratch_;
  RowMath math_;
  std::array<Targets, 2> strips_{};
  int next_strip_ = 0;
  Targets sum_rows_{};  // Apart from the two, as the ring is filled while these are being made.
  std::byte* ring_ = nullptr;
  std::vector<const std::byte*> tap_rows_;

  const std::byte* plane_input_ = nullptr;
  std::byte* plane_output_ = nullptr;
  size_t plane_channel_ = 0;
  const Band* band_ = nullptr;
  const std::byte* band_input_ = nullptr;
  int64_t next_output_ = 0;  // For Advance.
  Range unfilled_ranks_;     // The ring's rows that this range of outputs still needs.
};

}  // namespace halfpixel::internal
