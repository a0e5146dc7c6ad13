#pragma once

#include <string>

#include "halfpixel/executor.h"
#include "server/job/limits.h"

namespace halfpixel::job {

struct Options {
  std::string backend = "auto";
  int threads = 0;          // 0: the cgroup's CPU quota, rounded up.
  std::string recipes_dir;  // Holds the operator's own presets. Empty: none.
  int64_t gpu_memory_budget_bytes = ExecutorOptions().gpu_memory_bytes;
  Limits limits;
};

}  // namespace halfpixel::job
