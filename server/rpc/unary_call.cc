#include "server/rpc/unary_call.h"

#include <utility>

#include "core/base/errors.h"
#include "core/pipeline/messages.h"
#include "server/job/estimate.h"

namespace halfpixel::rpc {
namespace {

// How long a call may keep others unread: by sending slowly, or by waiting for memory or a thread.
constexpr auto kPatience = std::chrono::milliseconds(500);

}  // namespace

void QueuedCall::Reply(const grpc::ByteBuffer& reply) {
  place_.reset();
  EndWith(reply);
}

void QueuedCall::Abandon(const Status& /*why*/) { place_.reset(); }

void QueuedCall::Advance() {
  if (message_ && stage_ != Stage::kServing) Enter(Stage::kServing);
  if (stage_ == Stage::kServing) return Serve();
  if (draining()) return End(MoveOn("the server is stopping"));
  if (input_closed_) {
    return End({StatusCode::kInvalidArgument, "MALFORMED_REQUEST", "the call has no message"});
  }
  if (stage_ == Stage::kNew) Enqueue();
}

void QueuedCall::Enqueue() {
  Enter(Stage::kQueued);
  auto refuse = Event([this] { End(Overloaded("its queue is full (--max-queued-calls)")); });
  auto read = Event([this] {
    time_unread_ = time_in_stage();
    Enter(Stage::kReading);
    Read();
  });
  place_.emplace(backend_.intake, caller().client);
  place_->Wait([read = std::move(read), refuse = std::move(refuse)](bool granted) {
    granted ? read() : refuse();
  });
}

void QueuedCall::OnTick() {
  const bool late = time_in_stage() >= backend_.options.job.limits.item_timeout;
  if (stage_ == Stage::kQueued && late) {
    End(Overloaded("the call waited longer than --item-timeout"));
  } else if (stage_ == Stage::kReading && late) {
    End({StatusCode::kDeadlineExceeded, "TIMEOUT",
         "timeout: the request did not arrive within --item-timeout"});
  } else if (stage_ == Stage::kReading && time_in_stage() > kPatience) {
    MakeWay();
  }
}

// On trust, a slow request may be keeping any client unread; on probation, only the slow ones.
// Few requests are as large as they might be, so none is ended while memory is in fact plentiful.
void QueuedCall::MakeWay() {
  if (!lives_on_spare_memory_ && (place_->Linger() || backend_.intake.queued() == 0)) return;
  const bool on_trust = place_->on_trust();
  if (backend_.spare_bytes >= 2 * backend_.options.max_message_bytes) {
    if (on_trust) place_->StepAside();
    lives_on_spare_memory_ |= on_trust;
    return;
  }
  const Clock::duration allowed = on_trust ? 2 * kPatience : backend_.options.stall_timeout;
  if (!lives_on_spare_memory_ && time_in_stage() <= allowed) return;
  End({StatusCode::kUnavailable, "STALLED",
       "the client is too slow to send, and other slow requests have the memory for such "
       "(--memory-budget); retry, or use ResizeStream"});
}

void QueuedCall::Enter(Stage stage) {
  stage_ = stage;
  since_ = Clock::now();
}

void QueuedCall::ShareTheWay(job::Errand& job, int64_t request_bytes) {
  if (job.awaits_memory()) return AwaitMemory(job);
  if (std::exchange(awaited_memory_, false)) backend_.shedding = false;
  const int64_t budget = backend_.workshop.runner.limits().memory_budget_bytes;
  if (job.probing() && request_bytes > budget / job::kSmallFileShare && job.crowded()) {
    place_->Block();
  } else if (job.is_long() || time_in_stage() > kPatience) {
    place_->StepAside();
  } else {
    place_->Serve();
  }
}

// While memory comes free, the calls behind wait unread, which costs nothing. When it does not,
// they may be small enough to run, and the only way to get at them is to refuse the large.
void QueuedCall::AwaitMemory(job::Errand& job) {
  awaited_memory_ = true;
  if (time_in_stage() > backend_.options.job.limits.item_timeout) {
    return job.Fail(Overloaded("no memory came free within --item-timeout"));
  }
  if (stepped_aside_ || !job.crowded()) {
    if (!std::exchange(stepped_aside_, true)) backend_.shedding = false;
    return place_->StepAside();
  }
  if (backend_.intake.queued() > 0 && (backend_.shedding || time_in_stage() > kPatience)) {
    backend_.shedding = true;
    return job.Fail(Overloaded("its memory is taken (--memory-budget)"));
  }
  place_->Block();
}

void ErrandCall::Serve() {
  if (!errand_) {
    request_bytes_ = TotalSize(*message_);
    errand_ = Start(*std::exchange(message_, std::nullopt));
    return Event([] {})();  // Serves again, after an admission that was granted at once.
  }
  errand_->FailIfLate();
  if (!errand_->done()) ShareTheWay(*errand_, request_bytes_);
  if (!errand_->done()) return;
  if (const Status status = errand_->status(); !status.ok()) return End(status);
  Reply(BuildReply());
}

void ErrandCall::Abandon(const Status& why) {
  if (errand_) {
    errand_->Fail(why);
  } else if (!why.ok()) {
    ReportError(why, /*is_item=*/true);  // Refused unread, but an item all the same.
  }
  errand_.reset();
  QueuedCall::Abandon(why);
}

namespace {

class ResizeCall final : public ErrandCall {
 public:
  using ErrandCall::ErrandCall;

 private:
  std::shared_ptr<job::Errand> Start(const Slices& message) override {
    const std::shared_ptr<job::Job> job = NewJob("", time_unread());
    job_ = job.get();
    v1::ResizeRequest request;
    StatusOr<Slices> data =
        ParseExcept(v1::ResizeRequest::kDataFieldNumber, message, request, backend_.max_item_bytes);
    if (data.ok()) {
      const int64_t input_bytes = TotalSize(*data);
      job->Start({.item = std::move(*request.mutable_item()),
                  .input_bytes = input_bytes,
                  .max_reply_bytes = backend_.options.max_message_bytes},
                 ToPieces(*std::move(data)));
    } else {
      job->Fail(data.status());
    }
    return job;
  }

  grpc::ByteBuffer BuildReply() override {
    const std::shared_ptr<Outputs>& outcome = job_->outcome();
    v1::ResizeResponse head;
    *head.mutable_result() = std::move(outcome->result);
    *head.mutable_timings() = pipeline::ToProto(outcome->timings);
    MessageBuilder reply(head);
    for (const Buffer& data : outcome->data) {
      reply.Add(v1::ResizeResponse::kDataFieldNumber, {Borrow(data.chars(), outcome)});
    }
    return reply.Build();
  }

  const job::Job* job_ = nullptr;  // The errand.
};

class QueryCall final : public QueuedCall {
 public:
  QueryCall(Backend& backend, grpc::CallbackServerContext& context, Query query)
      : QueuedCall(backend, context), query_(query) {}

 private:
  // What the task needs, which may outlast the call.
  struct Task {
    Task(job::Workshop& workshop, job::ClientId client, Slices request)
        : pass(workshop.NewPass()), claim(workshop.memory, client), request(std::move(request)) {}

    job::Workshop::Pass pass;
    job::Admission::Claim claim;
    Slices request;
  };

  void Serve() override {
    if (!message_) return;
    job::Workshop& workshop = backend_.workshop;
    const int64_t size = TotalSize(*message_);
    auto task = std::make_shared<Task>(workshop, caller().client, *std::move(message_));
    message_.reset();
    task->claim.Hold(2 * size);  // The document is copied into one piece.
    const bool large = size > workshop.runner.limits().memory_budget_bytes / job::kSmallFileShare;
    large && task->claim.crowded() ? place_->Block() : place_->Serve();

    auto reply = std::make_shared<std::optional<StatusOr<grpc::ByteBuffer>>>();
    auto deliver = Event([this, reply] {
      const StatusOr<grpc::ByteBuffer>& result = **reply;
      result.ok() ? Send(*result) : End(result.status());
    });
    ticket_ = workshop.scheduler.Submit(
        caller().client, job::EstimateTimeToScan(size),
        [&runner = workshop.runner, query = query_, task = std::move(task), reply,
         deliver](job::Scheduler::Where /*where*/) mutable {
          *reply = pipeline::Guarded([&] { return query(runner, task->request); });
          task.reset();
          deliver();
        });
  }

  // A reply can be far larger than its request, and stays in memory until the client takes it.
  void Send(const grpc::ByteBuffer& reply) {
    const auto size = static_cast<int64_t>(reply.Length());
    if (size > job::kUnreadCallBytes) {
      reply_claim_.emplace(backend_.workshop.memory, caller().client);
      if (reply_claim_->crowded()) return End(Overloaded("its memory is taken (--memory-budget)"));
      reply_claim_->Hold(size);
    }
    Reply(reply);
  }

  void Abandon(const Status& why) override {
    reply_claim_.reset();
    backend_.workshop.scheduler.Withdraw(ticket_);
    if (!why.ok()) ReportError(why, /*is_item=*/false);
    QueuedCall::Abandon(why);
  }

  const Query query_;
  job::Scheduler::Ticket ticket_;
  std::optional<job::Admission::Claim> reply_claim_;
};

class ConstantCall final : public Call {
 public:
  ConstantCall(Backend& backend, grpc::CallbackServerContext& context,
               const grpc::ByteBuffer& reply, const grpc::ByteBuffer& last_reply)
      : Call(backend, context), reply_(reply), last_reply_(last_reply) {}

 private:
  // Some clients fail a call that ends while they write. So the request, although unused, is read
  // if the intake has room at once, and otherwise gets a moment to be sent.
  void Advance() override {
    if (message_ || input_closed_ || draining()) return Reply();
    if (!place_ && place_.emplace(backend_.intake, caller().client).TryTurn()) Read();
  }

  void OnTick() override {
    constexpr auto kMoment = std::chrono::milliseconds(100);
    if (quiet_time() > kMoment) Reply();
  }

  void Reply() {
    message_.reset();
    place_.reset();
    EndWith(draining() ? last_reply_ : reply_);
  }

  void Abandon(const Status& /*why*/) override { place_.reset(); }

  const grpc::ByteBuffer& reply_;
  const grpc::ByteBuffer& last_reply_;
  std::optional<job::Intake::Place> place_;
};

}  // namespace

std::shared_ptr<Call> NewResizeCall(Backend& backend, grpc::CallbackServerContext& context) {
  return std::make_shared<ResizeCall>(backend, context);
}

std::shared_ptr<Call> NewQueryCall(Backend& backend, grpc::CallbackServerContext& context,
                                   Query query) {
  return std::make_shared<QueryCall>(backend, context, query);
}

std::shared_ptr<Call> NewConstantCall(Backend& backend, grpc::CallbackServerContext& context,
                                      const grpc::ByteBuffer& reply,
                                      const grpc::ByteBuffer& last_reply) {
  return std::make_shared<ConstantCall>(backend, context, reply, last_reply);
}

}  // namespace halfpixel::rpc
