// Errors and warnings name a recipe's fields by their paths, such as "spatial.short_side". These
// functions reword them for a user who typed flags or parameters.
#pragma once

#include <string>
#include <string_view>

#include "halfpixel/status.h"

namespace halfpixel::recipe {

// Such as "--short-side". Call it before adding a file's name, which could look like a path.
std::string WithFlagNames(std::string_view message);
Status WithFlagNames(const Status& status);

// Such as "short_side", for paths and for flags.
std::string WithParameterNames(std::string_view message);
Status WithParameterNames(const Status& status);

}  // namespace halfpixel::recipe
