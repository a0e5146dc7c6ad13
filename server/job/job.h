// An item's way through a busy server: admission, its bytes as they come, and the thread pool.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <future>
#include <limits>
#include <memory>
#include <optional>
#include <string_view>

#include "server/job/admission.h"
#include "server/job/order.h"
#include "server/job/report.h"
#include "server/job/runner.h"
#include "server/job/strand.h"

namespace halfpixel::job {

using Clock = std::chrono::steady_clock;

// What all jobs share.
class Workshop {
 public:
  explicit Workshop(Runner& runner);

  // Whatever may still use the workshop on another thread keeps one of these.
  using Pass = std::shared_ptr<void>;
  Pass NewPass() const { return passes_.lock(); }

  // Waits until no pass is left. Call it once, before destroying the workshop or the runner.
  void Close();

  Runner& runner;
  Admission memory;
  std::atomic<int64_t> jobs = 0;
  std::function<void(const Report&)> report = [](const Report&) {};  // Called on any thread.

 private:
  std::future<void> deserted_;
  Pass own_pass_;
  std::weak_ptr<void> passes_;
};

// Use a job only on its strand, where it also calls `on_change`, never from inside its own methods.
// Its memory stays claimed until it is destroyed, so keep it until the reply is sent.
class Job : public std::enable_shared_from_this<Job> {
 public:
  Job(Workshop& workshop, std::shared_ptr<Strand> strand, std::function<void()> on_change);
  ~Job();

  // The job may be done when this returns, if it is refused.
  void Start(Order order);

  // While this holds, the input has no memory yet and the caller must keep it.
  bool awaits_admission() const { return stage_ == Stage::kAwaitingAdmission; }

  // The next bytes of the input, up to `Order::input_bytes` in all. A failed job drops them.
  void Append(std::string_view data);

  // Ends the job with `error` unless it is done: now, or when its running work next looks.
  void Fail(const Status& error);

  // To be called now and then. Running work watches the time itself.
  void FailIfLate();

  bool done() const { return stage_ == Stage::kDone; }
  const Status& status() const { return status_; }
  const std::shared_ptr<Outcome>& outcome() const { return outcome_; }  // If done without error.

  // What it holds or has asked for.
  int64_t memory_bytes() const { return memory_bytes_; }

 private:
  // A tensor's cost is known from its description, so it skips the two stages for images.
  enum class Stage {
    kAwaitingAdmission,
    kReceiving,
    kProbingImage,
    kAwaitingImageMemory,
    kRunning,
    kDone
  };

  Status Admit();
  Status Accept(StatusOr<Work> work);
  void Receive();
  void OnReceived();
  void OnProbed();
  void Run();
  void OnRun();
  void Finish(const Status& status);

  // Makes a callback that any thread may call, which takes `step` on the strand.
  std::function<void()> Resume(void (Job::*step)());
  void OnPool(std::function<void()> task, void (Job::*then)());

  Status CheckReplySize(const v1::Result& result) const;
  Status Checkpoint() const;
  Report MakeReport() const;

  Workshop& workshop_;
  const Workshop::Pass pass_ = workshop_.NewPass();
  const std::shared_ptr<Strand> strand_;
  const std::function<void()> on_change_;
  Order order_;
  Stage stage_ = Stage::kAwaitingAdmission;
  Status status_;
  std::atomic<bool> stop_ = false;

  const Clock::time_point started_ = Clock::now();
  Clock::time_point queued_since_ = started_;
  std::chrono::nanoseconds queued_{};
  std::chrono::nanoseconds timeout_{};
  Clock::time_point deadline_;

  // While probing or running, these belong to the task on the pool.
  Admission::Claim claim_;  // Before the buffers, so that it is given back after them.
  int64_t memory_bytes_ = 0;
  Buffer input_;
  size_t received_ = 0;
  std::optional<Work> work_;
  std::shared_ptr<Outcome> outcome_;
  Status task_status_;
};

}  // namespace halfpixel::job
