#include "server/rpc/call.h"

#include <string>
#include <utility>

#include "core/base/errors.h"
#include "server/admission/policy.h"

namespace halfpixel::rpc {

using admission::Stage;

Status MoveOn(const char* why) {
  return {StatusCode::kUnavailable, kMoveOn,
          Concat(why, "; call again and resend what is unanswered")};
}

Status NoMemory() {
  return job::Overloaded(
      "other requests hold the memory that this one needs (--memory-budget); retry after a pause");
}

pipeline::Pieces ToPieces(Slices slices) {
  // Before taking views: a short slice holds its bytes within itself.
  const auto owner = std::make_shared<const Slices>(std::move(slices));
  pipeline::Pieces pieces{.owners = {owner}};
  pieces.views.reserve(owner->size());
  for (const grpc::Slice& slice : *owner) pieces.views.push_back(AsChars(slice));
  return pieces;
}

void Call::Begin(std::unique_ptr<Transport> transport, job::Caller caller) {
  transport_ = std::move(transport);
  job_context_ = std::make_shared<const job::Job::Context>(
      job::Job::Context{server_.resources, std::move(caller), strand_, Event([] {})});
  Post([this, self = shared_from_this()] { draining_ = server_.calls.Add(self); });
}

void Call::OnRead(std::optional<Slices> message) {
  Post([this, message = std::make_shared<std::optional<Slices>>(std::move(message))] {
    reading_ = false;
    last_activity_ = now();
    message_ = std::exchange(*message, std::nullopt);
    input_closed_ = !message_;
    if (input_closed_) return reservation_.reset();
    last_message_bytes_ = TotalSize(*message_);
    lag_.Count(last_message_bytes_, last_activity_);
  });
}

void Call::OnWritten(bool ok) {
  PostEvenIfEnded([this, ok] {
    writing_ = false;
    last_activity_ = now();
    lag_.Count(std::exchange(bytes_being_written_, 0), last_activity_);
    if (ok) last_write_ = last_activity_;
    cancelled_ |= !ok;
    Post([] {});
  });
}

void Call::OnCancelled() {
  Post([this] { cancelled_ = true; });
}

void Call::OnDone() {
  PostEvenIfEnded([this] {
    done_ = true;
    Abandon({});
    server_.calls.Remove(this);
  });
}

void Call::Tick() {
  PostEvenIfEnded([this] {
    CutIfStalled();
    FinishIfDelivered();
  });
  Post([this] {
    ReleaseIfOverdue();
    OnTick();
  });
}

void Call::ShedRead(bool is_severe, std::function<bool()> is_chosen) {
  Post([this, is_severe, is_chosen = std::move(is_chosen)] {
    const bool sends_chunks = last_message_bytes_ > 0 && last_message_bytes_ <= kChunkMessageBytes;
    if (!reading_ || cut_ || (sends_chunks && !is_severe)) return;
    if (reservation().bytes() >= server_.whole_message_bytes || !is_chosen()) return;
    Cut(job::Overloaded("messages being received have filled its memory (--memory-budget)"));
  });
}

void Call::Drain() {
  Post([this] { draining_ = true; });
}

void Call::Read() {
  reading_ = true;
  read_since_ = last_activity_ = now();
  transport_->Read();
}

bool Call::ReserveAndRead(Stage stage, int64_t bytes) {
  TryReserveAndRead(stage, bytes);
  if (reading_) return true;
  queue_permit_ = server_.unread_calls.TryAcquire(caller().client);
  if (!queue_permit_) return false;
  reservation().Hold(Stage::kUnread, admission::kUnreadCallBytes);
  const auto read = Event([this] {
    queue_permit_.reset();
    Read();
  });
  const auto refuse = Event([this] { Cut(NoMemory()); });
  reservation().Request(stage, bytes,
                        [read, refuse](bool granted) { granted ? read() : refuse(); });
  return true;
}

void Call::TryReserveAndRead(Stage stage, int64_t bytes) {
  if (reservation().TryRequest(stage, bytes)) Read();
}

bool Call::ReadIsInTheWay() const {
  return reading_ && reservation_ && reservation_->bytes() > 0 &&
         now() - read_since_ > admission::kPatience &&
         idle_time() > server_.options.stall_timeout &&
         server_.resources.memory.is_stalled(reservation_->stage());
}

std::unique_ptr<admission::Reservation> Call::TakeReservation(Stage stage, int64_t bytes) {
  if (!reservation().TryHold(stage, bytes)) reservation_.reset();
  return std::move(reservation_);
}

void Call::Write(const grpc::ByteBuffer& message) {
  writing_ = true;
  last_activity_ = now();
  bytes_being_written_ = static_cast<int64_t>(message.Length());
  transport_->Write(message);
}

void Call::End(const Status& status) {
  ended_ = true;
  message_.reset();
  reservation_.reset();
  queue_permit_.reset();
  Abandon(status);
  UpdateLag();
  last_status_ = status;
  FinishIfDelivered();
}

void Call::EndWith(const grpc::ByteBuffer& reply) {
  ended_ = true;
  message_.reset();
  reservation_.reset();
  if (draining_) {
    last_status_ = Status();
    return Write(reply);
  }
  writing_ = true;
  bytes_being_written_ = static_cast<int64_t>(reply.Length());
  transport_->WriteAndFinish(reply);
}

void Call::Refuse(const Status& error) {
  ReportError(error, /*is_item=*/false);
  End(error);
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
      call->UpdateLag();
    });
  };
}

std::shared_ptr<job::Job> Call::NewJob(std::string id,
                                       std::unique_ptr<admission::Reservation> reservation,
                                       Clock::duration waited) {
  return std::make_shared<job::Job>(job_context_, std::move(id), std::move(reservation), waited);
}

void Call::ReportError(const Status& error, bool is_item) const {
  server_.resources.report({.caller = caller(), .status = error, .is_item = is_item});
}

void Call::PostEvenIfEnded(std::function<void()> event) {
  strand_->Post([self = shared_from_this(), event = std::move(event)] { event(); });
}

admission::Reservation& Call::reservation() {
  if (!reservation_) {
    reservation_ =
        std::make_unique<admission::Reservation>(server_.resources.memory, caller().client);
  }
  return *reservation_;
}

bool Call::OthersAwaitMemory() const {
  return server_.resources.memory.stats().waiting > JobsAwaitingMemory() + (queued() ? 1 : 0);
}

// An idle stream, or a request on a slow link, seldom needs what was reserved for it. Should it
// fill memory after all, ShedRead ends it.
void Call::ReleaseIfOverdue() {
  if (reading_ && server_.memory_is_plentiful && now() - read_since_ > admission::kPatience) {
    reservation_.reset();
  }
}

void Call::UpdateLag() { lag_.SetWaiting(writing_ || (!ended_ && AwaitsData()), now()); }

// A slow client does no harm until others need its memory, and gets more time until then.
void Call::CutIfStalled() {
  if (done_ || cut_ || (ended_ && !writing_)) return;
  const Clock::duration lag = lag_.Lag(bytes_being_written_, now());
  const bool in_the_way = lag > server_.options.stall_timeout && OthersAwaitMemory();
  if (!in_the_way && lag <= server_.options.stream_idle_timeout) return;
  Cut({StatusCode::kUnavailable, "STALLED",
       Concat("the client is too slow to ", writing_ ? "read its answers" : "send",
              in_the_way ? " (--stall-timeout)" : " (--stream-idle-timeout)")});
}

// A status would wait behind an unread reply, so only cancelling frees that reply's memory.
void Call::Cut(const Status& why) {
  cut_ = true;
  ReportError(why, /*is_item=*/false);
  writing_ ? transport_->Cancel(why) : End(why);
}

void Call::EndCancelled() {
  End(transport_->deadline_has_passed()
          ? Status(StatusCode::kDeadlineExceeded, "TIMEOUT", "the call's deadline passed")
          : Status(StatusCode::kCancelled, "CANCELLED", "the call was cancelled"));
}

// A stopping gRPC closes a socket as its last call ends. Anything that the client then sends resets
// the connection, and the answers that it has not yet read are lost. So they get a head start.
void Call::FinishIfDelivered() {
  constexpr auto kHeadStart = std::chrono::milliseconds(200);
  if (!last_status_ || (draining_ && (writing_ || now() < last_write_ + kHeadStart))) return;
  const Status status = *std::exchange(last_status_, std::nullopt);
  transport_->Finish(status);
}

}  // namespace halfpixel::rpc
