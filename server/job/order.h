#pragma once

#include <chrono>
#include <cstdint>
#include <limits>
#include <optional>

#include "halfpixel/v1/resizer.pb.h"

namespace halfpixel::job {

// What a caller asks for, without the input's bytes.
struct Order {
  v1::Item item;
  int64_t input_bytes = 0;
  std::optional<std::chrono::nanoseconds> timeout;  // Only if shorter than the server's.
  int64_t max_reply_bytes = std::numeric_limits<int64_t>::max();  // For a one-message reply.
};

}  // namespace halfpixel::job
