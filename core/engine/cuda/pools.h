// What items borrow while they are on the GPU. Making any of it takes longer than a resize.
#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "core/engine/cuda/device.h"

namespace halfpixel::internal::cuda {

// Device memory under a budget. Thread-safe. Must outlive its loans.
class DevicePool {
 public:
  DevicePool(Device& device, int64_t budget_bytes) : device_(device), budget_bytes_(budget_bytes) {}

  // Waits while other loans fill the budget, unless told to stop. Fails with kResourceExhausted if
  // `bytes` alone exceed it, or if the card is full.
  StatusOr<Memory> Borrow(int64_t bytes, const std::function<bool()>& should_stop);

  int64_t held_bytes() const;  // Idle buffers included.

 private:
  struct Buffer {
    Memory memory;
    int64_t bytes;
  };

  Memory Lend(std::list<Buffer>::iterator buffer);

  Device& device_;
  const int64_t budget_bytes_;

  mutable std::mutex mutex_;
  std::condition_variable returned_;
  std::list<Buffer> idle_;  // Oldest first.
  std::list<Buffer> lent_;
  int64_t held_bytes_ = 0;
};

// A stream, and the pinned buffer through which its copies go.
struct Lane {
  Memory pinned;
  std::unique_ptr<Stream> stream;
};

// Thread-safe. Must outlive its loans.
class LanePool {
 public:
  // Goes back once its stream is idle.
  using Loan = std::unique_ptr<Lane, std::function<void(Lane*)>>;

  LanePool(Device& device, int lanes, int64_t pinned_bytes)
      : device_(device), unmade_(lanes), pinned_bytes_(pinned_bytes) {}

  // If all are out, waits for one, or else returns null.
  StatusOr<Loan> Borrow(bool wait);

 private:
  StatusOr<std::unique_ptr<Lane>> NewLane();

  Device& device_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Lane>> idle_;
  int unmade_;
  const int64_t pinned_bytes_;
};

}  // namespace halfpixel::internal::cuda
