// The parts of the server that share out memory. They use neither gRPC nor oneTBB.
#include "server/job/admission.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <future>
#include <memory>
#include <random>
#include <thread>
#include <vector>

#include "server/job/buffer_pool.h"
#include "server/job/resources.h"
#include "server/job/strand.h"

namespace halfpixel::job {
namespace {

struct Holder {
  explicit Holder(Admission& admission) : claim(admission) {}

  bool Deposit(int64_t amount) {
    claim.Deposit(amount, [this] { granted = true; });
    return granted;
  }

  bool Request(int64_t amount) {
    granted = false;
    claim.Request(amount, [this] { granted = true; });
    return granted;
  }

  bool granted = false;
  Admission::Claim claim;
};

TEST(Admission, WaitsUntilThereIsRoom) {
  Admission admission(800);
  Holder first(admission), second(admission);
  EXPECT_TRUE(first.Request(500));
  EXPECT_FALSE(second.Request(400));
  first.claim.Shrink(401);
  EXPECT_FALSE(second.granted);
  first.claim.Shrink(400);
  EXPECT_TRUE(second.granted);
  EXPECT_EQ(admission.stats().held, 800);
}

TEST(Admission, ForgetsAWithdrawnRequest) {
  Admission admission(800);
  Holder first(admission);
  first.Request(800);
  EXPECT_FALSE(Holder(admission).Request(1));
  first.claim.Shrink(0);
  EXPECT_EQ(admission.stats().held, 0);
  EXPECT_EQ(admission.stats().waiting, 0);
}

TEST(Admission, SmallClaimsPassALargeOneButNotForEver) {
  Admission admission(800);
  Holder running(admission), large(admission);
  running.Request(100);
  EXPECT_FALSE(large.Request(800));
  int passed = 0;
  while (passed < 1000 && Holder(admission).Request(10)) ++passed;
  EXPECT_EQ(passed, 64);
  running.claim.Shrink(0);
  EXPECT_TRUE(large.granted);
}

TEST(Admission, DepositorsThatAllWantEverythingTakeTurns) {
  Admission admission(800);
  Holder small(admission), large(admission), excess(admission);
  EXPECT_TRUE(small.Deposit(100));
  EXPECT_TRUE(large.Deposit(600));
  EXPECT_FALSE(excess.Deposit(1));
  excess.claim.Shrink(0);

  EXPECT_FALSE(small.Request(800));
  EXPECT_TRUE(large.Request(800));
  EXPECT_EQ(admission.stats().held, 900);
  large.claim.Shrink(0);
  EXPECT_TRUE(small.granted);
}

TEST(Admission, NeitherDeadlocksNorOverdrawsUnderRandomUse) {
  Admission admission(800);
  const auto use = [&](unsigned seed) {
    std::minstd_rand random(seed);
    for (int i = 0; i < 500; ++i) {
      Admission::Claim claim(admission);
      const auto take = [&](auto ask, int64_t amount) {
        auto granted = std::make_shared<std::promise<void>>();
        const std::future<void> future = granted->get_future();
        (claim.*ask)(amount, [granted] { granted->set_value(); });
        ASSERT_EQ(future.wait_for(std::chrono::seconds(60)), std::future_status::ready);
        EXPECT_LE(admission.stats().held, 900);
      };
      const int64_t total = 1 + random() % 800;
      if (random() % 4 != 0) take(&Admission::Claim::Deposit, total >> (random() % 6));
      take(&Admission::Claim::Request, total);
    }
  };
  std::vector<std::thread> threads;
  for (unsigned seed = 1; seed <= 8; ++seed) threads.emplace_back(use, seed);
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(admission.stats().held, 0);
}

TEST(Strand, RunsANestedTaskAfterTheCurrentOne) {
  const auto strand = std::make_shared<Strand>();
  std::vector<int> order;
  strand->Post([&] {
    strand->Post([&] { order.push_back(2); });
    order.push_back(1);
  });
  EXPECT_EQ(order, (std::vector{1, 2}));
}

TEST(BufferPool, AlignsAndReusesBuffersOfEverySize) {
  BufferPool pool(1 << 30, 1 << 30);
  for (const size_t size : {1, 1000, 200'001, 5'000'001}) {
    Buffer buffer = pool.Take(size);
    ASSERT_EQ(buffer.size(), size);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.bytes().data()) % 64, 0U);
    std::memset(buffer.bytes().data(), 7, size);
    buffer = {};
    EXPECT_EQ(pool.Take(size + 1).chars()[size - 1], 7);
  }
}

TEST(BufferPool, KeepsWithinBothBounds) {
  BufferPool pool(/*max_idle_bytes=*/3072, /*max_total_bytes=*/9216);
  std::vector<Buffer> buffers(5);
  for (Buffer& buffer : buffers) buffer = pool.Take(1024);
  buffers.clear();
  EXPECT_EQ(pool.idle_bytes(), 3072);
  const Buffer large = pool.Take(8192);
  EXPECT_EQ(pool.idle_bytes(), 1024);
}

class Cgroup : public testing::Test {
 protected:
  ~Cgroup() override { std::filesystem::remove_all(root_); }

  void Write(const std::string& path, const char* text) const {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text << '\n';
  }

  const std::string root_ = testing::TempDir() + "cgroup-" + std::to_string(getpid());
};

TEST_F(Cgroup, Version2TakesTheTightestAncestor) {
  const int processors = UsableCpus(root_);
  Write("/proc/self/cgroup", "0::/pod/app");
  Write("/sys/fs/cgroup/pod/app/cpu.max", "max 100000");
  Write("/sys/fs/cgroup/pod/app/memory.max", "max");
  Write("/sys/fs/cgroup/pod/cpu.max", "110000 100000");
  Write("/sys/fs/cgroup/pod/memory.max", "5000000");
  EXPECT_EQ(UsableCpus(root_), std::min(processors, 2));
  EXPECT_EQ(UsableMemoryBytes(root_), 5'000'000);
  Write("/sys/fs/cgroup/cpu.max", "50000 100000");
  EXPECT_EQ(UsableCpus(root_), 1);
}

TEST_F(Cgroup, Version1InAContainer) {
  Write("/proc/self/cgroup", "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n0::/");
  Write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000");
  Write("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000");
  Write("/sys/fs/cgroup/memory/memory.limit_in_bytes", "7000000");
  EXPECT_EQ(UsableCpus(root_), 1);
  EXPECT_EQ(UsableMemoryBytes(root_), 7'000'000);
}

}  // namespace
}  // namespace halfpixel::job
