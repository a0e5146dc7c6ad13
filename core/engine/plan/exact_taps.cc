// Positions and distances are exact integers over one denominator. So ties are real ties, and a
// weight is zero exactly where the kernel is.
#include <cmath>
#include <numbers>

#include "core/base/sample.h"
#include "core/engine/plan/taps.h"

namespace halfpixel::internal {
namespace {

// Bits that the largest intermediate value needs, sign and small factors included.
int BitsNeeded(const ExactSampling& sampling) {
  return sampling.position.denominator.BitWidth() + 6 +
         std::max(sampling.compression.numerator.BitWidth(),
                  sampling.compression.denominator.BitWidth());
}

template <typename Int>
Int Narrow(const BigInt& value) {
  if constexpr (std::is_same_v<Int, BigInt>) {
    return value;
  } else {
    return static_cast<Int>(value.ToInt128());
  }
}

template <typename Real, typename Int>
Real Divide(const Int& a, const Int& b) {
  if constexpr (std::is_same_v<Int, BigInt>) {
    return Ratio<Real>(a, b);
  } else {
    return static_cast<Real>(a) / static_cast<Real>(b);
  }
}

double Sinc(double x) {
  return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

// An input position: whole + remainder / denominator, with 0 <= remainder < denominator.
template <typename Int>
struct Position {
  int64_t whole = 0;
  Int remainder = 0;

  static Position Of(const BigInt& numerator, const BigInt& denominator) {
    const int64_t whole = FloorDivide(numerator, denominator);
    return {whole, Narrow<Int>(numerator - denominator * whole)};
  }
};

template <typename Real, typename Int>
class ExactSampler {
 public:
  ExactSampler(const Axis& axis, const ExactSampling& sampling)
      : axis_(axis),
        sampling_(sampling),
        denominator_(Narrow<Int>(sampling.position.denominator)),
        compression_(Narrow<Int>(sampling.compression.numerator)),
        spacing_(denominator_ * compression_),
        unit_(denominator_ * Narrow<Int>(sampling.compression.denominator)),
        reach_((axis.MaxTaps() + 1) / 2),
        builder_(axis, axis.computed.size()) {}

  Taps<Real> Run() && {
    const Line& line = sampling_.position;
    auto x =
        Position<Int>::Of(line.slope * axis_.computed.begin + line.intercept, line.denominator);
    // With one output inside a crop, the step to the next may be of any size.
    const auto step = axis_.computed.size() > 1 ? Position<Int>::Of(line.slope, line.denominator)
                                                : Position<Int>{};
    for (int64_t j = 0; j < axis_.computed.size(); ++j) {
      if (sampling_.kernel == Kernel::kNearest) {
        builder_.Pick(Nearest(x, sampling_.nearest_mode));
      } else {
        AddFilter(x);
      }
      x = {x.whole + step.whole, x.remainder + step.remainder};
      if (x.remainder >= denominator_) x = {x.whole + 1, x.remainder - denominator_};
    }
    return std::move(builder_).Finish();
  }

 private:
  int64_t Nearest(const Position<Int>& x, NearestMode mode) const {
    switch (mode) {
      case NearestMode::kFloor:
        return x.whole;
      case NearestMode::kCeil:
        return x.whole + (x.remainder > 0 ? 1 : 0);
      case NearestMode::kRoundPreferCeil:
        return x.whole + (x.remainder * 2 >= denominator_ ? 1 : 0);
      default:
        return x.whole + (x.remainder * 2 > denominator_ ? 1 : 0);
    }
  }

  void AddFilter(const Position<Int>& x) {
    Int offset = spacing_ * (1 - reach_) - x.remainder * compression_;
    for (int64_t index = x.whole + 1 - reach_; index <= x.whole + reach_; ++index) {
      if (!sampling_.exclude_outside || builder_.IsInside(index))
        builder_.Add(index, Weight(offset));
      offset = offset + spacing_;
    }
    if (!builder_.Normalize()) builder_.Add(Nearest(x, NearestMode::kRoundPreferCeil), 1);
    builder_.EndOutput();
  }

  // The kernel at offset / unit_.
  Real Weight(const Int& offset) const {
    const Int distance = offset < 0 ? -offset : offset;
    switch (sampling_.kernel) {
      case Kernel::kLinear:
        return distance < unit_ ? Divide<Real>(unit_ - distance, unit_) : 0;
      case Kernel::kCubic:
        return Cubic(distance);
      case Kernel::kBox:
        return -unit_ < offset * 2 && offset * 2 <= unit_ ? 1 : 0;
      case Kernel::kArea: {
        const Int overlap =
            std::min(unit_ + spacing_ - distance * 2, std::min(unit_, spacing_) * 2);
        return overlap > 0 ? Divide<Real>(overlap, unit_ * 2) : 0;
      }
      case Kernel::kHamming: {
        const auto d = Divide<double>(distance, unit_);
        return distance < unit_ ? Sinc(d) * (0.54 + 0.46 * std::cos(std::numbers::pi * d)) : 0;
      }
      default: {
        if (distance >= unit_ * 3 || distance == unit_ || distance == unit_ * 2) return 0;
        const auto d = Divide<double>(distance, unit_);
        return Sinc(d) * Sinc(d / 3);
      }
    }
  }

  // Factored by its roots, whose distances are exact, so that small weights keep their precision.
  Real Cubic(const Int& distance) const {
    if (distance >= unit_ * 2) return 0;
    const Real a = sampling_.cubic_a;
    const Real past_one = Divide<Real>(distance - unit_, unit_);
    if (distance > unit_) {
      const Real before_two = Divide<Real>(unit_ * 2 - distance, unit_);
      return a * past_one * before_two * before_two;
    }
    const Real d = Divide<Real>(distance, unit_);
    return past_one * ((a + 2) * d * d - d - 1);
  }

  const Axis& axis_;
  const ExactSampling& sampling_;
  Int denominator_;
  Int compression_;
  Int spacing_;  // Between two input samples, in the kernel's distances times unit_.
  Int unit_;
  int64_t reach_;
  TapsBuilder<Real> builder_;
};

}  // namespace

bool NeedsBigIntegers(const ExactSampling& sampling) { return BitsNeeded(sampling) > 128; }

template <typename Real>
Taps<Real> ExactTaps(const Axis& axis) {
  const auto& sampling = std::get<ExactSampling>(axis.sampling);
  if (BitsNeeded(sampling) <= 64) return ExactSampler<Real, int64_t>(axis, sampling).Run();
  if (!NeedsBigIntegers(sampling)) return ExactSampler<Real, Int128>(axis, sampling).Run();
  return ExactSampler<Real, BigInt>(axis, sampling).Run();
}

template Taps<double> ExactTaps(const Axis&);
template Taps<Float128> ExactTaps(const Axis&);

}  // namespace halfpixel::internal
