// The one place that knows of recipe format 1.
#pragma once

#include "halfpixel/v1/recipe.pb.h"

namespace halfpixel::recipe {

// Makes a version 1 recipe a version 2 one, by naming the defaults that have changed since. Leaves
// any other as it is. Returns whether it had to name one.
bool Migrate(v1::Recipe& recipe);

}  // namespace halfpixel::recipe
