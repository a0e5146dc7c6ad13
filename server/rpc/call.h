// What every method's handler shares: reading within the budget, writing, and ending.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "proto/transport/parse.h"
#include "proto/transport/wire.h"
#include "server/job/job.h"
#include "server/rpc/lag.h"
#include "server/rpc/server_state.h"

namespace halfpixel::rpc {

using job::Clock;

// A chunk, with room for the item's description.
inline constexpr int64_t kChunkMessageBytes = kChunkBytes + 16 * kKiB;

Status MoveOn(const char* why);
Status NoMemory();

pipeline::Pieces ToPieces(Slices slices);

// A call's side of its connection. Each operation ends with the event of Call that it names.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual void Read() = 0;                                  // OnRead.
  virtual void Write(const grpc::ByteBuffer& message) = 0;  // OnWritten.
  virtual void Finish(const Status& status) = 0;            // OnDone.
  virtual void WriteAndFinish(const grpc::ByteBuffer& message) = 0;
  // Drops what has not been written, which Finish would wait for. OnCancelled.
  virtual void Cancel(const Status& status) = 0;

  virtual bool deadline_has_passed() const = 0;
};

// A call as a state machine. Every event updates the state on the call's strand and is followed by
// Advance, which starts whatever can now be done. Subclasses see no event once the call has ended.
class Call : public std::enable_shared_from_this<Call> {
 public:
  explicit Call(ServerState& server) : server_(server) {}
  virtual ~Call() = default;

  // Any thread may call these. From Begin to OnDone, `ServerState::calls` keeps the call alive.
  void Begin(std::unique_ptr<Transport> transport, job::Caller caller);
  void OnRead(std::optional<Slices> message);  // None if the client has sent its last.
  void OnWritten(bool ok);
  void OnCancelled();
  void OnDone();
  void Tick();
  void ShedRead(bool is_severe, std::function<bool()> is_chosen);
  void Drain();

 protected:
  virtual void Advance() = 0;
  virtual void OnTick() = 0;
  // The call is ending: stop any work, with this status.
  virtual void Abandon(const Status& /*why*/) {}
  // Whether a job holds memory for bytes that the client has yet to send.
  virtual bool AwaitsData() const { return false; }
  virtual int64_t JobsAwaitingMemory() const { return 0; }

  // Asks for the next message, which arrives in `message_`; or else `input_closed_` is set.
  void Read();
  // The same, once `bytes` are reserved for it. gRPC gives no message's size before it has buffered
  // all of it, so they are what is expected. Returns false if too many calls wait already.
  [[nodiscard]] bool ReserveAndRead(admission::Stage stage, int64_t bytes);
  // Reads only if the bytes can be reserved at once.
  void TryReserveAndRead(admission::Stage stage, int64_t bytes);
  bool queued() const { return queue_permit_ != nullptr; }  // For that reservation.
  bool reading() const { return reading_; }
  int64_t last_message_bytes() const { return last_message_bytes_; }
  // Whether a read has held its reservation for --stall-timeout, and the queue behind it is
  // stalled.
  bool ReadIsInTheWay() const;

  // A reservation for the message just read. Null if that was larger than expected and does not
  // fit.
  std::unique_ptr<admission::Reservation> TakeReservation(admission::Stage stage, int64_t bytes);

  void ReleaseReservation() { reservation_.reset(); }

  void Write(const grpc::ByteBuffer& message);
  bool writing() const { return writing_; }

  // Each ends the call. End must not be used while writing.
  void End(const Status& status);
  void EndWith(const grpc::ByteBuffer& reply);
  void Refuse(const Status& error);  // Reports the error too.

  // Makes a callback that any thread may call, which runs `event` on the strand, then Advance.
  std::function<void()> Event(std::function<void()> event);

  std::shared_ptr<job::Job> NewJob(std::string id,
                                   std::unique_ptr<admission::Reservation> reservation,
                                   Clock::duration waited = {});
  // For an error that no job reports.
  void ReportError(const Status& error, bool is_item) const;

  const job::Caller& caller() const { return job_context_->caller; }
  bool draining() const { return draining_; }
  Clock::time_point now() const { return server_.resources.now(); }
  // Since a message last went through, or a read began.
  Clock::duration idle_time() const { return now() - last_activity_; }

  ServerState& server_;
  std::optional<Slices> message_;
  bool input_closed_ = false;

 private:
  void Post(std::function<void()> event) { Event(std::move(event))(); }
  void PostEvenIfEnded(std::function<void()> event);
  admission::Reservation& reservation();
  bool OthersAwaitMemory() const;
  void ReleaseIfOverdue();
  void UpdateLag();
  void CutIfStalled();
  void Cut(const Status& why);
  void EndCancelled();
  void FinishIfDelivered();

  const job::WaitGroup::Token token_ = server_.resources.users.NewToken();
  const std::shared_ptr<job::Strand> strand_ = std::make_shared<job::Strand>();
  std::unique_ptr<Transport> transport_;
  std::shared_ptr<const job::Job::Context> job_context_;
  std::unique_ptr<admission::Reservation> reservation_;  // For the next message.
  admission::CallLimit::Permit queue_permit_;
  LagMeter lag_;
  int64_t last_message_bytes_ = 0;
  int64_t bytes_being_written_ = 0;
  Clock::time_point last_activity_ = now();
  Clock::time_point read_since_;
  Clock::time_point last_write_;
  std::optional<Status> last_status_;  // Of a call that has ended, until it is sent.

  bool reading_ = false;
  bool writing_ = false;
  bool draining_ = false;
  bool cancelled_ = false;
  bool ended_ = false;
  bool cut_ = false;
  bool done_ = false;
};

}  // namespace halfpixel::rpc
