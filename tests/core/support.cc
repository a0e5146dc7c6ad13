#include "tests/core/support.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstring>

#include "core/base/sample.h"

namespace halfpixel::test {
namespace {

constexpr std::byte kCanary{0xa5};

std::vector<long double> ValuesOf(DType type, std::span<const std::byte> bytes) {
  return internal::VisitType(internal::SampleTypeOf(type), [&](auto sample) {
    std::vector<long double> values(bytes.size() / sizeof(sample));
    for (size_t i = 0; i < values.size(); ++i) {
      std::memcpy(&sample, &bytes[i * sizeof(sample)], sizeof(sample));
      values[i] = internal::ToReal<long double>(sample);
    }
    return values;
  });
}

}  // namespace

void ForEachSeed(int count, const std::function<void(unsigned)>& body) {
  const char* only = std::getenv("HALFPIXEL_SEED");
  const char* many = std::getenv("HALFPIXEL_SEEDS");
  const int first = only != nullptr ? std::stoi(only) : 0;
  const int end = only != nullptr ? first + 1 : many != nullptr ? std::stoi(many) : count;
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  for (int seed = first; seed < end && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message()
                 << "replay with HALFPIXEL_SEED=" << seed
                 << " and --gtest_filter=" << test.test_suite_name() << "." << test.name());
    body(seed);
  }
}

GuardedBuffer::GuardedBuffer(size_t size) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t usable = (size + 64 + page - 1) / page * page;
  void* memory =
      mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  mapping_ = {static_cast<std::byte*>(memory), usable + page};
  mprotect(&mapping_[usable], page, PROT_NONE);
  bytes_ = mapping_.subspan(usable - size, size);
  std::fill_n(bytes_.data() - 64, size + 64, kCanary);
}

GuardedBuffer::GuardedBuffer(std::span<const std::byte> content) : GuardedBuffer(content.size()) {
  std::copy(content.begin(), content.end(), bytes_.begin());
}

GuardedBuffer::~GuardedBuffer() {
  EXPECT_EQ(std::count(bytes_.data() - 64, bytes_.data(), kCanary), 64)
      << "written before its start";
  munmap(mapping_.data(), mapping_.size());
}

Tensor Tensor::Of(TensorInfo info, const std::vector<long double>& values) {
  Tensor tensor{std::move(info)};
  internal::VisitType(internal::SampleTypeOf(tensor.info.dtype), [&](auto sample) {
    using T = decltype(sample);
    tensor.bytes.resize(values.size() * sizeof(T));
    for (size_t i = 0; i < values.size(); ++i) {
      if constexpr (internal::kIsHalfFloat<T>) {
        sample = T::From(static_cast<float>(values[i]));
      } else {
        sample = static_cast<T>(values[i]);
      }
      std::memcpy(&tensor.bytes[i * sizeof(T)], &sample, sizeof(T));
    }
  });
  return tensor;
}

std::vector<long double> Tensor::Values() const { return ValuesOf(info.dtype, bytes); }

Tensor Noise(const TensorInfo& info, Random& random) {
  const DType type = internal::SampleTypeOf(info.dtype);
  double low = -100;
  double high = 100;
  internal::VisitType(type, [&](auto zero) {
    using T = decltype(zero);
    if constexpr (std::is_integral_v<T>) {
      low = std::max<double>(std::numeric_limits<T>::min(), -0x1p40);
      high = type == DType::kBool ? 1 : std::min<double>(std::numeric_limits<T>::max(), 0x1p40);
    }
  });
  const bool extremes = random.OneIn(4);
  std::vector<long double> values(*ByteSize(info) / ElementSize(type));
  for (long double& value : values) {
    const double drawn = extremes ? random.Of({low, high}) : random.Real(low, high);
    value = internal::IsFloat(type) ? drawn : std::nearbyint(drawn);
  }
  return Tensor::Of(info, values);
}

const std::vector<std::unique_ptr<Executor>>& AllExecutors() {
  static const auto executors = [] {
    std::vector<std::unique_ptr<Executor>> all;
    for (const std::string& backend : AvailableBackends())
      all.push_back(*Executor::Create({backend, 1}));
    all.push_back(*Executor::Create({"auto", 3}));
    return all;
  }();
  return executors;
}

bool SameSamples(DType type, std::span<const std::byte> a, std::span<const std::byte> b) {
  if (std::equal(a.begin(), a.end(), b.begin(), b.end())) return true;
  const std::vector<long double> first = ValuesOf(type, a);
  const std::vector<long double> second = ValuesOf(type, b);
  return std::equal(first.begin(), first.end(), second.begin(), second.end(), [](auto x, auto y) {
    return std::isnan(x) ? std::isnan(y) : x == y && std::signbit(x) == std::signbit(y);
  });
}

Tensor RunEverywhere(const ResizeSpec& spec, const Tensor& input) {
  const StatusOr<Plan> plan = Plan::Create(spec);
  if (!plan.ok()) throw std::runtime_error(plan.status().message());
  const GuardedBuffer guarded_input(input.bytes);
  Tensor result{plan->resolution().output};
  int runs = 0;
  for (const auto& executor : AllExecutors()) {
    const GuardedBuffer output(plan->resolution().cost.output_bytes);
    // Each run starts from other bytes, so an output that is never written shows as a difference.
    std::fill(output.bytes().begin(), output.bytes().end(), static_cast<std::byte>(runs));
    EXPECT_EQ(executor->Run(*plan, guarded_input.bytes(), output.bytes()).message(), "");
    if (runs++ == 0) result.bytes = output.Copy();
    EXPECT_TRUE(SameSamples(result.info.dtype, result.bytes, output.bytes()))
        << executor->backend() << " on " << executor->threads() << " threads differs from scalar";
  }
  return result;
}

}  // namespace halfpixel::test
