// The recipe file format: a message as JSON, with the proto's field names, enums spelt as the flags
// spell them, and numbers in their shortest form that reads back the same.
#pragma once

#include <string>
#include <string_view>

#include "halfpixel/status.h"
#include "halfpixel/v1/recipe.pb.h"

namespace halfpixel::recipe {

// A recipe file, with its version and a final newline.
std::string ToJson(const v1::Recipe& recipe);

// Reads a recipe file, which may leave parts for overrides to fill in. An error names the key by
// its path.
StatusOr<v1::Recipe> FromJson(std::string_view text);

// Any message in the same style, indented, with no final newline. Outside recipes, numbers and
// lists appear even when they are 0 or empty; a Duration is a number of seconds.
std::string MessageToJson(const google::protobuf::Message& message);

}  // namespace halfpixel::recipe
