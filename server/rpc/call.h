// What every method's handler shares: its life cycle, its strand and its way of ending.
#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/server_callback.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "proto/transport/parse.h"
#include "proto/transport/wire.h"
#include "server/job/intake.h"
#include "server/job/job.h"
#include "server/job/pace.h"
#include "server/job/seats.h"
#include "server/server.h"

namespace halfpixel::rpc {

class Call;
using job::Clock;

// The calls that are open. Thread-safe.
class CallSet {
 public:
  // Lets each call look at the time.
  void Tick();

  // Tells every call, and any that come later, that the server is stopping.
  void Drain();

  int64_t size() const;

 private:
  friend class Call;

  bool Add(const std::shared_ptr<Call>& call);  // Returns whether the server is stopping.
  void Remove(Call* call);
  std::vector<std::shared_ptr<Call>> Snapshot() const;

  mutable std::mutex mutex_;
  std::unordered_map<Call*, std::shared_ptr<Call>> calls_;
  bool draining_ = false;
};

// What all calls share. Close the workshop before destroying it.
struct Backend {
  Backend(const ServerOptions& options, pipeline::Runner& runner);

  const ServerOptions options;
  job::Workshop workshop;
  // Enough items to keep every thread busy while the next ones arrive.
  const int max_items_in_flight;
  const int64_t max_item_bytes;  // For Parse.
  job::Intake intake;
  // Set while memory has been short for so long that unary calls which must wait for it are
  // refused, to get at those behind them.
  std::atomic<bool> shedding = false;
  job::Seats open_streams;
  // One for each chunk that a stream may be sent, or has been, before its item is admitted.
  job::Seats first_chunks;
  // Where a stream moves from such a seat while nothing comes.
  job::Seats quiet_streams;
  // The budget less the process's growth, which includes half-sent messages. May be negative.
  std::atomic<int64_t> spare_bytes = 0;
  CallSet calls;
};

Status MoveOn(const char* why);
Status Overloaded(const char* why);

// Tells connections apart. 0 where gRPC gives no way to, as for a call from within the process.
uintptr_t ConnectionOf(grpc::CallbackServerContext& context);

job::Caller Identify(grpc::CallbackServerContext& context);

// Also puts the reason in the call's trailers.
grpc::Status ToGrpc(const Status& status, grpc::CallbackServerContext& context);

pipeline::Pieces ToPieces(Slices slices);

// A call as a state machine. Every event updates the state on the strand and is followed by
// Advance, which starts whatever can now be done. Nothing is delivered once the call has ended.
class Call : public grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>,
             public std::enable_shared_from_this<Call> {
 public:
  Call(Backend& backend, grpc::CallbackServerContext& context);

  // Hands the call to `Backend::calls`, which keeps it until gRPC is done with it.
  void Begin();

 protected:
  virtual void Advance() = 0;
  virtual void OnTick() = 0;
  // The call is ending: stop any work, with this status.
  virtual void Abandon(const Status& why) = 0;
  // Whether an item holds memory for bytes that the client has yet to send.
  virtual bool AwaitsData() const { return false; }
  virtual int64_t ItemsAwaitingMemory() const { return 0; }
  virtual bool KeepsOthersFromASeat() const { return false; }

  // Asks for the next message, which arrives in `message_`; or else `input_closed_` is set.
  void Read();
  bool reading() const { return reading_; }

  void Write(const grpc::ByteBuffer& message);
  bool writing() const { return writing_; }

  // Each ends the call. End must not be used while writing.
  void End(const Status& status);
  void EndWith(const grpc::ByteBuffer& reply);
  void Refuse(const Status& error);  // Reports the error too.

  // Makes a callback that any thread may call, which runs `event` on the strand, then Advance.
  std::function<void()> Event(std::function<void()> event);

  std::shared_ptr<job::Job> NewJob(std::string id, Clock::duration waited = {});
  // For an error that no job reports.
  void ReportError(const Status& error, bool is_item) const;

  const std::shared_ptr<const job::Job::Context>& job_context() const { return job_context_; }
  const job::Caller& caller() const { return job_context_->caller; }
  bool draining() const { return draining_; }
  Clock::duration quiet_time() const { return Clock::now() - last_transfer_; }

  Backend& backend_;
  std::optional<Slices> message_;
  bool input_closed_ = false;

 private:
  friend class CallSet;

  void OnReadDone(bool ok) final;
  void OnWriteDone(bool ok) final;
  void OnCancel() final;
  void OnDone() final;

  void Post(std::function<void()> event) { Event(std::move(event))(); }
  void Tick();
  void WatchPace();
  void CutIfStalled();
  void EndCancelled();
  void FinishIfDelivered();

  const job::Workshop::Pass pass_ = backend_.workshop.NewPass();
  grpc::CallbackServerContext& context_;  // Valid only until the call has ended.
  grpc_call* const core_call_;            // Ours until gRPC is done.
  const std::shared_ptr<job::Strand> strand_ = std::make_shared<job::Strand>();
  std::shared_ptr<const job::Job::Context> job_context_;  // Set by Begin.
  job::Pace pace_;
  grpc::ByteBuffer incoming_;
  grpc::ByteBuffer outgoing_;
  Clock::time_point last_transfer_ = Clock::now();
  Clock::time_point last_write_;
  std::optional<grpc::Status> last_status_;  // Of a call that has ended, until it is sent.
  bool reading_ = false;
  bool writing_ = false;
  bool draining_ = false;
  bool cancelled_ = false;
  bool ended_ = false;
  bool cut_ = false;
  bool done_ = false;
};

}  // namespace halfpixel::rpc
