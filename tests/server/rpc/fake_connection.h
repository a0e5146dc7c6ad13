// A client's side of a Call, without gRPC.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "server/rpc/call.h"

namespace halfpixel::rpc {

// Gives the call its messages as it asks for them. Events are delivered on the thread that makes
// them possible, and never with the lock held. Thread-safe.
class FakeConnection {
 public:
  FakeConnection(const std::shared_ptr<Call>& call, admission::ClientId client)
      : wire_(std::make_shared<Wire>()) {
    wire_->call = call;
    call->Begin(std::make_unique<FakeTransport>(wire_), {.client = client});
  }

  FakeConnection(FakeConnection&&) = default;

  ~FakeConnection() {
    if (wire_) Cancel();
  }

  void Send(const google::protobuf::MessageLite& message) {
    wire_->Change(
        [&] { wire_->to_send.emplace_back(Slices{grpc::Slice(message.SerializeAsString())}); });
  }

  void Close() {
    wire_->Change([&] { wire_->to_send.emplace_back(); });
  }

  void Cancel() {
    wire_->Change([&] { wire_->cancelled = true; });
  }

  // While it does not, the call's writes do not finish.
  void SetTakesAnswers(bool takes) {
    wire_->Change([&] { wire_->takes_answers = takes; });
  }

  bool is_being_read() const {
    const std::lock_guard lock(wire_->mutex);
    return wire_->reading;
  }

  template <typename Message>
  std::vector<Message> answers() const {
    const std::lock_guard lock(wire_->mutex);
    std::vector<Message> messages;
    for (const std::string& bytes : wire_->answers) messages.emplace_back().ParseFromString(bytes);
    return messages;
  }

  // The status's reason, "OK", or "open".
  std::string outcome() const {
    const std::lock_guard lock(wire_->mutex);
    if (!wire_->status) return "open";
    return wire_->status->ok() ? "OK" : wire_->status->reason();
  }

  void WaitUntilDone() const {
    std::unique_lock lock(wire_->mutex);
    wire_->changed.wait(lock, [&] { return wire_->done; });
  }

 private:
  struct Wire {
    template <typename Edit>
    void Change(const Edit& edit) {
      std::unique_lock lock(mutex);
      edit();
      if (std::exchange(delivering, true)) return;
      while (const std::shared_ptr<Call> target = call.lock()) {
        const std::function<void(Call&)> event = NextEvent();
        if (!event) break;
        lock.unlock();
        event(*target);
        lock.lock();
      }
      delivering = false;
      changed.notify_all();
    }

    std::function<void(Call&)> NextEvent() {
      if (done) return nullptr;
      if (cancelled && !std::exchange(told_of_cancel, true)) return &Call::OnCancelled;
      if (being_written && (takes_answers || cancelled)) {
        if (!cancelled) answers.push_back(*being_written);
        being_written.reset();
        return [ok = !cancelled](Call& target) { target.OnWritten(ok); };
      }
      if (finished && !being_written) {
        done = true;
        return &Call::OnDone;
      }
      if (!reading || to_send.empty() || cancelled) return nullptr;
      reading = false;
      std::optional<Slices> message = std::move(to_send.front());
      to_send.pop_front();
      // Not copied: ThreadSanitizer cannot see gRPC's reference counts.
      return [message = std::move(message)](Call& target) mutable {
        target.OnRead(std::move(message));
      };
    }

    std::mutex mutex;
    std::condition_variable changed;
    std::weak_ptr<Call> call;
    std::deque<std::optional<Slices>> to_send;
    std::optional<std::string> being_written;
    std::vector<std::string> answers;
    std::optional<Status> status;
    bool reading = false;
    bool takes_answers = true;
    bool cancelled = false;
    bool told_of_cancel = false;
    bool finished = false;
    bool done = false;
    bool delivering = false;
  };

  class FakeTransport final : public Transport {
   public:
    explicit FakeTransport(std::shared_ptr<Wire> wire) : wire_(std::move(wire)) {}

    void Read() override {
      wire_->Change([&] { wire_->reading = true; });
    }

    void Write(const grpc::ByteBuffer& message) override {
      grpc::ByteBuffer copy = message;
      wire_->Change([&] { wire_->being_written = Flatten(TakeSlices(copy)); });
    }

    void Finish(const Status& status) override {
      wire_->Change([&] {
        if (!wire_->status) wire_->status = status;
        wire_->finished = true;
      });
    }

    void WriteAndFinish(const grpc::ByteBuffer& message) override {
      Write(message);
      Finish({});
    }

    void Cancel(const Status& status) override {
      wire_->Change([&] {
        wire_->status = status;
        wire_->cancelled = true;
      });
    }

    bool deadline_has_passed() const override { return false; }

   private:
    const std::shared_ptr<Wire> wire_;
  };

  std::shared_ptr<Wire> wire_;
};

}  // namespace halfpixel::rpc
