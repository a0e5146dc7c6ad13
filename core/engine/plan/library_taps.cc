// The taps of Pillow, PyTorch and OpenCV. Every operation has the precision and the place that it
// has in the library, because a last bit decides indices and quantised weights.
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/engine/plan/taps.h"

namespace halfpixel::internal {
namespace {

using Formula = LibrarySampling::Formula;

int64_t Floor(double x) { return static_cast<int64_t>(std::floor(x)); }

template <typename Real>
Real Sinc(Real x) {
  const Real angle = x * std::numbers::pi_v<Real>;
  return x == 0 ? 1 : std::sin(angle) / angle;
}

// The result of x += step, `count` times. Between two powers of two, every addition after the first
// rounds alike, so those are made at once.
double AddRepeatedly(double x, double step, int64_t count) {
  while (count > 0) {
    const double limit = std::ldexp(2.0, std::ilogb(x));
    x += step;
    --count;
    const double increment = (x + step) - x;
    const int64_t alike = std::clamp<int64_t>(Floor((limit - x) / increment) - 1, 0, count);
    x += static_cast<double>(alike) * increment;
    count -= alike;
  }
  return x;
}

// Keys' cubic within distance 1, and from 1 to 2.
template <typename Real>
Real CubicNear(Real d, Real a) {
  return ((a + 2) * d - (a + 3)) * d * d + 1;
}
template <typename Real>
Real CubicFar(Real d, Real a) {
  return ((a * d - 5 * a) * d + 8 * a) * d - 4 * a;
}

template <typename Real>
Real LinearOrCubic(Kernel kernel, Real x, Real a) {
  const Real d = std::abs(x);
  if (kernel == Kernel::kLinear) return d < 1 ? 1 - d : 0;
  return d < 1 ? CubicNear(d, a) : d < 2 ? CubicFar(d, a) : 0;
}

// PyTorch's x86-64 build fuses some steps of its cubic. That matters only next to a root, where it
// decides the sign of a weight, and so that of an infinity.
template <typename Real>
Real TorchLinearOrCubic(Kernel kernel, Real x, bool antialias) {
  const Real a = antialias ? -0.5 : -0.75;
  const Real d = std::abs(x);
  const Real weight = LinearOrCubic(kernel, x, a);
  const bool near_root = std::abs(weight) < 16 * std::numeric_limits<Real>::epsilon();
  if (kernel != Kernel::kCubic || !near_root || d >= 2) return weight;
  if (d < 1) return antialias ? std::fma(std::fma(a + 2, d, -(a + 3)) * d, d, Real{1}) : weight;
  const Real inner = std::fma(std::fma(a, d, -5 * a), d, 8 * a);
  return antialias ? std::fma(inner, d, -4 * a) : inner * d - 4 * a;
}

// Pillow's kernels. Its cubic has a = -1/2, a power of two, so any factoring gives the same bits.
template <typename Real>
Real WindowKernel(Kernel kernel, Real x) {
  switch (kernel) {
    case Kernel::kBox:
      return x > -0.5 && x <= 0.5 ? 1 : 0;
    case Kernel::kHamming:
      if (x == 0) return 1;
      return std::abs(x) < 1 ? Sinc(x) * (0.54F + 0.46F * std::cos(x * std::numbers::pi)) : 0;
    case Kernel::kLanczos3:
      return x >= -3 && x < 3 ? Sinc(x) * Sinc(x / 3.0) : 0;
    default:
      return LinearOrCubic<Real>(kernel, x, -0.5);
  }
}

class LibrarySampler {
 public:
  LibrarySampler(const Axis& axis, Range outputs)
      : sampling_(std::get<LibrarySampling>(axis.sampling)),
        n_(axis.input.size()),
        m_(axis.resized_length),
        outputs_(outputs),
        builder_(axis, outputs.size()) {}

  Taps<double> Run() && {
    if (sampling_.formula == Formula::kPillowNearest) {
      PillowNearest();
    } else if (sampling_.kernel == Kernel::kNearest) {
      for (int64_t j = outputs_.begin; j < outputs_.end; ++j) builder_.Pick(Nearest(j));
    } else {
      for (int64_t j = outputs_.begin; j < outputs_.end; ++j) {
        AddFilter(j);
        builder_.EndOutput();
      }
    }
    return std::move(builder_).Finish();
  }

 private:
  template <typename Real>
  Real Step() const {
    return static_cast<Real>(n_) / static_cast<Real>(m_);
  }
  double OpenCvScale() const { return static_cast<double>(m_) / static_cast<double>(n_); }
  double OpenCvStep() const { return 1 / OpenCvScale(); }

  // Pillow accumulates the position, so its error depends on every output before.
  void PillowNearest() {
    const auto step = Step<double>();
    double x = AddRepeatedly(step / 2, step, outputs_.begin);
    for (int64_t j = outputs_.begin; j < outputs_.end; ++j) {
      builder_.Pick(Floor(x));
      x += step;
    }
  }

  int64_t Nearest(int64_t j) const {
    switch (sampling_.formula) {
      case Formula::kPillowNearest16:
        return Floor((static_cast<double>(j) + 0.5) * Step<double>());
      case Formula::kTorchNearest:
      case Formula::kTorchNearestExact:
        return Floor(sampling_.in_float32 || sampling_.small_kernel ? TorchNearest<float>(j)
                                                                    : TorchNearest<double>(j));
      case Formula::kOpenCvNearest:
        return Floor(static_cast<double>(j) * OpenCvStep());
      default: {
        const int64_t step = ((n_ << 16) + m_ / 2) / m_;
        return (step * j + step / 2 - n_ % 2) >> 16;
      }
    }
  }

  template <typename Real>
  float TorchNearest(int64_t j) const {
    const auto output = static_cast<Real>(j);
    if (sampling_.formula == Formula::kTorchNearest)
      return static_cast<float>(output * Step<Real>());
    if (sampling_.small_kernel)
      return static_cast<float>((static_cast<double>(j) + 0.5) * Step<Real>());
    const Real x = std::fma(Step<Real>(), output + Real{0.5}, Real{-0.5});
    return static_cast<float>(std::max<Real>(x, 0) + Real{0.5});
  }

  void AddFilter(int64_t j) {
    switch (sampling_.formula) {
      case Formula::kTorchInterpolate:
        return sampling_.in_float32 ? TorchInterpolate<float>(j) : TorchInterpolate<double>(j);
      case Formula::kTorchArea:
        AddOnes(j * n_ / m_, ((j + 1) * n_ + m_ - 1) / m_);
        builder_.Normalize();
        return;
      case Formula::kOpenCvInterpolate:
        return sampling_.kernel == Kernel::kCubic ? OpenCvCubic(j) : OpenCvLinear(j);
      case Formula::kOpenCvArea:
        return OpenCvArea(j);
      case Formula::kOpenCvBlockSum:
        return AddOnes(j * (n_ / m_), (j + 1) * (n_ / m_));
      default:
        return sampling_.in_float32 ? Window<float>(j) : Window<double>(j);
    }
  }

  void AddOnes(int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) builder_.Add(index, 1);
  }

  // Pillow's filters, which PyTorch's antialiasing repeats.
  template <typename Real>
  [[gnu::flatten]] void Window(int64_t j) {
    const Real stretch = std::max<Real>(Step<Real>(), 1);
    const auto compression = static_cast<Real>(1.0 / stretch);
    const auto radius = static_cast<Real>(KernelRadius(sampling_.kernel) * stretch);
    const auto centre = static_cast<Real>((static_cast<double>(j) + 0.5) * Step<Real>());
    const int64_t begin = std::max<int64_t>(Floor(centre - radius + 0.5), 0);
    const int64_t end = std::min({Floor(centre + radius + 0.5), n_, begin + builder_.capacity()});
    const bool is_torch_cubic =
        sampling_.formula == Formula::kTorchAntialias && sampling_.kernel == Kernel::kCubic;
    for (int64_t index = begin; index < end; ++index) {
      const auto x = static_cast<Real>((static_cast<Real>(index) - centre + 0.5) * compression);
      builder_.Add(index, is_torch_cubic ? TorchLinearOrCubic(Kernel::kCubic, x, true)
                                         : WindowKernel(sampling_.kernel, x));
    }
    if (!builder_.template Normalize<Real>()) builder_.Add(Floor(centre), 1);
  }

  template <typename Real>
  void TorchInterpolate(int64_t j) {
    if (m_ == n_ && sampling_.kernel == Kernel::kLinear) {  // Both taps read the same sample.
      builder_.Add(j, 1);
      return builder_.Add(j, 0);
    }
    const auto output = static_cast<Real>(j);
    Real x = 0;
    if (!sampling_.align_corners) {
      // PyTorch's x86-64 build fuses this step, except in one kernel.
      const bool fuses =
          !sampling_.in_float32 || sampling_.small_kernel || sampling_.kernel == Kernel::kCubic;
      x = fuses ? std::fma(Step<Real>(), output + Real{0.5}, Real{-0.5})
                : Step<Real>() * (output + Real{0.5}) - Real{0.5};
    } else if (m_ > 1) {
      x = static_cast<Real>(n_ - 1) / static_cast<Real>(m_ - 1) * output;
    }
    const int radius = sampling_.kernel == Kernel::kCubic ? 2 : 1;
    if (radius == 1) x = std::max<Real>(x, 0);
    const int64_t whole = std::min(Floor(static_cast<float>(x)), n_ - 1);
    const Real fraction = std::clamp<Real>(x - static_cast<Real>(whole), 0, 1);
    for (int k = 1 - radius; k <= radius; ++k) {
      Real weight = TorchLinearOrCubic(sampling_.kernel, static_cast<Real>(k) - fraction, false);
      // The second linear weight is the fraction itself, even one too small to change 1 - fraction.
      if (radius == 1 && k == 1 && weight == 0) weight = fraction;
      builder_.Add(whole + k, weight);
    }
  }

  struct OpenCvPosition {
    int64_t whole;
    float fraction;
  };

  OpenCvPosition OpenCvPositionOf(int64_t j) const {
    const auto output = static_cast<double>(j);
    if (sampling_.kernel == Kernel::kArea) {
      const int64_t whole = Floor(output * OpenCvStep());
      const auto past =
          static_cast<float>(output + 1 - static_cast<double>(whole + 1) * OpenCvScale());
      return {whole, past <= 0 ? 0 : past - std::floor(past)};
    }
    const auto x = static_cast<float>((output + 0.5) * OpenCvStep() - 0.5);
    return {Floor(x), x - std::floor(x)};
  }

  void OpenCvLinear(int64_t j) {
    const auto [whole, fraction] = OpenCvPositionOf(j);
    if (!sampling_.vertical && (whole < 0 || whole >= n_ - 1)) {
      builder_.Add(whole, 1);
      if (whole < 0 && n_ > 1) builder_.Add(1, 0);
      return;
    }
    // Above and below the picture it blends the edge row with itself, rounding each product.
    const int64_t upper = std::min(whole, n_ - 1);
    builder_.AddUnclamped(upper, 1 - fraction);
    builder_.AddUnclamped(upper + 1, fraction);
  }

  void OpenCvCubic(int64_t j) {
    constexpr float kA = -0.75F;
    const auto [whole, t] = OpenCvPositionOf(j);
    std::array<float, 4> weights = {CubicFar(t + 1, kA), CubicNear(t, kA), CubicNear(1 - t, kA)};
    weights[3] = 1 - weights[0] - weights[1] - weights[2];
    for (int k = 0; k < 4; ++k) builder_.Add(whole - 1 + k, weights[k]);
  }

  void OpenCvArea(int64_t j) {
    constexpr double kLeastOverlap = 1e-3;
    const double begin = static_cast<double>(j) * OpenCvStep();
    const double end = begin + OpenCvStep();
    const double width = std::min(OpenCvStep(), static_cast<double>(n_) - begin);
    const int64_t last = std::min(Floor(end), n_ - 1);
    const int64_t first = std::min(static_cast<int64_t>(std::ceil(begin)), last);
    const auto add = [&](int64_t index, double overlap) {
      if (overlap > kLeastOverlap) builder_.Add(index, static_cast<float>(overlap / width));
    };
    add(first - 1, static_cast<double>(first) - begin);
    for (int64_t index = first; index < last; ++index) add(index, 1);
    add(last, std::min({end - static_cast<double>(last), 1.0, width}));
  }

  const LibrarySampling& sampling_;
  int64_t n_;
  int64_t m_;
  Range outputs_;
  TapsBuilder<double> builder_;
};

}  // namespace

Taps<double> LibraryTaps(const Axis& axis, Range outputs) {
  return LibrarySampler(axis, outputs).Run();
}

}  // namespace halfpixel::internal
