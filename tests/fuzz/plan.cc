// The planner and the executor. Any spec is resolved, and one that claims to be cheap is run and
// held to its stated memory and time.
#include "halfpixel/plan.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <random>
#include <type_traits>
#include <vector>

#include "core/base/errors.h"
#include "core/base/sample.h"
#include "halfpixel/executor.h"
#include "tests/fuzz/chosen_spec.h"
#include "tests/fuzz/meter.h"

namespace halfpixel::fuzz {
namespace {

using Bytes = std::vector<std::byte>;

bool IsCheap(const Cost& cost) {
  constexpr int64_t kMaxTensorBytes = 1 << 18;
  constexpr int64_t kMaxWorkingBytes = 1 << 23;
  constexpr int64_t kMaxMultiplyAdds = 1 << 19;
  return std::max(cost.input_bytes, cost.output_bytes) <= kMaxTensorBytes &&
         std::max(cost.table_bytes, cost.scratch_bytes) <= kMaxWorkingBytes &&
         cost.multiply_adds <= kMaxMultiplyAdds;
}

// What a cost stands for in time, at the rates of the scalar kernels on rows of one sample.
std::chrono::nanoseconds TimeOf(const Cost& cost, DType dtype) {
  const int64_t per_multiply_add = internal::Is64BitInteger(dtype) ? 100 : 10;  // 128-bit sums.
  return std::chrono::nanoseconds(per_multiply_add * cost.multiply_adds + 20 * cost.output_bytes +
                                  10 * cost.table_bytes);
}

// The engine's costs need none of the meter's spare memory.
void RequireWithin(const Meter& meter, std::string_view call, int64_t bytes,
                   std::chrono::nanoseconds time) {
  meter.RequireWithin(call, bytes, time);
  Require(meter.peak_bytes() <= bytes, Concat(call, " stays within its stated memory"));
}

// Any bits, so floats include NaN and infinities.
Bytes Noise(DType dtype, int64_t size) {
  std::minstd_rand random(size);
  const unsigned mask = dtype == DType::kBool ? 1 : 0xff;
  Bytes bytes(size);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random() >> 8 & mask);
  return bytes;
}

class StoredRows : public RowSource {
 public:
  explicit StoredRows(const Bytes& picture) : picture_(picture) {}

  Status Start(int64_t /*begin_column*/, int64_t /*end_column*/) override { return {}; }

  Status Read(int64_t y, std::span<std::byte> row) override {
    Require(y > last_row_, "rows are read from the top down");
    Require((y + 1) * row.size() <= picture_.size(), "rows are inside the picture");
    last_row_ = y;
    std::copy_n(picture_.data() + y * row.size(), row.size(), row.data());
    return {};
  }

 private:
  const Bytes& picture_;
  int64_t last_row_ = -1;
};

// Each run starts from another filling, so that an element left unwritten shows as a difference.
void RunEveryWay(const Plan& plan, const Bytes& input, std::chrono::nanoseconds time) {
  static const auto scalar = *Executor::Create({.backend = "scalar", .threads = 1});
  static const auto fastest = *Executor::Create({.threads = 1});
  const Resolution& resolution = plan.resolution();
  const Cost& cost = resolution.cost;
  const auto run = [&]<typename Source>(const Executor& executor, Source& source, uint8_t filling) {
    Bytes output(cost.output_bytes, std::byte{filling});
    const Meter meter;
    RequireOk(executor.Run(plan, source, output));
    const bool by_rows = std::is_same_v<Source, StoredRows>;
    // A row source hands over whole rows, however few of their samples are read.
    const std::chrono::nanoseconds reading(by_rows ? 10 * cost.input_bytes : 0);
    RequireWithin(meter, "Run", by_rows ? *cost.row_source_bytes : cost.scratch_bytes,
                  time + reading);
    return output;
  };
  const DType dtype = resolution.output.dtype;
  const bool is_integer = !internal::IsFloat(dtype) && !internal::IsComplex(dtype);
  const Bytes expected = run(*fastest, input, 0);
  Require(run(is_integer ? *scalar : *fastest, input, 1) == expected,
          "the same bytes again, and the same integers on any back end");
  if (!cost.row_source_bytes) return;
  StoredRows rows(input);
  // Which of two NaNs a sum keeps may differ, so floats are only run.
  Require(run(*fastest, rows, 2) == expected || !is_integer, "the same integers row by row");
}

void Check(const ResizeSpec& spec) {
  const Meter resolving;
  const StatusOr<Resolution> resolution = Resolve(spec);
  resolving.RequireWithin("Resolve", 0, {});
  if (!resolution.ok()) return RequireRefusal(resolution.status());
  const Cost& cost = resolution->cost;
  Require(std::min({cost.table_bytes, cost.scratch_bytes, cost.multiply_adds}) >= 0, "a cost");
  if (!IsCheap(cost)) return;

  const std::chrono::nanoseconds time = TimeOf(cost, spec.input.dtype);
  const Meter planning;
  const StatusOr<Plan> plan = Plan::Create(spec);
  RequireWithin(planning, "Plan::Create", cost.table_bytes, time);
  RequireOk(plan.status());
  RunEveryWay(*plan, Noise(spec.input.dtype, cost.input_bytes), time);
}

}  // namespace
}  // namespace halfpixel::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  halfpixel::fuzz::Choices choices(halfpixel::fuzz::AsText(data, size));
  halfpixel::fuzz::Check(halfpixel::fuzz::ChooseSpec(choices));
  return 0;
}
