// The flags that describe a recipe. One table gives their names, their help and their effect.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/cli/arguments.h"
#include "halfpixel/status.h"

namespace halfpixel::v1 {
class Item;
}  // namespace halfpixel::v1

namespace halfpixel::cli {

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
// The base and --[no-]antialias are left to the caller.
Status ApplyRecipeFlags(const FlagValues& flags, v1::Item& item);

}  // namespace halfpixel::cli
