#pragma once

#include <cstdint>

namespace halfpixel::test {

// Measures how far this thread's use of operator new rises. A new meter resets the one before.
class AllocationMeter {
 public:
  AllocationMeter();
  int64_t peak_bytes() const;

 private:
  int64_t start_;
};

}  // namespace halfpixel::test
