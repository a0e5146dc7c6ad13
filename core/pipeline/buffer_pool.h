#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "halfpixel/buffer.h"

namespace halfpixel::pipeline {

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
  std::shared_ptr<Buffer::FreeList> free_list_;
};

}  // namespace halfpixel::pipeline
