#pragma once

#include <chrono>
#include <cstdint>

namespace halfpixel::job {

inline constexpr int64_t kKiB = 1024;
inline constexpr int64_t kMiB = 1024 * kKiB;
inline constexpr int64_t kGiB = 1024 * kMiB;

// What one item may ask for. The tightest limit wins. docs/server.md describes each.
struct Limits {
  int64_t max_input_bytes = kGiB;
  int64_t max_output_bytes = kGiB;  // All of an item's outputs together.
  int64_t max_image_pixels = 250'000'000;
  int64_t max_image_side = 65'535;
  int64_t max_jpeg_scans = 256;
  int64_t max_rank = 8;
  int64_t max_boxes = 1024;
  int64_t max_multiply_adds = int64_t{1} << 36;
  int64_t memory_budget_bytes = 0;  // For all items together. 0: half of what the process may use.
  std::chrono::milliseconds item_timeout = std::chrono::seconds(60);
};

}  // namespace halfpixel::job
