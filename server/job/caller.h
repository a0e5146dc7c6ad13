#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace halfpixel::job {

using Clock = std::chrono::steady_clock;

// Calls with the same value share one fair share of the server.
using ClientId = uint64_t;

// Who made a call.
struct Caller {
  ClientId client = 0;
  std::string peer;
  std::string traceparent;  // Well formed, or empty.
};

}  // namespace halfpixel::job
