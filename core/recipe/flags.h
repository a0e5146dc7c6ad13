// The flags that describe a recipe. One table gives their names, their help and their effect,
// for the command line and for the Open Inference Protocol's parameters.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/recipe/flag_values.h"
#include "halfpixel/status.h"

namespace halfpixel::v1 {
class Item;
class Recipe;
}  // namespace halfpixel::v1

namespace halfpixel::recipe {

// As a switch's value, turns off what a base recipe has on. Any other value turns it on.
inline constexpr char kSwitchOff[] = "off";

struct RecipeFlag {
  std::string name;
  std::string value_name;  // Empty for a switch.
  std::string help;
  // Puts one value into the item. Unset for a flag whose effect depends on others.
  std::function<Status(std::string_view value, v1::Item& item)> apply;
  bool repeatable = false;
  std::string group;  // A heading in the help.
};

const std::vector<RecipeFlag>& RecipeFlags();

// Refuses flags that conflict and values that do not parse, and sets the overrides and the boxes.
// The base, and the flags of ApplyResizeFlags, are left to the caller.
Status ApplyRecipeFlags(const FlagValues& flags, v1::Item& item);

// --[no-]antialias and --input-layout. Both forms of resize have these fields, so they go to the
// one that the merged recipe uses.
Status ApplyResizeFlags(const FlagValues& flags, const v1::Recipe& base, v1::Recipe& overrides);

}  // namespace halfpixel::recipe
