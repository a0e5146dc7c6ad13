#pragma once

#include "halfpixel/status.h"
#include "halfpixel/v1/recipe.pb.h"

namespace halfpixel::cli {

// Fails if `recipe` is wrong whatever the input, so that a folder gets one message and not one for
// each file. When in doubt it passes, and each item is judged by the server.
Status CheckRecipe(const v1::Recipe& recipe);

}  // namespace halfpixel::cli
