// What the streaming methods share: when to read, which answer to write, and when to move on.
#pragma once

#include <list>
#include <memory>
#include <optional>

#include "server/rpc/call.h"

namespace halfpixel::rpc {

// An item that is begun and not yet wholly answered.
class Answer {
 public:
  virtual ~Answer() = default;

  virtual job::Errand& errand() const = 0;

  // Called once the errand is done, until it sets `sent_`.
  virtual grpc::ByteBuffer NextMessage() = 0;

 protected:
  bool sent_ = false;

 private:
  friend class StreamCall;

  std::unique_ptr<job::Seats::Party> seat_;  // That of its first message, until admission.
};

class StreamCall : public Call {
 public:
  struct Manner {
    bool in_order = false;       // Else, as the items finish.
    bool ends_on_error = false;  // With the item's status, in place of its answer.
  };

  StreamCall(Backend& backend, grpc::CallbackServerContext& context, Manner manner);

 protected:
  virtual void Take(const Slices& message) = 0;
  virtual void OnInputClosed() {}  // May be called again.

  // To be asked before each item. False if it is left for another stream.
  bool MayBegin();
  void Await(std::unique_ptr<Answer> answer);

 private:
  void Advance() final;
  void OnTick() final;
  void Abandon(const Status& why) final;
  int64_t ItemsAwaitingMemory() const final;
  bool KeepsOthersFromASeat() const final;

  void TakeMessage();
  void LeaveSeatIfQuiet();
  void CheckIdleness();
  void CheckAge();
  bool WantsMessage() const;
  void ReadFromASeat();
  Status WriteNext();

  const Manner manner_;
  const Clock::time_point expiry_;
  const char* move_on_ = nullptr;  // Why no more items are begun.
  bool has_begun_item_ = false;
  bool declined_item_ = false;
  std::list<std::unique_ptr<Answer>> answers_;

  int64_t chunks_in_a_message_ = 1;  // The most so far.
  std::optional<job::Seats::Party> open_;
  // For the message being read, unless an item has memory for it.
  std::unique_ptr<job::Seats::Party> seat_;
  bool is_quiet_ = false;  // That seat is in `Backend::quiet_streams`.
  Clock::time_point seated_at_;
  std::optional<job::Admission::Claim> unread_;  // Set while the stream waits for that seat.
};

std::shared_ptr<Call> NewResizeStreamCall(Backend& backend, grpc::CallbackServerContext& context);

}  // namespace halfpixel::rpc
