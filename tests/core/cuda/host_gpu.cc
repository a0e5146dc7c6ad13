// Linked into a program, this takes the place of the CUDA runtime: the host becomes its GPU.
#include <cstdlib>

#include "tests/core/cuda/host_device.h"

namespace halfpixel::internal::cuda {

bool MayHaveDevice() { return true; }

StatusOr<std::unique_ptr<Device>> OpenDevice() {
  static test::DeviceControls controls;
  if (const char* launch = std::getenv("HOST_GPU_FATAL_LAUNCH")) {
    controls.fatal_launch = std::stoll(launch);
  }
  return test::NewHostDevice(controls);
}

}  // namespace halfpixel::internal::cuda
