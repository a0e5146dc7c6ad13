#include "server/job/heap.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "halfpixel/pipeline_options.h"

namespace halfpixel::job {
namespace {

struct Resident {
  int64_t total = 0;
  int64_t anonymous = 0;  // Without the pages of files, such as code.
};

Resident ReadResident() {
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  int64_t file_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages >> file_pages;
  const int64_t page = sysconf(_SC_PAGESIZE);
  return {resident_pages * page, (resident_pages - file_pages) * page};
}

}  // namespace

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

int64_t ResidentBytes() { return ReadResident().total; }

// For a small task, measuring the process would cost more than it could save.
Heap::Growth::Growth(Heap& heap, int64_t bytes) : heap_(heap), bytes_(bytes) {
  constexpr int64_t kSmallShare = 64;
  heap_.announced_ += bytes_;
  if (bytes_ > heap_.budget_bytes_ / kSmallShare) heap_.Trim();
}

Heap::Heap(int64_t budget_bytes, pipeline::BufferPool& pool)
    : budget_bytes_(budget_bytes), initial_bytes_(ReadResident().anonymous), pool_(pool) {}

void Heap::Trim() {
  int64_t excess = ReadResident().anonymous - initial_bytes_ + announced_ - budget_bytes_;
  if (excess > 0) excess -= pool_.FreeIdle(excess);
  if (excess > 0) TrimMalloc(/*is_urgent=*/excess > budget_bytes_ / 16);
}

void Heap::ReleaseAll() {
  pool_.FreeIdle(budget_bytes_);
  TrimMalloc(/*is_urgent=*/true);
}

int64_t Heap::used_bytes() const {
  return ReadResident().anonymous - initial_bytes_ - pool_.idle_bytes();
}

// Trimming locks the heap, so it gets a twentieth of the time at most, unless it is urgent.
void Heap::TrimMalloc([[maybe_unused]] bool is_urgent) {
#ifdef __GLIBC__
  const std::lock_guard lock(trimming_);
  const Clock::time_point start = Clock::now();
  if (start < next_trim_ && !is_urgent) return;
  malloc_trim(0);
  next_trim_ = start + 20 * (Clock::now() - start);
#endif
}

}  // namespace halfpixel::job
