#pragma once

#include "halfpixel/status.h"
#include "halfpixel/v1/recipe.pb.h"

namespace halfpixel::recipe {

// Fails if `recipe` is wrong whatever the input, so that the mistake is reported once and early
// rather than with each item. When in doubt it passes. Slower than Validate, which it includes.
Status CheckRecipe(const v1::Recipe& recipe);

}  // namespace halfpixel::recipe
