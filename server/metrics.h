#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "halfpixel/executor.h"
#include "halfpixel/plan.h"
#include "server/admission/scheduler.h"
#include "server/job/report.h"
#include "server/security/keyring.h"

namespace halfpixel {

// The server's state at one moment. It is read when scraped, so keeping it costs items nothing.
struct Levels {
  bool ready = false;
  int64_t threads = 0;
  int64_t open_calls = 0;
  int64_t queued_calls = 0;
  int64_t items_in_flight = 0;
  int64_t items_awaiting_memory = 0;
  int64_t memory_held_bytes = 0;
  int64_t memory_budget_bytes = 0;
  int64_t idle_buffer_bytes = 0;
  admission::Scheduler::Stats scheduler;
  PlanCache::Stats plan_cache;
  GpuStats gpu;
  security::Keyring::Stats credentials;
};

// docs/operations.md lists the series. Thread-safe.
class Metrics {
 public:
  static constexpr char kContentType[] = "text/plain; version=0.0.4; charset=utf-8";

  explicit Metrics(const std::string& backend);
  ~Metrics();

  void Record(const job::Report& report);

  // In Prometheus's text format.
  std::string Render(const Levels& levels) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace halfpixel
