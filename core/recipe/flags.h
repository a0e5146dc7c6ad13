// Applying options that are given as text: the command line's flags, and the Open Inference
// Protocol's parameters.
#pragma once

#include <string_view>

#include "core/recipe/flag_values.h"
#include "core/recipe/options.h"
#include "halfpixel/status.h"

namespace halfpixel::v1 {
class Item;
class Recipe;
}  // namespace halfpixel::v1

namespace halfpixel::recipe {

// As a switch's value, turns off what a base recipe has on. Any other value turns it on.
inline constexpr char kSwitchOff[] = "off";

// What the help shows after the flag, such as "WxH". Empty for a switch.
std::string_view ValueName(const Option& option);

// Refuses flags that conflict and values that do not parse, and sets the overrides, the boxes and
// the flip. The base, and the flags of ApplyResizeFlags, are left to the caller.
Status ApplyRecipeFlags(const FlagValues& flags, v1::Item& item);

// The flags whose field both forms of resize have. They go to the one that the merged recipe uses.
Status ApplyResizeFlags(const FlagValues& flags, const v1::Recipe& base, v1::Recipe& overrides);

}  // namespace halfpixel::recipe
