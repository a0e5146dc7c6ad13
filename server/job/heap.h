// Keeping the process's real memory near what the budget accounts for.
#pragma once

#include <cstdint>
#include <mutex>

#include "core/pipeline/buffer_pool.h"
#include "server/job/caller.h"

namespace halfpixel::job {

// Sets malloc up for a server. Call it before any thread starts.
void TuneMalloc(int64_t budget_bytes, int threads);

// 0 if /proc does not say.
int64_t ResidentBytes();

// The pool and malloc each keep freed pages, and neither sees the other's. Thread-safe.
class HeapGuard {
 public:
  // An eighth is kept clear for the messages that arrive between one look and the next.
  HeapGuard(int64_t budget_bytes, pipeline::BufferPool& pool)
      : limit_(ResidentBytes() + budget_bytes),
        ceiling_(limit_ - budget_bytes / 8),
        alarm_(limit_ + budget_bytes / 12),
        pool_(pool) {}

  // Gives freed pages back to the system if the process has outgrown the budget, or would with
  // `bytes` more.
  void MakeRoom(int64_t bytes);

  // What the process may still grow by within the budget. Negative once it has outgrown it.
  int64_t spare_bytes() const { return limit_ - ResidentBytes(); }

 private:
  const int64_t limit_;
  const int64_t ceiling_;
  const int64_t alarm_;
  pipeline::BufferPool& pool_;
  std::mutex trimming_;
  Clock::time_point next_trim_;
};

}  // namespace halfpixel::job
