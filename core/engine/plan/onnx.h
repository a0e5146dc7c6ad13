#pragma once

#include "core/engine/plan/axis.h"
#include "halfpixel/spec.h"
#include "halfpixel/status.h"

namespace halfpixel::internal {

// Checks the operator against its opset and the input, and sets each axis's length and sampling.
Status ApplyOnnxResize(const OnnxResize& onnx, DType dtype, Axes& axes);

// Where the outputs of an axis lie, for the modes that need no roi. `scale` is the operator's,
// which need not be output_length / input_length.
Line PositionLine(CoordinateMode mode, int64_t input_length, int64_t output_length,
                  const Fraction& scale);

}  // namespace halfpixel::internal
