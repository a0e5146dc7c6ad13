// What the machine, and the cgroup (version 1 or 2) that the process is in, allow it.
#pragma once

#include <cstdint>
#include <string>

#include "halfpixel/pipeline_options.h"

namespace halfpixel::pipeline {

// The CPU quota rounded up, and no more than the processors that the process may run on.
// `root` is where /proc and /sys are looked for.
int UsableCpus(const std::string& root = "");

// The memory limit, and no more than the machine's RAM.
int64_t UsableMemoryBytes(const std::string& root = "");

// Sets the threads and the memory budget from those, where they are 0.
void FillInDefaults(PipelineOptions& options);

}  // namespace halfpixel::pipeline
