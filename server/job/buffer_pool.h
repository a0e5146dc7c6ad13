#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace halfpixel::job {

class BufferPool;

// Uninitialised bytes, aligned to 64. They go back to their pool, which they may outlive.
class Buffer {
 public:
  Buffer() = default;

  std::span<std::byte> bytes() const { return {data_.get(), size_}; }
  std::string_view chars() const { return {reinterpret_cast<const char*>(data_.get()), size_}; }
  size_t size() const { return size_; }

 private:
  friend class BufferPool;
  struct Shelves;
  struct Return {
    std::shared_ptr<Shelves> shelves;
    size_t capacity;
    void operator()(std::byte* data) const;
  };

  std::unique_ptr<std::byte, Return> data_;
  size_t size_ = 0;
};

// Keeps freed buffers for reuse, since touching fresh pages costs more than resizing them.
// Thread-safe.
class BufferPool {
 public:
  // Idle buffers are freed, oldest first, to stay under `max_idle_bytes` and so that they never
  // push the total, with those in use, over `max_total_bytes`.
  BufferPool(int64_t max_idle_bytes, int64_t max_total_bytes);

  // Throws std::bad_alloc if the system has no memory to give.
  Buffer Take(size_t size);

  // Frees at least `bytes` of idle buffers, or all of them. Returns how much that was.
  int64_t FreeIdle(int64_t bytes);

  int64_t idle_bytes() const;

 private:
  std::shared_ptr<Buffer::Shelves> shelves_;
};

}  // namespace halfpixel::job
