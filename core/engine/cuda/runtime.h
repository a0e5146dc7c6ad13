// The CUDA runtime's calls, with a Status for each.
#pragma once

#include <cuda_runtime_api.h>

#include "core/engine/cuda/device.h"

namespace halfpixel::internal::cuda {

Status Check(cudaError_t error, const char* call);

// On the calling thread's current device.
StatusOr<Memory> AllocateOnDevice(size_t bytes);
Status Launch(const Batch& batch, cudaStream_t stream);

}  // namespace halfpixel::internal::cuda

#define HP_CUDA(function, ...) ::halfpixel::internal::cuda::Check(function(__VA_ARGS__), #function)
