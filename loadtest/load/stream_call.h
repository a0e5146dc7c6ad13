#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "client/cpp/retry.h"
#include "loadtest/load/call.h"

namespace halfpixel::load {

// One ResizeStream call. When it ends, the items that it leaves unanswered fail with its status.
class StreamCall {
 public:
  // Sends `first_item` as soon as the call is open.
  StreamCall(Session& session, int64_t turn, int64_t first_item)
      : session_(session),
        call_(session.Stub(turn).PrepareCall(&context_, rpc::kResizeStreamMethod, &session.queue)) {
    Begin(first_item);
    call_->StartCall(&on_start_);
  }

  bool CanSend() const { return !writing_ && !closed_; }
  int64_t unanswered() const { return std::ssize(unanswered_); }

  // Only then may it be destroyed.
  bool ended() const { return ended_; }

  // Requires CanSend.
  void Send(int64_t item) {
    Begin(item);
    WriteChunk();
  }

  // Tells the server that no more items come. Requires CanSend.
  void Close() {
    writing_ = closed_ = true;
    call_->WritesDone(&on_write_);
  }

  void Cancel() { context_.TryCancel(); }

 private:
  void Begin(int64_t item) {
    sending_ = item;
    offset_ = 0;
    unanswered_.emplace(std::to_string(item), item);
  }

  void WriteChunk() {
    const Request& request = session_.SampleOf(*sending_).request;
    v1::ResizeStreamRequest head;
    if (offset_ == 0) {
      head.mutable_start()->set_id(std::to_string(*sending_));
      *head.mutable_start()->mutable_item() = request.item;
      head.mutable_start()->set_total_bytes(std::ssize(request.data));
    }
    const auto chunk = std::string_view(request.data).substr(offset_, rpc::kChunkBytes);
    offset_ += chunk.size();
    if (offset_ == request.data.size()) sending_.reset();
    rpc::MessageBuilder message(head);
    message.Add(v1::ResizeStreamRequest::kDataFieldNumber, {InPlace(chunk)});
    writing_ = true;
    call_->Write(message.Build(), &on_write_);
  }

  void OnStart(bool ok) {
    reading_ = ok;
    if (ok) call_->Read(&incoming_, &on_read_);
    OnWrite(ok);
  }

  void OnWrite(bool ok) {
    writing_ = false;
    if (!ok) closed_ = true;
    if (sending_ && !closed_) WriteChunk();
    FinishIfIdle();
  }

  void OnRead(bool ok) {
    if (ok) {
      const rpc::Slices message = rpc::TakeSlices(incoming_);
      call_->Read(&incoming_, &on_read_);
      return TakeMessage(message);
    }
    reading_ = false;
    closed_ = true;
    FinishIfIdle();
  }

  void FinishIfIdle() {
    if (!reading_ && !writing_) call_->Finish(&status_, &on_finish_);
  }

  void OnFinish() {
    Status status = client::FromGrpc(status_, context_);
    if (status.ok()) status = {StatusCode::kDataLoss, "NO_ANSWER", "the stream ended without it"};
    for (const auto& entry : unanswered_) session_.ledger.Fail(entry.second, status);
    ended_ = true;
  }

  void TakeMessage(const rpc::Slices& message) {
    const auto split = rpc::Split(message, v1::ResizeStreamResponse::kDataFieldNumber);
    v1::ResizeStreamResponse head;
    if (!split.ok() || !head.ParseFromString(rpc::Flatten(split->rest))) {
      return session_.ledger.CountError(Unreadable());
    }
    const auto found = unanswered_.find(head.id());
    if (found == unanswered_.end()) {
      if (!head.last()) return;
      return session_.ledger.CountError({StatusCode::kDataLoss, "STRAY_ANSWER",
                                         Concat('"', head.id(), "\" is not an unanswered item")});
    }
    const int64_t item = found->second;
    if (head.has_error()) {
      const v1::Error& error = head.error();
      const auto code = error.code() ? static_cast<StatusCode>(error.code()) : StatusCode::kUnknown;
      session_.ledger.Fail(item, {code, error.reason(), error.message()});
    } else {
      if (!check_ || head.has_result()) BeginAnswer(session_.SampleOf(item), head.result());
      check_->Compare(split->field);
      if (!head.last()) return;
      session_.Settle(item, *check_);
    }
    check_.reset();
    unanswered_.erase(found);
    if (sending_ == item) sending_.reset();  // Refused early, so the rest is not needed.
  }

  void BeginAnswer(const Sample& sample, const v1::Result& result) {
    rpc::Slices wanted;
    if (sample.expected) {
      for (const std::string& output : sample.expected->data) wanted.push_back(InPlace(output));
    }
    check_.emplace(sample, result, std::move(wanted));
  }

  Session& session_;
  Handler on_start_ = [this](bool ok) { OnStart(ok); };
  Handler on_write_ = [this](bool ok) { OnWrite(ok); };
  Handler on_read_ = [this](bool ok) { OnRead(ok); };
  Handler on_finish_ = [this](bool /*ok*/) { OnFinish(); };
  grpc::ClientContext context_;
  const std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call_;
  grpc::ByteBuffer incoming_;
  grpc::Status status_;

  std::map<std::string, int64_t> unanswered_;  // By id.
  std::optional<int64_t> sending_;             // An item with bytes still to write, from `offset_`.
  size_t offset_ = 0;
  std::optional<AnswerCheck> check_;  // Of the answer that is arriving.
  bool writing_ = true;               // Starting counts as a write.
  bool reading_ = false;
  bool closed_ = false;  // To further writes.
  bool ended_ = false;
};

}  // namespace halfpixel::load
