#include "core/pipeline/buffer_pool.h"

#include <gtest/gtest.h>

#include <cstring>
#include <functional>
#include <random>
#include <thread>
#include <vector>

namespace halfpixel::pipeline {
namespace {

void OnEightThreads(const std::function<void(std::minstd_rand&)>& step) {
  std::vector<std::jthread> threads;
  for (int seed = 1; seed <= 8; ++seed) {
    threads.emplace_back([&step, seed] {
      std::minstd_rand random(seed);
      for (int i = 0; i < 1000; ++i) step(random);
    });
  }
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
  EXPECT_EQ(pool.FreeIdle(5000), 1024);
  EXPECT_EQ(pool.idle_bytes(), 0);
}

TEST(BufferPool, GivesEachThreadItsOwnBuffer) {
  BufferPool pool(1 << 16, 1 << 17);
  OnEightThreads([&](std::minstd_rand& random) {
    const Buffer buffer = pool.Take(1 + random() % 20'000);
    const auto mark = static_cast<char>(random());
    std::memset(buffer.bytes().data(), mark, buffer.size());
    if (random() % 16 == 0) pool.FreeIdle(10'000);
    EXPECT_EQ(buffer.chars().back(), mark);
  });
}

}  // namespace
}  // namespace halfpixel::pipeline
