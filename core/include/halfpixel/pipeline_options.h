#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "halfpixel/executor.h"

namespace halfpixel {

inline constexpr int64_t kKiB = 1024;
inline constexpr int64_t kMiB = 1024 * kKiB;
inline constexpr int64_t kGiB = 1024 * kMiB;

// What one item may ask for. docs/server.md describes each.
struct Limits {
  int64_t max_input_bytes = kGiB;
  int64_t max_output_bytes = kGiB;  // All of an item's outputs together.
  int64_t max_image_pixels = 250'000'000;
  int64_t max_image_side = 65'535;
  int64_t max_jpeg_scans = 256;
  int64_t max_rank = 8;
  int64_t max_boxes = 1024;
  int64_t max_multiply_adds = int64_t{1} << 36;
  int64_t memory_budget_bytes = 0;  // 0: half of what the process may use.
  std::chrono::milliseconds item_timeout = std::chrono::seconds(60);

  // What an error calls the limit in one of these fields. A program may name its own flag.
  std::string (*name_of)(std::string_view field) = [](std::string_view field) {
    return std::string(field);
  };
};

struct PipelineOptions {
  std::string backend = "auto";  // As in ExecutorOptions.
  // With 1, all work is done on the calling thread and none is started. With more, large items are
  // split over a pool. 0: as many as the process's CPU quota allows.
  int threads = 1;
  std::string recipes_dir;  // Its .json and .onnx files become presets. Empty: none.
  int64_t gpu_memory_budget_bytes = ExecutorOptions().gpu_memory_bytes;
  // Freed buffers are kept for reuse up to this, and up to a quarter of the memory budget.
  // Cached plans may take half as much again.
  int64_t max_idle_bytes = 16 * kMiB;
  Limits limits;
};

}  // namespace halfpixel
