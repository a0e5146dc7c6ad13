#include "core/recipe/defaults.h"

#include "core/recipe/color.h"
#include "core/recipe/file_format.h"
#include "core/recipe/validate.h"

namespace halfpixel::recipe {
namespace {

constexpr int kDefaultQuality = 85;

void NameSampling(v1::Color color, v1::SpatialResize& spatial) {
  const v1::Library like = spatial.like();
  const bool is_exact = like == v1::LIBRARY_UNSPECIFIED;
  const bool is_pillow = like == v1::LIBRARY_PILLOW_12 || like == v1::LIBRARY_PILLOW_13;
  if (spatial.filter() == v1::FILTER_UNSPECIFIED) {
    spatial.set_filter(color == v1::COLOR_INDICES ? v1::FILTER_NEAREST_EXACT
                       : is_exact || is_pillow    ? v1::FILTER_CUBIC
                                                  : v1::FILTER_LINEAR);
  }
  // Elsewhere the library or the filter leaves no choice.
  const v1::Filter filter = spatial.filter();
  const bool interpolates = filter == v1::FILTER_LINEAR || filter == v1::FILTER_CUBIC;
  const bool blends = filter != v1::FILTER_NEAREST && filter != v1::FILTER_NEAREST_EXACT;
  const bool has_choice = is_exact ? blends : like == v1::LIBRARY_TORCH && interpolates;
  if (has_choice && !spatial.has_antialias()) spatial.set_antialias(is_exact);
}

}  // namespace

void NameChangingDefaults(v1::Recipe& recipe) {
  if (!recipe.has_version()) recipe.set_version(kRecipeVersion);
  const v1::Library like = recipe.spatial().like();
  if (like == v1::LIBRARY_PILLOW) recipe.mutable_spatial()->set_like(v1::LIBRARY_PILLOW_13);
  if (like == v1::LIBRARY_OPENCV) recipe.mutable_spatial()->set_like(v1::LIBRARY_OPENCV_5);
  if (RemovesAlpha(recipe) && !recipe.decode().has_background()) {
    recipe.mutable_decode()->set_background(kDefaultBackground);
  }
}

void NameAllDefaults(v1::Recipe& recipe) {
  NameChangingDefaults(recipe);
  if (HasSpatialResize(recipe)) NameSampling(recipe.decode().color(), *recipe.mutable_spatial());
  if (recipe.has_crop() && recipe.crop().rounding() == v1::CROP_ROUNDING_UNSPECIFIED) {
    recipe.mutable_crop()->set_rounding(v1::CROP_ROUNDING_FLOOR);
  }
  if (recipe.has_pad() && recipe.pad().position() == v1::PAD_POSITION_UNSPECIFIED) {
    recipe.mutable_pad()->set_position(v1::PAD_POSITION_CENTER);
  }
  if (TakesQuality(recipe.output().format()) && !recipe.output().has_quality()) {
    recipe.mutable_output()->set_quality(kDefaultQuality);
  }
}

}  // namespace halfpixel::recipe
