#include "server/job/strand.h"

#include <gtest/gtest.h>

#include <thread>
#include <vector>

namespace halfpixel::job {
namespace {

TEST(Strand, NeverRunsTwoTasksAtOnce) {
  const auto strand = std::make_shared<Strand>();
  int count = 0;
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 1000; ++i) strand->Post([&] { ++count; });
    });
  }
  threads.clear();
  EXPECT_EQ(count, 8000);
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

}  // namespace
}  // namespace halfpixel::job
