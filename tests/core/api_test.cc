// The contracts of Resolve, PlanCache and Executor.
#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <latch>

#include "tests/core/allocations.h"
#include "tests/core/random_spec.h"

namespace halfpixel::test {
namespace {

ResizeSpec Spatial(Size picture, SizeRule rule) {
  return {.input = {DType::kUint8, {picture.height, picture.width, 3}},
          .resize = SpatialResize{rule}};
}

Size SizeAfter(const ResizeSpec& spec) {
  const Shape shape = Resolve(spec)->output.shape;
  return {shape[1], shape[0]};
}

TEST(SizeRules, FitAndShortSideRoundHalfUpToAtLeastOne) {
  EXPECT_EQ(SizeAfter(Spatial({500, 375}, size_rule::Fit{{256, 256}})), (Size{256, 192}));
  EXPECT_EQ(SizeAfter(Spatial({21, 14}, size_rule::Fit{{100, 17}})), (Size{26, 17}));  // 25.5
  EXPECT_EQ(SizeAfter(Spatial({1000, 1}, size_rule::Fit{{10, 10}})), (Size{10, 1}));
  EXPECT_EQ(SizeAfter(Spatial({10, 15}, size_rule::ShortSide{21})), (Size{21, 32}));  // 31.5
  EXPECT_EQ(SizeAfter(Spatial({10, 15}, size_rule::Torchvision{21})), (Size{21, 31}));
}

TEST(SizeRules, NoEnlargeKeepsASmallPicture) {
  for (const Size picture : {Size{40, 30}, Size{400, 300}}) {
    ResizeSpec spec = Spatial(picture, size_rule::Fit{{100, 100}});
    std::get<SpatialResize>(spec.resize).no_enlarge = true;
    EXPECT_EQ(SizeAfter(spec), (picture.width < 100 ? picture : Size{100, 75}));
  }
}

TEST(Resolve, RefusesByNameWhatItCannotHonour) {
  using Change = void (*)(ResizeSpec&, SpatialResize&);
  const std::pair<const char*, Change> cases[] = {
      {"spatial.fit",
       [](auto&, auto& spatial) {
         spatial.size = size_rule::Fit{{0, 5}};
       }},
      {"spatial.no_enlarge", [](auto&, auto& spatial) { spatial.no_enlarge = true; }},
      {"spatial.filter", [](auto& spec, auto&) { spec.input.dtype = DType::kBool; }},
      {"spatial.input_layout", [](auto& spec, auto&) { spec.input_layout = Layout::kNchw; }},
      {"spatial: needs a picture", [](auto& spec, auto&) { spec.input.shape = {5}; }},
      {"spatial: the input picture",
       [](auto& spec, auto&) {
         spec.input.shape = {0, 4};
       }},
      {"precise",
       [](auto& spec, auto& spatial) { spec.precise = true, spatial.like = Library::kTorch; }},
      {"boxes",
       [](auto& spec, auto&) {
         spec.box = {50, 0, 60, 10};
       }},
      {"boxes",
       [](auto& spec, auto&) {
         spec.box = {0, 0, NAN, 10};
       }},
      {"crop.size",
       [](auto& spec, auto&) {
         spec.crop = {{21, 10}};
       }},
      {"pad.size",
       [](auto& spec, auto&) {
         spec.pad = {.size = Size{20, 9}};
       }},
      {"pad.value", [](auto& spec, auto&) { spec.pad = {.multiple = 8, .value = {256}}; }},
      {"pad.value",
       [](auto& spec, auto&) {
         spec.pad = {.multiple = 8, .value = {1, 2}};
       }},
      {"output.mean",
       [](auto& spec, auto&) {
         spec.output.mean = {1, 2};
       }},
      {"output.std", [](auto& spec, auto&) { spec.output.std = {0}; }},
      {"output.dtype", [](auto& spec, auto&) { spec.output.dtype = DType::kInt32; }},
      {"output.dtype",
       [](auto& spec, auto&) { spec.output = {.rescale = 2, .dtype = DType::kUint8}; }},
      {"output.layout", [](auto& spec, auto&) { spec.output.layout = Layout::kHw; }},
      {"output.patches",
       [](auto& spec, auto&) {
         spec.output.patches = {4, 2};
       }},
  };
  for (const auto& [field, change] : cases) {
    ResizeSpec spec = Spatial({40, 30}, size_rule::Exact{{20, 10}});
    change(spec, std::get<SpatialResize>(spec.resize));
    const Status status = Resolve(spec).status();
    EXPECT_EQ(status.code(), StatusCode::kInvalidArgument) << field;
    EXPECT_TRUE(status.message().starts_with(field)) << field << ": " << status.message();
  }
}

TEST(Resolve, HugeRequestsAreRefusedOrCostedWithoutAllocating) {
  const AllocationMeter meter;
  const auto onnx = [](Shape shape, OnnxResize resize) {
    return Resolve({.input = {DType::kUint8, std::move(shape)}, .resize = std::move(resize)});
  };
  const int64_t big = INT32_MAX;
  EXPECT_EQ(onnx({4}, {.scales = {3e38F}}).status().code(), StatusCode::kResourceExhausted);
  EXPECT_EQ(onnx({4}, {.sizes = {INT64_MAX}}).status().code(), StatusCode::kResourceExhausted);
  EXPECT_EQ(onnx({1, 1, 1}, {.sizes = {big, big, big}}).status().code(),
            StatusCode::kResourceExhausted);
  EXPECT_EQ(onnx({big, big, big}, {.sizes = {1, 1, 1}}).status().code(),
            StatusCode::kResourceExhausted);
  EXPECT_EQ(onnx({big}, {.sizes = {1}, .mode = Mode::kCubic, .antialias = true}).status().code(),
            StatusCode::kResourceExhausted);
  EXPECT_EQ(onnx({1, 1}, {.sizes = {60'000, 60'000}})->cost.output_bytes, 3'600'000'000);
  EXPECT_EQ(onnx({0, big, big, big}, {.scales = {1, 1, 1, 1}})->cost.output_bytes, 0);
  EXPECT_LT(meter.peak_bytes(), 20'000);
}

TEST(PlanCache, ReusesPlansAndDropsTheLeastRecentlyUsed) {
  const auto spec = [](int64_t width) { return Spatial({width, 30}, size_rule::Exact{{64, 64}}); };
  PlanCache roomy(1 << 30);
  ASSERT_TRUE(roomy.Get(spec(42)).ok());
  const int64_t bytes = roomy.stats().bytes;
  PlanCache cache(bytes * 5 / 2);
  const auto is_cached = [&](int64_t width) {
    const int64_t hits = cache.stats().hits;
    EXPECT_EQ(cache.Get(spec(width))->resolution().geometry.axes[1].source_length, width);
    return cache.stats().hits > hits;
  };
  EXPECT_FALSE(is_cached(40));
  EXPECT_FALSE(is_cached(41));
  EXPECT_TRUE(is_cached(40));
  EXPECT_FALSE(is_cached(42));
  EXPECT_TRUE(is_cached(40));
  EXPECT_FALSE(is_cached(41));
  EXPECT_EQ(cache.stats().plans, 2);
  EXPECT_LE(cache.stats().bytes, bytes * 5 / 2);
}

TEST(PlanCache, CountsTheMemoryThatItsPlansHold) {
  Random random(1);
  PlanCache cache(int64_t{1} << 40);
  const AllocationMeter meter;
  for (int i = 0; i < 300; ++i) {
    ASSERT_TRUE(
        cache.Get(i % 2 == 0 ? RandomSpatialSpec(random, 2000) : RandomLibrarySpec(random, 2000))
            .ok());
  }
  EXPECT_NEAR(static_cast<double>(cache.stats().bytes) / static_cast<double>(meter.peak_bytes()), 1,
              0.1);
}

TEST(PlanCache, TellsApartSpecsThatDifferInOneOption) {
  PlanCache cache(1 << 20);
  ResizeSpec spec = Spatial({40, 30}, size_rule::Exact{{8, 8}});
  EXPECT_EQ(cache.Get(spec)->resolution().output.dtype, DType::kUint8);
  spec.output.dtype = DType::kFloat16;
  EXPECT_EQ(cache.Get(spec)->resolution().output.dtype, DType::kFloat16);
}

TEST(PlanCache, KeepsNoPlanLargerThanItself) {
  PlanCache cache(100);
  EXPECT_TRUE(cache.Get(Spatial({40, 30}, size_rule::Exact{{8, 8}})).ok());
  EXPECT_EQ(cache.stats().bytes, 0);
}

TEST(Executor, NamesAnUnknownBackEnd) {
  EXPECT_TRUE(Executor::Create({"mmx"}).status().message().starts_with("backend: mmx"));
}

TEST(Executor, RefusesBuffersOfTheWrongSizeOrAlignment) {
  const Plan plan = *Plan::Create({.input = {DType::kFloat32, {4}}});
  std::vector<std::byte> memory(64);
  const std::span<std::byte> all(memory);
  const Executor& executor = *AllExecutors().front();
  EXPECT_TRUE(
      executor.Run(plan, all.first(15), all.last(16)).message().starts_with("input: has 15"));
  EXPECT_TRUE(
      executor.Run(plan, all.first(16), all.last(32)).message().starts_with("output: has 32"));
  EXPECT_TRUE(executor.Run(plan, all.subspan(1, 16), all.last(16))
                  .message()
                  .starts_with("input: is not aligned"));
}

TEST(Executor, StopsPartWayWhenAsked) {
  const Plan plan = *Plan::Create(Spatial({100, 100}, size_rule::Exact{{3000, 3000}}));
  const std::vector<std::byte> input(plan.resolution().cost.input_bytes, std::byte{9});
  for (const auto& executor : AllExecutors()) {
    std::vector<std::byte> output(plan.resolution().cost.output_bytes);
    std::atomic<int> polls = 0;
    EXPECT_EQ(executor->Run(plan, input, output, [&] { return ++polls > 1; }).code(),
              StatusCode::kCancelled);
    const auto written = std::count(output.begin(), output.end(), std::byte{9});
    EXPECT_GT(written, 0);
    EXPECT_LT(written, static_cast<ptrdiff_t>(output.size() / 2));
  }
}

TEST(Executor, SplitsALargeItemOverThreads) {
  const Plan plan = *Plan::Create(Spatial({100, 100}, size_rule::Exact{{2000, 2000}}));
  const std::vector<std::byte> input(plan.resolution().cost.input_bytes);
  std::vector<std::byte> output(plan.resolution().cost.output_bytes);
  // The first poll waits for a second, which only another thread can make.
  std::atomic<int> polls = 0;
  std::latch both(2);
  const auto meet = [&] {
    if (++polls <= 2) both.arrive_and_wait();
    return false;
  };
  EXPECT_TRUE(AllExecutors().back()->Run(plan, input, output, meet).ok());
  EXPECT_GE(polls, 2);
}

TEST(Executor, RunsSubmittedTasksSideBySideAndWaitsForThem) {
  constexpr int kThreads = 3;
  std::latch all_running(kThreads);
  std::atomic<int> finished = 0;
  {
    const auto executor = *Executor::Create({.threads = kThreads});
    for (int i = 0; i < kThreads; ++i) {
      executor->Submit([&] {
        all_running.arrive_and_wait();
        ++finished;
      });
    }
  }
  EXPECT_EQ(finished, kThreads);
}

}  // namespace
}  // namespace halfpixel::test
