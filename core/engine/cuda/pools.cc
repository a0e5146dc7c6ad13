#include "core/engine/cuda/pools.h"

#include <algorithm>
#include <bit>
#include <chrono>

#include "core/base/errors.h"
#include "core/engine/cpu/worker.h"

namespace halfpixel::internal::cuda {
namespace {

constexpr std::chrono::milliseconds kBetweenPolls{2};

// Four sizes to a doubling, so that items of similar sizes share buffers.
int64_t SizeClass(int64_t bytes) {
  const int64_t step = std::max<int64_t>(std::bit_floor<uint64_t>(bytes) / 4, 64 << 10);
  return (bytes + step - 1) / step * step;
}

}  // namespace

StatusOr<Memory> DevicePool::Borrow(int64_t bytes, const std::function<bool()>& should_stop) {
  if (bytes > budget_bytes_) {
    return LimitExceeded("resize: needs ", bytes, " bytes on the GPU, over the budget of ",
                         budget_bytes_);
  }
  bytes = std::min(SizeClass(bytes), budget_bytes_);
  std::unique_lock lock(mutex_);
  const auto free_oldest = [&] {
    held_bytes_ -= idle_.front().bytes;
    idle_.pop_front();
  };
  while (true) {
    const auto fitting = std::find_if(idle_.begin(), idle_.end(), [&](const Buffer& buffer) {
      return buffer.bytes >= bytes && buffer.bytes <= 2 * bytes;
    });
    if (fitting != idle_.end()) return Lend(fitting);
    if (held_bytes_ + bytes <= budget_bytes_) break;
    if (!idle_.empty()) {
      free_oldest();
      continue;
    }
    returned_.wait_for(lock, kBetweenPolls);
    lock.unlock();  // The caller's function may take locks of its own.
    if (should_stop && should_stop()) return Stopped();
    lock.lock();
  }

  StatusOr<Memory> memory = device_.Allocate(bytes);
  if (!memory.ok() && !idle_.empty()) {
    while (!idle_.empty()) free_oldest();
    memory = device_.Allocate(bytes);
  }
  HP_RETURN_IF_ERROR(memory.status());
  const auto buffer = idle_.insert(idle_.end(), {*std::move(memory), bytes});
  held_bytes_ += bytes;
  return Lend(buffer);
}

Memory DevicePool::Lend(std::list<Buffer>::iterator buffer) {
  lent_.splice(lent_.end(), idle_, buffer);
  return {buffer->memory.get(), [this, buffer](std::byte*) {
            const std::lock_guard lock(mutex_);
            idle_.splice(idle_.end(), lent_, buffer);
            returned_.notify_all();
          }};
}

int64_t DevicePool::held_bytes() const {
  const std::lock_guard lock(mutex_);
  return held_bytes_;
}

StatusOr<std::unique_ptr<Lane>> LanePool::NewLane() {
  auto lane = std::make_unique<Lane>();
  HP_ASSIGN_OR_RETURN(lane->pinned, device_.AllocatePinned(pinned_bytes_));
  HP_ASSIGN_OR_RETURN(lane->stream, device_.NewStream());
  return lane;
}

StatusOr<LanePool::Loan> LanePool::Borrow(bool wait) {
  std::unique_lock lock(mutex_);
  const auto available = [&] { return !idle_.empty() || unmade_ > 0; };
  if (!wait && !available()) return Loan();
  returned_.wait(lock, available);
  if (idle_.empty()) {
    HP_ASSIGN_OR_RETURN(std::unique_ptr<Lane> lane, NewLane());
    idle_.push_back(std::move(lane));
    --unmade_;
  }
  Lane* lane = idle_.back().release();
  idle_.pop_back();
  return Loan(lane, [this](Lane* returning) {
    // Work is left only after a failure or a stop, which the borrower has reported.
    static_cast<void>(returning->stream->Wait());
    const std::lock_guard returning_lock(mutex_);
    idle_.emplace_back(returning);
    returned_.notify_all();
  });
}

}  // namespace halfpixel::internal::cuda
