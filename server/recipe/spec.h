// From a recipe to the engine's spec.
#pragma once

#include <optional>

#include "halfpixel/spec.h"
#include "halfpixel/status.h"
#include "halfpixel/tensor.h"
#include "halfpixel/v1/recipe.pb.h"
#include "server/recipe/validate.h"

namespace halfpixel::recipe {

// The pixels that the engine will be given: after decoding and any colour conversion.
struct Input {
  TensorInfo tensor;
  bool is_image = false;  // Decoded from a file, so [height, width, channels].
  bool has_alpha = false;
  // The file holds palette indices or 1-bit pixels. Unless `decode.color` converts them,
  // `like: pillow` samples them by nearest whatever the filter, as Pillow does.
  bool is_palette_or_bilevel = false;
  std::optional<Box> box;
};

// Whether a tensor must go through the codec's colour conversion, as if it were a decoded grey,
// grey and alpha, RGB or RGBA image, before ToSpec is called with the result. That is so for a
// uint8 hw or hwc tensor of 1, 2 or 4 channels under rgb or bgr, and of 2 to 4 under gray.
// ToSpec deals with all others: three channels pass as RGB (reversed for bgr), one passes as gray,
// and the rest are refused. The remaining decode options mean nothing for a tensor.
bool NeedsColorConversion(const v1::Recipe& recipe, const TensorInfo& tensor);

// `output.format`, with the default and FORMAT_SAME on a tensor as FORMAT_TENSOR. It is FORMAT_SAME
// only for an image, whose own format the caller then uses.
v1::Format OutputFormat(const v1::Recipe& recipe, bool input_is_image);

// Validates `recipe` and applies it to `input`. The spec's input has the same bytes as `input`,
// but under `onnx.image_as_nchw` a batch axis is added; see ToProto for its geometry. For an image
// file's output, the spec gives hwc, or hw from an hw tensor.
//
// With COLOR_BGR, an image or a converted tensor is expected in RGB order: the spec reverses it.
StatusOr<ResizeSpec> ToSpec(const v1::Recipe& recipe, const Input& input);

}  // namespace halfpixel::recipe
