// The methods with one request and one reply.
#pragma once

#include <memory>
#include <optional>

#include "server/rpc/call.h"

namespace halfpixel::rpc {

// Waits, unread, for a turn in `Backend::intake`.
class QueuedCall : public Call {
 public:
  using Call::Call;

 protected:
  // Called after each event from the time that `message_` holds the request.
  virtual void Serve() = 0;

  // Decides whether the calls behind may be read, by how `job`, which is not done, fares. It may
  // fail the job to get at them.
  void ShareTheWay(job::Errand& job, int64_t request_bytes);

  void Reply(const grpc::ByteBuffer& reply);
  void Abandon(const Status& why) override;

  Clock::duration time_unread() const { return time_unread_; }

  std::optional<job::Intake::Place> place_;

 private:
  enum class Stage { kNew, kQueued, kReading, kServing };

  void Advance() final;
  void OnTick() final;
  void Enqueue();
  void MakeWay();
  void AwaitMemory(job::Errand& job);
  void Enter(Stage stage);
  Clock::duration time_in_stage() const { return Clock::now() - since_; }

  Stage stage_ = Stage::kNew;
  Clock::time_point since_;
  Clock::duration time_unread_{};
  bool awaited_memory_ = false;
  bool stepped_aside_ = false;
  bool lives_on_spare_memory_ = false;  // It is slow to arrive, and the budget has no room for it.
};

// A call whose request is a job or a batch.
class ErrandCall : public QueuedCall {
 public:
  using QueuedCall::QueuedCall;

 protected:
  virtual std::shared_ptr<job::Errand> Start(const Slices& request) = 0;
  // Once the errand is done, without error.
  virtual grpc::ByteBuffer BuildReply() = 0;

  void Abandon(const Status& why) override;

 private:
  void Serve() final;

  std::shared_ptr<job::Errand> errand_;
  int64_t request_bytes_ = 0;
};

std::shared_ptr<Call> NewResizeCall(Backend& backend, grpc::CallbackServerContext& context);

// Turns a request into a reply, on the thread pool.
using Query = StatusOr<grpc::ByteBuffer> (*)(pipeline::Runner& runner, const Slices& request);

// For methods that read a document but allocate little.
std::shared_ptr<Call> NewQueryCall(Backend& backend, grpc::CallbackServerContext& context,
                                   Query query);

// Gives `reply` whatever the request, or `last_reply` once the server is stopping. Never queued.
std::shared_ptr<Call> NewConstantCall(Backend& backend, grpc::CallbackServerContext& context,
                                      const grpc::ByteBuffer& reply,
                                      const grpc::ByteBuffer& last_reply);

}  // namespace halfpixel::rpc
