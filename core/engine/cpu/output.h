// Writing the output: finished rows, and fill.
#pragma once

#include "core/engine/cpu/schedule.h"

namespace halfpixel::internal {

// Normalises a band of a finished row and puts its samples where the layout has them.
// `target` is the row's first sample in the output, `channel` the plane's (or 0), and `spare` a
// row of scratch.
void DeliverRow(const Program& program, const Schedule& schedule, const KernelTable& kernels,
                const Band& band, const std::byte* row, size_t channel, std::byte* spare,
                std::byte* target);

void WriteFill(const Fill& fill, std::byte* output);

}  // namespace halfpixel::internal
