#include "core/pipeline/buffer_pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

namespace halfpixel {
namespace {

constexpr size_t kAlignment = 64;
constexpr size_t kSmallestCapacity = 512;
// From here on blocks bypass malloc, which would keep their pages after they are freed.
constexpr size_t kSmallestMapping = size_t{128} << 10;
constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kMaxIdleBlocks = 256;  // Few enough to search one by one.

struct Block {
  std::byte* data = nullptr;
  size_t capacity = 0;
};

size_t RoundUp(size_t size, size_t step) { return (size + step - 1) / step * step; }

// Eight sizes to an octave: pictures of similar size share buffers, and waste at most an eighth.
size_t Capacity(size_t size) {
  size = std::max(size, kSmallestCapacity);
  return RoundUp(size, std::bit_floor(size) / 8);
}

std::byte* Map(size_t size, int flags = 0) {
  flags |= MAP_PRIVATE | MAP_ANONYMOUS;
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  return static_cast<std::byte*>(data);
}

// The kernel gives huge pages only to aligned ranges, so map more and trim both ends.
std::byte* MapHuge(size_t size) {
  std::byte* mapping = Map(size + kHugePage);
  const auto address = reinterpret_cast<uintptr_t>(mapping);
  const size_t head = RoundUp(address, kHugePage) - address;
  if (head > 0) munmap(mapping, head);
  munmap(mapping + head + size, kHugePage - head);
  madvise(mapping + head, size, MADV_HUGEPAGE);
  return mapping + head;
}

std::byte* Allocate(size_t capacity) {
  if (capacity >= kHugePage) return MapHuge(capacity);
  // Asking for every page at once is much cheaper than a fault for each.
  if (capacity >= kSmallestMapping) return Map(capacity, MAP_POPULATE);
  void* data = std::aligned_alloc(kAlignment, capacity);
  if (data == nullptr) throw std::bad_alloc();
  return static_cast<std::byte*>(data);
}

void Free(const Block& block) {
  if (block.capacity >= kSmallestMapping) {
    munmap(block.data, block.capacity);
  } else {
    std::free(block.data);
  }
}

}  // namespace

struct Buffer::FreeList {
  FreeList(int64_t max_idle, int64_t max_total) : max_idle(max_idle), max_total(max_total) {
    idle.reserve(kMaxIdleBlocks + 1);  // Put runs in destructors, and so must not allocate.
  }

  ~FreeList() { std::for_each(idle.begin(), idle.end(), Free); }

  std::byte* Take(size_t capacity) {
    std::unique_lock lock(mutex);
    // The newest block is the likeliest to be in the processor's cache.
    const auto found = std::find_if(idle.rbegin(), idle.rend(),
                                    [&](const Block& block) { return block.capacity == capacity; });
    std::byte* data = nullptr;
    if (found != idle.rend()) {
      data = found->data;
      idle.erase(std::next(found).base());
      idle_bytes -= capacity;
    } else {
      lock.unlock();
      data = Allocate(capacity);
      lock.lock();
    }
    used_bytes += capacity;
    Trim(lock);
    return data;
  }

  void Put(const Block& block) {
    std::unique_lock lock(mutex);
    used_bytes -= block.capacity;
    if (std::cmp_greater(block.capacity, max_idle)) {
      lock.unlock();
      return Free(block);
    }
    idle.push_back(block);
    idle_bytes += block.capacity;
    Trim(lock);
  }

  void Trim(std::unique_lock<std::mutex>& lock) {
    while (!idle.empty() && (idle.size() > kMaxIdleBlocks || idle_bytes > max_idle ||
                             idle_bytes + used_bytes > max_total)) {
      FreeOldest(lock);
    }
  }

  size_t FreeOldest(std::unique_lock<std::mutex>& lock) {
    const Block oldest = idle.front();
    idle.erase(idle.begin());
    idle_bytes -= oldest.capacity;
    lock.unlock();  // Unmapping takes milliseconds.
    Free(oldest);
    lock.lock();
    return oldest.capacity;
  }

  const int64_t max_idle;
  const int64_t max_total;
  std::mutex mutex;
  std::vector<Block> idle;  // Oldest first.
  int64_t idle_bytes = 0;
  int64_t used_bytes = 0;
};

void Buffer::Return::operator()(std::byte* data) const { free_list->Put({data, capacity}); }

namespace pipeline {

BufferPool::BufferPool(int64_t max_idle_bytes, int64_t max_total_bytes)
    : free_list_(std::make_shared<Buffer::FreeList>(max_idle_bytes, max_total_bytes)) {}

Buffer BufferPool::Take(size_t size) {
  const size_t capacity = Capacity(size);
  Buffer buffer;
  buffer.data_ = {free_list_->Take(capacity), Buffer::Return{free_list_, capacity}};
  buffer.size_ = size;
  return buffer;
}

int64_t BufferPool::FreeIdle(int64_t bytes) {
  std::unique_lock lock(free_list_->mutex);
  int64_t freed = 0;
  while (freed < bytes && !free_list_->idle.empty()) freed += free_list_->FreeOldest(lock);
  return freed;
}

int64_t BufferPool::idle_bytes() const {
  const std::lock_guard lock(free_list_->mutex);
  return free_list_->idle_bytes;
}

}  // namespace pipeline
}  // namespace halfpixel
