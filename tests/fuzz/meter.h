// Holds a call to the memory and time that it said it would take.
#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

namespace halfpixel::fuzz {

// What any call may use on top of its stated cost.
inline constexpr int64_t kSpareBytes = int64_t{1} << 20;
inline constexpr std::chrono::milliseconds kSpareTime(10);

// Measures the whole process from its construction on: the heap through the sanitizer's hooks,
// which see the C libraries' malloc too, and processor time. Meters may nest.
class Meter {
 public:
  Meter();
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter();

  // How far the heap has risen, at most.
  int64_t peak_bytes() const;

  // Ends the run if more was used than stated, plus the spare. `time` is for a release build: the
  // meter allows for the slower instrumented one. libFuzzer keeps the inputs that come closer to
  // `bytes` than any before, so the search moves towards the expensive ones.
  void RequireWithin(std::string_view call, int64_t bytes, std::chrono::nanoseconds time) const;

 private:
  int64_t start_bytes_;
  int64_t outer_peak_bytes_;
  std::chrono::nanoseconds start_time_;
};

}  // namespace halfpixel::fuzz
