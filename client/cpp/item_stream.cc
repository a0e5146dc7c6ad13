#include "client/cpp/item_stream.h"

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "client/cpp/retry.h"
#include "core/base/errors.h"
#include "proto/transport/wire.h"

namespace halfpixel::client {
namespace {

Status BadAnswer(const char* what) {
  return {StatusCode::kInternal, "TRANSPORT", Concat("the server's answer ", what)};
}

// The items that were pulled and are not yet answered. Each one's number is its id on the wire.
class Backlog {
 public:
  using Entry = std::pair<const uint64_t, std::shared_ptr<const Request>>;

  Backlog(const Client::Source& source, const Client::Sink& sink, const StreamOptions& options)
      : source_(source), sink_(sink), options_(options) {}

  // The first item with at least this number, pulling one if there is room. Null if there is none.
  const Entry* Find(uint64_t number) {
    if (items_.lower_bound(number) == items_.end()) Pull();
    const auto found = items_.lower_bound(number);
    return found == items_.end() ? nullptr : &*found;
  }

  Status Answer(const std::string& id, StatusOr<Reply> answer) {
    uint64_t number = next_number_;
    std::from_chars(id.data(), id.data() + id.size(), number);
    const auto entry = items_.extract(number);
    if (!entry) return BadAnswer("has an unknown id");
    bytes_ -= std::ssize(entry.mapped()->data);
    ++answered_;
    sink_(entry.mapped()->id, std::move(answer));
    return {};
  }

  bool Has(uint64_t number) const { return items_.contains(number); }
  bool source_ended() const { return source_ended_; }
  int64_t answered() const { return answered_; }

 private:
  void Pull() {
    const bool full = std::ssize(items_) >= options_.max_items || bytes_ >= options_.max_bytes;
    if (source_ended_ || (full && !items_.empty())) return;
    std::optional<Request> request = source_();
    source_ended_ = !request;
    if (source_ended_) return;
    bytes_ += std::ssize(request->data);
    items_.emplace(next_number_++, std::make_shared<const Request>(*std::move(request)));
  }

  const Client::Source& source_;
  const Client::Sink& sink_;
  const StreamOptions& options_;
  std::map<uint64_t, std::shared_ptr<const Request>> items_;
  uint64_t next_number_ = 0;
  int64_t bytes_ = 0;
  int64_t answered_ = 0;
  bool source_ended_ = false;
};

// Puts answers together from their messages.
class Assembler {
 public:
  Status Take(const rpc::Slices& message, Backlog& backlog) {
    HP_ASSIGN_OR_RETURN(const rpc::SplitMessage split,
                        rpc::Split(message, v1::ResizeStreamResponse::kDataFieldNumber));
    v1::ResizeStreamResponse head;
    if (!head.ParseFromString(rpc::Flatten(split.rest))) return BadAnswer("cannot be parsed");
    if (head.has_error()) {
      const v1::Error& error = head.error();
      if (error.code() == 0) return BadAnswer("is an error with no code");
      const Status status(static_cast<StatusCode>(error.code()), error.reason(), error.message());
      if (status.code() != StatusCode::kUnavailable) return backlog.Answer(head.id(), status);
      refusal_ = status;
      return {};
    }
    if (head.has_result()) Begin(head);
    for (const grpc::Slice& slice : split.field) HP_RETURN_IF_ERROR(Append(rpc::AsChars(slice)));
    if (!head.last()) return {};
    if (Room() > 0 || reply_.data.empty()) return BadAnswer("is too short");
    return backlog.Answer(head.id(), std::exchange(reply_, {}));
  }

  // Set once an item is UNAVAILABLE. It stays in the backlog, for the next call.
  const Status& refusal() const { return refusal_; }

 private:
  void Begin(v1::ResizeStreamResponse& head) {
    reply_.result = std::move(*head.mutable_result());
    reply_.timings = std::move(*head.mutable_timings());
    reply_.data.assign(reply_.result.outputs_size(), {});
    output_ = 0;
  }

  // Moves to the first output that lacks bytes, and says how many.
  int64_t Room() {
    for (; output_ < reply_.result.outputs_size(); ++output_) {
      const int64_t size = reply_.result.outputs(output_).size_bytes();
      if (size > std::ssize(reply_.data[output_])) return size - std::ssize(reply_.data[output_]);
    }
    return 0;
  }

  Status Append(std::string_view bytes) {
    while (!bytes.empty()) {
      const int64_t room = Room();
      if (room == 0) return BadAnswer("is too long");
      std::string& data = reply_.data[output_];
      if (data.empty()) data.reserve(room);
      const std::string_view piece = bytes.substr(0, room);
      data += piece;
      bytes.remove_prefix(piece.size());
    }
    return {};
  }

  Reply reply_;
  int output_ = 0;
  Status refusal_;
};

// One call, which sends the backlog from its start. It writes and reads at once on one thread:
// a client that only wrote would stop a server that has answers to give.
class Attempt {
 public:
  Attempt(const std::shared_ptr<grpc::Channel>& channel, Backlog& backlog)
      : backlog_(backlog),
        call_(
            grpc::GenericStub(channel).PrepareCall(&context_, rpc::kResizeStreamMethod, &queue_)) {}

  // Run may leave early, on an error or an exception of the caller's.
  ~Attempt() {
    if (reading_ || writing_) context_.TryCancel();
    while (reading_ || writing_) Wait();
  }

  Status Run() {
    writing_ = true;
    call_->StartCall(&writing_);
    can_write_ = can_read_ = Wait().ok;
    while (can_read_ || writing_) {
      if (can_read_ && !reading_) {
        reading_ = true;
        call_->Read(&incoming_, &reading_);
      }
      if (can_read_ && can_write_ && !writing_) WriteNext();
      HP_RETURN_IF_ERROR(Handle(Wait()));
    }
    grpc::Status status;
    call_->Finish(&status, &reading_);
    Wait();
    return status.ok() ? assembler_.refusal() : FromGrpc(status, context_);
  }

 private:
  struct Completion {
    bool is_read;
    bool ok;
  };

  // An operation's tag is the flag that says it is under way.
  Completion Wait() {
    void* tag = nullptr;
    bool ok = false;
    queue_.Next(&tag, &ok);
    *static_cast<bool*>(tag) = false;
    return {tag == &reading_, ok};
  }

  Status Handle(const Completion& completion) {
    if (!completion.ok) (completion.is_read ? can_read_ : can_write_) = false;
    if (!completion.ok || !completion.is_read) return {};
    return assembler_.Take(rpc::TakeSlices(incoming_), backlog_);
  }

  void WriteNext() {
    if (!backlog_.Has(number_)) offset_ = 0;  // Refused early, so the rest is not needed.
    const bool winds_down = !assembler_.refusal().ok() && offset_ == 0;
    const Backlog::Entry* entry = winds_down ? nullptr : backlog_.Find(number_);
    if (entry) {
      number_ = entry->first;
      call_->Write(NextChunk(entry->second), &writing_);
    } else if (winds_down || backlog_.source_ended()) {
      can_write_ = false;
      call_->WritesDone(&writing_);
    } else {
      return;
    }
    writing_ = true;
  }

  grpc::ByteBuffer NextChunk(const std::shared_ptr<const Request>& request) {
    v1::ResizeStreamRequest head;
    if (offset_ == 0) {
      head.mutable_start()->set_id(std::to_string(number_));
      *head.mutable_start()->mutable_item() = request->item;
      head.mutable_start()->set_total_bytes(std::ssize(request->data));
    }
    const std::string_view chunk =
        std::string_view(request->data).substr(offset_, rpc::kChunkBytes);
    offset_ += chunk.size();
    if (offset_ == request->data.size()) {
      ++number_;
      offset_ = 0;
    }
    return rpc::MessageBuilder(head)
        .Add(v1::ResizeStreamRequest::kDataFieldNumber, {rpc::Borrow(chunk, request)})
        .Build();
  }

  Backlog& backlog_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  const std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call_;
  grpc::ByteBuffer incoming_;
  Assembler assembler_;
  uint64_t number_ = 0;  // The item to send next, and how much of it has gone.
  size_t offset_ = 0;
  bool reading_ = false;
  bool writing_ = false;
  bool can_read_ = false;
  bool can_write_ = false;
};

}  // namespace

Status StreamItems(const std::shared_ptr<grpc::Channel>& channel, const Client::Source& source,
                   const Client::Sink& sink, const StreamOptions& options, Retries retries) {
  Backlog backlog(source, sink, options);
  while (backlog.Find(0)) {
    const int64_t answered = backlog.answered();
    Status status = Attempt(channel, backlog).Run();
    if (backlog.answered() > answered) retries.NoteProgress();
    if (!backlog.Find(0)) break;
    if (status.ok()) return BadAnswer("never came");
    if (!retries.ShouldRetry(status)) return status;
  }
  return {};
}

}  // namespace halfpixel::client
