#include "tests/fuzz/meter.h"

#include <array>
#include <atomic>
#include <cmath>
#include <ctime>

#include "core/base/errors.h"
#include "tests/fuzz/fuzz.h"

// From sanitizer/allocator_interface.h, which GCC does not ship.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" size_t __sanitizer_get_allocated_size(const volatile void* block);
extern "C" int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void*, size_t),
                                                         void (*)(const volatile void*));
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace halfpixel::fuzz {
namespace {

// ASan, UBSan and coverage tracing together make tight loops about this much slower.
constexpr double kSlowdown = 50;

std::atomic<int64_t> live_bytes = 0;
std::atomic<int64_t> most_bytes = 0;

// libFuzzer treats each of these as coverage. One is set for each 1/64 of the allowed memory.
[[gnu::used, gnu::section("__libfuzzer_extra_counters")]] std::array<uint8_t, 65> share_used;

void RaisePeakTo(int64_t bytes) {
  int64_t most = most_bytes;
  while (bytes > most && !most_bytes.compare_exchange_weak(most, bytes)) {
  }
}

int64_t SizeOf(const volatile void* block) {
  return static_cast<int64_t>(__sanitizer_get_allocated_size(block));
}

[[maybe_unused]] const int kHooks = __sanitizer_install_malloc_and_free_hooks(
    [](const volatile void* block, size_t /*bytes*/) { RaisePeakTo(live_bytes += SizeOf(block)); },
    [](const volatile void* block) { live_bytes -= SizeOf(block); });

std::chrono::nanoseconds ProcessorTime() {
  timespec now{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

Meter::Meter()
    : start_bytes_(live_bytes),
      outer_peak_bytes_(most_bytes.exchange(start_bytes_)),
      start_time_(ProcessorTime()) {
  Require(kHooks != 0, "the sanitizer reports allocations");
}

Meter::~Meter() { RaisePeakTo(outer_peak_bytes_); }

int64_t Meter::peak_bytes() const { return most_bytes - start_bytes_; }

void Meter::RequireWithin(std::string_view call, int64_t bytes,
                          std::chrono::nanoseconds time) const {
  using Milliseconds = std::chrono::duration<double, std::milli>;
  const int64_t used_bytes = peak_bytes();
  const double used_ms = Milliseconds(ProcessorTime() - start_time_).count() / kSlowdown;
  const double share = static_cast<double>(used_bytes) / (static_cast<double>(bytes) + kSpareBytes);
  if (share > 1) {
    Require(false, Concat(call, " stated ", bytes, " bytes and used ", used_bytes));
  }
  if (const Milliseconds stated = time; used_ms > (stated + kSpareTime).count()) {
    Require(false, Concat(call, " stated ", stated.count(), " ms and used about ", used_ms));
  }
  share_used.at(std::lround(share * (share_used.size() - 1))) = 1;
}

}  // namespace halfpixel::fuzz
