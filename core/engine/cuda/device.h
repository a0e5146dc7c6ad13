// All that the back end asks of a GPU. runtime.cc is the real one; the tests have one on the host.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "core/engine/cuda/tables.h"
#include "halfpixel/status.h"

namespace halfpixel::internal::cuda {

using Memory = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

// Work runs in order, and may not be done until Wait returns. One thread at a time may use it.
class Stream {
 public:
  virtual ~Stream() = default;

  virtual Status Upload(std::span<const std::byte> pinned, std::byte* device) = 0;
  virtual Status Download(const std::byte* device, std::span<std::byte> pinned) = 0;
  virtual Status Launch(const Batch& batch) = 0;
  virtual Status Wait() = 0;
};

// Thread-safe. Lack of memory is kResourceExhausted.
class Device {
 public:
  virtual ~Device() = default;

  virtual StatusOr<Memory> Allocate(size_t bytes) = 0;
  virtual StatusOr<Memory> AllocatePinned(size_t bytes) = 0;
  virtual StatusOr<std::unique_ptr<Stream>> NewStream() = 0;
};

// Whether this build has the kernels and the machine seems to have a GPU. Does not start CUDA.
bool MayHaveDevice();

// Starts CUDA on the first visible GPU, which takes up to a second. The error says what is missing.
StatusOr<std::unique_ptr<Device>> OpenDevice();

}  // namespace halfpixel::internal::cuda
