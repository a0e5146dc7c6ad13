#pragma once

#include "halfpixel/spec.h"
#include "halfpixel/status.h"

namespace halfpixel::internal {

// The size that `spatial` gives a picture whose sides are 1 to kMaxLength.
StatusOr<Size> ResizedSize(const SpatialResize& spatial, Size picture);

// Checks that both sides are 1 to kMaxLength.
Status CheckSize(const char* field, Size size);
Status CheckLength(const char* field, int64_t length);

}  // namespace halfpixel::internal
