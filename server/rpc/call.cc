#include "server/rpc/call.h"

#include <grpc/grpc.h>

#include <string>
#include <utility>

#include "core/base/errors.h"

namespace halfpixel::rpc {
namespace {

// A status travels as metadata, which clients cap at 8 KiB, and escaping can triple its length.
grpc::Status ToGrpc(const Status& status) {
  constexpr size_t kMaxMessageBytes = 2000;
  std::string message = status.message();
  if (message.size() > kMaxMessageBytes) {
    size_t cut = kMaxMessageBytes;
    while (cut > 0 && (message[cut] & 0xC0) == 0x80) --cut;  // Not inside a UTF-8 character.
    message.replace(cut, std::string::npos, "...");
  }
  return {static_cast<grpc::StatusCode>(status.code()), message};
}

}  // namespace

void CallSet::Tick() {
  for (const std::shared_ptr<Call>& call : Snapshot()) call->Tick();
}

void CallSet::Drain() {
  {
    const std::lock_guard lock(mutex_);
    draining_ = true;
  }
  for (const std::shared_ptr<Call>& call : Snapshot()) {
    call->Post([&call = *call] { call.draining_ = true; });
  }
}

int64_t CallSet::size() const {
  const std::lock_guard lock(mutex_);
  return std::ssize(calls_);
}

bool CallSet::Add(const std::shared_ptr<Call>& call) {
  const std::lock_guard lock(mutex_);
  calls_.emplace(call.get(), call);
  return draining_;
}

void CallSet::Remove(Call* call) {
  const std::lock_guard lock(mutex_);
  calls_.erase(call);
}

std::vector<std::shared_ptr<Call>> CallSet::Snapshot() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Call>> calls;
  calls.reserve(calls_.size());
  for (const auto& entry : calls_) calls.push_back(entry.second);
  return calls;
}

Backend::Backend(const ServerOptions& options, job::Runner& runner)
    : options(options),
      workshop(runner),
      max_items_in_flight(2 * runner.executor().threads() + 4),
      turns(max_items_in_flight) {}

Status MoveOn(const char* why) {
  return {StatusCode::kUnavailable, kMoveOn,
          Concat(why, "; call again and resend what is unanswered")};
}

Call::Call(Backend& backend, grpc::CallbackServerContext& context)
    : backend_(backend), context_(context), core_call_(context.c_call()) {
  grpc_call_ref(core_call_);
}

void Call::Begin() {
  const std::shared_ptr<Call> self = shared_from_this();
  Post([this, self] { draining_ = backend_.calls.Add(self); });
}

void Call::Read() {
  reading_ = true;
  StartRead(&incoming_);
}

void Call::Write(const grpc::ByteBuffer& message) {
  writing_ = true;
  last_transfer_ = Clock::now();
  outgoing_ = message;
  StartWrite(&outgoing_);
}

void Call::End(const Status& status) {
  ended_ = true;
  message_.reset();
  Abandon(status);
  if (!status.ok()) context_.AddTrailingMetadata(kReasonKey, status.reason());
  Finish(ToGrpc(status));
}

void Call::EndWith(const grpc::ByteBuffer& reply) {
  ended_ = true;
  writing_ = true;
  last_transfer_ = Clock::now();
  outgoing_ = reply;
  StartWriteAndFinish(&outgoing_, {}, grpc::Status::OK);
}

std::function<void()> Call::Event(std::function<void()> event) {
  return [strand = strand_, weak = weak_from_this(), event = std::move(event)] {
    strand->Post([weak, event] {
      const std::shared_ptr<Call> call = weak.lock();
      if (!call || call->ended_) return;
      event();
      if (!call->ended_) call->Advance();
    });
  };
}

std::shared_ptr<job::Job> Call::NewJob() {
  return std::make_shared<job::Job>(backend_.workshop, strand_, Event([] {}));
}

void Call::OnReadDone(bool ok) {
  Post([this, ok] {
    reading_ = false;
    last_transfer_ = Clock::now();
    if (ok) {
      message_ = TakeSlices(incoming_);
    } else if (context_.IsCancelled()) {
      EndCancelled();
    } else {
      input_closed_ = true;
    }
  });
}

void Call::OnWriteDone(bool ok) {
  Post([this, ok] {
    writing_ = false;
    last_transfer_ = Clock::now();
    outgoing_.Clear();
    if (!ok) EndCancelled();
  });
}

void Call::OnCancel() {
  Post([this] {
    if (!writing_) EndCancelled();  // Otherwise the write is about to fail.
  });
}

void Call::OnDone() {
  strand_->Post([self = shared_from_this()] {
    self->done_ = true;
    self->Abandon({});
    self->incoming_.Clear();
    self->outgoing_.Clear();
    grpc_call_unref(self->core_call_);
    self->backend_.calls.Remove(self.get());
  });
}

void Call::Tick() {
  strand_->Post([self = shared_from_this()] {
    // A status would wait behind the unread reply, so only cancelling frees that reply's memory.
    if (!self->done_ && self->writing_ &&
        self->quiet_time() > self->backend_.options.stream_idle_timeout) {
      grpc_call_cancel_with_status(self->core_call_, GRPC_STATUS_CANCELLED,
                                   "the client stopped reading", nullptr);
    }
  });
  Post([this] { OnTick(); });
}

void Call::EndCancelled() {
  if (std::chrono::system_clock::now() >= context_.deadline()) {
    return End({StatusCode::kDeadlineExceeded, "TIMEOUT", "the call's deadline passed"});
  }
  End({StatusCode::kCancelled, "CANCELLED", "the call was cancelled"});
}

}  // namespace halfpixel::rpc
