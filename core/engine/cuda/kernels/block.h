// What one block of a launch does. The device and the tests' host differ only in `all_threads`.
#pragma once

#include "core/engine/cuda/kernels/filter.h"
#include "core/engine/cuda/kernels/pick.h"
#include "core/engine/cuda/kernels/two_taps.h"

namespace halfpixel::internal::cuda {

HP_DEVICE Job JobOf(const Batch& batch, uint32_t block) {
  int low = 0;
  for (int high = batch.count; high - low > 1;) {
    const int middle = (low + high) / 2;
    (batch.jobs[middle].first_block <= block ? low : high) = middle;
  }
  return batch.jobs[low];
}

HP_DEVICE void FillPart(const DeviceFill& fill, std::byte* output, uint32_t block, int thread) {
  const int64_t begin = int64_t{block} * DeviceFill::kBlockElements;
  const int64_t end = Min(begin + DeviceFill::kBlockElements, fill.elements);
  HP_NO_UNROLL
  for (int64_t index = begin + thread; index < end; index += kBlockThreads) {
    int64_t offset = fill.offset;
    int64_t rest = index;
    HP_NO_UNROLL
    for (int i = fill.rank - 1; i > 0; rest /= fill.lengths[i--]) {
      offset += rest % fill.lengths[i] * fill.strides[i];
    }
    offset += rest * fill.strides[0];
    VisitBits(fill.element_bytes, [&](auto zero) {
      Write(output + offset * sizeof(zero), static_cast<decltype(zero)>(fill.value));
    });
  }
}

template <KernelKind kKind>
using SumOf =
    std::conditional_t<(kKind < KernelKind::kFloatVertical), int32_t,
                       std::conditional_t<(kKind < KernelKind::kDoubleVertical), float, double>>;

// all_threads(step) calls step(thread) for each thread, and returns once all have finished. `tile`
// and `shared` are in shared memory.
template <KernelKind kKind, typename Threads>
HP_DEVICE void RunBlock(const Batch& batch, uint32_t block, Tile& tile, std::byte* shared,
                        const Threads& all_threads) {
  const Job job = JobOf(batch, block);
  block -= job.first_block;
  if constexpr (kKind == KernelKind::kFill) {
    const auto& fill = *reinterpret_cast<const DeviceFill*>(job.descriptor);
    all_threads([&](int thread) { FillPart(fill, job.output, block, thread); });
  } else if constexpr (kKind == KernelKind::kPick) {
    const auto& program = *reinterpret_cast<const DeviceProgram*>(job.descriptor);
    all_threads([&](int thread) {
      if (thread == 0) tile = LocatePickTile(program, job, block);
    });
    all_threads([&](int thread) { PickTile(program, job, tile, thread); });
  } else if constexpr (kKind == KernelKind::kTwoTaps) {
    const auto& program = *reinterpret_cast<const DeviceProgram*>(job.descriptor);
    all_threads([&](int thread) {
      if (thread == 0) tile = LocateTwoTapTile(program, job, block);
      StoreBlendTaps(program, block, reinterpret_cast<BlendTap<float>*>(shared), thread);
    });
    all_threads([&](int thread) { FirstPassOfTwoTaps(program, job, tile, shared, thread); });
    all_threads([&](int thread) { SecondPassOfTwoTaps(program, job, tile, shared, thread); });
  } else {
    constexpr bool kHorizontalFirst = kKind == KernelKind::kFixedHorizontal ||
                                      kKind == KernelKind::kFloatHorizontal ||
                                      kKind == KernelKind::kDoubleHorizontal;
    const auto& program = *reinterpret_cast<const DeviceProgram*>(job.descriptor);
    const FilterTile<SumOf<kKind>> filter(program, job, tile, shared);
    all_threads([&](int thread) { filter.template Prepare<kHorizontalFirst>(thread, block); });
    all_threads([&](int thread) { filter.template FirstPass<kHorizontalFirst>(thread); });
    all_threads([&](int thread) { filter.template SecondPass<kHorizontalFirst>(thread); });
  }
}

// Calls visit(std::integral_constant<KernelKind, kind>{}), on the host.
template <int kIndex = 0, typename Visitor>
void VisitKernelKind(KernelKind kind, const Visitor& visit) {
  constexpr auto kKind = static_cast<KernelKind>(kIndex);
  if (kind == kKind) return visit(std::integral_constant<KernelKind, kKind>{});
  if constexpr (kIndex + 1 < kKernelKinds) VisitKernelKind<kIndex + 1>(kind, visit);
}

}  // namespace halfpixel::internal::cuda
