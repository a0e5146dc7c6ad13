#pragma once

#include "core/plan/request.h"
#include "core/plan/traversal.h"

namespace halfpixel::internal {

// The executor works on this many rows at a time, ...
inline constexpr int kStripRows = 8;
// ... cut into bands of at most this many samples, unless one output's taps need more.
inline constexpr int64_t kBandSamples = 8192;
inline constexpr int64_t kBandWindows = 4;  // A band may span this many outputs' worth of taps.

// How many rows are taken from a RowSource at a time: enough to fill strips, and to stay in cache.
int64_t RowsPerChunk(int64_t row_bytes);

// The order of the two passes. It depends on the request alone, so all back ends round alike.
bool IsHorizontalFirst(const Request& request, const Traversal& traversal);

Cost CostOf(const ResizeSpec& spec, const Request& request);

}  // namespace halfpixel::internal
