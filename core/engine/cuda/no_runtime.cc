// In place of runtime.cc and cuda_plan.cc, in a build without CUDA.
#include "core/engine/cuda/device.h"
#include "halfpixel/experimental/cuda.h"

namespace halfpixel {
namespace {

Status NotBuilt() {
  return {StatusCode::kUnavailable, "NO_GPU",
          "this build has no CUDA kernels; build with nvcc 12 or later"};
}

}  // namespace

bool internal::cuda::MayHaveDevice() { return false; }

StatusOr<std::unique_ptr<internal::cuda::Device>> internal::cuda::OpenDevice() {
  return NotBuilt();
}

StatusOr<experimental::CudaPlan> experimental::CudaPlan::Create(const Plan&) { return NotBuilt(); }

Status experimental::Enqueue(std::span<const CudaItem>, CUstream_st*) { return NotBuilt(); }

}  // namespace halfpixel
