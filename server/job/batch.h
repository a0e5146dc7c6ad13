// Many inputs that share a recipe and a reply, admitted as one.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/job/errand.h"
#include "server/job/job.h"
#include "server/job/order.h"

namespace halfpixel::job {

// Reads every input's headers, claims memory for all the outputs and for the work on a few inputs
// at a time, and runs those as sponsored Jobs. Were each admitted by itself, half-finished batches
// could fill the budget with their outputs and wait for each other.
//
// It succeeds or fails as a whole. As with a Job, use it only on its strand, and keep it until the
// reply is sent.
class Batch final : public Errand, public std::enable_shared_from_this<Batch> {
 public:
  // Runs on the thread pool, once.
  using Unpack = std::function<StatusOr<BatchOrder>()>;

  Batch(std::shared_ptr<const Job::Context> context, std::string id, Clock::duration waited = {});
  ~Batch() override;

  void Start(int64_t request_bytes, Unpack unpack);

  void Fail(const Status& error) override;
  void FailIfLate() override;

  bool probing() const override { return stage_ == Stage::kProbing; }
  bool awaits_memory() const override { return stage_ == Stage::kAwaitingMemory; }
  bool done() const override { return stage_ == Stage::kDone; }
  const Status& status() const override { return status_; }
  bool holds_loose_bytes() const override { return probing() || awaits_memory(); }
  bool crowded() const override { return sponsor_ && sponsor_->claim.crowded(); }
  bool is_long() const override { return plan_.cost >= Scheduler::kLong; }
  int64_t memory_bytes() const override { return memory_bytes_; }

  // One for each input, if done without error. Tensors all have one type and shape.
  const std::vector<std::shared_ptr<Outputs>>& outcomes() const { return outcomes_; }

 private:
  enum class Stage { kProbing, kAwaitingMemory, kRunning, kDone };

  struct Plan {
    BatchOrder order;
    int64_t input_bytes = 0;
    int64_t memory_bytes = 0;
    int64_t width = 1;  // How many inputs are worked on at once.
    Scheduler::Cost cost{};
  };

  struct Element {
    size_t index;
    std::shared_ptr<Job> job;
  };

  static StatusOr<Plan> Probe(pipeline::Runner& runner, BatchOrder order,
                              const std::atomic<bool>& stop);
  void OnProbed(StatusOr<Plan> plan);
  void OnAdmitted();
  void Expand();
  void Advance();
  Status Collect();
  void StartElement();

  // Makes a callback that any thread may call, which takes `step` on the strand.
  std::function<void()> Resume(std::function<void(Batch&)> step);

  const std::shared_ptr<const Job::Context> context_;
  Workshop& workshop_ = context_->workshop;
  const Workshop::Pass pass_ = workshop_.NewPass();
  const std::string id_;
  const Clock::time_point started_;
  Clock::time_point admitted_;
  Stage stage_ = Stage::kProbing;
  Status status_;
  // Tells a probe that is running that the batch has failed.
  const std::shared_ptr<std::atomic<bool>> stop_ = std::make_shared<std::atomic<bool>>();
  std::shared_ptr<Job::Sponsor> sponsor_;  // Shared with whatever still runs after a failure.
  int64_t memory_bytes_ = 0;
  Scheduler::Ticket ticket_;
  Plan plan_;
  std::list<Element> running_;
  std::vector<std::shared_ptr<Outputs>> outcomes_;  // One for each input that has started.
  int64_t output_bytes_ = 0;
};

}  // namespace halfpixel::job
