#include "server/rpc/unary_call.h"

#include <utility>

#include "core/base/errors.h"

namespace halfpixel::rpc {
namespace {

// A client that is slower than this to send its request stops keeping others from being read.
constexpr auto kLongestReadInTurn = std::chrono::seconds(1);

Status Overloaded(const char* why) {
  return {StatusCode::kUnavailable, "OVERLOADED", Concat("the server is overloaded: ", why)};
}

// Waits, unread, for a turn, and keeps that until the reply is ready.
class QueuedCall : public Call {
 public:
  using Call::Call;

 protected:
  // Called after each event from the time that `message_` holds the request.
  virtual void Serve() = 0;

  void Reply(const grpc::ByteBuffer& reply) {
    turn_.reset();
    EndWith(reply);
  }

  void Abandon(const Status& /*why*/) override { turn_.reset(); }

 private:
  enum class Stage { kNew, kQueued, kReading, kServing };

  void Advance() final {
    if (message_) stage_ = Stage::kServing;
    if (stage_ == Stage::kServing) return Serve();
    if (draining()) return End(MoveOn("the server is stopping"));
    if (input_closed_) {
      return End({StatusCode::kInvalidArgument, "MALFORMED_REQUEST", "the call has no message"});
    }
    if (stage_ == Stage::kNew) Enqueue();
  }

  void Enqueue() {
    const job::Admission::Stats turns = backend_.turns.stats();
    if (turns.held + turns.waiting >=
        int64_t{backend_.max_items_in_flight} + backend_.options.max_queued_calls) {
      return End(Overloaded("its queue is full (--max-queued-calls)"));
    }
    Enter(Stage::kQueued);
    turn_.emplace(backend_.turns);
    turn_->Request(1, Event([this] {
                     Enter(Stage::kReading);
                     Read();
                   }));
  }

  void OnTick() final {
    const Clock::duration waited = Clock::now() - since_;
    if (stage_ == Stage::kReading && waited > kLongestReadInTurn) turn_.reset();
    if (waited < backend_.options.job.limits.item_timeout) return;
    if (stage_ == Stage::kQueued) {
      End(Overloaded("the call waited longer than --item-timeout"));
    } else if (stage_ == Stage::kReading) {
      End({StatusCode::kDeadlineExceeded, "TIMEOUT",
           "timeout: the request did not arrive within --item-timeout"});
    }
  }

  void Enter(Stage stage) {
    stage_ = stage;
    since_ = Clock::now();
  }

  Stage stage_ = Stage::kNew;
  Clock::time_point since_;
  std::optional<job::Admission::Claim> turn_;
};

class ResizeCall final : public QueuedCall {
 public:
  using QueuedCall::QueuedCall;

 private:
  void Serve() override {
    if (!job_) StartJob();
    if (job_->awaits_admission()) {
      if (Clock::now() - read_at_ < backend_.options.job.limits.item_timeout) return;
      job_->Fail(Overloaded("no memory came free within --item-timeout"));
    }
    for (const grpc::Slice& slice : std::exchange(data_, {})) job_->Append(AsChars(slice));
    if (!job_->done()) return;
    if (const Status status = job_->status(); !status.ok()) return End(status);
    Reply(BuildReply(job_->outcome()));
  }

  void StartJob() {
    job_ = NewJob();
    read_at_ = Clock::now();
    v1::ResizeRequest request;
    StatusOr<Slices> data = ParseExcept(v1::ResizeRequest::kDataFieldNumber, *message_, request);
    message_.reset();
    if (!data.ok()) return job_->Fail(data.status());
    data_ = *std::move(data);
    job_->Start({.item = std::move(*request.mutable_item()),
                 .input_bytes = TotalSize(data_),
                 .max_reply_bytes = backend_.options.max_message_bytes});
  }

  static grpc::ByteBuffer BuildReply(const std::shared_ptr<job::Outcome>& outcome) {
    v1::ResizeResponse head;
    *head.mutable_result() = std::move(outcome->result);
    MessageBuilder reply(head);
    for (const job::Buffer& data : outcome->data) {
      reply.Add(v1::ResizeResponse::kDataFieldNumber, {Borrow(data.chars(), outcome)});
    }
    return reply.Build();
  }

  void Abandon(const Status& why) override {
    QueuedCall::Abandon(why);
    if (job_) {
      job_->Fail(why);
    } else if (!why.ok() && !counted_) {
      backend_.workshop.report({.code = why.code()});  // Refused unread, but an item all the same.
    }
    counted_ = true;
    job_.reset();
    data_.clear();
  }

  std::shared_ptr<job::Job> job_;
  Slices data_;
  Clock::time_point read_at_;
  bool counted_ = false;
};

class QueryCall final : public QueuedCall {
 public:
  QueryCall(Backend& backend, grpc::CallbackServerContext& context, Query query)
      : QueuedCall(backend, context), query_(query) {}

 private:
  void Serve() override {
    if (!message_) return;
    job::Runner& runner = backend_.workshop.runner;
    auto reply = std::make_shared<std::optional<StatusOr<grpc::ByteBuffer>>>();
    auto deliver = Event([this, reply] {
      const StatusOr<grpc::ByteBuffer>& result = **reply;
      result.ok() ? Reply(*result) : End(result.status());
    });
    runner.executor().Submit([&runner, pass = backend_.workshop.NewPass(), query = query_,
                              request = *std::move(message_), reply, deliver] {
      *reply = job::Guarded([&] { return query(runner, request); });
      deliver();
    });
    message_.reset();
  }

  const Query query_;
};

class ConstantCall final : public Call {
 public:
  ConstantCall(Backend& backend, grpc::CallbackServerContext& context,
               const grpc::ByteBuffer& reply)
      : Call(backend, context), reply_(reply) {}

 private:
  // The request is read although unused: some clients fail a call that ends while they write.
  void Advance() override {
    if (message_ || input_closed_ || draining()) return EndWith(reply_);
    if (!reading()) Read();
  }

  void OnTick() override {
    if (quiet_time() > backend_.options.job.limits.item_timeout) EndWith(reply_);
  }

  void Abandon(const Status& /*why*/) override {}

  const grpc::ByteBuffer& reply_;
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
                                      const grpc::ByteBuffer& reply) {
  return std::make_shared<ConstantCall>(backend, context, reply);
}

}  // namespace halfpixel::rpc
