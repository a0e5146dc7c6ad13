// What the streaming methods share: when to read, which answer to write, and when to move on.
#pragma once

#include <list>
#include <memory>
#include <string>
#include <utility>

#include "server/rpc/call.h"

namespace halfpixel::rpc {

// A job on a stream, until its last message is written.
class Answer {
 public:
  explicit Answer(std::shared_ptr<job::Job> job) : job_(std::move(job)) {}
  virtual ~Answer() = default;

  job::Job& job() const { return *job_; }
  bool is_complete() const { return is_complete_; }

  // Called once the job is done, until it sets `is_complete_`.
  virtual grpc::ByteBuffer NextMessage() = 0;

 protected:
  bool is_complete_ = false;

 private:
  const std::shared_ptr<job::Job> job_;
};

class StreamCall : public Call {
 public:
  struct Options {
    bool in_order = false;       // Otherwise items are answered as they finish.
    bool ends_on_error = false;  // With the item's status, in place of its answer.
  };

  StreamCall(ServerState& server, Options options);

 protected:
  virtual void Take(const Slices& message) = 0;
  virtual void OnInputClosed() {}  // May be called again.

  // For an item that the message being taken begins. Null if it is left for another stream. The job
  // has already failed if there is no memory for the message.
  std::shared_ptr<job::Job> BeginItem(std::string id);
  void Await(std::unique_ptr<Answer> answer) { answers_.push_back(std::move(answer)); }

 private:
  void Advance() final;
  void OnTick() final;
  void Abandon(const Status& why) final;
  int64_t JobsAwaitingMemory() const final;

  void CheckIdleness();
  void CheckAge();
  bool WantsMessage() const;
  void ReadNextItem();
  Status WriteNext();

  const Options options_;
  const Clock::time_point expiry_;
  admission::CallLimit::Permit permit_;
  const char* move_on_ = nullptr;  // Why no more items are begun.
  bool has_begun_item_ = false;
  bool has_declined_item_ = false;
  std::list<std::unique_ptr<Answer>> answers_;
};

std::shared_ptr<Call> NewResizeStreamCall(ServerState& server);

}  // namespace halfpixel::rpc
