#pragma once

#include <chrono>
#include <cstdint>

namespace halfpixel::job {

struct Work;

// Rough times on one thread, right to within a small factor. They only order and admit work.
std::chrono::nanoseconds EstimateTime(const Work& work);
std::chrono::nanoseconds EstimateTimeToScan(int64_t document_bytes);

}  // namespace halfpixel::job
