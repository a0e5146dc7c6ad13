#include "core/cuda/kernels.h"

#include "core/cuda/kernels/block.h"

namespace halfpixel::internal::cuda {
namespace {

// Four blocks on a multiprocessor leave a thread 64 registers. Sums in float64 need twice that.
template <KernelKind kKind>
constexpr int kResidentBlocks = kKind < KernelKind::kDoubleVertical ? 4 : 2;

template <KernelKind kKind>
__global__ void __launch_bounds__(kBlockThreads, kResidentBlocks<kKind>)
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
