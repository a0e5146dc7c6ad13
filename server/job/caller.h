#pragma once

#include <chrono>
#include <string>

#include "server/admission/fair_queue.h"

namespace halfpixel::job {

using Clock = std::chrono::steady_clock;

// Who made a call.
struct Caller {
  admission::ClientId client = 0;
  std::string peer;
  std::string traceparent;  // Well formed, or empty.
};

}  // namespace halfpixel::job
