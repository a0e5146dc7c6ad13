#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <vector>

#include "core/pipeline/input.h"
#include "halfpixel/status.h"
#include "halfpixel/v1/resizer.pb.h"

namespace halfpixel::job {

// What a caller asks for, without the input's bytes.
struct Order {
  v1::Item item;
  int64_t input_bytes = 0;
  std::optional<std::chrono::nanoseconds> timeout;  // Only if shorter than the server's.
  int64_t max_reply_bytes = std::numeric_limits<int64_t>::max();  // For a one-message reply.
};

// The same for each of one or more inputs, with their bytes.
struct BatchOrder {
  v1::Item item;  // With one box at most.
  std::vector<pipeline::Pieces> inputs;
  // Set for tensors that came in a smaller form. `inputs` are then empty, and this makes them,
  // on the thread pool, once the batch is admitted.
  std::function<StatusOr<std::vector<pipeline::Pieces>>()> expand;
  std::optional<std::chrono::nanoseconds> timeout;
  int64_t max_output_bytes = 0;  // What the reply can hold.
  const char* hint = "";         // Ends the error about an input that is no image file.
};

}  // namespace halfpixel::job
