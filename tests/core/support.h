// Seeded data, guarded memory and shorthands for the engine's tests.
#pragma once

#include <cstddef>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "halfpixel/executor.h"

namespace halfpixel::test {

// Calls body(seed) for `count` seeds and stops at the first failure, whose message says how to
// replay it. HALFPIXEL_SEED runs one seed; HALFPIXEL_SEEDS changes the count.
void ForEachSeed(int count, const std::function<void(unsigned)>& body);

class Random {
 public:
  explicit Random(unsigned seed) : engine_(seed) {}

  // Both ends included. The standard distributions differ between libraries, so none is used.
  int64_t Int(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % (high - low + 1));
  }
  double Real(double low, double high) {
    return low + (high - low) * 0x1p-53 * static_cast<double>(engine_() >> 11);
  }
  bool OneIn(int n) { return Int(1, n) == 1; }

  template <typename T>
  T Of(std::initializer_list<T> choices) {
    return choices.begin()[Int(0, static_cast<int64_t>(choices.size()) - 1)];
  }

 private:
  std::mt19937_64 engine_;
};

// Memory that ends at an inaccessible page and starts after a canary, so that a stray access
// shows in any build.
class GuardedBuffer {
 public:
  explicit GuardedBuffer(size_t size);
  explicit GuardedBuffer(std::span<const std::byte> content);
  ~GuardedBuffer();

  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;

  std::byte* data() const { return bytes_.data(); }
  std::span<std::byte> bytes() const { return bytes_; }
  std::vector<std::byte> Copy() const { return {bytes_.begin(), bytes_.end()}; }

 private:
  std::span<std::byte> mapping_;
  std::span<std::byte> bytes_;
};

struct Tensor {
  TensorInfo info;
  std::vector<std::byte> bytes;

  // Each value must be one that the type holds. A complex element takes two.
  static Tensor Of(TensorInfo info, const std::vector<long double>& values);
  std::vector<long double> Values() const;
};

// Noise over the type's range (at most 2^40), or at times only its two ends, for the worst
// overshoot.
Tensor Noise(const TensorInfo& info, Random& random);

// One for each back end with one thread, then the fastest with three.
const std::vector<std::unique_ptr<Executor>>& AllExecutors();

// Runs on guarded buffers with every executor, and expects the same bytes from each.
Tensor RunEverywhere(const ResizeSpec& spec, const Tensor& input);

// Equal, with any NaN equal to any other.
bool SameSamples(DType type, std::span<const std::byte> a, std::span<const std::byte> b);

}  // namespace halfpixel::test
