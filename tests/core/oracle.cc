#include "tests/core/oracle.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numbers>
#include <optional>

namespace halfpixel::test {
namespace {

using Real = long double;

class Rational {
 public:
  Rational(__int128 top = 0, __int128 bottom = 1) {
    __int128 a = top < 0 ? -top : top;
    __int128 b = bottom < 0 ? -bottom : bottom;
    while (b != 0) b = std::exchange(a, b) % b;
    top_ = (bottom < 0 ? -top : top) / a;
    bottom_ = (bottom < 0 ? -bottom : bottom) / a;
  }
  static Rational Of(double value) {
    return {static_cast<__int128>(value * 0x1p50), __int128{1} << 50};
  }

  friend Rational operator+(Rational a, Rational b) {
    return {a.top_ * b.bottom_ + b.top_ * a.bottom_, a.bottom_ * b.bottom_};
  }
  friend Rational operator-(Rational a, Rational b) { return a + Rational(-b.top_, b.bottom_); }
  friend Rational operator*(Rational a, Rational b) {
    return {a.top_ * b.top_, a.bottom_ * b.bottom_};
  }
  friend Rational operator/(Rational a, Rational b) {
    return {a.top_ * b.bottom_, a.bottom_ * b.top_};
  }
  friend bool operator<(Rational a, Rational b) { return (a - b).top_ < 0; }
  bool operator==(const Rational&) const = default;

  int64_t Floor() const {
    return static_cast<int64_t>(top_ / bottom_ - (top_ % bottom_ < 0 ? 1 : 0));
  }
  int64_t Ceil() const { return -(0 - *this).Floor(); }
  Real ToReal() const { return static_cast<Real>(top_) / static_cast<Real>(bottom_); }

 private:
  __int128 top_;
  __int128 bottom_;
};

const Rational kHalf(1, 2);

// An output's weight for each input index; none if it is extrapolated.
using Weights = std::optional<std::map<int64_t, Real>>;

Real Cubic(Real d, Real a) {
  if (d <= 1) return (d - 1) * ((a + 2) * d * d - d - 1);
  return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
}

Weights Nearest(int64_t index, int64_t n) { return {{{std::clamp<int64_t>(index, 0, n - 1), 1}}}; }

// `kernel` takes i - x, and is zero beyond `reach`.
Weights Filtered(Rational x, int64_t n, int64_t reach, bool exclude_outside,
                 const std::function<Real(Rational)>& kernel) {
  std::map<int64_t, Real> weights;
  Real sum = 0;
  for (int64_t i = x.Floor() - reach; i <= x.Ceil() + reach; ++i) {
    const Real weight = kernel(i - x);
    if (weight == 0 || (exclude_outside && (i < 0 || i >= n))) continue;
    weights[std::clamp<int64_t>(i, 0, n - 1)] += weight;
    sum += weight;
  }
  if (sum == 0) return Nearest((x + kHalf).Floor(), n);
  for (auto& entry : weights) entry.second /= sum;
  return weights;
}

struct OnnxAxis {
  const OnnxResize& onnx;
  int64_t n;
  int64_t m;
  Rational s;
  Rational roi_begin;
  Rational roi_end;

  CoordinateMode Coordinates() const {
    return onnx.opset <= 10
               ? CoordinateMode::kAsymmetric
               : onnx.coordinate_transformation_mode.value_or(CoordinateMode::kHalfPixel);
  }

  Rational Position(int64_t j) const {
    const Rational half_pixel = (j + kHalf) / s - kHalf;
    switch (Coordinates()) {
      case CoordinateMode::kHalfPixel:
        return half_pixel;
      case CoordinateMode::kHalfPixelSymmetric:
        return half_pixel + (n - m / s) / 2;
      case CoordinateMode::kPytorchHalfPixel:
        return m == 1 ? 0 : half_pixel;
      case CoordinateMode::kAsymmetric:
        return j / s;
      case CoordinateMode::kTfHalfPixelForNn:
        return (j + kHalf) / s;
      case CoordinateMode::kAlignCorners:
        return m == 1 ? 0 : Rational(j * (n - 1), m - 1);
      default:
        return (roi_begin + (m == 1 ? kHalf : Rational(j, m - 1)) * (roi_end - roi_begin)) *
               (n - 1);
    }
  }

  int64_t NearestIndex(Rational x) const {
    if (onnx.opset <= 10) return s < 1 ? x.Ceil() : x.Floor();
    switch (onnx.nearest_mode.value_or(NearestMode::kRoundPreferFloor)) {
      case NearestMode::kRoundPreferFloor:
        return (x - kHalf).Ceil();
      case NearestMode::kRoundPreferCeil:
        return (x + kHalf).Floor();
      case NearestMode::kFloor:
        return x.Floor();
      default:
        return x.Ceil();
    }
  }

  Weights At(int64_t j) const {
    if (s == 1 && roi_begin == 0 && roi_end == 1) return Nearest(j, n);
    const Rational x = Position(j);
    if (Coordinates() == CoordinateMode::kTfCropAndResize && (x < 0 || n - 1 < x))
      return std::nullopt;
    if (onnx.mode == Mode::kNearest) return Nearest(NearestIndex(x), n);
    const Rational f = onnx.antialias && s < 1 ? s : 1;
    return Filtered(x, n, (2 / f).Ceil(), onnx.exclude_outside, [&](Rational offset) {
      const Real d = std::abs((offset * f).ToReal());
      return onnx.mode == Mode::kCubic ? Cubic(d, onnx.cubic_coeff_a.value_or(-0.75F))
                                       : std::max<Real>(1 - d, 0);
    });
  }
};

// Resizes one axis, leaving zeros where it is extrapolated.
void Apply(const std::vector<Weights>& outputs, size_t axis, int parts, Expected& tensor) {
  int64_t outer = 1;
  int64_t inner = parts;
  for (size_t i = 0; i < tensor.shape.size(); ++i) {
    if (i != axis) (i < axis ? outer : inner) *= tensor.shape[i];
  }
  const int64_t n = tensor.shape[axis];
  const auto m = static_cast<int64_t>(outputs.size());
  std::vector<Real> result(outer * m * inner);
  Real gain = 1;
  for (int64_t j = 0; j < m; ++j) {
    Real own_gain = 0;
    for (const auto& [i, weight] : outputs[j].value_or(std::map<int64_t, Real>())) {
      own_gain += std::abs(weight);
      for (int64_t o = 0; o < outer; ++o) {
        for (int64_t k = 0; k < inner; ++k) {
          result[(o * m + j) * inner + k] += weight * tensor.values[(o * n + i) * inner + k];
        }
      }
    }
    gain = std::max(gain, own_gain);
  }
  tensor.shape[axis] = m;
  tensor.values = std::move(result);
  tensor.gain *= gain;
}

std::vector<Rational> ScalesOf(const OnnxResize& onnx, const std::vector<int64_t>& lengths) {
  std::vector<Rational> scales;
  scales.reserve(lengths.size());
  for (size_t i = 0; i < lengths.size(); ++i) {
    scales.push_back(onnx.sizes.empty() ? Rational::Of(onnx.scales[i])
                                        : Rational(onnx.sizes[i], lengths[i]));
  }
  const AspectPolicy policy = onnx.keep_aspect_ratio_policy.value_or(AspectPolicy::kStretch);
  if (onnx.sizes.empty() || policy == AspectPolicy::kStretch) return scales;
  std::sort(scales.begin(), scales.end());
  return std::vector(scales.size(),
                     policy == AspectPolicy::kNotLarger ? scales.front() : scales.back());
}

Real Sinc(Rational x) {
  if (x == x.Floor()) return x == 0 ? 1 : 0;
  return std::sin(std::numbers::pi_v<Real> * x.ToReal()) / (std::numbers::pi_v<Real> * x.ToReal());
}

Weights SpatialWeights(const SpatialResize& spatial, int64_t n, int64_t m, int64_t j) {
  if (n == m) return Nearest(j, n);
  const Filter filter = spatial.filter.value_or(Filter::kCubic);
  const Rational step(n, m);
  Rational x = (j + kHalf) * step - kHalf;
  if (spatial.align_corners) x = m == 1 ? 0 : Rational(j * (n - 1), m - 1);
  if (filter == Filter::kNearest && !spatial.align_corners) return Nearest((j * step).Floor(), n);
  if (filter == Filter::kNearest || filter == Filter::kNearestExact)
    return Nearest((x + kHalf).Floor(), n);
  const Rational stretch = spatial.antialias.value_or(true) && m < n ? step : 1;
  return Filtered(x, n, (stretch * 3).Ceil(), true, [&](Rational offset) -> Real {
    const Rational t = offset / stretch;
    const Real d = std::abs(t.ToReal());
    switch (filter) {
      case Filter::kLinear:
        return std::max<Real>(1 - d, 0);
      case Filter::kCubic:
        return Cubic(d, -0.5);
      case Filter::kLanczos3:
        return d < 3 ? Sinc(t) * Sinc(t / 3) : 0;
      case Filter::kHamming:
        return d < 1 ? Sinc(t) * (0.54L + 0.46L * std::cos(std::numbers::pi_v<Real> * d)) : 0;
      case Filter::kBox:
        return 0 - kHalf < t && !(kHalf < t) ? 1 : 0;
      default:
        return std::max<Real>(
            (std::min(offset + kHalf, step / 2) - std::max(offset - kHalf, 0 - step / 2)).ToReal(),
            0);
    }
  });
}

}  // namespace

Expected OnnxOracle(const OnnxResize& onnx, const Shape& shape, std::vector<Real> values,
                    int parts) {
  const auto rank = static_cast<int64_t>(shape.size());
  const size_t count = onnx.axes.empty() ? shape.size() : onnx.axes.size();
  std::vector<int64_t> axes(count);
  std::vector<int64_t> lengths(count);
  for (size_t i = 0; i < count; ++i) {
    axes[i] = onnx.axes.empty() ? static_cast<int64_t>(i) : (onnx.axes[i] + rank) % rank;
    lengths[i] = shape[axes[i]];
  }
  const std::vector<Rational> scales = ScalesOf(onnx, lengths);
  const bool crops = onnx.coordinate_transformation_mode == CoordinateMode::kTfCropAndResize;

  Expected result{shape, std::move(values)};
  std::vector<std::vector<Weights>> weights(rank);
  for (size_t i = 0; i < count; ++i) {
    const int64_t m = (lengths[i] * scales[i] + (onnx.sizes.empty() ? 0 : kHalf)).Floor();
    const OnnxAxis axis{onnx,
                        lengths[i],
                        m,
                        scales[i],
                        crops ? Rational::Of(onnx.roi[i]) : 0,
                        crops ? Rational::Of(onnx.roi[count + i]) : 1};
    for (int64_t j = 0; j < m; ++j) weights[axes[i]].push_back(axis.At(j));
    Apply(weights[axes[i]], axes[i], parts, result);
  }
  for (size_t element = 0; element < result.values.size() / parts; ++element) {
    size_t rest = element;
    for (int64_t axis = rank - 1; axis >= 0; rest /= result.shape[axis--]) {
      if (weights[axis].empty() || weights[axis][rest % result.shape[axis]]) continue;
      std::fill_n(&result.values[element * parts], parts, 0);
      result.values[element * parts] = onnx.extrapolation_value.value_or(0);
    }
  }
  return result;
}

Expected SpatialOracle(const SpatialResize& spatial, const Shape& shape, std::vector<Real> values) {
  const Size size = std::get<size_rule::Exact>(spatial.size).size;
  Expected result{shape, std::move(values)};
  for (const size_t axis : {0, 1}) {
    std::vector<Weights> weights(axis == 0 ? size.height : size.width);
    const auto m = static_cast<int64_t>(weights.size());
    for (int64_t j = 0; j < m; ++j) weights[j] = SpatialWeights(spatial, shape[axis], m, j);
    Apply(weights, axis, 1, result);
  }
  return result;
}

}  // namespace halfpixel::test
