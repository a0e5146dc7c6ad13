#include "tests/core/cuda/cases.h"

#include <cmath>
#include <stdexcept>

#include "core/engine/cuda/lower.h"
#include "tests/core/random_spec.h"

namespace halfpixel::test {
namespace {

DType GpuType(Random& random) {
  using enum DType;
  return random.Of({kUint8, kUint8, kFloat32, kInt8, kUint16, kInt16, kFloat16, kBfloat16});
}

void AddPatches(Random& random, ResizeSpec& spec) {
  const Patches patches{random.Int(1, 5), random.Int(1, 2), random.Int(1, 2)};
  const int64_t cell = patches.size * patches.merge;
  std::get<SpatialResize>(spec.resize).size =
      size_rule::Exact{{cell * random.Int(1, 6), cell * random.Int(1, 6)}};
  spec.output.patches = patches;
  if (random.OneIn(2)) spec.output.rescale = 0.25;
}

ResizeSpec AnyPictureSpec(Random& random) {
  const int64_t side = random.OneIn(16) ? 200 : 48;
  const bool like = random.OneIn(3);
  ResizeSpec spec = like ? RandomLibrarySpec(random, side) : RandomSpatialSpec(random, side);
  if (!like) spec.input.dtype = GpuType(random);
  Shape& shape = spec.input.shape;
  spec.has_alpha = (shape[2] == 2 || shape[2] == 4) && random.OneIn(2);
  // Only rows that are whole vectors take the widest loads and stores.
  if (random.OneIn(2)) {
    shape[1] = 16 * random.Int(1, side / 16);
    std::get<size_rule::Exact>(std::get<SpatialResize>(spec.resize).size).size.width =
        random.OneIn(2) ? 16 * random.Int(1, 4) : random.Int(1, shape[1]);
  }
  if (random.OneIn(5)) {
    const auto corner = [&](int axis) {
      return static_cast<double>(random.Int(0, shape[axis] - 1));
    };
    spec.box = {corner(1), corner(0)};
    spec.box->x1 = spec.box->x0 + 1 + corner(1);
    spec.box->y1 = spec.box->y0 + 1 + corner(0);
  }
  if (random.OneIn(16)) spec.resize = std::monostate();
  if (!Resolve(spec).ok()) return spec;
  if (random.OneIn(10) && spec.resize.index() != 0) {
    AddPatches(random, spec);
  } else if (random.OneIn(2)) {
    AddRandomFinish(random, spec);
  }
  if (random.OneIn(4) && shape[2] < 8) {
    shape = {spec.output.layout ? 1 : random.Int(1, 4), shape[2], shape[0], shape[1]};
    spec.has_alpha = false;
  }
  return spec;
}

// Planes that are kept or blended, and a region that may be flipped or reach outside.
ResizeSpec EnlargedTensorSpec(Random& random) {
  const Shape shape = {random.Int(1, 4), random.Int(1, 20), random.Int(1, 20), random.Int(1, 3)};
  OnnxResize resize{.sizes = {random.OneIn(2) ? shape[0] : random.Int(1, 6), random.Int(21, 70),
                              random.Int(21, 70), shape[3]},
                    .mode = Mode::kLinear};
  if (random.OneIn(2)) {
    const auto edge = [&] { return random.Real(-0.2, 1.2); };
    resize.coordinate_transformation_mode = CoordinateMode::kTfCropAndResize;
    resize.roi = {0, edge(), edge(), 0, 1, edge(), edge(), 1};
  }
  return {.input = {DType::kFloat32, shape}, .resize = resize};
}

ResizeSpec EnlargedPictureSpec(Random& random) {
  ResizeSpec spec =
      PictureSpec(DType::kFloat32, {random.Int(1, 20), random.Int(1, 20), random.Int(1, 4)},
                  {random.Int(21, 70), random.Int(21, 70)}, Filter::kLinear);
  if (random.OneIn(2)) {
    std::get<SpatialResize>(spec.resize).like = random.Of({Library::kOpenCv, Library::kTorch});
  }
  AddRandomFinish(random, spec);
  spec.output = {};
  return spec;
}

bool HasKernels(const ResizeSpec& spec) {
  const StatusOr<Plan> plan = Plan::Create(spec);
  return plan.ok() && internal::cuda::CheckArithmetic(*plan).ok();
}

}  // namespace

Case Case::Of(const ResizeSpec& spec, Random& random) {
  const StatusOr<Plan> plan = Plan::Create(spec);
  if (!plan.ok()) throw std::runtime_error(plan.status().message());
  Tensor input = Noise(spec.input, random);
  if (internal::IsFloat(spec.input.dtype) && !input.bytes.empty() && random.OneIn(3)) {
    std::vector<long double> values = input.Values();
    for (const long double odd : {-0.0F, -0.0F, -0.0F, NAN, INFINITY, 1e-6F, 1e-40F}) {
      values[random.Int(0, std::ssize(values) - 1)] = odd;
    }
    input = Tensor::Of(spec.input, values);
  }

  static const std::unique_ptr<Executor> scalar = *Executor::Create({"scalar", 1});
  Case made{*plan, std::move(input.bytes),
            std::vector<std::byte>(plan->resolution().cost.output_bytes)};
  const Status status = scalar->Run(made.plan, made.input, made.expected);
  if (!status.ok()) throw std::runtime_error(status.message());
  return made;
}

Case Case::Any(Random& random) {
  while (true) {
    ResizeSpec spec = random.OneIn(3) ? RandomOnnxSpec(random, 4000) : AnyPictureSpec(random);
    if (!internal::cuda::RunsOnDevice(spec.input.dtype)) spec.input.dtype = GpuType(random);
    if (HasKernels(spec)) return Of(spec, random);
  }
}

Case Case::EnlargedFloats(Random& random) {
  while (true) {
    const ResizeSpec spec =
        random.OneIn(2) ? EnlargedTensorSpec(random) : EnlargedPictureSpec(random);
    if (HasKernels(spec)) return Of(spec, random);
  }
}

ResizeSpec PictureSpec(DType type, Shape shape, Size size, Filter filter) {
  return {.input = {type, std::move(shape)},
          .resize = SpatialResize{.size = size_rule::Exact{size}, .filter = filter}};
}

}  // namespace halfpixel::test
