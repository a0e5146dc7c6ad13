#pragma once

#include "core/engine/plan/request.h"

namespace halfpixel::internal {

// Sets the length and sampling of the picture's two axes, and the request's numerics. Refuses by
// name what the library in `like` does not do.
Status ApplySpatialResize(const SpatialResize& spatial, bool has_alpha, Request& request);

}  // namespace halfpixel::internal
