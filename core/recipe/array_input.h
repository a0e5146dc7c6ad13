// How a recipe reads a tensor, which unlike a file does not say what its axes and values mean.
#pragma once

#include "halfpixel/spec.h"
#include "halfpixel/status.h"
#include "halfpixel/tensor.h"
#include "halfpixel/v1/recipe.pb.h"

namespace halfpixel::recipe {

// Whether the tensor's channels must be converted as a decoded grey, grey and alpha, RGB or RGBA
// image's would be. That is so for an hw or hwc tensor of up to 4 channels that is uint8, or has a
// `decode.range`, if `decode.color` asks for another number of them or a JPEG cannot hold its
// alpha.
bool NeedsColorConversion(const v1::Recipe& recipe, const TensorInfo& tensor);

// Sets the layout of `spec`, whose input is the tensor after any conversion. Refuses a tensor that
// could be read in two ways, or whose channels or type the recipe is not for.
Status ApplyToArray(const v1::Recipe& recipe, bool needs_sides, ResizeSpec& spec);

}  // namespace halfpixel::recipe
