// What a recipe asks of its input's colours.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "halfpixel/status.h"
#include "halfpixel/v1/recipe.pb.h"

namespace halfpixel::recipe {

inline constexpr char kDefaultBackground[] = "white";
inline constexpr char kNoBackground[] = "none";

// Red, green and blue. Unset for kNoBackground.
using Background = std::optional<std::array<uint8_t, 3>>;

// Takes the values of `decode.background`.
StatusOr<Background> ParseBackground(std::string_view text);

// How many channels `decode.color` gives; none if it keeps the input's.
inline std::optional<int64_t> WantedChannels(const v1::Recipe& recipe) {
  const v1::Color color = recipe.decode().color();
  if (color == v1::COLOR_RGB || color == v1::COLOR_BGR) return 3;
  if (color == v1::COLOR_GRAY) return 1;
  return std::nullopt;
}

// Such a recipe makes 8-bit pixels without alpha of any file.
inline bool IsForPictures(const v1::Recipe& recipe) { return WantedChannels(recipe).has_value(); }

inline bool RescalesPictures(const v1::Recipe& recipe) {
  return IsForPictures(recipe) && recipe.output().has_rescale();
}

bool RemovesAlpha(const v1::Recipe& recipe);

}  // namespace halfpixel::recipe
