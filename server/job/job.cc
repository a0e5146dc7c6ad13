#include "server/job/job.h"

#include <algorithm>

#include "core/base/errors.h"
#include "server/job/estimate.h"

namespace halfpixel::job {
namespace {

constexpr int64_t kSmallestChunkKept = 32 * kKiB;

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

Status TimedOut(std::chrono::nanoseconds timeout) {
  return {StatusCode::kDeadlineExceeded, "TIMEOUT",
          Concat("timeout: the item took over ", std::chrono::duration<double>(timeout).count(),
                 " s (its own timeout, or --item-timeout)")};
}

Job::Job(std::shared_ptr<const Context> context, std::string id, Clock::duration waited)
    : context_(std::move(context)),
      id_(std::move(id)),
      claim_(workshop_.memory, context_->caller.client),
      started_(Clock::now() - waited) {
  if (!context_->sponsor) ++workshop_.jobs;
}

Job::~Job() {
  if (!context_->sponsor) --workshop_.jobs;
}

void Job::Start(Order order, pipeline::Pieces first) {
  order_ = std::move(order);
  pieces_ = std::move(first);
  timeout_ = workshop_.TimeoutOf(order_.timeout);
  if (const Status status = Admit(); !status.ok()) Finish(status);
}

Status Job::Admit() {
  const Limits& limits = workshop_.runner.limits();
  const int64_t arrived = pieces_->size_bytes();
  const bool whole = arrived == order_.input_bytes;
  // Preparing an item builds its description, so a large one first needs room, as a file does.
  const int64_t description =
      context_->sponsor ? 0 : pipeline::EstimateDescriptionBytes(order_.item);
  const bool may_prepare = description <= kMiB;
  if (!context_->sponsor) claim_.Hold(arrived + std::min(description, kMiB));
  if (order_.item.has_tensor() && may_prepare) {
    HP_RETURN_IF_ERROR(Accept(workshop_.runner.Prepare(order_.item, {})));
    if (whole) stage_ = Stage::kAwaitingMemory;
    RequestMemory(whole ? &Job::OnAdmitted : &Job::Receive);
    return {};
  }
  HP_RETURN_IF_ERROR(pipeline::CheckInputSize(order_.input_bytes, limits));
  memory_bytes_ = std::min(order_.input_bytes + description, limits.memory_budget_bytes);
  if (whole && may_prepare) {
    StartClock();
    OnReceived();
  } else if (memory_bytes_ <= limits.memory_budget_bytes / kSmallFileShare &&
             (memory_bytes_ <= kMiB || !claim_.crowded())) {
    claim_.Hold(memory_bytes_);
    Receive();
  } else {
    claim_.Deposit(memory_bytes_, Resume(&Job::Receive));
  }
  return {};
}

Status Job::Accept(StatusOr<pipeline::Work> work) {
  HP_ASSIGN_OR_RETURN(work_, std::move(work));
  HP_RETURN_IF_ERROR(pipeline::CheckInputMatches(*work_, order_.input_bytes));
  return CheckReplySize(work_->result);
}

void Job::RequestMemory(void (Job::*then)()) {
  memory_bytes_ = work_->memory_bytes;
  cost_ = EstimateTime(*work_);
  if (context_->sponsor) return Resume(then)();
  claim_.Request(memory_bytes_, workshop_.WorkOf(cost_), Resume(then));
}

// An image's clock starts again once it is admitted in full: waiting for that is not its fault.
void Job::StartClock() {
  deadline_ = Clock::now() + timeout_;
  // An input that stays with the transport goes into the very pages that malloc has kept.
  const int64_t in_place = ReadsRows() ? order_.input_bytes
                           : pieces_   ? pieces_->size_bytes()
                                       : std::ssize(input_.bytes());
  workshop_.MakeRoom(memory_bytes_, in_place);
}

void Job::Receive() {
  queued_ += Clock::now() - queued_since_;
  StartClock();
  stage_ = Stage::kReceiving;
  Append(std::exchange(*pieces_, {}));
}

void Job::Append(const pipeline::Pieces& data) {
  if (stage_ != Stage::kReceiving) return;
  const int64_t size = data.size_bytes();
  const bool last = received_ + size == order_.input_bytes;
  const Status status = pipeline::Guarded([&] {
    // A small chunk could keep a far larger block of the transport's alive.
    if (!ReadsRows() || (size > 0 && size < kSmallestChunkKept && !last)) GatherInput();
    if (size > 0) pieces_ ? pieces_->Append(data) : data.CopyTo(input_.bytes().data() + received_);
    return Status();
  });
  if (!status.ok()) return Finish(status);
  const int64_t step = workshop_.memory.capacity() / kGuardedShare + 1;
  if (workshop_.heap && (received_ + size) / step > received_ / step) workshop_.heap->MakeRoom(0);
  received_ += size;
  if (!last) return;
  queued_since_ = Clock::now();
  OnReceived();
}

void Job::OnReceived() {
  if (work_) return Schedule();
  stage_ = Stage::kProbing;
  Submit(EstimateTimeToScan(order_.input_bytes), &Job::Probe, &Job::OnProbed);
}

Status Job::Probe(Scheduler::Where /*where*/) {
  GatherInput();
  return Accept(workshop_.runner.Prepare(order_.item, input_.chars()));
}

void Job::OnProbed() {
  stage_ = Stage::kAwaitingMemory;
  RequestMemory(&Job::OnAdmitted);
}

void Job::OnAdmitted() {
  StartClock();
  Schedule();
}

void Job::Schedule() {
  stage_ = Stage::kRunning;
  Submit(cost_, &Job::Run, &Job::OnRun);
}

Status Job::Run(Scheduler::Where where) {
  queued_ += Clock::now() - queued_since_;
  const pipeline::Runner::Control control{[this] { return Checkpoint(); },
                                          where == Scheduler::Where::kSpareThread};
  if (!ReadsRows()) GatherInput();
  pipeline::Runner& runner = workshop_.runner;
  HP_ASSIGN_OR_RETURN(Outputs outcome, pieces_ ? runner.Run(*work_, *pieces_, control)
                                               : runner.Run(*work_, input_.bytes(), control));
  HP_RETURN_IF_ERROR(CheckReplySize(outcome.result));
  outcome.timings.queue = queued_;
  outcome.timings.total = Clock::now() - started_;
  outcome_ = std::make_shared<Outputs>(std::move(outcome));
  return {};
}

void Job::OnRun() { Finish({}); }

void Job::Fail(const Status& error) {
  if (done() || stop_) return;
  const bool has_task = stage_ == Stage::kProbing || stage_ == Stage::kRunning;
  if (!has_task || workshop_.scheduler.Withdraw(ticket_)) return Finish(error);
  status_ = error;
  stop_ = true;
}

void Job::FailIfLate() {
  if (done() || awaits_memory()) return;
  if (const Status status = Checkpoint(); !status.ok()) Fail(status);
}

void Job::Finish(const Status& status) {
  status_ = status;
  stage_ = Stage::kDone;
  if (!status_.ok()) outcome_.reset();
  if (status_.ok() || !context_->sponsor) workshop_.report(MakeReport());
  pieces_.reset();
  input_ = {};
  work_.reset();
  order_ = {};
  memory_bytes_ =
      outcome_ ? outcome_->size_bytes() + pipeline::kOutputInfoBytes * std::ssize(outcome_->data)
               : 0;
  claim_.Shrink(memory_bytes_);
}

std::function<void()> Job::Resume(void (Job::*step)()) {
  return [strand = context_->strand, weak = weak_from_this(), step] {
    strand->Post([weak, step] {
      const std::shared_ptr<Job> job = weak.lock();
      if (!job || job->done()) return;
      (job.get()->*step)();
      job->context_->on_change();
    });
  };
}

void Job::Submit(Scheduler::Cost cost, Status (Job::*task)(Scheduler::Where), void (Job::*then)()) {
  auto run = [self = shared_from_this(), task, then](Scheduler::Where where) mutable {
    Status status = pipeline::Guarded([&] { return (self.get()->*task)(where); });
    // The strand may be busy, and the job must last until it gets there, but no longer: its
    // memory would be given back only after the answer had been seen.
    Strand& strand = *self->context_->strand;
    strand.Post([job = std::move(self), then, status = std::move(status)] {
      if (job->stop_ || !status.ok()) {
        job->Finish(job->stop_ ? job->status_ : status);
      } else {
        (job.get()->*then)();
      }
      job->context_->on_change();
    });
  };
  const auto where =
      ReadsRows() && !is_long() ? Scheduler::Where::kSpareThread : Scheduler::Where::kPool;
  ticket_ = workshop_.scheduler.Submit(context_->caller.client, cost, std::move(run), where);
}

// Rows are read on one thread, so a long item gains more from the pool than a copy costs it. Not so
// one that is long only by its size: its copy is a large part of its time, and doubles its memory.
bool Job::ReadsRows() const {
  constexpr auto kLongestByRows = std::chrono::milliseconds(100);
  const bool mostly_size = cost_ < kLongestByRows && cost_.count() < order_.input_bytes;  // ns.
  return work_ && (!is_long() || mostly_size) && pipeline::Runner::CanReadRows(*work_);
}

void Job::GatherInput() {
  if (!pieces_) return;
  input_ = workshop_.runner.buffers().Take(order_.input_bytes);
  pieces_->CopyTo(input_.bytes().data());
  pieces_.reset();
}

Status Job::CheckReplySize(const v1::Result& result) const {
  constexpr int64_t kMaxFieldHeader = 6;
  constexpr int64_t kMaxTimingsBytes = 128;
  int64_t size = kMaxTimingsBytes + kMaxFieldHeader + static_cast<int64_t>(result.ByteSizeLong());
  for (const v1::OutputInfo& output : result.outputs()) {
    size += kMaxFieldHeader + output.size_bytes();
  }
  if (size <= order_.max_reply_bytes) return {};
  return LimitExceeded("reply: ", size, " bytes are over the limit of ", order_.max_reply_bytes,
                       " for one message (--max-message-bytes); use ResizeStream");
}

Status Job::Checkpoint() const {
  if (stop_) return {StatusCode::kCancelled, "CANCELLED", "the item was stopped"};
  return Clock::now() < deadline_ ? Status() : TimedOut(timeout_);
}

Report Job::MakeReport() const {
  Report report{.caller = context_->caller, .status = status_, .id = id_};
  if (!outcome_) return report;
  report.timings = outcome_->timings;
  report.input_bytes = order_.input_bytes;
  report.output_bytes = outcome_->size_bytes();
  report.input_pixels =
      CountPixels(work_->outputs.front().resolution.geometry, &AxisGeometry::source_length);
  for (const pipeline::Work::Output& output : work_->outputs) {
    report.output_pixels += CountPixels(output.resolution.geometry, &AxisGeometry::resized_length);
  }
  return report;
}

}  // namespace halfpixel::job
