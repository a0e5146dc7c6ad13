#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>

#include "server/job/caller.h"

namespace halfpixel::job {

// How far a client has fallen behind a modest rate since the server last had nothing to wait for.
// Time since the last message would not do: a trickle could then hold memory for ever.
class Pace {
 public:
  // Whether the server now waits for the client, to send the rest of an item or to take an answer.
  void SetWaiting(bool waiting, Clock::time_point now) {
    if (!waiting) {
      behind_since_.reset();
    } else if (!behind_since_) {
      behind_since_ = now;
    }
  }

  // A message has gone through, in either direction. Being early earns nothing.
  void Count(int64_t bytes, Clock::time_point now) {
    if (behind_since_) behind_since_ = std::min(now, *behind_since_ + Allowance(bytes));
  }

  // Progress within a message cannot be seen, so the one being written is allowed for in advance.
  Clock::duration Lag(int64_t bytes_under_way, Clock::time_point now) const {
    return behind_since_ ? now - *behind_since_ - Allowance(bytes_under_way) : Clock::duration{};
  }

 private:
  // 1 MB or 100 messages a second.
  static Clock::duration Allowance(int64_t bytes) {
    return std::chrono::microseconds(std::max<int64_t>(bytes, 10'000));
  }

  std::optional<Clock::time_point> behind_since_;
};

}  // namespace halfpixel::job
