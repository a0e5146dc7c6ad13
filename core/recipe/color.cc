#include "core/recipe/color.h"

#include <algorithm>
#include <charconv>
#include <string>
#include <utility>
#include <vector>

#include "core/base/errors.h"
#include "core/recipe/file_format.h"
#include "core/recipe/flag_values.h"
#include "core/recipe/spelling.h"

namespace halfpixel::recipe {
namespace {

using Rgb = Background::value_type;

// With CSS's values, which are Pillow's too.
constexpr std::pair<std::string_view, Rgb> kNamedColors[] = {
    {"white", {255, 255, 255}}, {"black", {0, 0, 0}},    {"gray", {128, 128, 128}},
    {"grey", {128, 128, 128}},  {"red", {255, 0, 0}},    {"green", {0, 128, 0}},
    {"blue", {0, 0, 255}},      {"cyan", {0, 255, 255}}, {"magenta", {255, 0, 255}},
    {"yellow", {255, 255, 0}},
};

// "rgb" or "rrggbb".
std::optional<Rgb> ParseHex(std::string_view digits) {
  if (digits.size() != 3 && digits.size() != 6) return std::nullopt;
  const size_t width = digits.size() / 3;
  Rgb color{};
  for (size_t i = 0; i < color.size(); ++i) {
    const char* const begin = digits.data() + i * width;
    if (std::from_chars(begin, begin + width, color[i], 16).ptr != begin + width) return {};
    if (width == 1) color[i] *= 0x11;
  }
  return color;
}

// "114" or "255,128,0".
std::optional<Rgb> ParseLevels(std::string_view text) {
  if (std::ranges::count(text, ',') > 2) return std::nullopt;
  const StatusOr<std::vector<uint8_t>> levels = ParseList<uint8_t>(text);
  if (!levels.ok() || levels->size() == 2) return std::nullopt;
  return Rgb{levels->front(), (*levels)[levels->size() / 2], levels->back()};
}

}  // namespace

StatusOr<Background> ParseBackground(std::string_view text) {
  const std::string lower = Lower(text);
  if (lower == kNoBackground) return Background();
  for (const auto& [name, color] : kNamedColors) {
    if (lower == name) return Background(color);
  }
  const Background color = text.starts_with('#') ? ParseHex(text.substr(1)) : ParseLevels(text);
  if (color) return color;
  return InvalidRecipe("decode.background: ", Quoted(text),
                       " is not a colour such as white, black, #ff8000, 255,128,0 or 114, or none");
}

bool RemovesAlpha(const v1::Recipe& recipe) {
  const codec::Format* file = FileFormat(recipe.output().format());
  return IsForPictures(recipe) || (file != nullptr && !file->encoder->holds_alpha);
}

}  // namespace halfpixel::recipe
