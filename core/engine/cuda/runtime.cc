#include "core/engine/cuda/runtime.h"

#include <unistd.h>

#include <cstdlib>

#include "core/base/errors.h"
#include "core/engine/cuda/kernels.h"

namespace halfpixel::internal::cuda {
namespace {

// A release fails only once the context is lost, which the calls that do work report.
void Release(cudaError_t error) { static_cast<void>(Check(error, "release")); }

// Makes the first GPU current for a scope: the calling thread may be using another.
class OnFirstDevice {
 public:
  OnFirstDevice() : status_(HP_CUDA(cudaGetDevice, &previous_)) {
    if (status_.ok() && previous_ != 0) status_ = HP_CUDA(cudaSetDevice, 0);
  }
  ~OnFirstDevice() {
    if (previous_ != 0) Release(cudaSetDevice(previous_));
  }

  const Status& status() const { return status_; }

 private:
  int previous_ = 0;
  Status status_;
};

class RealStream : public Stream {
 public:
  explicit RealStream(cudaStream_t stream) : stream_(stream) {}
  ~RealStream() override { Release(cudaStreamDestroy(stream_)); }

  Status Upload(std::span<const std::byte> pinned, std::byte* device) override {
    return HP_CUDA(cudaMemcpyAsync, device, pinned.data(), pinned.size(), cudaMemcpyHostToDevice,
                   stream_);
  }

  Status Download(const std::byte* device, std::span<std::byte> pinned) override {
    return HP_CUDA(cudaMemcpyAsync, pinned.data(), device, pinned.size(), cudaMemcpyDeviceToHost,
                   stream_);
  }

  Status Launch(const Batch& batch) override {
    const OnFirstDevice device;
    HP_RETURN_IF_ERROR(device.status());
    return cuda::Launch(batch, stream_);
  }

  Status Wait() override { return HP_CUDA(cudaStreamSynchronize, stream_); }

 private:
  cudaStream_t stream_;
};

class RealDevice : public Device {
 public:
  StatusOr<Memory> Allocate(size_t bytes) override {
    const OnFirstDevice device;
    HP_RETURN_IF_ERROR(device.status());
    return AllocateOnDevice(bytes);
  }

  StatusOr<Memory> AllocatePinned(size_t bytes) override {
    void* data = nullptr;
    HP_RETURN_IF_ERROR(HP_CUDA(cudaHostAlloc, &data, bytes, cudaHostAllocPortable));
    return Memory(static_cast<std::byte*>(data),
                  [](std::byte* own) { Release(cudaFreeHost(own)); });
  }

  StatusOr<std::unique_ptr<Stream>> NewStream() override {
    const OnFirstDevice device;
    HP_RETURN_IF_ERROR(device.status());
    cudaStream_t stream = nullptr;
    HP_RETURN_IF_ERROR(HP_CUDA(cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking));
    return std::unique_ptr<Stream>(std::make_unique<RealStream>(stream));
  }
};

}  // namespace

Status Check(cudaError_t error, const char* call) {
  if (error == cudaSuccess) return {};
  static_cast<void>(cudaGetLastError());  // Or the program's own next check would see it.
  const std::string message = Concat(call, ": ", cudaGetErrorString(error));
  if (error == cudaErrorMemoryAllocation) {
    return {StatusCode::kResourceExhausted, "OUT_OF_MEMORY", message};
  }
  return {StatusCode::kInternal, "GPU_FAULT", message};
}

StatusOr<Memory> AllocateOnDevice(size_t bytes) {
  void* data = nullptr;
  HP_RETURN_IF_ERROR(HP_CUDA(cudaMalloc, &data, bytes));
  return Memory(static_cast<std::byte*>(data), [](std::byte* own) { Release(cudaFree(own)); });
}

Status Launch(const Batch& batch, cudaStream_t stream) {
  void* argument = const_cast<Batch*>(&batch);
  return HP_CUDA(cudaLaunchKernel, KernelOf(batch.kind), dim3(batch.blocks), dim3(kBlockThreads),
                 &argument, batch.shared_bytes, stream);
}

bool MayHaveDevice() {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible != nullptr && (*visible == '\0' || *visible == '-')) return false;
  // The driver's own node, or the one through which WSL reaches it.
  return access("/dev/nvidiactl", F_OK) == 0 ||
         (access("/dev/dxg", F_OK) == 0 && access("/usr/lib/wsl/lib/libcuda.so.1", F_OK) == 0);
}

StatusOr<std::unique_ptr<Device>> OpenDevice() {
  int driver = 0;
  HP_RETURN_IF_ERROR(HP_CUDA(cudaDriverGetVersion, &driver));
  if (driver == 0) return Status(StatusCode::kUnavailable, "NO_GPU", "no NVIDIA driver was found");
  const OnFirstDevice device;
  HP_RETURN_IF_ERROR(device.status());
  // Loads the kernels, so that a card which cannot run them is known now.
  for (int kind = 0; kind < kKernelKinds; ++kind) {
    cudaFuncAttributes attributes;
    HP_RETURN_IF_ERROR(
        HP_CUDA(cudaFuncGetAttributes, &attributes, KernelOf(static_cast<KernelKind>(kind))));
  }
  return std::unique_ptr<Device>(std::make_unique<RealDevice>());
}

}  // namespace halfpixel::internal::cuda
