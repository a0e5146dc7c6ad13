// A GPU made of the host: it runs the kernels' own source, one thread after another.
#pragma once

#include <atomic>
#include <memory>

#include "core/engine/cuda/device.h"

namespace halfpixel::test {

// What a test can see of the device and do to it.
struct DeviceControls {
  std::atomic<int64_t> calls = 0;
  std::atomic<int64_t> failing_call = -1;
  StatusCode failure = StatusCode::kInternal;
  // From this launch on every call fails, as CUDA's do after a kernel's fault. The first is 1.
  int64_t fatal_launch = INT64_MAX;

  std::atomic<int64_t> allocations = 0;
  std::atomic<int64_t> allocated_bytes = 0;  // Not yet freed.
  std::atomic<int64_t> peak_bytes = 0;
  std::atomic<int64_t> uploaded_bytes = 0;
  std::atomic<int64_t> launches = 0;
};

// Its memory is guarded, and its streams do nothing until they are waited for.
std::unique_ptr<internal::cuda::Device> NewHostDevice(DeviceControls& controls);

}  // namespace halfpixel::test
