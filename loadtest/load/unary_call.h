#pragma once

#include <chrono>
#include <memory>

#include "client/cpp/retry.h"
#include "loadtest/load/call.h"

namespace halfpixel::load {

// One attempt at one item.
class UnaryCall {
 public:
  // `on_end` may destroy the call.
  UnaryCall(Session& session, int64_t item, int64_t turn, std::function<void(UnaryCall*)> on_end)
      : session_(session), item_(item), sample_(session.SampleOf(item)) {
    on_finish_ = [this, on_end = std::move(on_end)](bool /*ok*/) {
      if (const Status status = TakeAnswer(); !status.ok()) session_.ledger.Fail(item_, status);
      on_end(this);
    };
    v1::ResizeRequest head;
    *head.mutable_item() = sample_.request.item;
    rpc::MessageBuilder request(head);
    request.Add(v1::ResizeRequest::kDataFieldNumber, {InPlace(sample_.request.data)});
    context_.set_deadline(std::chrono::system_clock::now() +
                          (session.ledger.Deadline(item) - Clock::now()));
    call_ = session.Stub(turn).PrepareUnaryCall(&context_, rpc::kResizeMethod, request.Build(),
                                                &session.queue);
    call_->StartCall();
    call_->Finish(&reply_, &status_, &on_finish_);
  }

 private:
  Status TakeAnswer() {
    if (status_.error_code() == grpc::StatusCode::DEADLINE_EXCEEDED) {
      return {StatusCode::kDeadlineExceeded, "TIMEOUT", status_.error_message()};
    }
    HP_RETURN_IF_ERROR(client::FromGrpc(status_, context_));
    const auto split = rpc::Split(rpc::TakeSlices(reply_), v1::ResizeResponse::kResultFieldNumber);
    v1::Result result;
    if (!split.ok() || !result.ParseFromString(rpc::Flatten(split->field))) return Unreadable();
    HP_ASSIGN_OR_RETURN(const rpc::SplitMessage timings,
                        rpc::Split(split->rest, v1::ResizeResponse::kTimingsFieldNumber));
    AnswerCheck check(sample_, result, ExpectedFields());
    check.CompareWhole(timings.rest);
    session_.Settle(item_, check);
    return {};
  }

  // The reply as it is on the wire, without its result and timings.
  rpc::Slices ExpectedFields() const {
    if (!sample_.expected) return {};
    rpc::MessageBuilder fields(v1::ResizeResponse::default_instance());
    for (const std::string& output : sample_.expected->data) {
      fields.Add(v1::ResizeResponse::kDataFieldNumber, {InPlace(output)});
    }
    grpc::ByteBuffer message = fields.Build();
    return rpc::TakeSlices(message);
  }

  Session& session_;
  const int64_t item_;
  const Sample& sample_;
  Handler on_finish_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncResponseReader> call_;
  grpc::ByteBuffer reply_;
  grpc::Status status_;
};

}  // namespace halfpixel::load
