#pragma once

#include "core/cuda/tables.h"

namespace halfpixel::internal::cuda {

// For cudaLaunchKernel. Its one argument is a Batch.
const void* KernelOf(KernelKind kind);

}  // namespace halfpixel::internal::cuda
