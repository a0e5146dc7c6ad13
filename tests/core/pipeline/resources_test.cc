#include "core/pipeline/resources.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>

namespace halfpixel::pipeline {
namespace {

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
}  // namespace halfpixel::pipeline
