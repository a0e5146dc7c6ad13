// Tap tables: all that the semantics of a resize come down to.
#pragma once

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <span>
#include <vector>

#include "core/engine/plan/axis.h"

namespace halfpixel::internal {

// Output j is the sum over k < count[j] of weights[j * stride + k] * input[first[j] + k].
// A table that only picks samples has `first` and nothing else.
template <typename Weight>
struct Taps {
  std::vector<int32_t> first;
  std::vector<int32_t> count;
  size_t stride = 0;
  std::vector<Weight> weights;     // Zero past each output's count.
  std::vector<uint8_t> zero_taps;  // As in Pass, but with this stride; or empty.

  std::span<const Weight> Of(size_t output) const {
    return {weights.data() + output * stride, static_cast<size_t>(count[output])};
  }
};

// Fills a table one output at a time.
template <typename Real>
class TapsBuilder {
 public:
  explicit TapsBuilder(const Axis& axis, int64_t outputs) : last_input_(axis.input.size() - 1) {
    taps_.first.reserve(outputs);
    if (!axis.is_filtered()) return;
    taps_.count.reserve(outputs);
    // One spare, for a library's rounding errors and for OpenCV's repeated edge row.
    taps_.stride = std::min(axis.MaxTaps(), axis.input.size()) + 1;
    taps_.weights.resize(taps_.stride * outputs);
    row_ = taps_.weights.data();
    const auto* library = std::get_if<LibrarySampling>(&axis.sampling);
    keeps_zero_taps_ = library != nullptr && library->keeps_zero_taps;
  }

  int64_t capacity() const { return static_cast<int64_t>(taps_.stride); }
  bool IsInside(int64_t index) const { return index >= 0 && index <= last_input_; }

  // A whole output of a table that only picks.
  void Pick(int64_t index) { taps_.first.push_back(Clamp(index)); }

  // Indices must rise. A tap outside the input adds its weight to the edge sample.
  void Add(int64_t index, Real weight) { AddUnclamped(Clamp(index), weight); }

  // Keeps a tap outside the input apart; the executor reads the edge row for it. Vertical only.
  void AddUnclamped(int64_t index, Real weight) {
    if (weight == 0 && !keeps_zero_taps_) return;
    if (weight == 0) index = Clamp(index);
    if (count_ == 0) first_ = static_cast<int32_t>(index);
    count_ = static_cast<int32_t>(index - first_ + 1);
    assert(static_cast<size_t>(count_) <= taps_.stride);
    Real& merged = row_[count_ - 1];
    // A library multiplies taps that share a sample one by one, so opposite infinities meet.
    if (keeps_zero_taps_ && (weight == 0 || weight * merged < 0)) {
      taps_.zero_taps.resize(taps_.weights.size());
      taps_.zero_taps[&merged - taps_.weights.data()] = 1;
    }
    merged += weight;
  }

  // Divides this output's weights by their sum, unless that is zero: then it drops them.
  template <typename Precision = Real>
  bool Normalize() {
    Precision sum = 0;
    for (int32_t k = 0; k < count_; ++k) sum += static_cast<Precision>(row_[k]);
    for (int32_t k = 0; k < count_; ++k) {
      row_[k] = sum == 0 ? 0 : static_cast<Precision>(row_[k]) / sum;
    }
    if (sum == 0) count_ = 0;
    return sum != 0;
  }

  void EndOutput() {
    assert(count_ > 0);
    taps_.first.push_back(first_);
    taps_.count.push_back(count_);
    row_ += taps_.stride;
    count_ = 0;
  }

  Taps<Real> Finish() && { return std::move(taps_); }

 private:
  int32_t Clamp(int64_t index) const {
    return static_cast<int32_t>(std::clamp<int64_t>(index, 0, last_input_));
  }

  int64_t last_input_;
  bool keeps_zero_taps_ = false;
  Taps<Real> taps_;
  Real* row_ = nullptr;
  int32_t first_ = 0;
  int32_t count_ = 0;
};

// The taps of the axis's computed outputs. Real is double or Float128.
template <typename Real>
Taps<Real> ExactTaps(const Axis& axis);

// The taps of `outputs`, as the library computes them before any quantisation.
Taps<double> LibraryTaps(const Axis& axis, Range outputs);

// The outputs whose largest weight decides how many bits PyTorch gives the axis's weights, crop or
// no crop. When enlarging, the first output has a weight of 1 or more, and no weight reaches 2.
inline Range OutputsDecidingTorchBits(const Axis& axis) {
  return {0, axis.resized_length > axis.input.size() ? 1 : axis.resized_length};
}

// Whether ExactTaps must work in integers of unbounded size, about a hundred times slower.
bool NeedsBigIntegers(const ExactSampling& sampling);

}  // namespace halfpixel::internal
