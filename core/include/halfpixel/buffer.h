#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

namespace halfpixel {

namespace pipeline {
class BufferPool;
}  // namespace pipeline

// Owns bytes that are aligned to 64. They go back to their pipeline, which they may outlive.
class Buffer {
 public:
  Buffer() = default;

  std::span<std::byte> bytes() const { return {data_.get(), size_}; }
  std::string_view chars() const { return {reinterpret_cast<const char*>(data_.get()), size_}; }
  size_t size() const { return size_; }

 private:
  friend class pipeline::BufferPool;
  struct FreeList;
  struct Return {
    std::shared_ptr<FreeList> free_list;
    size_t capacity;
    void operator()(std::byte* data) const;
  };

  std::unique_ptr<std::byte, Return> data_;
  size_t size_ = 0;
};

}  // namespace halfpixel
