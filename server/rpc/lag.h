#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>

#include "server/job/caller.h"

namespace halfpixel::rpc {

// How far a client has fallen behind 1 MB or 100 messages a second, since the server began to wait
// for it. The time since its last message would not do: a trickle could then hold memory for ever.
class LagMeter {
 public:
  using Clock = job::Clock;

  // Whether the server now waits for the client, to send the rest of an item or to take an answer.
  void SetWaiting(bool waiting, Clock::time_point now) {
    if (!waiting) {
      behind_since_.reset();
    } else if (!behind_since_) {
      behind_since_ = now;
    }
  }

  // A message has gone through, in either direction. Being ahead earns no credit.
  void Count(int64_t bytes, Clock::time_point now) {
    if (behind_since_) behind_since_ = std::min(now, *behind_since_ + TimeFor(bytes));
  }

  // gRPC shows no progress within a message, so the one being written is allowed for in advance.
  Clock::duration Lag(int64_t bytes_being_written, Clock::time_point now) const {
    return behind_since_ ? now - *behind_since_ - TimeFor(bytes_being_written) : Clock::duration{};
  }

 private:
  static Clock::duration TimeFor(int64_t bytes) {
    return std::chrono::microseconds(std::max<int64_t>(bytes, 10'000));
  }

  std::optional<Clock::time_point> behind_since_;
};

}  // namespace halfpixel::rpc
