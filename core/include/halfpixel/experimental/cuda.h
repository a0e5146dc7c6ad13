// Resizing data that is already on an NVIDIA GPU. Like all of experimental/, this may change in any
// release.
#pragma once

#include <memory>
#include <span>
#include <utility>

#include "halfpixel/plan.h"
#include "halfpixel/status.h"

struct CUstream_st;  // cudaStream_t points to this.

namespace halfpixel::experimental {

struct CudaItem;

// A plan with its tables on one GPU. Immutable and cheap to copy. Dropping the last copy frees the
// tables, which waits for the work on that GPU.
class CudaPlan {
 public:
  // For the calling thread's current device. Fails with kUnimplemented unless the input is uint8,
  // int8, uint16, int16, float16, bfloat16 or float32, or if one output has thousands of taps.
  static StatusOr<CudaPlan> Create(const Plan& plan);

 private:
  friend Status Enqueue(std::span<const CudaItem> items, CUstream_st* stream);

  struct State;
  explicit CudaPlan(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

// Device pointers, to buffers of the sizes in the plan's Cost. They must be aligned for their
// elements, and are read and written fastest if aligned to 16 bytes.
struct CudaItem {
  CudaPlan plan;
  const void* input = nullptr;
  void* output = nullptr;
};

// Adds the items to `stream` and returns at once. Their plans must be of the current device. Items
// share launches, whatever their sizes, so no output may overlap any other buffer. Allocates
// nothing on the device, and may be captured in a graph. The results are the CPU's.
Status Enqueue(std::span<const CudaItem> items, CUstream_st* stream);

}  // namespace halfpixel::experimental
