#include "server/job/heap.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "halfpixel/pipeline_options.h"

namespace halfpixel::job {

// By default glibc gives back a large message's pages as soon as it is freed, and faulting them in
// again costs more than the resize. Each arena keeps its own, so their number is bounded too.
void TuneMalloc([[maybe_unused]] int64_t budget_bytes, [[maybe_unused]] int threads) {
#ifdef __GLIBC__
  const int arenas = std::max(threads, 2);
  const int64_t kept = std::clamp(budget_bytes / 8 / arenas, 128 * kKiB, 64 * kMiB);
  mallopt(M_ARENA_MAX, arenas);
  mallopt(M_TRIM_THRESHOLD, static_cast<int>(kept));
  mallopt(M_MMAP_THRESHOLD, static_cast<int>(std::min(kept, 16 * kMiB)));
#endif
}

int64_t ResidentBytes() {
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

void HeapGuard::MakeRoom(int64_t bytes) {
  const int64_t resident = ResidentBytes();
  const int64_t excess = resident + bytes - ceiling_;
  if (excess <= 0 || pool_.FreeIdle(excess) >= excess) return;
#ifdef __GLIBC__
  // Trimming locks the heap, so it gets a twentieth of the time at most, unless the budget is
  // well passed: a fast connection fills fresh pages while the freed ones wait to be trimmed.
  const std::unique_lock lock(trimming_, std::try_to_lock);
  const Clock::time_point start = Clock::now();
  if (!lock || (start < next_trim_ && resident <= alarm_)) return;
  malloc_trim(0);
  next_trim_ = start + 20 * (Clock::now() - start);
#endif
}

}  // namespace halfpixel::job
