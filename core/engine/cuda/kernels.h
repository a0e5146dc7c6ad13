#pragma once

#include "core/engine/cuda/tables.h"

namespace halfpixel::internal::cuda {

// For cudaLaunchKernel. Its one argument is a Batch.
const void* KernelOf(KernelKind kind);

}  // namespace halfpixel::internal::cuda
