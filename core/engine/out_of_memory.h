#pragma once

#include "core/base/errors.h"

namespace halfpixel::internal {

// An allocation failed, though the request was within every limit.
template <typename... Parts>
Status OutOfMemory(const Parts&... parts) {
  return {StatusCode::kResourceExhausted, "OUT_OF_MEMORY", Concat(parts...)};
}

}  // namespace halfpixel::internal
