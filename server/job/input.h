#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "core/pipeline/buffer_pool.h"
#include "core/pipeline/input.h"

namespace halfpixel::job {

// One input's bytes. They stay in the transport's buffers until something needs them in one piece.
class Input {
 public:
  Input() = default;
  Input(pipeline::Pieces arrived, int64_t size)
      : pieces_(std::move(arrived)), size_(size), received_(pieces_->size_bytes()) {}

  // Up to `size` bytes in all.
  void Append(const pipeline::Pieces& data) {
    pieces_ ? pieces_->Append(data) : data.CopyTo(buffer_.bytes().data() + received_);
    received_ += data.size_bytes();
  }

  // Moves the bytes, and those to come, into one buffer. Throws std::bad_alloc.
  const Buffer& Gather(pipeline::BufferPool& pool) {
    if (pieces_) {
      buffer_ = pool.Take(size_);
      pieces_->CopyTo(buffer_.bytes().data());
      pieces_.reset();
    }
    return buffer_;
  }

  const std::optional<pipeline::Pieces>& pieces() const { return pieces_; }  // Until Gather.
  int64_t size() const { return size_; }
  int64_t received() const { return received_; }
  bool is_whole() const { return received_ == size_; }

 private:
  std::optional<pipeline::Pieces> pieces_;
  Buffer buffer_;
  int64_t size_ = 0;
  int64_t received_ = 0;
};

}  // namespace halfpixel::job
