#include "server/job/batch.h"

#include <algorithm>
#include <utility>

#include "core/base/errors.h"
#include "core/recipe/field_names.h"
#include "server/job/estimate.h"

namespace halfpixel::job {
namespace {

Status About(size_t index, const BatchOrder& order, const Status& error) {
  const bool is_no_image = error.reason() == "UNSUPPORTED_FORMAT";
  return {error.code(), error.reason(),
          Concat("input[", index, "]: ", error.message(), is_no_image ? order.hint : "")};
}

Status CheckReplySize(int64_t output_bytes, const BatchOrder& order) {
  if (output_bytes <= order.max_output_bytes) return {};
  return LimitExceeded("reply: ", output_bytes, " bytes of outputs are over the ",
                       order.max_output_bytes,
                       " that fit one message (--max-message-bytes); send a smaller batch, or use "
                       "ResizeStream");
}

Status CheckSameShape(const TensorInfo& output, const TensorInfo& first) {
  if (output == first) return {};
  return InvalidInput("gives ", DTypeName(output.dtype), " ", ShapeText(output.shape),
                      ", but input[0] gives ", DTypeName(first.dtype), " ", ShapeText(first.shape),
                      "; a batch needs outputs of one type and shape");
}

StatusOr<pipeline::Work> Prepare(pipeline::Runner& runner, const v1::Item& item,
                                 const pipeline::Pieces& input) {
  if (item.has_tensor()) return runner.Prepare(item, {});
  HP_RETURN_IF_ERROR(pipeline::CheckInputSize(input.size_bytes(), runner.limits()));
  const Buffer file = runner.buffers().Take(input.size_bytes());
  input.CopyTo(file.bytes().data());
  return runner.Prepare(item, file.chars());
}

}  // namespace

Batch::Batch(std::shared_ptr<const Job::Context> context, std::string id, Clock::duration waited)
    : context_(std::move(context)),
      id_(std::move(id)),
      started_(Clock::now() - waited),
      sponsor_(std::make_shared<Job::Sponsor>(workshop_, context_->caller.client)) {
  ++workshop_.jobs;
}

Batch::~Batch() { --workshop_.jobs; }

void Batch::Start(int64_t request_bytes, Unpack unpack) {
  memory_bytes_ = request_bytes;
  sponsor_->claim.Hold(request_bytes);
  auto plan = std::make_shared<StatusOr<Plan>>(Plan());
  auto resume = Resume([plan](Batch& batch) { batch.OnProbed(std::move(*plan)); });
  auto probe = [&runner = workshop_.runner, sponsor = sponsor_, stop = stop_,
                unpack = std::move(unpack), plan,
                resume = std::move(resume)](Scheduler::Where /*where*/) mutable {
    *plan = pipeline::Guarded([&]() -> StatusOr<Plan> {
      HP_ASSIGN_OR_RETURN(BatchOrder order, std::exchange(unpack, nullptr)());
      return Probe(runner, std::move(order), *stop);
    });
    sponsor.reset();
    resume();
  };
  ticket_ = workshop_.scheduler.Submit(context_->caller.client, EstimateTimeToScan(request_bytes),
                                       std::move(probe));
}

// Keeps no Work, as each may hold a large colour profile. The jobs read the headers again.
StatusOr<Batch::Plan> Batch::Probe(pipeline::Runner& runner, BatchOrder order,
                                   const std::atomic<bool>& stop) {
  Plan plan;
  TensorInfo first;
  int64_t tensor_bytes = 0;
  int64_t file_bytes = 0;  // At most.
  int64_t working_bytes = 0;
  for (size_t i = 0; i < order.inputs.size(); ++i) {
    if (stop) return Status(StatusCode::kCancelled, "CANCELLED", "the batch was stopped");
    const StatusOr<pipeline::Work> work = Prepare(runner, order.item, order.inputs[i]);
    if (!work.ok()) return About(i, order, work.status());
    const Resolution& resolution = work->outputs.front().resolution;
    if (i == 0) first = resolution.output;
    if (work->encode) {
      file_bytes += codec::MaxEncodedBytes(resolution.output, *work->encode);
    } else if (const Status status = CheckSameShape(resolution.output, first); status.ok()) {
      tensor_bytes += resolution.cost.output_bytes;
    } else {
      return About(i, order, status);
    }
    plan.input_bytes += work->input_bytes;
    plan.cost += EstimateTime(*work);
    working_bytes = std::max(working_bytes, work->memory_bytes);
  }
  HP_RETURN_IF_ERROR(CheckReplySize(tensor_bytes, order));

  // The work on an input includes that input and its output, so a batch of one keeps nothing more.
  const int64_t count = std::ssize(order.inputs);
  int64_t kept_bytes = count == 1 ? 0
                                  : plan.input_bytes + tensor_bytes +
                                        std::min(file_bytes, order.max_output_bytes) +
                                        count * pipeline::kOutputInfoBytes;
  // While the inputs are made, their smaller form is there too.
  if (order.expand) kept_bytes += plan.input_bytes;
  // It takes more threads only while that leaves half of the budget to others.
  const int64_t budget = runner.limits().memory_budget_bytes;
  plan.width = std::clamp<int64_t>((budget / 2 - kept_bytes) / std::max<int64_t>(working_bytes, 1),
                                   1, std::min<int64_t>(count, runner.executor().threads() + 1));
  plan.memory_bytes = kept_bytes + plan.width * working_bytes;
  if (plan.memory_bytes > budget) {
    return LimitExceeded("memory: the batch needs ", plan.memory_bytes,
                         " bytes, over the limit of ", budget,
                         " (--memory-budget); send a smaller one");
  }
  plan.order = std::move(order);
  return plan;
}

void Batch::OnProbed(StatusOr<Plan> plan) {
  if (!plan.ok()) return Fail(plan.status());
  plan_ = *std::move(plan);
  stage_ = Stage::kAwaitingMemory;
  memory_bytes_ = plan_.memory_bytes;
  if (!plan_.order.expand)
    sponsor_->claim.Hold(plan_.input_bytes + pipeline::EstimateDescriptionBytes(plan_.order.item));
  sponsor_->claim.Request(memory_bytes_, workshop_.WorkOf(plan_.cost), Resume(&Batch::OnAdmitted));
}

void Batch::OnAdmitted() {
  stage_ = Stage::kRunning;
  admitted_ = Clock::now();
  workshop_.MakeRoom(memory_bytes_, plan_.order.expand ? 0 : plan_.input_bytes);
  plan_.order.expand ? Expand() : Advance();
}

void Batch::Expand() {
  auto inputs =
      std::make_shared<StatusOr<std::vector<pipeline::Pieces>>>(std::vector<pipeline::Pieces>());
  auto resume = Resume([inputs](Batch& batch) {
    if (!inputs->ok()) return batch.Fail(inputs->status());
    batch.plan_.order.inputs = *std::move(*inputs);
    batch.Advance();
  });
  auto run = [sponsor = sponsor_, expand = std::exchange(plan_.order.expand, nullptr), inputs,
              resume = std::move(resume)](Scheduler::Where /*where*/) mutable {
    *inputs = pipeline::Guarded(std::exchange(expand, nullptr));
    sponsor.reset();
    resume();
  };
  ticket_ = workshop_.scheduler.Submit(context_->caller.client,
                                       EstimateTimeToScan(plan_.input_bytes), std::move(run));
}

void Batch::Advance() {
  while (!done()) {
    if (const Status status = Collect(); !status.ok()) return Fail(status);
    if (outcomes_.size() == plan_.order.inputs.size() || std::ssize(running_) == plan_.width) break;
    FailIfLate();
    if (!done()) StartElement();
  }
  if (done() || !running_.empty()) return;
  stage_ = Stage::kDone;
  plan_.order = {};
  memory_bytes_ = output_bytes_ + pipeline::kOutputInfoBytes * std::ssize(outcomes_);
  sponsor_->claim.Shrink(memory_bytes_);
}

// Takes the outcomes of the jobs that are done.
Status Batch::Collect() {
  for (auto element = running_.begin(); element != running_.end();) {
    const Job& job = *element->job;
    if (!job.done()) {
      ++element;
      continue;
    }
    if (!job.status().ok()) return About(element->index, plan_.order, job.status());
    outcomes_[element->index] = job.outcome();
    output_bytes_ += job.outcome()->size_bytes();
    element = running_.erase(element);
  }
  return CheckReplySize(output_bytes_, plan_.order);
}

void Batch::StartElement() {
  const size_t index = outcomes_.size();
  outcomes_.emplace_back();
  auto context = std::make_shared<Job::Context>(*context_);
  context->on_change = Resume(&Batch::Advance);
  context->sponsor = sponsor_;
  const auto job = std::make_shared<Job>(std::move(context), id_, Clock::now() - started_);
  running_.push_back({index, job});
  pipeline::Pieces& input = plan_.order.inputs[index];
  Order order{
      .item = plan_.order.item, .input_bytes = input.size_bytes(), .timeout = plan_.order.timeout};
  job->Start(std::move(order), std::exchange(input, {}));
}

void Batch::Fail(const Status& error) {
  if (done()) return;
  *stop_ = true;
  workshop_.scheduler.Withdraw(ticket_);
  stage_ = Stage::kDone;
  status_ = recipe::WithParameterNames(error);  // Only Open Inference has batches.
  workshop_.report({.caller = context_->caller, .status = status_, .id = id_});
  for (const Element& element : running_) element.job->Fail(error);
  running_.clear();
  outcomes_.clear();
  plan_ = {};
  memory_bytes_ = 0;
  sponsor_.reset();
}

void Batch::FailIfLate() {
  if (stage_ != Stage::kRunning) return;
  const std::chrono::nanoseconds timeout = workshop_.TimeoutOf(plan_.order.timeout);
  if (Clock::now() >= admitted_ + timeout) Fail(TimedOut(timeout));
}

std::function<void()> Batch::Resume(std::function<void(Batch&)> step) {
  return [strand = context_->strand, weak = weak_from_this(), step = std::move(step)] {
    strand->Post([weak, step] {
      const std::shared_ptr<Batch> batch = weak.lock();
      if (!batch || batch->done()) return;
      step(*batch);
      batch->context_->on_change();
    });
  };
}

}  // namespace halfpixel::job
