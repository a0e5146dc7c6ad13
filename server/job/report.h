#pragma once

#include <chrono>
#include <cstdint>

#include "halfpixel/status.h"

namespace halfpixel::job {

// Summed over an item's boxes.
struct Timings {
  std::chrono::nanoseconds plan{};  // Next to nothing once the plan is cached.
  std::chrono::nanoseconds decode{};
  std::chrono::nanoseconds resize{};
  std::chrono::nanoseconds encode{};
};

// How an item ended. All but the code are 0 unless it succeeded.
struct Report {
  StatusCode code = StatusCode::kOk;
  std::chrono::nanoseconds queued{};  // For memory and for a thread.
  std::chrono::nanoseconds total{};
  Timings timings;
  int64_t input_bytes = 0;
  int64_t output_bytes = 0;
  int64_t input_pixels = 0;
  int64_t output_pixels = 0;
};

}  // namespace halfpixel::job
