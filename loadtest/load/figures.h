// What a run found, and its reports.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>

#include "halfpixel/status.h"

namespace halfpixel::load {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// Counts in buckets half a percent wide, so that a run of any length takes the same memory.
class Latencies {
 public:
  void Add(Clock::duration latency);

  // In milliseconds: at most half a percent above the true value. Needs at least one sample.
  double Quantile(double fraction) const;

 private:
  std::map<int, int64_t> buckets_;
  int64_t count_ = 0;
  double max_ms_ = 0;
};

struct ErrorCount {
  int64_t count = 0;
  Status first;
};

struct Figures {
  int64_t items = 0;
  int64_t ok = 0;
  int64_t input_bytes = 0;  // These three are of the items that were OK.
  int64_t output_bytes = 0;
  Latencies latencies;
  std::map<std::string, ErrorCount> errors;  // By reason.
  std::map<std::string, int64_t> resent;     // Attempts that were followed by another, by reason.
  double seconds = 0;                        // From the first item's planned time to the last end.
  double cpu_seconds = 0;                    // The generator's own.
};

std::string ToText(const Figures& figures);
std::string ToJson(const Figures& figures);

}  // namespace halfpixel::load
