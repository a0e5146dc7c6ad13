// When each item is due, and how each one ended. It knows nothing of the transport.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "client/cpp/retry.h"
#include "halfpixel/status.h"
#include "loadtest/load/figures.h"

namespace halfpixel::load {

// docs/load.md describes each as a flag. At least one of `count` and `seconds` must be set.
struct Schedule {
  std::optional<int64_t> count;
  std::optional<double> seconds;
  std::optional<double> rate;  // Unset for a closed loop.
  int concurrency = 1;
  double timeout = 60;
  bool retry = false;
};

// Items are numbered from 0. Each ends exactly once: whatever is said of it later is ignored.
// Not thread-safe.
class Ledger {
 public:
  explicit Ledger(const Schedule& schedule);

  // An item to send now, if there is one. Pass its fate to Succeed or Fail.
  std::optional<int64_t> Take();

  // Of an item that Take has just given.
  Clock::time_point Deadline(int64_t item) const { return open_.at(item).planned + timeout_; }

  void Succeed(int64_t item, int64_t input_bytes, int64_t output_bytes);

  // The item comes out of Take again if the error and the schedule call for that.
  void Fail(int64_t item, const Status& error);

  // An error that belongs to no item, such as a second answer.
  void CountError(const Status& error);

  // Begins the items that are due and ends those that are late.
  void Advance();

  // When Advance has something to do, unless an item ends first.
  Clock::time_point NextEvent() const;

  // Begins no more items.
  void Stop() { stopped_ = true; }

  bool finished() const { return open_.empty() && !NextStart(); }
  const Figures& figures() const { return figures_; }

 private:
  struct Open {
    Clock::time_point planned;
    client::Retries retries{std::chrono::milliseconds::max()};  // The item's timeout ends them.
  };

  // Nothing if all items have begun.
  std::optional<Clock::time_point> NextStart() const;
  bool HasRoom() const { return std::ssize(open_) < schedule_.concurrency; }
  void End(int64_t item);

  const Schedule schedule_;
  const Clock::duration timeout_;
  const Clock::time_point start_ = Clock::now();
  Clock::time_point not_before_ = start_;
  bool stopped_ = false;

  std::map<int64_t, Open> open_;  // The first is the oldest.
  std::set<int64_t> ready_;
  std::set<std::pair<Clock::time_point, int64_t>> paused_;
  Figures figures_;
};

}  // namespace halfpixel::load
