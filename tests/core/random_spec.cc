#include "tests/core/random_spec.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/sample.h"

namespace halfpixel::test {
namespace {

// Lengths whose product is at most `elements`, spread unevenly: some tiny, some long.
Shape RandomLengths(Random& random, size_t count, int64_t elements) {
  Shape lengths(count);
  for (size_t i = 0; i < count; ++i) {
    const double even =
        std::pow(static_cast<double>(elements), 1.0 / static_cast<double>(count - i));
    const auto most = static_cast<int64_t>(random.OneIn(4) ? std::min(even, 4.0) : even * 1.5);
    lengths[i] = random.Int(1, std::clamp<int64_t>(most, 1, elements));
    elements /= lengths[i];
  }
  for (size_t i = 1; i < count; ++i)
    std::swap(lengths[i], lengths[random.Int(0, static_cast<int64_t>(i))]);
  return lengths;
}

// Whole ratios make ties and zero weights, so they come up often.
int64_t RandomTarget(Random& random, int64_t length, int64_t drawn) {
  const int64_t related =
      random.Of<int64_t>({length, length * 2, length * 3, length / 2, length / 3, length * 2 - 1});
  return random.OneIn(3) && related >= 1 && related <= 3 * drawn ? related : drawn;
}

void AddAttributes(Random& random, size_t count, OnnxResize& onnx) {
  if (onnx.opset < 11) return;
  auto mode = static_cast<CoordinateMode>(random.Int(0, 6));
  if ((mode == CoordinateMode::kHalfPixelSymmetric && onnx.opset < 19) ||
      (mode == CoordinateMode::kTfHalfPixelForNn && onnx.opset > 12)) {
    mode = CoordinateMode::kHalfPixel;
  }
  onnx.coordinate_transformation_mode = mode;
  onnx.nearest_mode = static_cast<NearestMode>(random.Int(0, 3));
  onnx.cubic_coeff_a = random.Of({-0.75F, -0.75F, -0.5F, -0.5F, 0.0F, -1.0F, -2.7F});
  onnx.extrapolation_value = random.Of({0.0F, 2.5F, -7.0F, 300.0F});
  onnx.exclude_outside = random.OneIn(2);
  onnx.antialias = onnx.opset >= 18 && random.OneIn(2);
  for (size_t i = 0; i < 2 * count; ++i) {
    const auto anywhere = static_cast<float>(random.Real(-0.3, 1.3));
    const float usual = i < count ? 0.0F : 1.0F;
    onnx.roi.push_back(random.Of({usual, usual, 1 - usual, 0.25F, anywhere, anywhere}));
  }
}

std::vector<double> RandomValues(Random& random, int64_t channels, int64_t low, int64_t high,
                                 double unit) {
  std::vector<double> values(random.Of<int64_t>({0, 1, channels, channels}));
  for (double& value : values) value = static_cast<double>(random.Int(low, high)) * unit;
  return values;
}

}  // namespace

DType RandomType(Random& random) {
  using enum DType;
  if (!random.OneIn(3)) return random.Of({kUint8, kUint8, kFloat32});
  return random.Of({kInt8, kUint16, kInt16, kInt32, kUint32, kInt64, kUint64, kFloat16, kBfloat16,
                    kFloat64, kBool, kComplex64, kComplex128});
}

ResizeSpec RandomOnnxSpec(Random& random, int64_t elements) {
  ResizeSpec spec;
  const int64_t rank = random.OneIn(8) ? random.Int(5, kMaxRank) : random.Int(1, 4);
  spec.input = {RandomType(random), RandomLengths(random, rank, elements)};
  spec.precise = random.OneIn(6);
  OnnxResize onnx{.opset = random.Of({19, 19, 19, 19, 18, 13, 11, 10, 9})};
  if (spec.input.dtype == DType::kBfloat16) onnx.opset = std::max(onnx.opset, 13);
  if (spec.input.dtype != DType::kBool)
    onnx.mode = static_cast<Mode>(random.Int(0, onnx.opset >= 11 ? 2 : 1));

  std::vector<int64_t> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  if (onnx.opset >= 18 && random.OneIn(2)) {
    for (int64_t i = 1; i < rank; ++i) std::swap(axes[i], axes[random.Int(0, i)]);
    axes.resize(random.Int(1, rank));
    for (const int64_t axis : axes) onnx.axes.push_back(random.OneIn(2) ? axis - rank : axis);
  }
  const Shape drawn = RandomLengths(random, rank, elements);
  const bool by_sizes = onnx.opset >= 11 && !random.OneIn(3);
  for (const int64_t axis : axes) {
    const int64_t n = spec.input.shape[axis];
    int64_t m = random.OneIn(3) ? n : RandomTarget(random, n, drawn[axis]);
    if (onnx.opset < 10) m = std::clamp(m, n, 2 * n);
    const double extra = m == n || random.OneIn(2) ? 0 : random.Real(0, 1);
    if (by_sizes) {
      onnx.sizes.push_back(random.OneIn(200) ? 0 : m);
    } else {
      onnx.scales.push_back(
          static_cast<float>((static_cast<double>(m) + extra) / static_cast<double>(n)));
    }
  }
  if (onnx.opset >= 18 && random.OneIn(5))
    onnx.keep_aspect_ratio_policy = static_cast<AspectPolicy>(random.Int(0, 2));
  AddAttributes(random, axes.size(), onnx);
  spec.resize = onnx;

  // An aspect policy, or lengths that add up badly, can make the work far larger than meant.
  const StatusOr<Resolution> resolution = Resolve(spec);
  const bool too_large = resolution.ok()
                             ? resolution->cost.output_bytes > 32 * elements ||
                                   resolution->cost.multiply_adds > 400 * elements
                             : resolution.status().code() == StatusCode::kResourceExhausted;
  return too_large ? RandomOnnxSpec(random, elements) : spec;
}

ResizeSpec RandomSpatialSpec(Random& random, int64_t side) {
  const auto length = [&] { return random.Int(1, random.OneIn(5) ? 8 : side); };
  ResizeSpec spec;
  do {
    spec.input.dtype = RandomType(random);
  } while (spec.input.dtype == DType::kBool || internal::IsComplex(spec.input.dtype));
  spec.input.shape = {length(), length(), random.Of<int64_t>({1, 1, 2, 3, 3, 3, 4, 4, 5, 8, 19})};
  const Size size{RandomTarget(random, spec.input.shape[1], length()),
                  RandomTarget(random, spec.input.shape[0], length())};
  SpatialResize spatial{.size = size_rule::Exact{size},
                        .filter = static_cast<Filter>(random.Int(0, 7))};
  if (spatial.filter != Filter::kArea) spatial.antialias = !random.OneIn(3);
  spatial.align_corners = random.OneIn(6);
  spec.resize = spatial;
  spec.precise = random.OneIn(8);
  return spec;
}

ResizeSpec RandomLibrarySpec(Random& random, int64_t side) {
  using enum Filter;
  ResizeSpec spec = RandomSpatialSpec(random, side);
  spec.precise = false;
  auto& spatial = std::get<SpatialResize>(spec.resize);
  spatial = {.size = spatial.size, .like = static_cast<Library>(random.Int(0, 4))};
  spec.input.dtype = random.Of({DType::kUint8, DType::kUint8, DType::kUint16, DType::kFloat32});
  if (spatial.like == Library::kPillow12 || spatial.like == Library::kPillow13) {
    spatial.filter = random.Of({kNearest, kLinear, kCubic, kLanczos3, kBox, kHamming});
  } else if (spatial.like != Library::kTorch) {
    spatial.filter = random.Of({kNearest, kNearestExact, kLinear, kLinear, kCubic, kArea, kArea});
  } else {
    if (spec.input.dtype == DType::kUint16) spec.input.dtype = DType::kFloat16;
    spatial.filter =
        random.Of({kNearest, kNearestExact, kLinear, kLinear, kCubic, kCubic, kLanczos3});
    spatial.antialias = spatial.filter == kLanczos3 || random.OneIn(2);
  }
  return spec;
}

void AddRandomFinish(Random& random, ResizeSpec& spec) {
  const Shape shape = Resolve(spec)->output.shape;
  const int64_t channels = shape[2];
  Size size{shape[1], shape[0]};
  if (random.OneIn(2)) {
    size = {random.Int(1, size.width), random.Int(1, size.height)};
    spec.crop = {size, random.Of({CropRounding::kFloor, CropRounding::kTorchvision})};
  }
  if (random.OneIn(2)) {
    spec.pad = {.position = random.Of({PadPosition::kCenter, PadPosition::kTopLeft}),
                .value = RandomValues(random, channels, 0, 114, 1),
                .after_normalize = random.OneIn(2)};
    if (random.OneIn(2)) {
      spec.pad->size = {size.width + random.Int(0, 9), size.height + random.Int(0, 9)};
    } else {
      spec.pad->multiple = random.Int(1, 16);
    }
  }
  TensorOutput& output = spec.output;
  if (!random.OneIn(3)) {
    if (random.OneIn(2)) output.rescale = 1.0 / 255;
    output.mean = RandomValues(random, channels, -500, 500, 0.001);
    output.std = RandomValues(random, channels, 200, 900, 0.001);
    output.dtype = random.Of({DType::kFloat32, DType::kFloat32, DType::kFloat16, DType::kBfloat16});
  }
  output.reverse_channels = random.OneIn(3);
  output.layout = random.Of({Layout::kHwc, Layout::kChw, Layout::kNhwc, Layout::kNchw});
}

}  // namespace halfpixel::test
