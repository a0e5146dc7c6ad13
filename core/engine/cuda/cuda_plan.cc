#include "core/base/errors.h"
#include "core/engine/cuda/lower.h"
#include "core/engine/cuda/runtime.h"
#include "core/engine/plan_state.h"
#include "halfpixel/experimental/cuda.h"

namespace halfpixel::experimental {

namespace cuda = internal::cuda;

struct CudaPlan::State {
  Plan plan;
  int device = 0;
  std::vector<cuda::Part> parts;
  cuda::Memory tables;
};

namespace {

Status CheckPointer(size_t item, const char* name, const void* data, int64_t bytes, DType type) {
  if (bytes > 0 && data == nullptr) return InvalidInput("items[", item, "].", name, ": is null");
  if (reinterpret_cast<uintptr_t>(data) % ElementSize(type) != 0) {
    return InvalidInput("items[", item, "].", name, ": is not aligned for ", DTypeName(type));
  }
  return {};
}

}  // namespace

StatusOr<CudaPlan> CudaPlan::Create(const Plan& plan) {
  HP_RETURN_IF_ERROR(cuda::CheckArithmetic(plan));
  HP_ASSIGN_OR_RETURN(cuda::Lowered lowered,
                      cuda::Lower(plan.state().program, plan.resolution().cost.input_bytes));
  auto state = std::make_shared<State>(State{plan, 0, std::move(lowered.parts)});
  HP_RETURN_IF_ERROR(HP_CUDA(cudaGetDevice, &state->device));
  if (!lowered.tables.empty()) {
    HP_ASSIGN_OR_RETURN(state->tables, cuda::AllocateOnDevice(lowered.tables.size()));
    HP_RETURN_IF_ERROR(HP_CUDA(cudaMemcpyAsync, state->tables.get(), lowered.tables.data(),
                               lowered.tables.size(), cudaMemcpyHostToDevice, cudaStreamPerThread));
    HP_RETURN_IF_ERROR(HP_CUDA(cudaStreamSynchronize, cudaStreamPerThread));
  }
  return CudaPlan(std::move(state));
}

Status Enqueue(std::span<const CudaItem> items, CUstream_st* stream) {
  int device = 0;
  HP_RETURN_IF_ERROR(HP_CUDA(cudaGetDevice, &device));
  std::vector<cuda::PlacedItem> placed;
  for (const CudaItem& item : items) {
    const CudaPlan::State& state = *item.plan.state_;
    const internal::Program& program = state.plan.state().program;
    const Cost& cost = state.plan.resolution().cost;
    const size_t index = placed.size();
    if (state.device != device) {
      return InvalidInput("items[", index, "].plan: is of device ", state.device,
                          ", and the current one is ", device);
    }
    HP_RETURN_IF_ERROR(CheckPointer(index, "input", item.input, cost.input_bytes, program.sample));
    HP_RETURN_IF_ERROR(
        CheckPointer(index, "output", item.output, cost.output_bytes, program.output));
    placed.push_back({state.parts, state.tables.get(), static_cast<const std::byte*>(item.input),
                      static_cast<std::byte*>(item.output)});
  }
  for (const cuda::Batch& batch : cuda::BatchesOf(placed)) {
    HP_RETURN_IF_ERROR(cuda::Launch(batch, stream));
  }
  return {};
}

}  // namespace halfpixel::experimental
