// A plan's stated cost against what it really takes, from above and from below.
#include <gtest/gtest.h>

#include <cmath>
#include <thread>

#include "core/base/errors.h"
#include "core/engine/plan_state.h"
#include "tests/core/allocations.h"
#include "tests/core/random_spec.h"

namespace halfpixel::test {
namespace {

ResizeSpec Spatial(Size picture, SizeRule rule) {
  return {.input = {DType::kUint8, {picture.height, picture.width, 3}},
          .resize = SpatialResize{rule}};
}

class UnwrittenRows : public RowSource {
  Status Start(int64_t /*begin_column*/, int64_t /*end_column*/) override { return {}; }
  Status Read(int64_t /*y*/, std::span<std::byte> /*row*/) override { return {}; }
};

// On a new thread, which has kept no scratch memory from an earlier run.
template <typename Work>
int64_t PeakBytesOf(Work work) {
  int64_t peak = 0;
  std::thread([&] {
    const AllocationMeter meter;
    work();
    peak = meter.peak_bytes();
  }).join();
  return peak;
}

// The fields of `cost`, as measured.
Cost Measure(const ResizeSpec& spec, const Cost& cost) {
  const Executor& executor = *AllExecutors()[AllExecutors().size() - 2];
  const GuardedBuffer input(cost.input_bytes);
  const GuardedBuffer output(cost.output_bytes);
  std::optional<Plan> plan;
  Cost used = cost;
  used.table_bytes = PeakBytesOf([&] { plan = *Plan::Create(spec); });
  used.scratch_bytes =
      PeakBytesOf([&] { EXPECT_TRUE(executor.Run(*plan, input.bytes(), output.bytes()).ok()); });
  if (cost.row_source_bytes) {
    UnwrittenRows rows;
    used.row_source_bytes =
        PeakBytesOf([&] { EXPECT_TRUE(executor.Run(*plan, rows, output.bytes()).ok()); });
  }
  return used;
}

int64_t BytesFromMemory(const Cost& cost) {
  return cost.input_bytes + cost.output_bytes + cost.table_bytes + cost.scratch_bytes;
}
int64_t BytesFromRows(const Cost& cost) {
  return cost.row_source_bytes ? cost.output_bytes + cost.table_bytes + *cost.row_source_bytes : 0;
}

void ExpectAFairCost(const ResizeSpec& spec) {
  // The arithmetic is chosen with the tables, so the cost allows for sums four times as wide.
  constexpr int64_t kMultiple = 10;
  // Row by row, every band has its scratch at once, and the bilinear kernel may need none.
  constexpr int64_t kMultipleByRows = 16;
  constexpr int64_t kSpareBytes = 4 << 20;
  const Resolution resolution = *Resolve(spec);
  SCOPED_TRACE(Concat(DTypeName(spec.input.dtype), " ", ShapeText(spec.input.shape), " to ",
                      ShapeText(resolution.output.shape)));
  const Cost& cost = resolution.cost;
  const Cost used = Measure(spec, cost);
  EXPECT_LE(used.table_bytes, cost.table_bytes);
  EXPECT_LE(used.scratch_bytes, cost.scratch_bytes);
  EXPECT_LE(used.row_source_bytes, cost.row_source_bytes);
  EXPECT_LE(BytesFromMemory(cost), kMultiple * BytesFromMemory(used) + kSpareBytes);
  EXPECT_LE(BytesFromRows(cost), kMultipleByRows * BytesFromRows(used) + kSpareBytes);
}

// As likely to have any number of digits.
int64_t AnyMagnitude(Random& random, int64_t most) {
  return static_cast<int64_t>(std::exp(random.Real(0, std::log(static_cast<double>(most) + 0.9))));
}

// One long axis, resized to any length, of which a crop may keep a small part.
ResizeSpec LongAxisSpec(Random& random) {
  ResizeSpec spec = random.OneIn(3) ? RandomSpatialSpec(random, 20) : RandomLibrarySpec(random, 20);
  Size& size = std::get<size_rule::Exact>(std::get<SpatialResize>(spec.resize).size).size;
  const bool is_tall = random.OneIn(2);
  const int64_t most = 300'000 / spec.input.shape[2];
  spec.input.shape[is_tall ? 0 : 1] = AnyMagnitude(random, most);
  Size kept = size;
  if (random.OneIn(3)) {
    (is_tall ? size.height : size.width) = AnyMagnitude(random, most);
  } else {
    const int64_t length = (is_tall ? size.height : size.width) = AnyMagnitude(random, INT32_MAX);
    (is_tall ? kept.height : kept.width) = AnyMagnitude(random, std::min(length, most));
    spec.crop = Crop{kept};
  }
  if (random.OneIn(2)) spec.output = {.rescale = 0.5, .layout = Layout::kChw};
  const StatusOr<Resolution> resolution = Resolve(spec);
  const bool is_quick = resolution.ok() && resolution->cost.multiply_adds < 20'000'000 &&
                        resolution->cost.input_bytes + resolution->cost.output_bytes < 8 << 20;
  return is_quick ? spec : LongAxisSpec(random);
}

TEST(Cost, IsFairToOrdinaryShapes) {
  ForEachSeed(600, [&](unsigned seed) {
    Random random(seed);
    ResizeSpec spec = seed % 3 == 0   ? RandomOnnxSpec(random, 30'000)
                      : seed % 3 == 1 ? RandomSpatialSpec(random, 150)
                                      : RandomLibrarySpec(random, 150);
    if (seed % 3 != 0 && random.OneIn(12)) spec.input.shape[1] = random.Int(2000, 20'000);
    if (seed % 3 != 0) AddRandomFinish(random, spec);
    ExpectAFairCost(spec);
  });
}

TEST(Cost, IsFairToALongAxisAndToACropOfIt) {
  ForEachSeed(300, [&](unsigned seed) {
    Random random(seed);
    ExpectAFairCost(LongAxisSpec(random));
  });
}

TEST(Cost, OfTheCentreOfAThinPictureIsSmall) {
  for (const Size picture : {Size{1, 65'535}, Size{65'535, 1}}) {
    for (const Library like : {Library::kPillow, Library::kOpenCv, Library::kTorch}) {
      for (const Filter filter : {Filter::kNearestExact, Filter::kLinear, Filter::kCubic}) {
        ResizeSpec spec = Spatial(picture, {});
        spec.resize =
            SpatialResize{.size = size_rule::Torchvision{256}, .filter = filter, .like = like};
        spec.crop = Crop{{224, 224}};
        ExpectAFairCost(spec);
        const Cost cost = Resolve(spec)->cost;
        EXPECT_LT(std::max(BytesFromMemory(cost), BytesFromRows(cost)), 2 << 20);
        EXPECT_LT(cost.multiply_adds, 2'000'000);
      }
    }
  }
}

TEST(Cost, BoundsTheTablesOfAFewOutputsWithVeryManyTaps) {
  const ResizeSpec tall = Spatial({1, 49'244}, size_rule::Exact{{1, 1}});
  ResizeSpec wide = Spatial({13'049, 3}, size_rule::Exact{{2, 1}});
  wide.input.shape[2] = 1;
  std::get<SpatialResize>(wide.resize).filter = Filter::kBox;
  std::get<SpatialResize>(wide.resize).like = Library::kPillow;
  ResizeSpec single = wide;
  single.input.shape = {1, 5713};
  single.resize = SpatialResize{.size = size_rule::Exact{{1, 1}}, .like = Library::kPillow};
  for (const ResizeSpec& spec : {tall, wide, single}) {
    const AllocationMeter planning;
    const Plan plan = *Plan::Create(spec);
    EXPECT_LE(planning.peak_bytes(), plan.resolution().cost.table_bytes);
  }
}

TEST(Cost, CountsTheWorkOfARowThatIsRepeated) {
  for (const DType type : {DType::kUint8, DType::kFloat32, DType::kInt64}) {
    const ResizeSpec spec{
        .input = {type, {1, 300}},
        .resize = OnnxResize{.sizes = {200, 1}, .mode = Mode::kLinear, .antialias = true}};
    const Plan plan = *Plan::Create(spec);
    const internal::Program& program = plan.state().program;
    const int64_t rows_filtered = program.y.filters() ? program.y.input_length : program.y.length;
    EXPECT_LE(rows_filtered * 300, plan.resolution().cost.multiply_adds);
  }
}

TEST(Cost, WorkingMemoryGrowsWithARowAndNotWithTheArea) {
  const auto scratch = [](int64_t height) {
    return Resolve(Spatial({2000, height}, size_rule::Exact{{3000, height * 2}}))
        ->cost.scratch_bytes;
  };
  EXPECT_EQ(scratch(100), scratch(10'000));
}

}  // namespace
}  // namespace halfpixel::test
