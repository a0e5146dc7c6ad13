#include <algorithm>

#include "core/engine/cuda/lower.h"

namespace halfpixel::internal::cuda {

std::vector<Batch> BatchesOf(std::span<const PlacedItem> items) {
  std::vector<Batch> batches;
  std::array<std::optional<size_t>, kKernelKinds> open;
  for (const PlacedItem& item : items) {
    for (const Part& part : item.parts) {
      std::optional<size_t>& index = open[static_cast<size_t>(part.kind)];
      if (!index || batches[*index].count == Batch::kMaxJobs ||
          int64_t{batches[*index].blocks} + part.blocks > INT32_MAX) {
        index = batches.size();
        batches.push_back({.kind = part.kind});
      }
      Batch& batch = batches[*index];
      batch.jobs[batch.count++] = {item.tables + part.descriptor_offset, item.input, item.output,
                                   batch.blocks};
      batch.blocks += part.blocks;
      batch.shared_bytes = std::max(batch.shared_bytes, part.shared_bytes);
    }
  }
  return batches;
}

}  // namespace halfpixel::internal::cuda
