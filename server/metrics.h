#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "halfpixel/plan.h"
#include "halfpixel/status.h"
#include "server/job/report.h"

namespace halfpixel {

// The server's state at one moment.
struct Levels {
  int64_t threads = 0;
  int64_t open_calls = 0;
  int64_t queued_calls = 0;
  int64_t items_in_flight = 0;
  int64_t items_awaiting_memory = 0;
  int64_t memory_held_bytes = 0;
  int64_t memory_budget_bytes = 0;
  int64_t idle_buffer_bytes = 0;
  PlanCache::Stats plan_cache;
};

// Serves /metrics over HTTP. docs/server.md lists the series. Thread-safe.
class Metrics {
 public:
  // `read_levels` is called at each scrape, on another thread.
  static StatusOr<std::unique_ptr<Metrics>> Serve(const std::string& address,
                                                  const std::string& backend,
                                                  std::function<Levels()> read_levels);
  ~Metrics();

  void Record(const job::Report& report);

  const std::string& address() const;  // With the port that was bound.

 private:
  struct Impl;
  explicit Metrics(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace halfpixel
