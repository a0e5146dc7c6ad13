#pragma once

#include <cstdint>

#include "halfpixel/status.h"
#include "halfpixel/v1/recipe.pb.h"
#include "server/recipe/version.h"

namespace halfpixel::recipe {

// Checks what needs no input: the version, unknown fields and enum numbers, missing parts and
// fields that exclude each other. Numbers are left to the engine's Resolve.
Status Validate(const v1::Recipe& recipe);

Status CheckVersion(int64_t version);

// Whether `output.quality` may go with this format.
bool TakesQuality(v1::Format format);

}  // namespace halfpixel::recipe
