// The methods with one request and one reply.
#pragma once

#include <memory>

#include "server/rpc/call.h"

namespace halfpixel::rpc {

// Waits unread until a whole message can be reserved for its request.
class UnaryCall : public Call {
 public:
  using Call::Call;

 protected:
  // Called once, with a reservation that covers the request.
  virtual void Start(Slices request, std::unique_ptr<admission::Reservation> reservation) = 0;
  // Called after each later event.
  virtual void Continue() {}

  void Abandon(const Status& why) override;
  void Reply(const grpc::ByteBuffer& reply);

  Clock::duration time_unread() const { return time_unread_; }

 private:
  void Advance() final;
  void OnTick() final;

  const Clock::time_point arrived_ = now();
  admission::CallLimit::Permit permit_;
  Clock::duration time_unread_{};
  bool has_started_ = false;
};

// A call whose request is a job.
class JobCall : public UnaryCall {
 public:
  using UnaryCall::UnaryCall;

 protected:
  virtual std::shared_ptr<job::Job> StartJob(
      const Slices& request, std::unique_ptr<admission::Reservation> reservation) = 0;
  // For a job that is done, without error.
  virtual grpc::ByteBuffer BuildReply(const job::Job& job) = 0;

 private:
  void Start(Slices request, std::unique_ptr<admission::Reservation> reservation) final;
  void Continue() final;
  void Abandon(const Status& why) final;
  void FailIfKeptWaiting();

  std::shared_ptr<job::Job> job_;
  int64_t request_bytes_ = 0;
};

std::shared_ptr<Call> NewResizeCall(ServerState& server);

// Turns a request into a reply, on the thread pool.
using Query = StatusOr<grpc::ByteBuffer> (*)(pipeline::Runner& runner, const Slices& request);

// For methods that read a document but allocate little.
std::shared_ptr<Call> NewQueryCall(ServerState& server, Query query);

// Gives `reply` whatever the request, or `last_reply` once the server is stopping. Never queued.
std::shared_ptr<Call> NewConstantCall(ServerState& server, const grpc::ByteBuffer& reply,
                                      const grpc::ByteBuffer& last_reply);

}  // namespace halfpixel::rpc
