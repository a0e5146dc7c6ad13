#pragma once

#include <functional>
#include <mutex>
#include <thread>

namespace halfpixel::cli {

// While one exists, SIGINT, SIGTERM and SIGHUP call `last_words`, on another thread, before they
// end the program. Only one may exist at a time.
class Interrupts {
 public:
  explicit Interrupts(std::function<void()> last_words);
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts();  // Never returns once a signal has come.

  // An interrupt waits while this is held, so nothing under it may wait for a pipe or a terminal.
  [[nodiscard]] std::unique_lock<std::mutex> Defer() { return std::unique_lock(mutex_); }

 private:
  void Watch();

  std::function<void()> last_words_;
  std::mutex mutex_;
  std::thread thread_;
};

}  // namespace halfpixel::cli
