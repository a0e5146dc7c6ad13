#include "core/engine/plan/onnx.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/errors.h"
#include "core/base/sample.h"

namespace halfpixel::internal {
namespace {

constexpr int kFirstOpset = 7;
constexpr int kFirstResizeOpset = 10;

Status CheckOpset(const OnnxResize& onnx) {
  if (onnx.opset < kFirstOpset) {
    return InvalidRecipe("onnx.opset: ", onnx.opset, " is too old; the first is ", kFirstOpset);
  }
  // Naming the only coordinate mode that the old opsets have does no harm.
  const auto coordinates = onnx.coordinate_transformation_mode;
  const struct {
    const char* field;
    bool used;
    int since;
  } features[] = {
      {"sizes", !onnx.sizes.empty(), 11},
      {"roi", !onnx.roi.empty(), 11},
      {"mode: cubic", onnx.mode == Mode::kCubic, 11},
      {"coordinate_transformation_mode", coordinates && coordinates != CoordinateMode::kAsymmetric,
       11},
      {"nearest_mode", onnx.nearest_mode.has_value(), 11},
      {"cubic_coeff_a", onnx.cubic_coeff_a.has_value(), 11},
      {"extrapolation_value", onnx.extrapolation_value.has_value(), 11},
      {"exclude_outside", onnx.exclude_outside, 11},
      {"antialias", onnx.antialias, 18},
      {"axes", !onnx.axes.empty(), 18},
      {"keep_aspect_ratio_policy", onnx.keep_aspect_ratio_policy.has_value(), 18},
      {"coordinate_transformation_mode: half_pixel_symmetric",
       coordinates == CoordinateMode::kHalfPixelSymmetric, 19},
  };
  for (const auto& feature : features) {
    if (feature.used && onnx.opset < feature.since) {
      return InvalidRecipe("onnx.", feature.field, " needs opset ", feature.since,
                           " or later, and onnx.opset is ", onnx.opset);
    }
  }
  if (coordinates == CoordinateMode::kTfHalfPixelForNn && onnx.opset >= 13) {
    return InvalidRecipe(
        "onnx.coordinate_transformation_mode: tf_half_pixel_for_nn exists in "
        "opsets 11 and 12 only, and onnx.opset is ",
        onnx.opset);
  }
  return {};
}

Status CheckType(const OnnxResize& onnx, DType dtype) {
  if (dtype == DType::kBfloat16 && onnx.opset < 13) {
    return InvalidRecipe("dtype: bfloat16 needs opset 13 or later, and onnx.opset is ", onnx.opset);
  }
  if (dtype == DType::kBool && onnx.mode != Mode::kNearest) {
    return InvalidRecipe("onnx.mode: dtype bool takes nearest only");
  }
  const bool holds_nan = IsFloat(dtype) || IsComplex(dtype) || dtype == DType::kBool;
  if (onnx.coordinate_transformation_mode == CoordinateMode::kTfCropAndResize && !holds_nan &&
      std::isnan(onnx.extrapolation_value.value_or(0))) {
    return InvalidRecipe("onnx.extrapolation_value: ", DTypeName(dtype), " cannot hold NaN");
  }
  return {};
}

StatusOr<std::vector<int>> ListedAxes(const OnnxResize& onnx, int rank) {
  std::vector<int> listed;
  for (const int64_t given : onnx.axes) {
    if (given < -rank || given >= rank) {
      return InvalidRecipe("onnx.axes: ", given, " is outside ", -rank, " to ", rank - 1,
                           " for an input of rank ", rank);
    }
    const auto axis = static_cast<int>(given < 0 ? given + rank : given);
    if (std::count(listed.begin(), listed.end(), axis) != 0) {
      return InvalidRecipe("onnx.axes: axis ", axis, " is listed twice");
    }
    listed.push_back(axis);
  }
  if (listed.empty()) {
    listed.resize(rank);
    std::iota(listed.begin(), listed.end(), 0);
  }
  return listed;
}

Status CheckTargets(const OnnxResize& onnx, size_t axis_count) {
  if (onnx.scales.empty() == onnx.sizes.empty()) {
    return InvalidRecipe("onnx.scales, onnx.sizes: ",
                         onnx.sizes.empty() ? "neither is" : "both are", " set; give exactly one");
  }
  const size_t given = onnx.scales.size() + onnx.sizes.size();
  if (given != axis_count) {
    return InvalidRecipe(onnx.sizes.empty() ? "onnx.scales: " : "onnx.sizes: ", given,
                         " values for ", axis_count, " axes; give one for each",
                         onnx.axes.empty() ? " axis of the input" : " of onnx.axes");
  }
  for (size_t i = 0; i < onnx.scales.size(); ++i) {
    const float scale = onnx.scales[i];
    if (!std::isfinite(scale) || scale <= 0) {
      return InvalidRecipe("onnx.scales[", i, "]: ", scale, " must be finite and above 0");
    }
    if (onnx.opset < kFirstResizeOpset && scale < 1) {
      return InvalidRecipe("onnx.scales[", i, "]: ", scale,
                           " must be 1 or more in Upsample (opset ", onnx.opset, ")");
    }
  }
  for (size_t i = 0; i < onnx.sizes.size(); ++i) {
    if (onnx.sizes[i] < 0) {
      return InvalidRecipe("onnx.sizes[", i, "]: ", onnx.sizes[i], " is negative");
    }
  }
  return {};
}

Status CheckSamplingValues(const OnnxResize& onnx, size_t axis_count) {
  if (onnx.mode == Mode::kCubic && !std::isfinite(onnx.cubic_coeff_a.value_or(0))) {
    return InvalidRecipe("onnx.cubic_coeff_a: ", *onnx.cubic_coeff_a, " is not finite");
  }
  if (onnx.coordinate_transformation_mode != CoordinateMode::kTfCropAndResize) return {};
  if (onnx.roi.size() != 2 * axis_count) {
    return InvalidRecipe("onnx.roi: tf_crop_and_resize needs ", 2 * axis_count,
                         " values (each axis's start, then each one's end), and has ",
                         onnx.roi.size());
  }
  for (size_t i = 0; i < onnx.roi.size(); ++i) {
    if (!std::isfinite(onnx.roi[i])) {
      return InvalidRecipe("onnx.roi[", i, "]: ", onnx.roi[i], " is not finite");
    }
  }
  return {};
}

// The scale of each listed axis.
StatusOr<std::vector<Fraction>> Scales(const OnnxResize& onnx, const std::vector<int>& listed,
                                       const Axes& axes) {
  const AspectPolicy policy = onnx.keep_aspect_ratio_policy.value_or(AspectPolicy::kStretch);
  std::vector<Fraction> scales;
  scales.reserve(listed.size());
  for (const float scale : onnx.scales) scales.push_back(Fraction::Of(scale));
  for (size_t i = 0; i < onnx.sizes.size(); ++i) {
    const int64_t length = axes[listed[i]].input.size();
    if (length == 0 && policy != AspectPolicy::kStretch) {
      return InvalidRecipe("onnx.keep_aspect_ratio_policy: axis ", listed[i],
                           " is empty, so it has no proportions to keep for onnx.sizes");
    }
    if (length == 0 && onnx.sizes[i] > 0) {
      return InvalidRecipe("onnx.sizes[", i, "]: cannot make ", onnx.sizes[i],
                           " samples from the empty axis ", listed[i]);
    }
    scales.push_back(length == 0 ? Fraction{1} : Fraction{onnx.sizes[i], length});
  }
  if (onnx.sizes.empty() || policy == AspectPolicy::kStretch) return scales;
  const auto [least, most] =
      std::minmax_element(scales.begin(), scales.end(), [](const Fraction& a, const Fraction& b) {
        return a.numerator * b.denominator < b.numerator * a.denominator;
      });
  return std::vector(scales.size(), policy == AspectPolicy::kNotLarger ? *least : *most);
}

Line CropLine(double roi_begin, double roi_end, int64_t input_length, int64_t output_length) {
  const Fraction begin = Fraction::Of(roi_begin);
  const Fraction end = Fraction::Of(roi_end);
  // Both denominators are powers of two, so the larger is a multiple of the other.
  const int bits = std::max(begin.denominator.BitWidth(), end.denominator.BitWidth());
  const auto position = [&](const Fraction& value) {
    return value.numerator * BigInt::PowerOfTwo(bits - value.denominator.BitWidth()) *
           (input_length - 1);
  };
  const BigInt unit = BigInt::PowerOfTwo(bits - 1);
  if (output_length == 1) return {0, position(begin) + position(end), unit * 2};
  return {position(end) - position(begin), position(begin) * (output_length - 1),
          unit * (output_length - 1)};
}

// The outputs whose positions are within [0, input_length - 1]: a range, since they lie on a line.
Range OutputsInside(const Line& line, int64_t input_length, int64_t output_length) {
  const BigInt last = line.denominator * (input_length - 1);
  const auto first_output_where = [&](auto reached) {
    Range search{0, output_length};
    while (search.size() > 0) {
      const int64_t middle = search.begin + search.size() / 2;
      if (reached(line.slope * middle + line.intercept)) {
        search.end = middle;
      } else {
        search.begin = middle + 1;
      }
    }
    return search.begin;
  };
  const bool rising = line.slope >= 0;
  return {first_output_where([&](const BigInt& x) { return rising ? x >= 0 : x <= last; }),
          first_output_where([&](const BigInt& x) { return rising ? x > last : x < 0; })};
}

ExactSampling SamplingOf(const OnnxResize& onnx, const Fraction& scale) {
  const bool shrinks = scale.numerator < scale.denominator;
  ExactSampling sampling;
  sampling.kernel = onnx.mode == Mode::kCubic    ? Kernel::kCubic
                    : onnx.mode == Mode::kLinear ? Kernel::kLinear
                                                 : Kernel::kNearest;
  if (onnx.opset > kFirstResizeOpset) {
    sampling.nearest_mode = onnx.nearest_mode.value_or(NearestMode::kRoundPreferFloor);
  } else {
    sampling.nearest_mode = shrinks ? NearestMode::kCeil : NearestMode::kFloor;
  }
  if (onnx.antialias && shrinks) sampling.compression = scale;
  sampling.cubic_a = onnx.cubic_coeff_a.value_or(-0.75F);
  sampling.exclude_outside = onnx.exclude_outside;
  return sampling;
}

// Resizes the i-th listed axis.
Status ResizeAxis(const OnnxResize& onnx, size_t i, const Fraction& scale, Axis& axis) {
  const CoordinateMode mode = onnx.coordinate_transformation_mode.value_or(
      onnx.opset > kFirstResizeOpset ? CoordinateMode::kHalfPixel : CoordinateMode::kAsymmetric);
  const bool crops = mode == CoordinateMode::kTfCropAndResize;
  const double roi_begin = crops ? onnx.roi[i] : 0;
  const double roi_end = crops ? onnx.roi[i + onnx.roi.size() / 2] : 1;
  if (scale.numerator == scale.denominator && roi_begin == 0 && roi_end == 1) return {};

  // Scales round the length down and policies round it half up; stretched sizes are whole.
  const int64_t n = axis.input.size();
  const bool by_sizes = !onnx.sizes.empty();
  const BigInt twice_length = scale.numerator * n * 2 + (by_sizes ? scale.denominator : 0);
  if (n > kMaxLength || twice_length >= scale.denominator * (2 * (kMaxLength + 1))) {
    return LimitExceeded(by_sizes ? "onnx.sizes[" : "onnx.scales[", i, "]: resizing ", n, " to ",
                         Ratio<double>(scale.numerator * n, scale.denominator),
                         " is over the limit of ", kMaxLength, " for an axis");
  }
  const int64_t m = FloorDivide(twice_length, scale.denominator * 2);
  axis.SetResizedLength(m);
  if (m == 0) return {};

  ExactSampling sampling = SamplingOf(onnx, scale);
  if (crops) {
    sampling.position = CropLine(roi_begin, roi_end, n, m);
    axis.computed = OutputsInside(sampling.position, n, m);
  } else {
    sampling.position = PositionLine(mode, n, m, scale);
  }
  // Positions count sample centres, and geometry counts edges: half a sample apart on each side.
  const Line& line = sampling.position;
  axis.scale = Ratio<double>(line.slope, line.denominator);
  axis.offset =
      Ratio<double>(line.intercept * 2 - line.slope + line.denominator, line.denominator * 2);
  axis.sampling = std::move(sampling);
  return {};
}

}  // namespace

Line PositionLine(CoordinateMode mode, int64_t input_length, int64_t output_length,
                  const Fraction& scale) {
  const BigInt& p = scale.numerator;
  const BigInt& q = scale.denominator;
  switch (mode) {
    case CoordinateMode::kAsymmetric:
      return {q, 0, p};
    case CoordinateMode::kTfHalfPixelForNn:
      return {q * 2, q, p * 2};
    case CoordinateMode::kHalfPixelSymmetric:
      return {q * 2, q - p + p * input_length - q * output_length, p * 2};
    case CoordinateMode::kAlignCorners:
      return output_length == 1 ? Line{} : Line{input_length - 1, 0, output_length - 1};
    default:
      if (mode == CoordinateMode::kPytorchHalfPixel && output_length == 1) return {};
      return {q * 2, q - p, p * 2};
  }
}

Status ApplyOnnxResize(const OnnxResize& onnx, DType dtype, Axes& axes) {
  HP_RETURN_IF_ERROR(CheckOpset(onnx));
  HP_RETURN_IF_ERROR(CheckType(onnx, dtype));
  HP_ASSIGN_OR_RETURN(const std::vector<int> listed,
                      ListedAxes(onnx, static_cast<int>(axes.size())));
  HP_RETURN_IF_ERROR(CheckTargets(onnx, listed.size()));
  HP_RETURN_IF_ERROR(CheckSamplingValues(onnx, listed.size()));
  HP_ASSIGN_OR_RETURN(const std::vector<Fraction> scales, Scales(onnx, listed, axes));
  for (size_t i = 0; i < listed.size(); ++i) {
    HP_RETURN_IF_ERROR(ResizeAxis(onnx, i, scales[i], axes[listed[i]]));
  }
  return {};
}

}  // namespace halfpixel::internal
