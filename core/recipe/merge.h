#pragma once

#include "halfpixel/v1/recipe.pb.h"

namespace halfpixel::recipe {

// `base` with the set fields of `overrides` laid over it. Messages merge field by field, while
// lists, sizes and size rules replace. A field also displaces those of the base that it excludes:
// `onnx` and `spatial` each other, `sizes` and `scales` each other, `size` a `no_enlarge`, `like`
// pillow or opencv the `antialias` that went with another library, and a lossless `format` a
// `quality`. Normalisation is never dropped to make an image file possible.
// Each is first migrated to the newest version.
v1::Recipe Merge(v1::Recipe base, v1::Recipe overrides);

}  // namespace halfpixel::recipe
