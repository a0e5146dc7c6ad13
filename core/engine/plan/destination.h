#pragma once

#include "core/engine/plan/request.h"

namespace halfpixel::internal {

// Checks the output options and the pad values against the request's finished axes.
StatusOr<Destination> DestinationOf(const ResizeSpec& spec, const Request& request);

}  // namespace halfpixel::internal
