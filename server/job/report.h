#pragma once

#include <cstdint>
#include <string_view>

#include "halfpixel/pipeline.h"
#include "halfpixel/status.h"
#include "server/job/caller.h"

namespace halfpixel::job {

// How an item ended, or why any other call failed. Valid only while it is being reported.
struct Report {
  const Caller& caller;
  const Status& status;
  bool is_item = true;
  std::string_view id;  // The client's own text.

  // These are 0 unless the item succeeded.
  Timings timings;
  int64_t input_bytes = 0;
  int64_t output_bytes = 0;
  int64_t input_pixels = 0;
  int64_t output_pixels = 0;
};

}  // namespace halfpixel::job
