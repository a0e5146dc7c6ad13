// Keeping the process's real memory near what the budget counts.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "core/pipeline/buffer_pool.h"
#include "server/job/caller.h"

namespace halfpixel::job {

// Sets malloc up for a server. Call it before any thread starts.
void TuneMalloc(int64_t budget_bytes, int threads);

// 0 if /proc does not say.
int64_t ResidentBytes();

// The buffer pool and malloc each keep freed pages for reuse, and the budget counts neither. This
// gives them back to the system before the process outgrows the budget. Thread-safe.
class Heap {
 public:
  // Announces memory that a task is about to touch, for as long as the task runs.
  class Growth {
   public:
    Growth(Heap& heap, int64_t bytes);
    Growth(const Growth&) = delete;
    Growth& operator=(const Growth&) = delete;
    ~Growth() { heap_.announced_ -= bytes_; }

   private:
    Heap& heap_;
    const int64_t bytes_;
  };

  Heap(int64_t budget_bytes, pipeline::BufferPool& pool);

  // Gives freed pages back if the process has outgrown the budget, or is about to.
  void Trim();
  void ReleaseAll();

  // How far the process has grown since it started, idle buffers aside.
  int64_t used_bytes() const;

 private:
  void TrimMalloc(bool is_urgent);

  const int64_t budget_bytes_;
  const int64_t initial_bytes_;
  pipeline::BufferPool& pool_;
  std::atomic<int64_t> announced_ = 0;
  std::mutex trimming_;
  Clock::time_point next_trim_;
};

}  // namespace halfpixel::job
