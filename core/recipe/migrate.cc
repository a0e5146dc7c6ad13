#include "core/recipe/migrate.h"

#include <cmath>

#include "core/recipe/color.h"

namespace halfpixel::recipe {
namespace {

// People round 1/255 when they type it.
bool IsForBytes(double rescale) { return std::abs(rescale * 255 - 1) < 0.01; }

}  // namespace

bool Migrate(v1::Recipe& recipe) {
  if (recipe.version() != 1) return false;
  recipe.set_version(2);
  const v1::Library like = recipe.spatial().like();
  if (like == v1::LIBRARY_PILLOW) recipe.mutable_spatial()->set_like(v1::LIBRARY_PILLOW_12);
  if (like == v1::LIBRARY_OPENCV) recipe.mutable_spatial()->set_like(v1::LIBRARY_OPENCV_4);
  const bool drops_alpha = IsForPictures(recipe) && !recipe.decode().has_background();
  if (drops_alpha) recipe.mutable_decode()->set_background(kNoBackground);
  // Any other factor shows that the recipe was written for deeper samples.
  if (RescalesPictures(recipe) && !IsForBytes(recipe.output().rescale())) {
    recipe.mutable_decode()->set_keep_array_type(true);
  }
  return drops_alpha || like != recipe.spatial().like();
}

}  // namespace halfpixel::recipe
