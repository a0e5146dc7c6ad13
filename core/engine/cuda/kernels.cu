#include "core/engine/cuda/kernels.h"

#include "core/engine/cuda/kernels/block.h"

namespace halfpixel::internal::cuda {
namespace {

// The blocks that a multiprocessor must hold. More hide more waiting, and leave each fewer
// registers.
constexpr int ResidentBlocks(KernelKind kind) {
  if (kind == KernelKind::kTwoTaps) return 6;
  if (kind == KernelKind::kFill || kind == KernelKind::kPick) return 4;
  return kind == KernelKind::kDoubleVertical || kind == KernelKind::kDoubleHorizontal ? 2 : 3;
}

template <KernelKind kKind>
__global__ void __launch_bounds__(kBlockThreads, ResidentBlocks(kKind))
    Resize(const __grid_constant__ Batch batch) {
  __shared__ Tile tile;
  extern __shared__ __align__(kVectorBytes) std::byte shared[];
  RunBlock<kKind>(batch, blockIdx.x, tile, shared, [](const auto& step) {
    step(static_cast<int>(threadIdx.x));
    __syncthreads();
  });
}

}  // namespace

const void* KernelOf(KernelKind kind) {
  const void* kernel = nullptr;
  VisitKernelKind(kind, [&](auto constant) {
    kernel = reinterpret_cast<const void*>(Resize<decltype(constant)::value>);
  });
  return kernel;
}

}  // namespace halfpixel::internal::cuda
