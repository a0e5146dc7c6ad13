#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <utility>

#include "core/pipeline/runner.h"
#include "server/admission/memory_budget.h"
#include "server/admission/scheduler.h"
#include "server/job/heap.h"
#include "server/job/report.h"
#include "server/job/wait_group.h"

namespace halfpixel::job {

// What all jobs share. Wait for `users` before destroying it or the runner.
struct Resources {
  Resources(pipeline::Runner& runner, admission::Scheduler::Launch launch)
      : runner(runner),
        memory(runner.limits().memory_budget_bytes),
        heap(memory.limit(), runner.buffers()),
        scheduler(runner.executor().threads(), std::move(launch)) {}

  pipeline::Runner& runner;
  admission::MemoryBudget memory;
  Heap heap;
  admission::Scheduler scheduler;
  WaitGroup users;
  std::atomic<int64_t> jobs = 0;

  // Both are called on any thread.
  std::function<void(const Report&)> report = [](const Report&) {};
  std::function<Clock::time_point()> now = Clock::now;
};

}  // namespace halfpixel::job
