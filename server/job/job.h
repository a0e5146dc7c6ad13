// An item's way through a busy server: admission, its bytes as they come, and a thread.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "core/pipeline/input.h"
#include "server/job/errand.h"
#include "server/job/order.h"
#include "server/job/strand.h"
#include "server/job/workshop.h"

namespace halfpixel::job {

// A file of up to this part of the budget is taken in at once, so that it need not wait behind
// large ones.
inline constexpr int64_t kSmallFileShare = 256;

Status TimedOut(std::chrono::nanoseconds timeout);

// Use a job only on its strand, where it also calls `on_change`, never from inside its own methods.
// Its memory stays claimed until it is destroyed, so keep it until the reply is sent.
class Job final : public Errand, public std::enable_shared_from_this<Job> {
 public:
  // A claim that covers the memory of several jobs. They claim none themselves, and leave it to the
  // sponsor to report a failure.
  struct Sponsor {
    Sponsor(Workshop& workshop, ClientId client)
        : pass(workshop.NewPass()), claim(workshop.memory, client) {}

    Workshop::Pass pass;
    Admission::Claim claim;
  };

  // What the items of one call share.
  struct Context {
    Workshop& workshop;
    Caller caller;
    std::shared_ptr<Strand> strand;
    std::function<void()> on_change;
    std::shared_ptr<Sponsor> sponsor;  // Null for a job by itself.
  };

  // `waited` is the time that the item spent queued before this.
  Job(std::shared_ptr<const Context> context, std::string id, Clock::duration waited = {});
  ~Job() override;

  // `first` is what has arrived of the input. The job may be done when this returns, if refused.
  void Start(Order order, pipeline::Pieces first);

  // The input's next bytes, up to `Order::input_bytes` in all. Only while `receiving`, or after a
  // failure, when they are dropped.
  void Append(const pipeline::Pieces& data);

  void Fail(const Status& error) override;
  void FailIfLate() override;  // Running work watches the time itself.

  bool awaits_memory() const override {
    return stage_ == Stage::kAwaitingRoomForInput || stage_ == Stage::kAwaitingMemory;
  }
  bool holds_loose_bytes() const override {
    return awaits_memory() || probing() || (receiving() && !work_);
  }
  bool receiving() const { return stage_ == Stage::kReceiving; }
  bool probing() const override { return stage_ == Stage::kProbing; }
  bool done() const override { return stage_ == Stage::kDone; }
  bool crowded() const override { return claim_.crowded(); }
  bool is_long() const override { return cost_ >= Scheduler::kLong; }

  const std::string& id() const { return id_; }
  const Status& status() const override { return status_; }
  const std::shared_ptr<Outputs>& outcome() const { return outcome_; }  // If done without error.
  int64_t memory_bytes() const override { return memory_bytes_; }

 private:
  // An input that came whole skips the first two. A tensor's cost is known from its description,
  // so it is not probed, and waits for memory only once. An item with a large description takes
  // every stage.
  enum class Stage {
    kAwaitingRoomForInput,
    kReceiving,
    kProbing,
    kAwaitingMemory,
    kRunning,
    kDone
  };

  Status Admit();
  Status Accept(StatusOr<pipeline::Work> work);
  void RequestMemory(void (Job::*then)());
  void StartClock();
  void Receive();
  void OnReceived();
  Status Probe(Scheduler::Where where);
  void OnProbed();
  void OnAdmitted();
  void Schedule();
  Status Run(Scheduler::Where where);
  void OnRun();
  void Finish(const Status& status);

  // Makes a callback that any thread may call, which takes `step` on the strand.
  std::function<void()> Resume(void (Job::*step)());
  void Submit(Scheduler::Cost cost, Status (Job::*task)(Scheduler::Where), void (Job::*then)());

  bool ReadsRows() const;
  void GatherInput();
  Status CheckReplySize(const v1::Result& result) const;
  Status Checkpoint() const;
  Report MakeReport() const;

  const std::shared_ptr<const Context> context_;
  Workshop& workshop_ = context_->workshop;
  const Workshop::Pass pass_ = workshop_.NewPass();
  const std::string id_;
  Order order_;
  Stage stage_ = Stage::kAwaitingRoomForInput;
  Status status_;
  std::atomic<bool> stop_ = false;
  Admission::Claim claim_;  // Before the buffers, so that it is given back after them.
  int64_t memory_bytes_ = 0;
  Scheduler::Cost cost_{};
  Scheduler::Ticket ticket_;

  const Clock::time_point started_;
  std::chrono::nanoseconds timeout_{};
  Clock::time_point deadline_;

  // While probing or running, these belong to the task.
  Clock::time_point queued_since_ = started_;
  std::chrono::nanoseconds queued_{};
  std::optional<pipeline::Pieces> pieces_;  // The input, until it is gathered into the buffer.
  Buffer input_;
  int64_t received_ = 0;
  std::optional<pipeline::Work> work_;
  std::shared_ptr<Outputs> outcome_;
};

}  // namespace halfpixel::job
