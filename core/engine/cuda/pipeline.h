// Running a plan on a GPU from host memory to host memory.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "core/engine/cuda/pools.h"
#include "halfpixel/plan.h"

namespace halfpixel::internal::cuda {

// Has another thread run a task, however late, and returns at once.
using Spawn = std::function<void(std::function<void()> task)>;

struct PipelineOptions {
  int64_t budget_bytes = 0;
  Spawn spawn;      // One thread cannot copy as fast as the link carries.
  int copiers = 8;  // The most threads that copy one item, its own included.
  int lanes = 32;
  int64_t chunk_bytes = 2 << 20;
};

// Thread-safe. Each item has streams of its own, so its copies overlap other items' kernels.
class Pipeline {
 public:
  Pipeline(std::unique_ptr<Device> device, PipelineOptions options);

  // As Executor::Run, which has checked the buffers. Fails with kUnimplemented if the plan is
  // beyond the kernels, with kResourceExhausted for lack of memory, and with kInternal on a fault.
  Status Run(const Plan& plan, std::span<const std::byte> input, std::span<std::byte> output,
             const std::function<bool()>& should_stop);

  int64_t device_bytes() const { return memory_.held_bytes(); }

 private:
  // Moves `bytes` in chunks. `start` queues one on a lane, and `finish` follows once that is done.
  struct Transfer {
    using Pinned = std::span<std::byte>;

    int64_t bytes;
    std::function<Status(Stream&, int64_t offset, Pinned)> start;
    std::function<void(int64_t offset, Pinned)> finish;
  };

  Status Move(const Transfer& transfer, const std::function<bool()>& should_stop);
  Status MoveChunks(const Transfer& transfer, const std::function<int64_t()>& next_offset);

  const std::unique_ptr<Device> device_;
  const PipelineOptions options_;
  DevicePool memory_;
  LanePool lanes_;
};

}  // namespace halfpixel::internal::cuda
