#include "server/rpc/memory_monitor.h"

#include <chrono>

namespace halfpixel::rpc {
namespace {

// Short enough that a fast network cannot fill the room between the limit and the hard limit.
constexpr auto kPeriod = std::chrono::milliseconds(10);
constexpr auto kIdleBeforeRelease = std::chrono::seconds(1);

}  // namespace

MemoryMonitor::MemoryMonitor(ServerState& server)
    : server_(server), thread_([this](const std::stop_token& stop) { Watch(stop); }) {}

void MemoryMonitor::Watch(const std::stop_token& stop) {
  job::Resources& resources = server_.resources;
  const admission::MemoryBudget& budget = resources.memory;
  int64_t idle_periods = 0;
  for (; !stop.stop_requested(); std::this_thread::sleep_for(kPeriod)) {
    idle_periods = resources.jobs == 0 ? idle_periods + 1 : 0;
    if (idle_periods == kIdleBeforeRelease / kPeriod) resources.heap.ReleaseAll();
    if (server_.calls.size() == 0) continue;

    resources.heap.Trim();
    const int64_t used = resources.heap.used_bytes();
    server_.memory_is_plentiful = used < budget.limit() / 2;
    if (used > budget.shedding_limit()) {
      server_.calls.ShedReads(/*is_severe=*/used >
                              (budget.shedding_limit() + budget.hard_limit()) / 2);
    }
  }
}

}  // namespace halfpixel::rpc
