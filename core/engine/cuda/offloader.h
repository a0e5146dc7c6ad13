// Which items go to the GPU, and what happens when it fails them.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "core/engine/cuda/pipeline.h"
#include "halfpixel/executor.h"

namespace halfpixel::internal::cuda {

// Seconds that the GPU is expected to save over `threads` processors, copies counted. Negative if
// it would be slower.
double ExpectedGain(const Plan& plan, int threads);

// Thread-safe.
class Offloader {
 public:
  using Opener = std::function<StatusOr<std::unique_ptr<Device>>()>;

  // Takes only items that gain, and opens the device only once they would have paid for that.
  Offloader(Opener open, PipelineOptions options, int threads);

  // Opens the device now, and takes every item that it can from then on. Call before any Run.
  Status TakeEverything();

  // As Executor::Run. Nothing if the CPU must run the item; `output` may then be partly written.
  std::optional<Status> Run(const Plan& plan, std::span<const std::byte> input,
                            std::span<std::byte> output, const std::function<bool()>& should_stop);

  GpuStats stats() const;

 private:
  Status Open();
  bool Wants(const Plan& plan);

  const Opener open_;
  const PipelineOptions options_;
  const int threads_;
  bool takes_everything_ = false;

  std::unique_ptr<Pipeline> pipeline_;  // Set before `ready_`.
  std::atomic<bool> ready_ = false;
  std::atomic<bool> tried_to_open_ = false;
  std::atomic<double> forgone_seconds_ = 0;

  std::atomic<int64_t> items_ = 0;
  std::atomic<int64_t> out_of_memory_ = 0;
  std::atomic<int64_t> faults_ = 0;
};

}  // namespace halfpixel::internal::cuda
