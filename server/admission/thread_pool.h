#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace halfpixel::admission {

// Threads that sleep as soon as they have no task. oneTBB's pool cannot stand in: its threads spin
// first, on processors that gRPC needs, and it never runs more threads than there are processors.
// Thread-safe. The destructor waits for every task.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);

  void Submit(std::function<void()> task);

 private:
  void Work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any has_task_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::jthread> threads_;  // Last, so that they end before the rest goes.
};

}  // namespace halfpixel::admission
