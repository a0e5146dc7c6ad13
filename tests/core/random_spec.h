// Valid specs drawn from everything that the engine accepts.
#pragma once

#include "halfpixel/spec.h"
#include "tests/core/support.h"

namespace halfpixel::test {

DType RandomType(Random& random);

// Input and output have up to about `elements` elements.
ResizeSpec RandomOnnxSpec(Random& random, int64_t elements);

// On an hwc picture whose sides are at most `side`, to an exact size.
ResizeSpec RandomSpatialSpec(Random& random, int64_t side);

// The same, like a library, with a filter and a type that it has.
ResizeSpec RandomLibrarySpec(Random& random, int64_t side);

// Adds a crop, padding and output options, each at random, to a spec that makes an hwc picture.
void AddRandomFinish(Random& random, ResizeSpec& spec);

}  // namespace halfpixel::test
