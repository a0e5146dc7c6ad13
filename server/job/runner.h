// One item, from input bytes to output bytes, with no transport and no queueing.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "halfpixel/executor.h"
#include "halfpixel/status.h"
#include "halfpixel/v1/resizer.pb.h"
#include "server/job/buffer_pool.h"
#include "server/job/options.h"

namespace halfpixel::job {

// Summed over an item's boxes.
struct Timings {
  std::chrono::nanoseconds plan{};  // Next to nothing once the plan is cached.
  std::chrono::nanoseconds decode{};
  std::chrono::nanoseconds resize{};
  std::chrono::nanoseconds encode{};
};

struct Outcome {
  v1::Result result;
  std::vector<Buffer> data;  // One for each of `result.outputs`.
  Timings timings;
};

// Thread-safe.
class Runner {
 public:
  // Fails, naming the option, on an unusable back end, recipe folder or limit.
  static StatusOr<std::unique_ptr<Runner>> Create(const Options& options);
  ~Runner();

  // Checks the item and runs it, on the calling thread and, if it is large, on the pool too.
  // A tensor's bytes must be aligned for its elements.
  StatusOr<Outcome> Process(const v1::Item& item, std::span<const std::byte> input);

  Executor& executor();
};

}  // namespace halfpixel::job
