#pragma once

#include "core/engine/plan_state.h"
#include "halfpixel/executor.h"

namespace halfpixel::internal {

// Runs a plan whose cost has row_source_bytes, keeping only a window of the input's rows.
Status StreamRows(const PlanState& plan, const KernelTable& kernels, RowSource& source,
                  std::byte* output, const std::function<bool()>& should_stop);

}  // namespace halfpixel::internal
