// What happens to one axis, described in constant space: no table exists yet.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "core/engine/plan/big_int.h"
#include "halfpixel/spec.h"

namespace halfpixel::internal {

// Tap tables index with int32.
inline constexpr int64_t kMaxLength = INT32_MAX;

enum class Kernel { kNearest, kLinear, kCubic, kLanczos3, kBox, kArea, kHamming };

// Half the kernel's width, before antialiasing stretches it.
double KernelRadius(Kernel kernel);

// Output j lies at input position (slope * j + intercept) / denominator.
struct Line {
  BigInt slope;
  BigInt intercept;
  BigInt denominator = 1;  // Positive.
};

// Sampling in exact arithmetic, as ONNX defines it.
struct ExactSampling {
  Line position;
  Fraction compression = {1};  // Multiplies distances: the scale under antialiasing, else 1.
  Kernel kernel = Kernel::kNearest;
  NearestMode nearest_mode = NearestMode::kRoundPreferFloor;
  double cubic_a = 0;
  bool exclude_outside = false;
};

// Sampling by a library's own floating-point formulas, rounding errors included.
struct LibrarySampling {
  enum class Formula {
    kPillowNearest,    // Also OpenCV 5's NEAREST_EXACT.
    kPillowNearest16,  // 16-bit images take another route through Pillow.
    kPillowFilter,
    kTorchNearest,
    kTorchNearestExact,
    kTorchAntialias,
    kTorchInterpolate,
    kTorchArea,
    kOpenCvNearest,
    kOpenCv4NearestExact,
    kOpenCvInterpolate,  // With Kernel::kArea, what OpenCV does for "area" when a side grows.
    kOpenCvArea,
    kOpenCvBlockSum,  // Unnormalised: the store divides.
  };

  Formula formula;
  Kernel kernel = Kernel::kNearest;
  bool in_float32 = false;    // PyTorch computes positions in the tensor's own precision.
  bool small_kernel = false;  // PyTorch has other code for small outputs and wide pixels.
  bool align_corners = false;
  bool vertical = false;         // OpenCV treats the edges of the two axes differently.
  bool keeps_zero_taps = false;  // The samples may be NaN or infinite, so those taps matter.
};

struct Copy {};

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  bool operator==(const Range&) const = default;
};

struct Axis {
  int64_t source_length = 0;
  Range input;  // The part of the source that is resized: the box, or all of it.
  std::variant<Copy, ExactSampling, LibrarySampling> sampling;
  int64_t resized_length = 0;
  Range cropped;   // The resized samples that reach the output.
  Range computed;  // Those of them that are not extrapolated.
  int64_t pad_before = 0;
  int64_t output_length = 0;
  // Edge coordinates in `input` are those of the resized axis * scale + offset.
  double scale = 1;
  double offset = 0;

  // An axis that nothing is done to.
  static Axis Untouched(int64_t length);

  void Cut(Range box);
  void SetResizedLength(int64_t length);

  bool is_copy() const { return std::holds_alternative<Copy>(sampling); }
  bool is_filtered() const;

  // Where a range of resized samples lands in the output.
  Range InOutput(Range resized) const {
    const int64_t shift = pad_before - cropped.begin;
    return {resized.begin + shift, resized.end + shift};
  }

  // An upper bound on one output's taps, counting those that fall outside the input.
  int64_t MaxTaps() const;
};

using Axes = std::vector<Axis>;

}  // namespace halfpixel::internal
