#include "tests/core/allocations.h"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <new>

namespace {

thread_local int64_t live = 0;
thread_local int64_t peak = 0;

void* Allocate(size_t bytes, size_t alignment) {
  void* memory = nullptr;
  if (posix_memalign(&memory, std::max(alignment, alignof(max_align_t)), bytes) != 0)
    throw std::bad_alloc();
  live += static_cast<int64_t>(malloc_usable_size(memory));
  peak = std::max(peak, live);
  return memory;
}

void Release(void* memory) {
  live -= static_cast<int64_t>(malloc_usable_size(memory));
  std::free(memory);
}

}  // namespace

void* operator new(size_t bytes) { return Allocate(bytes, 1); }
void* operator new(size_t bytes, std::align_val_t alignment) {
  return Allocate(bytes, static_cast<size_t>(alignment));
}
void operator delete(void* memory) noexcept { Release(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { Release(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { Release(memory); }

namespace halfpixel::test {

AllocationMeter::AllocationMeter() : start_(peak = live) {}

int64_t AllocationMeter::peak_bytes() const { return peak - start_; }

}  // namespace halfpixel::test
