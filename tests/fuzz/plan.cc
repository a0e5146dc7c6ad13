// The planner and the executor. Any spec is resolved, and one that claims to be cheap is run, so
// a time-out here means a cost that was estimated too low.
#include "halfpixel/plan.h"

#include <algorithm>
#include <memory>
#include <new>
#include <random>
#include <type_traits>
#include <vector>

#include "core/base/sample.h"
#include "halfpixel/executor.h"
#include "tests/core/allocations.h"
#include "tests/fuzz/chosen_spec.h"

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
void RunEveryWay(const Plan& plan, const Bytes& input) {
  static const auto scalar = *Executor::Create({.backend = "scalar", .threads = 1});
  static const auto fastest = *Executor::Create({.threads = 1});
  const Resolution& resolution = plan.resolution();
  const Cost& cost = resolution.cost;
  const auto run = [&]<typename Source>(const Executor& executor, Source& source, uint8_t filling) {
    Bytes output(cost.output_bytes, std::byte{filling});
    const test::AllocationMeter meter;
    RequireOk(executor.Run(plan, source, output));
    const bool by_rows = std::is_same_v<Source, StoredRows>;
    Require(meter.peak_bytes() <= (by_rows ? *cost.row_source_bytes : cost.scratch_bytes),
            "a run stays within its working memory");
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
  const StatusOr<Resolution> resolution = Resolve(spec);
  if (!resolution.ok()) return RequireRefusal(resolution.status());
  const Cost& cost = resolution->cost;
  Require(std::min({cost.table_bytes, cost.scratch_bytes, cost.multiply_adds}) >= 0, "a cost");
  if (!IsCheap(cost)) return;

  const test::AllocationMeter meter;
  const StatusOr<Plan> plan = Plan::Create(spec);
  Require(meter.peak_bytes() <= cost.table_bytes, "planning stays within table_bytes");
  RequireOk(plan.status());
  RunEveryWay(*plan, Noise(spec.input.dtype, cost.input_bytes));
}

}  // namespace
}  // namespace halfpixel::fuzz

// libFuzzer calls this form, which must come from the same allocator as the metered ones.
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return operator new(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  halfpixel::fuzz::Choices choices(halfpixel::fuzz::AsText(data, size));
  halfpixel::fuzz::Check(halfpixel::fuzz::ChooseSpec(choices));
  return 0;
}
