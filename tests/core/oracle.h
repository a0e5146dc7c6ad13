// A slow, plain statement of docs/semantics.md. It shares no code with the engine.
#pragma once

#include <vector>

#include "halfpixel/spec.h"

namespace halfpixel::test {

struct Expected {
  Shape shape;
  std::vector<long double> values;  // Not rounded.
  long double gain = 1;             // How much the filters can enlarge a value, and so an error.
};

// `values` holds `parts` numbers for each element. The operator must be valid, with scales and
// roi of at most 24 significant bits and moderate size.
Expected OnnxOracle(const OnnxResize& onnx, const Shape& shape, std::vector<long double> values,
                    int parts);

// Our own spatial filters, on [height, width, channels].
Expected SpatialOracle(const SpatialResize& spatial, const Shape& shape,
                       std::vector<long double> values);

}  // namespace halfpixel::test
