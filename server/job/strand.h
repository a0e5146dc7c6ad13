#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

namespace halfpixel::job {

// Runs tasks one at a time, in order, on the threads that post them. State that only a strand's
// tasks touch needs no lock, and since none is held while a task runs, a task may call anything,
// Post included. Must be owned by a shared_ptr.
class Strand : public std::enable_shared_from_this<Strand> {
 public:
  // Runs `task` now, unless another is running: that one's thread then runs it next.
  void Post(std::function<void()> task) {
    const std::shared_ptr<Strand> self = shared_from_this();  // A task may destroy our owner.
    std::unique_lock lock(mutex_);
    tasks_.push_back(std::move(task));
    if (std::exchange(running_, true)) return;
    while (!tasks_.empty()) {
      std::function<void()> next = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      next();
      next = nullptr;  // What it captured may post when it is destroyed.
      lock.lock();
    }
    running_ = false;
  }

 private:
  std::mutex mutex_;
  std::deque<std::function<void()>> tasks_;
  bool running_ = false;
};

}  // namespace halfpixel::job
