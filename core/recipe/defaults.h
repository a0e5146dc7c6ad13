// Writing a recipe's defaults into it, so that it gives the same bytes after they have changed.
#pragma once

#include "halfpixel/v1/recipe.pb.h"

namespace halfpixel::recipe {

// Names the version, the library's release and the background. These suit any overrides, so an
// imported recipe or a preset can have them.
void NameChangingDefaults(v1::Recipe& recipe);

// Also names those that follow from other fields, such as the filter. For a recipe whose overrides
// are merged in. ONNX's attributes are left out, as the standard fixes their defaults.
void NameAllDefaults(v1::Recipe& recipe);

}  // namespace halfpixel::recipe
