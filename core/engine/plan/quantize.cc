#include "core/engine/plan/quantize.h"

#include <cmath>

namespace halfpixel::internal {
namespace {

using Ending = FixedFormat::Ending;

int32_t RoundHalfAway(double value) {
  return static_cast<int32_t>(value + (value < 0 ? -0.5 : 0.5));
}

// Calls quantize(weights, quantized) for each output.
template <typename Quantizer>
void QuantizeOutputs(const PendingFilter& filter, Quantizer quantize) {
  Pass& pass = *filter.pass;
  auto& quantized = pass.weights.emplace<std::vector<int32_t>>(pass.length * pass.stride);
  for (int64_t j = 0; j < pass.length; ++j) quantize(filter.Of(j), &quantized[j * pass.stride]);
}

template <typename Rounder>
void QuantizeEach(const PendingFilter& filter, int bits, Rounder round) {
  const double one = std::ldexp(1.0, bits);
  QuantizeOutputs(filter, [&](std::span<const double> weights, int32_t* quantized) {
    for (const double weight : weights) *quantized++ = round(weight * one);
  });
}

struct Magnitudes {
  double gain = 0;          // The largest sum of |weight|: how far a pass can overshoot.
  double partial_sums = 0;  // The largest total of the partial sums of |weight|.
};

Magnitudes MagnitudesOf(const PendingFilter& filter) {
  Magnitudes largest;
  for (int64_t j = 0; j < filter.pass->length; ++j) {
    Magnitudes own;
    std::span<const double> weights = filter.Of(j);
    while (weights.size() > 1 && weights.back() == 0) weights = weights.first(weights.size() - 1);
    for (const double weight : weights) {
      own.gain += std::abs(weight);
      own.partial_sums += own.gain;
    }
    largest = {std::max(largest.gain, own.gain), std::max(largest.partial_sums, own.partial_sums)};
  }
  return largest;
}

// Rounds the running sum, not each weight, so that the weights total exactly one and constants
// stay constant. Returns the largest sum of one output's errors.
double QuantizeKeepingSum(const PendingFilter& filter) {
  constexpr double kOne = 1 << kWeightBits;
  double largest_error = 0;
  QuantizeOutputs(filter, [&](std::span<const double> weights, int32_t* quantized) {
    double sum = 0;
    double error = 0;
    int32_t given = 0;
    for (const double weight : weights) {
      sum += weight * kOne;
      *quantized = RoundHalfAway(sum) - given;
      given += *quantized;
      error += std::abs(*quantized++ - weight * kOne);
    }
    largest_error = std::max(largest_error, error);
  });
  return largest_error / kOne;
}

// As many bits as leave the largest weight in an int16.
int TorchWeightBits(double peak_weight) {
  int bits = 0;
  while (bits < 22 && RoundHalfAway(std::ldexp(peak_weight, bits + 1)) < 1 << 15) ++bits;
  return bits;
}

}  // namespace

bool QuantizeAccurately(std::span<const PendingFilter> filters) {
  // Keeps the weights, and differences between the values that a first pass leaves, in an int16.
  constexpr double kMaxGain = 1.99;
  // Any error under 1 level keeps the rounded result within 1.
  constexpr double kMaxError = 0.9;

  // The errors of the weights sum to zero, so only a sample's distance from mid-grey matters.
  double amplitude = 127.5;
  double error = 0;
  for (const PendingFilter& filter : filters) {
    const double gain = MagnitudesOf(filter).gain;
    if (!(gain <= kMaxGain)) return false;
    const double weight_error = QuantizeKeepingSum(filter);
    error = error * (gain + weight_error) + weight_error * amplitude + 0.5 / (1 << kFractionBits);
    amplitude *= gain;

    filter.pass->fixed = filters.size() == 1           ? kOnlyPass
                         : &filter == &filters.front() ? kFirstOfTwoPasses
                                                       : kLastOfTwoPasses;
  }
  return error <= kMaxError;
}

void QuantizeLike(Numerics::Scheme scheme, std::span<const PendingFilter> filters) {
  if (scheme == Numerics::Scheme::kOpenCvFixed) {
    for (const PendingFilter& filter : filters) {
      QuantizeEach(filter, 11,
                   [](double value) { return static_cast<int32_t>(RoundToWhole(value)); });
    }
    filters[0].pass->fixed = {.to = DType::kInt16, .shift = 4};
    filters[1].pass->fixed = {.from = DType::kInt16, .ending = Ending::kOpenCv};
    return;
  }
  const bool is_pillow = scheme == Numerics::Scheme::kPillowFixed;
  for (const PendingFilter& filter : filters) {
    const int bits = is_pillow ? 22 : TorchWeightBits(filter.peak_weight);
    QuantizeEach(filter, bits, [](double value) { return RoundHalfAway(value); });
    filter.pass->fixed = {.shift = bits, .bias = 1 << (bits - 1), .wide_weights = is_pillow};
  }
}

bool Float32Suffices(DType sample, std::span<const PendingFilter> filters, int blended) {
  // Relative to the largest sample: under half a level, so that constants stay constant, and
  // for floats the documented tolerance.
  const double allowed = IsFloat(sample)            ? 1e-5
                         : SampleBytes(sample) == 1 ? 0.25 / 255
                                                    : 0.49 / 65535;
  constexpr double kRoundoff = 0x1p-24;

  // Each weight, each product and each partial sum is rounded once. The first `blended` filters
  // run as one, whose taps are all the combinations of theirs.
  double amplitude = 1;
  double blend_taps = 1;
  double error = 0;
  for (int i = 0; i < static_cast<int>(filters.size()); ++i) {
    const Magnitudes own = MagnitudesOf(filters[i]);
    if (i < blended) {
      blend_taps *= static_cast<double>(filters[i].pass->stride);
      error = kRoundoff * amplitude * own.gain * (blend_taps + 2 * blended);
    } else {
      error = error * own.gain + kRoundoff * amplitude * (2 * own.gain + own.partial_sums);
    }
    amplitude *= own.gain;
  }
  return error <= allowed;
}

}  // namespace halfpixel::internal
