#include "core/engine/cuda/offloader.h"

#include <algorithm>
#include <new>

#include "core/base/errors.h"
#include "core/engine/cuda/lower.h"
#include "core/engine/out_of_memory.h"
#include "core/engine/plan_state.h"

namespace halfpixel::internal::cuda {
namespace {

// Fitted to the crossover that loadtest/gpu/run measures; docs/cuda.md has the figures.
constexpr double kOpeningSeconds = 1;
constexpr double kItemSeconds = 300e-6;
constexpr double kThreadCopyBytesPerSecond = 7e9;
constexpr double kLinkBytesPerSecond = 20e9;  // PCIe 4, though the measured card's is twice that.
constexpr double kGpuMultiplyAddsPerSecond = 500e9;

double CpuMultiplyAddsPerSecond(const Program& program) {
  if (program.real == DType::kFloat64) return 2e9;
  if (program.real) return 10e9;
  return program.x.fixed.wide_weights || program.y.fixed.wide_weights ? 15e9 : 20e9;
}

}  // namespace

double ExpectedGain(const Plan& plan, int threads) {
  const Cost& cost = plan.resolution().cost;
  const auto work = static_cast<double>(cost.multiply_adds);
  // Each input that is read takes part in at least one multiply-add.
  const Program& program = plan.state().program;
  const double uploaded = std::min(static_cast<double>(cost.input_bytes),
                                   work * static_cast<double>(SampleBytes(program.sample)));
  const double copied = uploaded + static_cast<double>(cost.output_bytes);
  const double cpu = work / CpuMultiplyAddsPerSecond(program) / threads;
  const double gpu = kItemSeconds + work / kGpuMultiplyAddsPerSecond +
                     copied / std::min(kThreadCopyBytesPerSecond * threads, kLinkBytesPerSecond);
  return cpu - gpu;
}

Offloader::Offloader(Opener open, PipelineOptions options, int threads)
    : open_(std::move(open)), options_(std::move(options)), threads_(threads) {}

Status Offloader::Open() {
  HP_ASSIGN_OR_RETURN(std::unique_ptr<Device> device, open_());
  pipeline_ = std::make_unique<Pipeline>(std::move(device), options_);
  ready_ = true;
  return {};
}

Status Offloader::TakeEverything() {
  HP_RETURN_IF_ERROR(Open());
  takes_everything_ = true;
  return {};
}

bool Offloader::Wants(const Plan& plan) {
  if (takes_everything_) return true;
  const double gain = ExpectedGain(plan, threads_);
  if (gain <= 0 || !CheckArithmetic(plan).ok()) return false;
  // One item opens the device. Others stay on the CPU meanwhile, and for good if that fails.
  if (!tried_to_open_ && (forgone_seconds_ += gain) >= kOpeningSeconds &&
      !tried_to_open_.exchange(true) && !Open().ok()) {
    ++faults_;
  }
  return ready_;
}

std::optional<Status> Offloader::Run(const Plan& plan, std::span<const std::byte> input,
                                     std::span<std::byte> output,
                                     const std::function<bool()>& should_stop) {
  Status status;
  try {
    if (!Wants(plan)) return std::nullopt;
    status = pipeline_->Run(plan, input, output, should_stop);
  } catch (const std::bad_alloc&) {
    status = OutOfMemory("resize: out of host memory for the GPU's tables");
  }
  if (status.ok()) ++items_;
  if (status.ok() || status.code() == StatusCode::kCancelled) return status;
  if (status.code() == StatusCode::kResourceExhausted) {
    ++out_of_memory_;
  } else if (status.code() != StatusCode::kUnimplemented) {
    ++faults_;
  }
  return std::nullopt;
}

GpuStats Offloader::stats() const {
  return {items_, out_of_memory_, faults_, ready_ ? pipeline_->device_bytes() : 0};
}

}  // namespace halfpixel::internal::cuda
