#include "core/recipe/steps.h"

#include <optional>
#include <vector>

#include "core/recipe/validate.h"

namespace halfpixel::recipe {
namespace {

// The engine's enums list the proto's values in the same order, less the unspecified one.
template <typename Engine>
constexpr std::optional<Engine> ToEngine(int value) {
  if (value == 0) return std::nullopt;
  return static_cast<Engine>(value - 1);
}

static_assert(ToEngine<Mode>(v1::Mode_MAX) == Mode::kCubic);
static_assert(ToEngine<CoordinateMode>(v1::CoordinateTransformationMode_MAX) ==
              CoordinateMode::kTfCropAndResize);
static_assert(ToEngine<NearestMode>(v1::NearestMode_MAX) == NearestMode::kCeil);
static_assert(ToEngine<AspectPolicy>(v1::KeepAspectRatioPolicy_MAX) == AspectPolicy::kNotSmaller);
static_assert(ToEngine<Filter>(v1::Filter_MAX) == Filter::kHamming);
static_assert(ToEngine<Layout>(v1::Layout_MAX) == Layout::kNchw);
static_assert(ToEngine<CropRounding>(v1::CropRounding_MAX) == CropRounding::kTorchvision);
static_assert(ToEngine<PadPosition>(v1::PadPosition_MAX) == PadPosition::kTopLeft);

template <typename T>
std::vector<T> ToVector(const google::protobuf::RepeatedField<T>& list) {
  return {list.begin(), list.end()};
}

std::optional<Library> Translate(v1::Library library) {
  switch (library) {
    case v1::LIBRARY_PILLOW_12:
      return Library::kPillow12;
    case v1::LIBRARY_PILLOW:
    case v1::LIBRARY_PILLOW_13:
      return Library::kPillow13;
    case v1::LIBRARY_OPENCV_4:
      return Library::kOpenCv4;
    case v1::LIBRARY_OPENCV:
    case v1::LIBRARY_OPENCV_5:
      return Library::kOpenCv5;
    case v1::LIBRARY_TORCH:
      return Library::kTorch;
    default:
      return std::nullopt;
  }
}

Size Translate(const v1::Size& size) { return {size.width(), size.height()}; }

OnnxResize Translate(const v1::OnnxResize& proto) {
  OnnxResize onnx;
  if (proto.has_opset()) onnx.opset = proto.opset();
  onnx.scales = ToVector(proto.scales());
  onnx.sizes = ToVector(proto.sizes());
  onnx.roi = ToVector(proto.roi());
  onnx.axes = ToVector(proto.axes());
  onnx.mode = ToEngine<Mode>(proto.mode()).value_or(onnx.mode);
  onnx.coordinate_transformation_mode =
      ToEngine<CoordinateMode>(proto.coordinate_transformation_mode());
  onnx.nearest_mode = ToEngine<NearestMode>(proto.nearest_mode());
  onnx.keep_aspect_ratio_policy = ToEngine<AspectPolicy>(proto.keep_aspect_ratio_policy());
  if (proto.has_cubic_coeff_a()) onnx.cubic_coeff_a = proto.cubic_coeff_a();
  if (proto.has_extrapolation_value()) onnx.extrapolation_value = proto.extrapolation_value();
  onnx.exclude_outside = proto.exclude_outside();
  onnx.antialias = proto.antialias();
  return onnx;
}

SizeRule TranslateSizeRule(const v1::SpatialResize& proto) {
  switch (proto.size_rule_case()) {
    case v1::SpatialResize::kFit:
      return size_rule::Fit{Translate(proto.fit())};
    case v1::SpatialResize::kShortSide:
      return size_rule::ShortSide{proto.short_side()};
    case v1::SpatialResize::kTorchvision:
      return size_rule::Torchvision{proto.torchvision()};
    case v1::SpatialResize::kDetr:
      return size_rule::Detr{proto.detr().short_side(), proto.detr().max_long_side()};
    case v1::SpatialResize::kQwen:
      return size_rule::Qwen{proto.qwen().multiple(), proto.qwen().min_pixels(),
                             proto.qwen().max_pixels()};
    case v1::SpatialResize::kYolo:
      return size_rule::Yolo{Translate(proto.yolo())};
    case v1::SpatialResize::kSam:
      return size_rule::Sam{proto.sam()};
    case v1::SpatialResize::kPaddleDet:
      return size_rule::PaddleDet{proto.paddle_det().max_long_side(),
                                  proto.paddle_det().min_short_side()};
    case v1::SpatialResize::kThumbnail:
      return size_rule::Thumbnail{Translate(proto.thumbnail())};
    case v1::SpatialResize::kSize:
    case v1::SpatialResize::SIZE_RULE_NOT_SET:
      break;
  }
  return size_rule::Exact{Translate(proto.size())};
}

SpatialResize Translate(const v1::SpatialResize& proto) {
  SpatialResize spatial;
  spatial.size = TranslateSizeRule(proto);
  spatial.no_enlarge = proto.no_enlarge();
  spatial.filter = ToEngine<Filter>(proto.filter());
  if (proto.has_antialias()) spatial.antialias = proto.antialias();
  spatial.align_corners = proto.align_corners();
  spatial.like = Translate(proto.like());
  return spatial;
}

Crop Translate(const v1::Crop& proto) {
  Crop crop;
  crop.size = Translate(proto.size());
  crop.rounding = ToEngine<CropRounding>(proto.rounding()).value_or(crop.rounding);
  return crop;
}

Pad Translate(const v1::Pad& proto) {
  Pad pad;
  if (proto.has_size()) pad.size = Translate(proto.size());
  if (proto.has_multiple()) pad.multiple = proto.multiple();
  pad.position = ToEngine<PadPosition>(proto.position()).value_or(pad.position);
  pad.value = ToVector(proto.value());
  pad.after_normalize = proto.after_normalize();
  return pad;
}

Patches Translate(const v1::Patches& proto) {
  Patches patches;
  patches.size = proto.size();
  if (proto.has_merge()) patches.merge = proto.merge();
  if (proto.has_frames()) patches.frames = proto.frames();
  return patches;
}

TensorOutput Translate(const v1::Output& proto) {
  TensorOutput output;
  if (proto.has_rescale()) output.rescale = proto.rescale();
  output.mean = ToVector(proto.mean());
  output.std = ToVector(proto.std());
  if (proto.dtype() != v1::DATA_TYPE_UNSPECIFIED) output.dtype = static_cast<DType>(proto.dtype());
  output.layout = ToEngine<Layout>(proto.layout());
  if (proto.has_patches()) output.patches = Translate(proto.patches());
  return output;
}

}  // namespace

std::optional<Layout> Translate(v1::Layout layout) { return ToEngine<Layout>(layout); }

ResizeSpec TranslateSteps(const v1::Recipe& recipe) {
  ResizeSpec spec;
  spec.input_layout = Translate(InputLayout(recipe));
  if (recipe.has_onnx()) spec.resize = Translate(recipe.onnx());
  if (HasSpatialResize(recipe)) spec.resize = Translate(recipe.spatial());
  if (recipe.has_crop()) spec.crop = Translate(recipe.crop());
  if (recipe.has_pad()) spec.pad = Translate(recipe.pad());
  spec.output = Translate(recipe.output());
  spec.output.reverse_channels = recipe.decode().color() == v1::COLOR_BGR;
  spec.precise = recipe.precise();
  return spec;
}

}  // namespace halfpixel::recipe
