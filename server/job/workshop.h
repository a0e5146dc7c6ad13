#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>

#include "core/pipeline/runner.h"
#include "server/job/admission.h"
#include "server/job/heap.h"
#include "server/job/report.h"
#include "server/job/scheduler.h"

namespace halfpixel::job {

// Below this part of the budget, looking at the process's size costs more than it could save.
inline constexpr int64_t kGuardedShare = 64;

// What all jobs share.
class Workshop {
 public:
  explicit Workshop(pipeline::Runner& runner);

  // Whatever may still use the workshop on another thread keeps one of these.
  using Pass = std::shared_ptr<void>;
  Pass NewPass() const { return passes_.lock(); }

  // Waits until no pass is left. Call it once, before destroying the workshop or the runner.
  void Close();

  // What an item of this cost holds of the backlog that `memory` admits.
  Admission::Work WorkOf(Scheduler::Cost cost) const;

  // An item's time: what it asks for, but no more than the limit.
  std::chrono::nanoseconds TimeoutOf(std::optional<std::chrono::nanoseconds> asked) const;

  // Before work that takes `bytes`, of which `in_place` are resident already.
  void MakeRoom(int64_t bytes, int64_t in_place);

  pipeline::Runner& runner;
  Admission memory;
  Scheduler scheduler;
  std::optional<HeapGuard> heap;  // Only where the server has the process to itself.
  std::atomic<int64_t> jobs = 0;
  std::function<void(const Report&)> report = [](const Report&) {};  // Called on any thread.

 private:
  std::future<void> deserted_;
  Pass own_pass_;
  std::weak_ptr<void> passes_;
};

}  // namespace halfpixel::job
