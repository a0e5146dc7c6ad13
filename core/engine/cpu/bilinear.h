#pragma once

#include <vector>

#include "core/engine/cpu/schedule.h"

namespace halfpixel::internal {

// Whether the kernel that does both passes at once gives this program's results, and sooner.
bool SuitsBilinearKernel(const Program& program, const std::vector<Band>& bands);

}  // namespace halfpixel::internal
