// The engine against the oracle, and the accuracy promises.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "core/base/errors.h"
#include "core/base/sample.h"
#include "tests/core/oracle.h"
#include "tests/core/random_spec.h"

namespace halfpixel::test {
namespace {

using Real = long double;

Real LargestFinite(const std::vector<Real>& values) {
  Real largest = 1;
  for (const Real value : values) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

Real RoundAndSaturate(Real value, DType type) {
  if (type == DType::kBool) return value != 0 ? 1 : 0;
  return internal::VisitType(type, [&](auto zero) -> Real {
    using T = decltype(zero);
    if constexpr (std::is_integral_v<T>) {
      return std::clamp<Real>(std::nearbyint(value), std::numeric_limits<T>::min(),
                              std::numeric_limits<T>::max());
    }
    return value;
  });
}

// The accuracy table of docs/semantics.md. `magnitude` is that of the largest input.
bool IsCloseEnough(Real got, Real exact, DType type, bool precise, Real magnitude) {
  if (!std::isfinite(exact)) return std::isnan(exact) ? std::isnan(got) : got == exact;
  const Real noise = 1e-12L * magnitude;
  const Real error = std::abs(got - exact);
  if (type == DType::kFloat64) return error <= noise;
  if (internal::IsFloat(type)) {
    const Real rounding = type == DType::kFloat32   ? 0x1p-24L
                          : type == DType::kFloat16 ? 0x1p-11L
                                                    : 0x1p-8L;
    const Real subnormal = type == DType::kFloat16 ? 0x1p-25L : 0;
    return error <= (precise ? noise : 1e-5L * magnitude) + rounding * std::abs(exact) + subnormal;
  }
  if (!precise && ElementSize(type) <= 2) return std::abs(got - RoundAndSaturate(exact, type)) <= 1;
  return got >= RoundAndSaturate(exact - noise, type) &&
         got <= RoundAndSaturate(exact + noise, type);
}

void ExpectClose(const ResizeSpec& spec, const Tensor& input, const Expected& expected,
                 bool picks) {
  const DType type = internal::SampleTypeOf(spec.input.dtype);
  const Tensor output = RunEverywhere(spec, input);
  ASSERT_EQ(output.info, (TensorInfo{spec.input.dtype, expected.shape}));
  const std::vector<Real> got = output.Values();
  // Weights that nearly cancel amplify the rounding of any arithmetic, so only gains past 4 count.
  const Real magnitude = LargestFinite(input.Values()) * std::max<Real>(expected.gain / 4, 1);
  for (size_t i = 0; i < got.size(); ++i) {
    const Real exact = expected.values[i];
    const bool same =
        got[i] == RoundAndSaturate(exact, type) || (std::isnan(got[i]) && std::isnan(exact));
    ASSERT_TRUE(picks ? same : IsCloseEnough(got[i], exact, type, spec.precise, magnitude))
        << DTypeName(type) << " " << ShapeText(spec.input.shape) << " to "
        << ShapeText(expected.shape) << ", sample " << i << ": " << got[i] << " should be "
        << exact;
  }
}

void ExpectOnnxMatches(const ResizeSpec& spec, const Tensor& input) {
  const auto& onnx = std::get<OnnxResize>(spec.resize);
  const int parts = internal::IsComplex(spec.input.dtype) ? 2 : 1;
  ExpectClose(spec, input, OnnxOracle(onnx, spec.input.shape, input.Values(), parts),
              onnx.mode == Mode::kNearest);
}

TEST(Oracle, OnnxOnSmallTensors) {
  ForEachSeed(3000, [](unsigned seed) {
    Random random(seed);
    const ResizeSpec spec = RandomOnnxSpec(random, random.Of({30, 300, 3000}));
    ExpectOnnxMatches(spec, Noise(spec.input, random));
  });
}

// Large enough for several bands, and to be split over threads.
TEST(Oracle, OnnxOnLargeTensors) {
  ForEachSeed(40, [](unsigned seed) {
    Random random(seed);
    ResizeSpec spec;
    do {
      spec = RandomOnnxSpec(random, 600'000);
    } while (spec.input.shape.size() == 1);  // The oracle is slow on long axes.
    ExpectOnnxMatches(spec, Noise(spec.input, random));
  });
}

TEST(Oracle, NearestOnManySmallPlanes) {
  ForEachSeed(200, [](unsigned seed) {
    Random random(seed);
    const auto side = [&] { return random.Int(1, 14); };
    ResizeSpec spec{
        .input = {RandomType(random),
                  {random.Int(1, 2), random.Int(14, 40), side(), side(), random.Of({1, 1, 3})}}};
    spec.resize =
        OnnxResize{.sizes = {random.Of({spec.input.shape[1], random.Int(14, 40)}), side(), side()},
                   .roi = {0, -0.2, 1, 1, 0.9, random.Of({0.0, -0.2})},
                   .axes = {1, 2, 3},
                   .coordinate_transformation_mode =
                       random.Of({CoordinateMode::kHalfPixel, CoordinateMode::kTfCropAndResize})};
    for (double& bound : std::get<OnnxResize>(spec.resize).roi) bound = static_cast<float>(bound);
    ExpectOnnxMatches(spec, Noise(spec.input, random));
  });
}

TEST(Oracle, RowsWiderThanABand) {
  ForEachSeed(24, [](unsigned seed) {
    Random random(seed);
    ResizeSpec spec = RandomSpatialSpec(random, 12);
    auto& spatial = std::get<SpatialResize>(spec.resize);
    const int64_t channels = spec.input.shape[2];
    if (seed % 4 == 0) spec.input.dtype = DType::kUint8;
    const int64_t band = spec.input.dtype == DType::kUint8 ? 33'000 : 9000;
    spec.input.shape[1] = random.Int(100, 2 * band) / channels;
    std::get<size_rule::Exact>(spatial.size).size.width = random.Int(band, 2 * band) / channels;
    if (random.OneIn(2))
      std::swap(spec.input.shape[1], std::get<size_rule::Exact>(spatial.size).size.width);
    const Tensor input = Noise(spec.input, random);
    ExpectClose(spec, input, SpatialOracle(spatial, spec.input.shape, input.Values()), false);
  });
}

// The last rows end at a guard page, in the middle of a vector. With AVX-512 a mask covers the
// rest.
TEST(Oracle, ManyPlanesShrunkToRowsShorterThanAVector) {
  Random random(0);
  for (int64_t width = 1; width <= 17; ++width) {
    const ResizeSpec spec{
        .input = {DType::kFloat32, {2, 8, 40, 10 * width}},
        .resize = OnnxResize{
            .sizes = {4, width}, .axes = {2, 3}, .mode = Mode::kLinear, .antialias = true}};
    ExpectOnnxMatches(spec, Noise(spec.input, random));
  }
}

TEST(Oracle, NanAndInfinitySpreadOnlyThroughWeightsThatAreNotZero) {
  ForEachSeed(1000, [](unsigned seed) {
    Random random(seed);
    ResizeSpec spec = RandomOnnxSpec(random, 2000);
    spec.input.dtype =
        random.Of({DType::kFloat32, DType::kFloat32, DType::kFloat64, DType::kFloat16});
    auto& onnx = std::get<OnnxResize>(spec.resize);
    // Negative lobes can cancel where they merge at an edge, to zero or to a rounding error.
    if (onnx.mode == Mode::kCubic) onnx.exclude_outside = true;
    std::vector<Real> values = Noise(spec.input, random).Values();
    for (int i = 0; i < 3; ++i) {
      values[random.Int(0, static_cast<int64_t>(values.size()) - 1)] =
          random.Of<Real>({NAN, INFINITY, -INFINITY});
    }
    ExpectOnnxMatches(spec, Tensor::Of(spec.input, values));
  });
}

TEST(Oracle, SpatialFilters) {
  ForEachSeed(800, [](unsigned seed) {
    Random random(seed);
    const ResizeSpec spec = RandomSpatialSpec(random, 60);
    const auto& spatial = std::get<SpatialResize>(spec.resize);
    const Tensor input = Noise(spec.input, random);
    ExpectClose(spec, input, SpatialOracle(spatial, spec.input.shape, input.Values()),
                spatial.filter <= Filter::kNearestExact);
  });
}

// The first is too large for a cache, which changes its strips.
TEST(Oracle, BilinearOnNarrowTypes) {
  using enum DType;
  ForEachSeed(300, [](unsigned seed) {
    Random random(seed);
    ResizeSpec spec{
        .input = {random.Of({kUint8, kUint8, kInt8, kUint16, kInt16, kFloat16, kBfloat16}),
                  {random.Int(2, 90), random.Int(2, 90), random.Int(1, 4)}}};
    if (seed == 0) spec.input = {kUint16, {1500, 1500, 3}};
    const SpatialResize spatial{.size = size_rule::Exact{{random.Int(1, 90), random.Int(1, 90)}},
                                .filter = Filter::kLinear,
                                .antialias = false};
    spec.resize = spatial;
    const Tensor input = Noise(spec.input, random);
    ExpectClose(spec, input, SpatialOracle(spatial, spec.input.shape, input.Values()), false);
  });
}

TEST(Oracle, AlphaIsPremultiplied) {
  ForEachSeed(200, [](unsigned seed) {
    Random random(seed);
    ResizeSpec spec = RandomSpatialSpec(random, 40);
    const int64_t channels = spec.input.shape[2] = random.Of({2, 4, 4});
    spec.input.dtype = random.Of({DType::kUint8, DType::kUint16});
    spec.has_alpha = true;
    const Real opaque = spec.input.dtype == DType::kUint8 ? 255 : 65535;
    const Tensor input = Noise(spec.input, random);
    std::vector<Real> weighted = input.Values();
    const auto alpha_of = [&](size_t i) { return i - i % channels + channels - 1; };
    for (size_t i = 0; i < weighted.size(); ++i) {
      if (i != alpha_of(i)) weighted[i] *= weighted[alpha_of(i)] / opaque;
    }
    const std::vector<Real> exact =
        SpatialOracle(std::get<SpatialResize>(spec.resize), spec.input.shape, weighted).values;
    const std::vector<Real> got = RunEverywhere(spec, input).Values();
    for (size_t i = 0; i < got.size(); ++i) {
      const Real coverage = i == alpha_of(i) ? 1 : exact[alpha_of(i)] / opaque;
      if (coverage <= 0) continue;
      const Real straight = RoundAndSaturate(exact[i] / coverage, spec.input.dtype);
      ASSERT_LE(std::floor(std::abs(got[i] - straight) * std::min<Real>(coverage, 1)), 1)
          << "sample " << i;
    }
  });
}

TEST(Promise, ConstantsStayConstant) {
  ForEachSeed(300, [](unsigned seed) {
    Random random(seed);
    ResizeSpec spec = RandomSpatialSpec(random, random.OneIn(10) ? 300 : 50);
    spec.input.dtype =
        random.Of({DType::kUint8, DType::kUint8, DType::kInt8, DType::kUint16, DType::kInt16});
    const Real value = RoundAndSaturate(random.Of({-1e9, 1e9, 1.0, 77.0}), spec.input.dtype);
    const std::vector<Real> constant(*ByteSize(spec.input) / ElementSize(spec.input.dtype), value);
    const std::vector<Real> got = RunEverywhere(spec, Tensor::Of(spec.input, constant)).Values();
    EXPECT_EQ(std::count(got.begin(), got.end(), value), static_cast<ptrdiff_t>(got.size()));
  });
}

TEST(Promise, BytesHaveNoBias) {
  Random random(1);
  const TensorInfo info{DType::kUint8, {240, 320, 3}};
  std::vector<Real> noise(240 * 320 * 3);
  for (Real& value : noise) value = static_cast<Real>(random.Int(0, 255));
  // Halving makes a quarter of the results exact ties, which rounding half up would all raise.
  for (const Size size :
       {Size{160, 120}, Size{113, 97}, Size{401, 299}, Size{320, 111}, Size{203, 240}}) {
    for (const Filter filter : {Filter::kLinear, Filter::kCubic, Filter::kBox}) {
      const SpatialResize spatial{.size = size_rule::Exact{size}, .filter = filter};
      const std::vector<Real> exact = SpatialOracle(spatial, info.shape, noise).values;
      const std::vector<Real> got =
          RunEverywhere({.input = info, .resize = spatial}, Tensor::Of(info, noise)).Values();
      Real total = 0;
      for (size_t i = 0; i < got.size(); ++i)
        total += got[i] - RoundAndSaturate(exact[i], DType::kUint8);
      EXPECT_LT(std::abs(total) / got.size(), 0.05) << size.width << "x" << size.height;
    }
  }
}

// Thousands of taps, or weights far above 1, are beyond fixed point and float32.
TEST(Promise, ExtremeFiltersGetAWiderArithmetic) {
  Random random(2);
  for (const DType type : {DType::kUint8, DType::kUint16, DType::kFloat32}) {
    const OnnxResize shrink{.sizes = {3, 2}, .mode = Mode::kCubic, .antialias = true};
    const ResizeSpec many_taps{.input = {type, {9, 30'000}}, .resize = shrink};
    ExpectOnnxMatches(many_taps, Noise(many_taps.input, random));
    const OnnxResize ring{.sizes = {47, 61}, .mode = Mode::kCubic, .cubic_coeff_a = -40};
    const ResizeSpec steep{.input = {type, {20, 40}}, .resize = ring};
    ExpectOnnxMatches(steep, Noise(steep.input, random));
  }
}

std::vector<Real> CropOfRamp(double begin, double end, int64_t length, NearestMode mode) {
  const TensorInfo info{DType::kInt32, {5}};
  const OnnxResize onnx{.sizes = {length},
                        .roi = {begin, end},
                        .coordinate_transformation_mode = CoordinateMode::kTfCropAndResize,
                        .nearest_mode = mode,
                        .extrapolation_value = -1};
  return RunEverywhere({.input = info, .resize = onnx}, Tensor::Of(info, {0, 1, 2, 3, 4})).Values();
}

TEST(Promise, ARoiMeansItsExactValueAtAnyMagnitude) {
  using Values = std::vector<Real>;
  EXPECT_EQ(CropOfRamp(1e-300, 1, 5, NearestMode::kCeil), (Values{1, 2, 3, 4, 4}));
  EXPECT_EQ(CropOfRamp(-5e-324, 1, 5, NearestMode::kFloor), (Values{-1, 0, 1, 2, 4}));
  EXPECT_EQ(CropOfRamp(-1e300, 1e300, 3, NearestMode::kCeil), (Values{-1, 0, -1}));
  EXPECT_EQ(CropOfRamp(0, 1 + 0x1p-52, 3, NearestMode::kCeil), (Values{0, 3, -1}));
}

TEST(Promise, SixtyFourBitIntegersAreExact) {
  const TensorInfo info{DType::kUint64, {2}};
  constexpr Real kTop = 0x1p64L - 1;
  const OnnxResize onnx{.sizes = {7},
                        .mode = Mode::kLinear,
                        .coordinate_transformation_mode = CoordinateMode::kAlignCorners};
  // Steps of 3/6 from an even number: every other result is a tie, under weights that are not
  // binary.
  EXPECT_EQ(
      RunEverywhere({.input = info, .resize = onnx}, Tensor::Of(info, {kTop - 3, kTop})).Values(),
      (std::vector<Real>{kTop - 3, kTop - 3, kTop - 2, kTop - 1, kTop - 1, kTop - 1, kTop}));
}

}  // namespace
}  // namespace halfpixel::test
