#include "server/job/job.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/base/errors.h"

namespace halfpixel::job {
namespace {

// Height times width, or every element of a tensor that has neither.
int64_t CountPixels(const Geometry& geometry, int64_t AxisGeometry::*length) {
  uint64_t count = 1;  // Unsigned, as the other axes of an empty tensor may multiply to anything.
  for (int axis = 0; axis < std::ssize(geometry.axes); ++axis) {
    if (!geometry.height_axis || axis == geometry.height_axis || axis == geometry.width_axis) {
      count *= geometry.axes[axis].*length;
    }
  }
  return static_cast<int64_t>(count);
}

}  // namespace

Workshop::Workshop(Runner& runner) : runner(runner), memory(runner.limits().memory_budget_bytes) {
  auto deserted = std::make_shared<std::promise<void>>();
  deserted_ = deserted->get_future();
  own_pass_ = Pass(this, [deserted](void* /*workshop*/) { deserted->set_value(); });
  passes_ = own_pass_;
}

void Workshop::Close() {
  own_pass_.reset();
  deserted_.wait();
}

Job::Job(Workshop& workshop, std::shared_ptr<Strand> strand, std::function<void()> on_change)
    : workshop_(workshop),
      strand_(std::move(strand)),
      on_change_(std::move(on_change)),
      claim_(workshop.memory) {
  ++workshop_.jobs;
}

Job::~Job() { --workshop_.jobs; }

void Job::Start(Order order) {
  order_ = std::move(order);
  const std::chrono::nanoseconds longest = workshop_.runner.limits().item_timeout;
  timeout_ = std::min(order_.timeout.value_or(longest), longest);
  if (const Status status = Admit(); !status.ok()) Finish(status);
}

Status Job::Admit() {
  if (order_.item.has_tensor()) {
    HP_RETURN_IF_ERROR(Accept(workshop_.runner.Prepare(order_.item, {})));
    memory_bytes_ = work_->memory_bytes;
    claim_.Request(memory_bytes_, Resume(&Job::Receive));
  } else {
    HP_RETURN_IF_ERROR(CheckInputSize(order_.input_bytes, workshop_.runner.limits()));
    memory_bytes_ = order_.input_bytes;
    claim_.Deposit(memory_bytes_, Resume(&Job::Receive));
  }
  return {};
}

Status Job::Accept(StatusOr<Work> work) {
  HP_ASSIGN_OR_RETURN(work_, std::move(work));
  HP_RETURN_IF_ERROR(CheckInputMatches(*work_, order_.input_bytes));
  return CheckReplySize(work_->result);
}

void Job::Receive() {
  queued_ += Clock::now() - queued_since_;
  deadline_ = Clock::now() + timeout_;
  stage_ = Stage::kReceiving;
  const Status status = Guarded([this] {
    input_ = workshop_.runner.buffers().Take(order_.input_bytes);
    return Status();
  });
  if (!status.ok()) return Finish(status);
  if (input_.size() == 0) OnReceived();
}

void Job::Append(std::string_view data) {
  if (stage_ != Stage::kReceiving) return;
  std::memcpy(input_.bytes().subspan(received_).data(), data.data(), data.size());
  received_ += data.size();
  if (received_ == input_.size()) OnReceived();
}

void Job::OnReceived() {
  queued_since_ = Clock::now();
  if (work_) return Run();
  stage_ = Stage::kProbingImage;
  OnPool([this] { task_status_ = Accept(workshop_.runner.Prepare(order_.item, input_.chars())); },
         &Job::OnProbed);
}

void Job::OnProbed() {
  if (stop_) return Finish(status_);
  if (!task_status_.ok()) return Finish(task_status_);
  stage_ = Stage::kAwaitingImageMemory;
  memory_bytes_ = work_->memory_bytes;
  claim_.Request(memory_bytes_, Resume(&Job::Run));
}

void Job::Run() {
  // Only now is an image admitted in full, and waiting for that is not its fault.
  if (stage_ == Stage::kAwaitingImageMemory) deadline_ = Clock::now() + timeout_;
  stage_ = Stage::kRunning;
  OnPool(
      [this] {
        queued_ += Clock::now() - queued_since_;
        StatusOr<Outcome> outcome =
            workshop_.runner.Run(*work_, input_.bytes(), [this] { return Checkpoint(); });
        task_status_ = outcome.ok() ? CheckReplySize(outcome->result) : outcome.status();
        if (task_status_.ok()) outcome_ = std::make_shared<Outcome>(*std::move(outcome));
      },
      &Job::OnRun);
}

void Job::OnRun() { Finish(stop_ ? status_ : task_status_); }

void Job::Fail(const Status& error) {
  if (done() || stop_) return;
  if (stage_ != Stage::kProbingImage && stage_ != Stage::kRunning) return Finish(error);
  status_ = error;
  stop_ = true;
}

void Job::FailIfLate() {
  if (stage_ != Stage::kReceiving) return;
  if (const Status status = Checkpoint(); !status.ok()) Finish(status);
}

void Job::Finish(const Status& status) {
  status_ = status;
  stage_ = Stage::kDone;
  if (!status_.ok()) outcome_.reset();
  workshop_.report(MakeReport());
  input_ = {};
  work_.reset();
  memory_bytes_ = outcome_ ? outcome_->size_bytes() : 0;
  claim_.Shrink(memory_bytes_);
}

std::function<void()> Job::Resume(void (Job::*step)()) {
  return [strand = strand_, weak = weak_from_this(), step] {
    strand->Post([weak, step] {
      const std::shared_ptr<Job> job = weak.lock();
      if (!job || job->done()) return;
      (job.get()->*step)();
      job->on_change_();
    });
  };
}

void Job::OnPool(std::function<void()> task, void (Job::*then)()) {
  workshop_.runner.executor().Submit([self = shared_from_this(), task = std::move(task), then] {
    task();
    // The strand may be busy, and the job must last until it gets there.
    self->strand_->Post([self, then] {
      (self.get()->*then)();
      self->on_change_();
    });
  });
}

Status Job::CheckReplySize(const v1::Result& result) const {
  constexpr int64_t kMaxFieldHeader = 6;
  int64_t size = kMaxFieldHeader + static_cast<int64_t>(result.ByteSizeLong());
  for (const v1::OutputInfo& output : result.outputs()) {
    size += kMaxFieldHeader + output.size_bytes();
  }
  if (size <= order_.max_reply_bytes) return {};
  return LimitExceeded("reply: ", size, " bytes are over the limit of ", order_.max_reply_bytes,
                       " for one message (--max-message-bytes); use ResizeStream");
}

Status Job::Checkpoint() const {
  if (stop_) return {StatusCode::kCancelled, "CANCELLED", "the item was stopped"};
  if (Clock::now() < deadline_) return {};
  return {StatusCode::kDeadlineExceeded, "TIMEOUT",
          Concat("timeout: the item took over ", std::chrono::duration<double>(timeout_).count(),
                 " s (its own timeout, or --item-timeout)")};
}

Report Job::MakeReport() const {
  if (!outcome_) return {.code = status_.code()};
  Report report{.queued = queued_,
                .total = Clock::now() - started_,
                .timings = outcome_->timings,
                .input_bytes = order_.input_bytes,
                .output_bytes = outcome_->size_bytes()};
  report.input_pixels =
      CountPixels(work_->outputs.front().resolution.geometry, &AxisGeometry::source_length);
  for (const Work::Output& output : work_->outputs) {
    report.output_pixels += CountPixels(output.resolution.geometry, &AxisGeometry::resized_length);
  }
  return report;
}

}  // namespace halfpixel::job
