#include "server/rpc/call.h"

#include <google/protobuf/util/time_util.h>
#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <string>
#include <utility>

#include "core/base/errors.h"
#include "server/rpc/traceparent.h"

namespace halfpixel::rpc {
namespace {

// First chunks may take this part of the budget, but a small budget still gets a few.
constexpr int64_t kFirstChunkShare = 4;
constexpr int64_t kFewestFirstChunks = 16;
constexpr int64_t kQuietStreamsPerSeat = 2;

int64_t SeatsWithin(int64_t budget_bytes) {
  return std::max(budget_bytes / kFirstChunkShare / int64_t{kChunkBytes}, kFewestFirstChunks);
}

}  // namespace

// A status travels as metadata, which clients cap at 8 KiB, and escaping can triple its length.
grpc::Status ToGrpc(const Status& status, grpc::CallbackServerContext& context) {
  constexpr size_t kMaxMessageBytes = 2000;
  if (!status.ok()) context.AddTrailingMetadata(kReasonKey, status.reason());
  std::string message = status.message();
  if (message.size() > kMaxMessageBytes) {
    int32_t cut = kMaxMessageBytes;
    U8_SET_CP_START(reinterpret_cast<const uint8_t*>(message.data()), 0, cut);
    message.replace(cut, std::string::npos, "...");
  }
  return {static_cast<grpc::StatusCode>(status.code()), message};
}

// gRPC gives all the peers of a Unix socket one name, but each its own authentication context.
uintptr_t ConnectionOf(grpc::CallbackServerContext& context) {
  grpc_auth_context* const authentication = grpc_call_auth_context(context.c_call());
  const auto address = reinterpret_cast<uintptr_t>(authentication);
  grpc_auth_context_release(authentication);
  return address;
}

job::Caller Identify(grpc::CallbackServerContext& context) {
  job::Caller caller{.client = ConnectionOf(context), .peer = context.peer()};
  const auto& metadata = context.client_metadata();
  if (const auto found = metadata.find("traceparent"); found != metadata.end()) {
    caller.traceparent = ValidTraceparent({found->second.data(), found->second.size()});
  }
  return caller;
}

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

Backend::Backend(const ServerOptions& options, pipeline::Runner& runner)
    : options(options),
      workshop(runner),
      max_items_in_flight(2 * runner.executor().threads() + 4),
      max_item_bytes(MaxItemBytes(runner.limits().max_boxes)),
      intake(workshop.memory,
             {max_items_in_flight, options.max_queued_calls, options.max_message_bytes}),
      open_streams(options.max_streams),
      first_chunks(SeatsWithin(workshop.memory.capacity())),
      quiet_streams(kQuietStreamsPerSeat * SeatsWithin(workshop.memory.capacity())) {}

Status Overloaded(const char* why) {
  return {StatusCode::kUnavailable, "OVERLOADED", Concat("the server is overloaded: ", why)};
}

Status MoveOn(const char* why) {
  return {StatusCode::kUnavailable, kMoveOn,
          Concat(why, "; call again and resend what is unanswered")};
}

pipeline::Pieces ToPieces(Slices slices) {
  // Before taking views: a short slice holds its bytes within itself.
  const auto owner = std::make_shared<const Slices>(std::move(slices));
  pipeline::Pieces pieces{.owners = {owner}};
  pieces.views.reserve(owner->size());
  for (const grpc::Slice& slice : *owner) pieces.views.push_back(AsChars(slice));
  return pieces;
}

Call::Call(Backend& backend, grpc::CallbackServerContext& context)
    : backend_(backend), context_(context), core_call_(context.c_call()) {
  grpc_call_ref(core_call_);
}

void Call::Begin() {
  const std::shared_ptr<Call> self = shared_from_this();
  job_context_ = std::make_shared<const job::Job::Context>(
      job::Job::Context{backend_.workshop, Identify(context_), strand_, Event([] {})});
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
  WatchPace();
  last_status_ = ToGrpc(status, context_);
  FinishIfDelivered();
}

void Call::EndWith(const grpc::ByteBuffer& reply) {
  ended_ = true;
  writing_ = true;
  last_transfer_ = Clock::now();
  outgoing_ = reply;
  if (!draining_) return StartWriteAndFinish(&outgoing_, {}, grpc::Status::OK);
  last_status_ = grpc::Status::OK;
  StartWrite(&outgoing_);
}

void Call::Refuse(const Status& error) {
  ReportError(error, /*is_item=*/false);
  End(error);
}

// A stopping gRPC closes a socket as its last call ends. Anything that the client then sends resets
// the connection, and the answers that it has not yet read are lost. So they get a head start.
void Call::FinishIfDelivered() {
  constexpr auto kHeadStart = std::chrono::milliseconds(200);
  if (!last_status_ || (draining_ && (writing_ || Clock::now() < last_write_ + kHeadStart))) return;
  const grpc::Status status = *last_status_;
  last_status_.reset();
  Finish(status);
}

std::function<void()> Call::Event(std::function<void()> event) {
  return [strand = strand_, weak = weak_from_this(), event = std::move(event)] {
    strand->Post([weak, event] {
      const std::shared_ptr<Call> call = weak.lock();
      if (!call || call->ended_) return;
      event();
      // A cancelled call ends when its write does, which may yet be with success.
      if (!call->ended_ && call->cancelled_ && !call->writing_) call->EndCancelled();
      if (!call->ended_ && !call->cancelled_) call->Advance();
      call->WatchPace();
    });
  };
}

std::shared_ptr<job::Job> Call::NewJob(std::string id, Clock::duration waited) {
  return std::make_shared<job::Job>(job_context_, std::move(id), waited);
}

void Call::ReportError(const Status& error, bool is_item) const {
  backend_.workshop.report({.caller = caller(), .status = error, .is_item = is_item});
}

void Call::OnReadDone(bool ok) {
  Post([this, ok] {
    reading_ = false;
    last_transfer_ = Clock::now();
    if (ok) {
      pace_.Count(static_cast<int64_t>(incoming_.Length()), last_transfer_);
      message_ = TakeSlices(incoming_);
    } else if (context_.IsCancelled()) {
      cancelled_ = true;
    } else {
      input_closed_ = true;
    }
  });
}

void Call::OnWriteDone(bool ok) {
  strand_->Post([self = shared_from_this(), ok] {  // Even once ended.
    if (ok) self->last_write_ = Clock::now();
    if (self->ended_) self->writing_ = false;
  });
  Post([this, ok] {
    writing_ = false;
    last_transfer_ = Clock::now();
    pace_.Count(static_cast<int64_t>(outgoing_.Length()), last_transfer_);
    outgoing_.Clear();
    if (!ok) cancelled_ = true;
  });
}

void Call::OnCancel() {
  Post([this] { cancelled_ = true; });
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
  strand_->Post([self = shared_from_this()] {  // Even once ended.
    self->CutIfStalled();
    self->FinishIfDelivered();
  });
  Post([this] { OnTick(); });
}

void Call::WatchPace() { pace_.SetWaiting(writing_ || (!ended_ && AwaitsData()), Clock::now()); }

// A slow client does no harm until others need its memory, and gets more time until then.
void Call::CutIfStalled() {
  if (done_ || cut_ || (ended_ && !writing_)) return;
  const ServerOptions& options = backend_.options;
  const Clock::duration lag = pace_.Lag(static_cast<int64_t>(outgoing_.Length()), Clock::now());
  const bool in_the_way =
      lag > options.stall_timeout &&
      (backend_.workshop.memory.stats().waiting > ItemsAwaitingMemory() || KeepsOthersFromASeat());
  if (!in_the_way && lag <= options.stream_idle_timeout) return;

  cut_ = true;
  const Status why(StatusCode::kUnavailable, "STALLED",
                   Concat("the client is too slow to ", writing_ ? "read its answers" : "send",
                          in_the_way ? " (--stall-timeout)" : " (--stream-idle-timeout)"));
  ReportError(why, /*is_item=*/false);
  if (!writing_) return End(why);
  // A status would wait behind the unread reply, so only cancelling frees that reply's memory.
  grpc_call_cancel_with_status(core_call_, GRPC_STATUS_UNAVAILABLE, why.message().c_str(), nullptr);
}

void Call::EndCancelled() {
  if (std::chrono::system_clock::now() >= context_.deadline()) {
    return End({StatusCode::kDeadlineExceeded, "TIMEOUT", "the call's deadline passed"});
  }
  End({StatusCode::kCancelled, "CANCELLED", "the call was cancelled"});
}

}  // namespace halfpixel::rpc
