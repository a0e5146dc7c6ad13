#pragma once

#include <optional>

#include "halfpixel/spec.h"
#include "halfpixel/v1/recipe.pb.h"

namespace halfpixel::recipe {

// The steps of a valid recipe in the engine's terms, field for field, with no input.
ResizeSpec TranslateSteps(const v1::Recipe& recipe);

std::optional<Layout> Translate(v1::Layout layout);

}  // namespace halfpixel::recipe
