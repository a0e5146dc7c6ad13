#include "tests/core/cuda/host_device.h"

#include <algorithm>
#include <vector>

#include "core/base/errors.h"
#include "core/engine/cuda/kernels/block.h"
#include "tests/core/support.h"

namespace halfpixel::test {
namespace {

namespace cuda = internal::cuda;

void RunOnHost(const cuda::Batch& batch) {
  const GuardedBuffer shared((batch.shared_bytes + 15) / 16 * 16);
  cuda::VisitKernelKind(batch.kind, [&](auto kind) {
    for (uint32_t block = 0; block < batch.blocks; ++block) {
      // A block finds nothing of use in shared memory, and its threads keep to no order.
      std::fill(shared.bytes().begin(), shared.bytes().end(), std::byte{0xff});
      cuda::Tile tile{};
      cuda::RunBlock<kind()>(batch, block, tile, shared.data(), [&](const auto& step) {
        for (int i = 0; i < cuda::kBlockThreads; ++i) step(i ^ (block * 85 % cuda::kBlockThreads));
      });
    }
  });
}

Status Call(DeviceControls& controls) {
  if (controls.calls++ != controls.failing_call && controls.launches < controls.fatal_launch) {
    return {};
  }
  return {controls.failure, "INJECTED", "the test made this call fail"};
}

class HostStream : public cuda::Stream {
 public:
  explicit HostStream(DeviceControls& controls) : controls_(controls) {}

  Status Upload(std::span<const std::byte> pinned, std::byte* device) override {
    controls_.uploaded_bytes += std::ssize(pinned);
    return Queue([=] { std::copy(pinned.begin(), pinned.end(), device); });
  }

  Status Download(const std::byte* device, std::span<std::byte> pinned) override {
    return Queue([=] { std::copy_n(device, pinned.size(), pinned.begin()); });
  }

  Status Launch(const cuda::Batch& batch) override {
    ++controls_.launches;
    return Queue([batch] { RunOnHost(batch); });
  }

  Status Wait() override {
    for (const std::function<void()>& work : std::exchange(queued_, {})) work();
    return Call(controls_);
  }

 private:
  Status Queue(std::function<void()> work) {
    HP_RETURN_IF_ERROR(Call(controls_));
    queued_.push_back(std::move(work));
    return {};
  }

  DeviceControls& controls_;
  std::vector<std::function<void()>> queued_;
};

class HostDevice : public cuda::Device {
 public:
  explicit HostDevice(DeviceControls& controls) : controls_(controls) {}

  StatusOr<cuda::Memory> Allocate(size_t bytes) override { return NewMemory(bytes, bytes); }
  StatusOr<cuda::Memory> AllocatePinned(size_t bytes) override { return NewMemory(bytes, 0); }

  StatusOr<std::unique_ptr<cuda::Stream>> NewStream() override {
    HP_RETURN_IF_ERROR(Call(controls_));
    return std::unique_ptr<cuda::Stream>(std::make_unique<HostStream>(controls_));
  }

 private:
  StatusOr<cuda::Memory> NewMemory(size_t bytes, int64_t counted) {
    HP_RETURN_IF_ERROR(Call(controls_));
    ++controls_.allocations;
    const int64_t now = controls_.allocated_bytes += counted;
    controls_.peak_bytes = std::max<int64_t>(controls_.peak_bytes, now);
    const auto buffer = std::make_shared<GuardedBuffer>(bytes);
    return cuda::Memory(buffer->data(), [buffer, counted, &controls = controls_](std::byte*) {
      controls.allocated_bytes -= counted;
    });
  }

  DeviceControls& controls_;
};

}  // namespace

std::unique_ptr<cuda::Device> NewHostDevice(DeviceControls& controls) {
  return std::make_unique<HostDevice>(controls);
}

}  // namespace halfpixel::test
