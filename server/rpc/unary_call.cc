#include "server/rpc/unary_call.h"

#include <optional>
#include <utility>

#include "core/base/errors.h"
#include "core/pipeline/messages.h"
#include "server/admission/policy.h"
#include "server/job/estimate.h"

namespace halfpixel::rpc {

using admission::Stage;
using job::Overloaded;

void UnaryCall::Abandon(const Status& /*why*/) { permit_.reset(); }

void UnaryCall::Reply(const grpc::ByteBuffer& reply) {
  permit_.reset();
  EndWith(reply);
}

void UnaryCall::Advance() {
  if (has_started_) return Continue();
  if (message_) {
    has_started_ = true;
    Slices request = *std::exchange(message_, std::nullopt);
    auto reservation = TakeReservation(Stage::kUnary, TotalSize(request));
    if (!reservation) return End(NoMemory());
    Start(std::move(request), std::move(reservation));
    return Continue();
  }
  if (draining()) return End(MoveOn("the server is stopping"));
  if (input_closed_) {
    return End({StatusCode::kInvalidArgument, "MALFORMED_REQUEST", "the call has no message"});
  }
  if (!permit_) {
    permit_ = server_.unary_calls.TryAcquire(caller().client);
    if (!permit_) return End(Overloaded("its queue is full (--max-queued-calls)"));
    if (!ReserveAndRead(Stage::kUnary, server_.whole_message_bytes)) return End(NoMemory());
  }
  time_unread_ = now() - arrived_ - (reading() ? idle_time() : Clock::duration{});
}

void UnaryCall::OnTick() {
  const bool is_late = idle_time() >= server_.options.job.limits.item_timeout;
  if (queued() && is_late) {
    End(Overloaded("the call waited longer than --item-timeout"));
  } else if (reading() && is_late) {
    End({StatusCode::kDeadlineExceeded, "TIMEOUT",
         "timeout: the request did not arrive within --item-timeout"});
  } else if (ReadIsInTheWay()) {
    End({StatusCode::kUnavailable, "STALLED",
         "the upload is too slow, and other calls need its memory (--stall-timeout); retry, or use "
         "ResizeStream"});
  }
}

void JobCall::Start(Slices request, std::unique_ptr<admission::Reservation> reservation) {
  request_bytes_ = TotalSize(request);
  job_ = StartJob(request, std::move(reservation));
}

void JobCall::Continue() {
  job_->FailIfLate();
  FailIfKeptWaiting();
  if (!job_->done()) return;
  if (const Status status = job_->status(); !status.ok()) return End(status);
  Reply(BuildReply(*job_));
}

// The calls behind a large request may be small enough to run, but their size is unknown until
// they are read, and they cannot be read while it holds their memory.
void JobCall::FailIfKeptWaiting() {
  const Clock::duration waited = job_->time_waiting();
  if (waited > server_.options.job.limits.item_timeout) {
    job_->Fail(Overloaded(job_->admitted() ? "no thread came free within --item-timeout"
                                           : "no memory came free within --item-timeout"));
  } else if (waited > admission::kPatience && !job_->admitted() &&
             request_bytes_ > admission::kUnreadCallBytes &&
             server_.resources.memory.is_stalled(Stage::kUnary)) {
    job_->Fail(NoMemory());
  }
}

void JobCall::Abandon(const Status& why) {
  if (job_) {
    job_->Fail(why);
  } else if (!why.ok()) {
    ReportError(why, /*is_item=*/true);  // Refused unread, but an item all the same.
  }
  job_.reset();
  UnaryCall::Abandon(why);
}

namespace {

class ResizeCall final : public JobCall {
 public:
  using JobCall::JobCall;

 private:
  std::shared_ptr<job::Job> StartJob(const Slices& message,
                                     std::unique_ptr<admission::Reservation> reservation) override {
    std::shared_ptr<job::Job> job = NewJob("", std::move(reservation), time_unread());
    v1::ResizeRequest request;
    StatusOr<Slices> data =
        ParseExcept(v1::ResizeRequest::kDataFieldNumber, message, request, server_.max_item_bytes);
    if (data.ok()) {
      job::Spec spec{.item = std::move(*request.mutable_item()),
                     .max_reply_bytes = server_.options.max_message_bytes};
      spec.inputs.push_back(ToPieces(*std::move(data)));
      job->Start(std::move(spec));
    } else {
      job->Fail(data.status());
    }
    return job;
  }

  grpc::ByteBuffer BuildReply(const job::Job& job) override {
    const std::shared_ptr<Outputs>& outputs = job.outputs().front();
    v1::ResizeResponse head;
    *head.mutable_result() = std::move(outputs->result);
    *head.mutable_timings() = pipeline::ToProto(outputs->timings);
    MessageBuilder reply(head);
    for (const Buffer& data : outputs->data) {
      reply.Add(v1::ResizeResponse::kDataFieldNumber, {Borrow(data.chars(), outputs)});
    }
    return reply.Build();
  }
};

class QueryCall final : public UnaryCall {
 public:
  QueryCall(ServerState& server, Query query) : UnaryCall(server), query_(query) {}

 private:
  // What the task uses, which may outlast the call.
  struct Task {
    job::WaitGroup::Token token;
    std::unique_ptr<admission::Reservation> reservation;
    Slices request;
    std::optional<StatusOr<grpc::ByteBuffer>> reply;
  };

  void Start(Slices request, std::unique_ptr<admission::Reservation> reservation) override {
    const int64_t size = TotalSize(request);
    reservation->Hold(Stage::kUnary, 2 * size);  // The document is copied into one piece.
    task_ = std::make_shared<Task>(
        Task{server_.resources.users.NewToken(), std::move(reservation), std::move(request)});
    auto run = [&resources = server_.resources, query = query_, task = task_, size,
                send = Event([this] { Send(); })](admission::Scheduler::Where /*where*/) mutable {
      const job::Heap::Growth growth(resources.heap, size);
      task->reply = pipeline::Guarded([&] { return query(resources.runner, task->request); });
      task->request.clear();
      send();
    };
    ticket_ = server_.resources.scheduler.Submit(caller().client, job::EstimateTimeToScan(size),
                                                 std::move(run));
  }

  // A reply can be far larger than its request, and stays in memory until the client takes it.
  void Send() {
    const StatusOr<grpc::ByteBuffer> reply = *std::move(task_->reply);
    task_->reservation->Shrink(0);
    if (!reply.ok()) return End(reply.status());
    const auto size = static_cast<int64_t>(reply->Length());
    if (size > admission::kUnreadCallBytes && !task_->reservation->TryRequest(Stage::kJob, size)) {
      return End(NoMemory());
    }
    Reply(*reply);
  }

  void Abandon(const Status& why) override {
    server_.resources.scheduler.Withdraw(ticket_);
    task_.reset();
    if (!why.ok()) ReportError(why, /*is_item=*/false);
    UnaryCall::Abandon(why);
  }

  const Query query_;
  std::shared_ptr<Task> task_;
  admission::Ticket ticket_;
};

class ConstantCall final : public Call {
 public:
  ConstantCall(ServerState& server, const grpc::ByteBuffer& reply,
               const grpc::ByteBuffer& last_reply)
      : Call(server), reply_(reply), last_reply_(last_reply) {}

 private:
  // Some clients fail a call that ends while they write. So the request, although unused, is read
  // if there is memory for it, and otherwise gets a moment to be sent.
  void Advance() override {
    if (message_ || input_closed_ || draining()) return Reply();
    if (!reading()) TryReserveAndRead(Stage::kUnary, server_.whole_message_bytes);
  }

  void OnTick() override {
    constexpr auto kMoment = std::chrono::milliseconds(100);
    if (idle_time() > kMoment) Reply();
  }

  void Reply() { EndWith(draining() ? last_reply_ : reply_); }

  const grpc::ByteBuffer& reply_;
  const grpc::ByteBuffer& last_reply_;
};

}  // namespace

std::shared_ptr<Call> NewResizeCall(ServerState& server) {
  return std::make_shared<ResizeCall>(server);
}

std::shared_ptr<Call> NewQueryCall(ServerState& server, Query query) {
  return std::make_shared<QueryCall>(server, query);
}

std::shared_ptr<Call> NewConstantCall(ServerState& server, const grpc::ByteBuffer& reply,
                                      const grpc::ByteBuffer& last_reply) {
  return std::make_shared<ConstantCall>(server, reply, last_reply);
}

}  // namespace halfpixel::rpc
