#include "server/recipe/spec.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "core/base/errors.h"
#include "halfpixel/plan.h"
#include "server/recipe/spelling.h"
#include "server/recipe/steps.h"

namespace halfpixel::recipe {
namespace {

// How many channels `decode.color` gives; none if it keeps the input's.
std::optional<int64_t> WantedChannels(const v1::Recipe& recipe) {
  const v1::Color color = recipe.decode().color();
  if (color == v1::COLOR_RGB || color == v1::COLOR_BGR) return 3;
  if (color == v1::COLOR_GRAY) return 1;
  return std::nullopt;
}

// The tensor's axes as letters, such as "hwc"; empty if it has no layout.
std::string AxisLetters(const v1::Recipe& recipe, const TensorInfo& tensor) {
  if (const v1::Layout layout = recipe.spatial().input_layout(); layout != v1::LAYOUT_UNSPECIFIED) {
    const std::string letters = Spell(layout);
    return letters.size() == tensor.shape.size() ? letters : "";
  }
  constexpr std::array kByRank = {"", "", "hw", "hwc", "nchw"};
  return tensor.shape.size() < kByRank.size() ? kByRank[tensor.shape.size()] : "";
}

int64_t Channels(const std::string& letters, const TensorInfo& tensor) {
  const size_t axis = letters.find('c');
  return axis == std::string::npos ? 1 : tensor.shape[axis];
}

Status CheckTensorColor(const v1::Recipe& recipe, const TensorInfo& tensor) {
  const std::optional<int64_t> wanted = WantedChannels(recipe);
  if (!wanted) return {};
  const std::string letters = AxisLetters(recipe, tensor);
  if (!letters.empty() && Channels(letters, tensor) == *wanted) return {};
  return InvalidRecipe("decode.color: ", Spell(recipe.decode().color()), " needs ", *wanted,
                       *wanted == 1 ? " channel" : " channels", ", but the ",
                       DTypeName(tensor.dtype), " tensor ", ShapeText(tensor.shape),
                       letters.empty()
                           ? " does not fit the input layout"
                           : Concat(" has ", Channels(letters, tensor), " when read as ", letters),
                       "; only uint8 hw and hwc tensors of up to 4 channels are converted. Set "
                       "spatial.input_layout, or decode.color to keep");
}

Status ApplyToTensor(const v1::Recipe& recipe, ResizeSpec& spec) {
  const bool conversion_added_channels = spec.input_layout == Layout::kHw &&
                                         spec.input.shape.size() == 3 &&
                                         WantedChannels(recipe) == spec.input.shape[2];
  if (conversion_added_channels) {
    spec.input_layout = Layout::kHwc;
    return {};
  }
  return CheckTensorColor(recipe, spec.input);
}

// Reorders each group of four values from nchw to nhwc.
template <typename T>
void MoveChannelsLast(std::vector<T>& values) {
  for (auto group = values.begin(); values.end() - group >= 4; group += 4) {
    std::rotate(group + 1, group + 2, group + 4);
  }
}

// Resolves the operator as the caller wrote it, so that an error has the caller's indices.
Status CheckOnNchw(const OnnxResize& onnx, const TensorInfo& image) {
  const int64_t channels = image.shape[2];
  ResizeSpec spec;
  spec.input = {image.dtype, {1, channels, image.shape[0], image.shape[1]}};
  spec.resize = onnx;
  HP_ASSIGN_OR_RETURN(const Resolution resolution, Resolve(spec));
  // A model's sizes name its own channel count. Repeating grey is right; blending RGBA is not.
  if (const int64_t wanted = resolution.output.shape[1];
      !onnx.sizes.empty() && channels != 1 && channels != wanted) {
    return InvalidRecipe("onnx.sizes: would blend the image's ", channels, " channels into ",
                         wanted, "; choose the channels with decode.color");
  }
  return {};
}

// The pixels stay where they are: the operator's axes move instead.
Status ViewImageAsNchw(OnnxResize& onnx, ResizeSpec& spec) {
  HP_RETURN_IF_ERROR(CheckOnNchw(onnx, spec.input));
  if (onnx.axes.empty()) {
    MoveChannelsLast(onnx.scales);
    MoveChannelsLast(onnx.sizes);
    MoveChannelsLast(onnx.roi);
  }
  constexpr std::array<int64_t, 4> kNhwcAxis = {0, 3, 1, 2};
  for (int64_t& axis : onnx.axes) axis = kNhwcAxis[axis < 0 ? axis + 4 : axis];
  spec.input.shape.insert(spec.input.shape.begin(), 1);
  spec.input_layout = Layout::kNhwc;
  if (!spec.output.layout && !spec.output.patches) spec.output.layout = Layout::kNchw;
  return {};
}

Status ChoosePaletteFilter(const v1::Recipe& recipe, SpatialResize& spatial) {
  if (WantedChannels(recipe)) return {};
  if (spatial.like == Library::kPillow) {
    spatial.filter = Filter::kNearest;
  } else if (recipe.decode().color() == v1::COLOR_INDICES) {
    if (!spatial.filter) spatial.filter = Filter::kNearestExact;
    if (spatial.filter != Filter::kNearest && spatial.filter != Filter::kNearestExact) {
      return InvalidRecipe("spatial.filter: ", Spell(recipe.spatial().filter()),
                           " would blend palette indices; use nearest or nearest_exact");
    }
  }
  return {};
}

// Pillow cuts deep images with alpha to 8 bits as it opens them, so it has no result to match.
// Without `like`, these filters have Pillow's weights, and alpha is premultiplied too.
void KeepDepthOfAlpha(SpatialResize& spatial) {
  const Filter filter = spatial.filter.value_or(Filter::kCubic);
  const bool blends = filter != Filter::kNearest && filter != Filter::kNearestExact;
  const bool pillow_has_it =
      filter != Filter::kArea && spatial.antialias != false && !spatial.align_corners;
  if (spatial.like == Library::kPillow && blends && pillow_has_it) spatial.like.reset();
}

Status ApplyToImage(const v1::Recipe& recipe, const Input& input, ResizeSpec& spec) {
  if (spec.input_layout.value_or(Layout::kHwc) != Layout::kHwc) {
    return InvalidRecipe("spatial.input_layout: ", Spell(recipe.spatial().input_layout()),
                         " is for tensors; a decoded image is always hwc");
  }
  spec.input_layout = Layout::kHwc;
  spec.has_alpha = input.has_alpha;
  const v1::Mode mode = recipe.onnx().mode();
  if (input.is_palette_or_bilevel && recipe.decode().color() == v1::COLOR_INDICES &&
      (mode == v1::MODE_LINEAR || mode == v1::MODE_CUBIC)) {
    return InvalidRecipe("onnx.mode: ", Spell(mode), " would blend palette indices; use nearest");
  }
  if (recipe.onnx().image_as_nchw()) {
    return ViewImageAsNchw(std::get<OnnxResize>(spec.resize), spec);
  }
  auto* spatial = std::get_if<SpatialResize>(&spec.resize);
  if (spatial == nullptr) return {};
  if (input.has_alpha && input.tensor.dtype != DType::kUint8) KeepDepthOfAlpha(*spatial);
  return input.is_palette_or_bilevel ? ChoosePaletteFilter(recipe, *spatial) : Status();
}

Status ArrangeForImageFile(v1::Format format, ResizeSpec& spec) {
  const size_t rank = spec.input.shape.size();
  if (rank < 2 || rank > 4) {
    return InvalidRecipe("output.format: ", Spell(format), " needs a tensor of rank 2 to 4, not ",
                         ShapeText(spec.input.shape));
  }
  spec.output.layout = rank == 2 ? Layout::kHw : Layout::kHwc;
  return {};
}

}  // namespace

bool NeedsColorConversion(const v1::Recipe& recipe, const TensorInfo& tensor) {
  const std::optional<int64_t> wanted = WantedChannels(recipe);
  if (!wanted || tensor.dtype != DType::kUint8) return false;
  const std::string letters = AxisLetters(recipe, tensor);
  if (letters != "hw" && letters != "hwc") return false;
  const int64_t channels = Channels(letters, tensor);
  return channels >= 1 && channels <= 4 && channels != *wanted;
}

v1::Format OutputFormat(const v1::Recipe& recipe, bool input_is_image) {
  const v1::Format format = recipe.output().format();
  const bool is_tensor =
      format == v1::FORMAT_UNSPECIFIED || (format == v1::FORMAT_SAME && !input_is_image);
  return is_tensor ? v1::FORMAT_TENSOR : format;
}

StatusOr<ResizeSpec> ToSpec(const v1::Recipe& recipe, const Input& input) {
  HP_RETURN_IF_ERROR(Validate(recipe));
  ResizeSpec spec = TranslateSteps(recipe);
  spec.input = input.tensor;
  spec.box = input.box;
  HP_RETURN_IF_ERROR(input.is_image ? ApplyToImage(recipe, input, spec)
                                    : ApplyToTensor(recipe, spec));
  if (const v1::Format format = OutputFormat(recipe, input.is_image); format != v1::FORMAT_TENSOR) {
    HP_RETURN_IF_ERROR(ArrangeForImageFile(format, spec));
  }
  return spec;
}

}  // namespace halfpixel::recipe
