#pragma once

#include <chrono>
#include <cstdint>

#include "halfpixel/v1/resizer.pb.h"

namespace halfpixel::job {

struct Work;

// Rough times on one thread, right to within a small factor. They only order and admit work.
std::chrono::nanoseconds EstimateTime(const Work& work);
std::chrono::nanoseconds EstimateTimeToScan(int64_t document_bytes);

// What an output takes besides its data, at the highest rank: its spec, its geometry, and its part
// of the result and of the reply.
inline constexpr int64_t kOutputInfoBytes = 4096;

// What an item takes besides its input, its outputs' data and its working memory: the request,
// the copies of its recipe, and the information about each output.
int64_t EstimateDescriptionBytes(const v1::Item& item);

}  // namespace halfpixel::job
