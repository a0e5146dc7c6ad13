#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace halfpixel::job {

class BufferPool;

// Uninitialised bytes, aligned to 64. They go back to their pool, which they may outlive.
class Buffer {
 public:
  Buffer() = default;

  std::span<std::byte> bytes() const { return {data_.get(), size_}; }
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
  explicit BufferPool(int64_t max_idle_bytes);

  // Throws std::bad_alloc if the system has no memory to give.
  Buffer Take(size_t size);

  int64_t idle_bytes() const;

 private:
  std::shared_ptr<Buffer::Shelves> shelves_;
};

}  // namespace halfpixel::job
