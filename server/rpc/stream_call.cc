#include "server/rpc/stream_call.h"

#include <algorithm>
#include <list>
#include <random>
#include <string>
#include <utility>

#include "core/base/errors.h"

namespace halfpixel::rpc {
namespace {

constexpr size_t kMaxIdBytes = 1024;
// A stream whose items hold this part of the budget is not read, so a client that does not take
// its answers cannot take the server.
constexpr int64_t kBudgetShare = 4;

// Streams opened together should not all move on together.
Clock::duration WithJitter(std::chrono::milliseconds age) {
  thread_local std::minstd_rand random(std::random_device{}());
  const double factor = std::uniform_real_distribution(0.9, 1.1)(random);
  return std::chrono::duration_cast<Clock::duration>(age * factor);
}

StatusOr<job::Order> ToOrder(v1::ItemStart& start) {
  if (start.id().size() > kMaxIdBytes) {
    return InvalidInput("start.id: ", start.id().size(), " bytes are over the limit of ",
                        kMaxIdBytes);
  }
  if (start.total_bytes() < 0) {
    return InvalidInput("start.total_bytes: ", start.total_bytes(), " is negative");
  }
  job::Order order{.item = std::move(*start.mutable_item()), .input_bytes = start.total_bytes()};
  if (start.has_timeout()) {
    constexpr double kLongestSeconds = 1e9;  // Still fits in nanoseconds.
    const double seconds = start.timeout().seconds() + start.timeout().nanos() * 1e-9;
    if (seconds <= 0) return InvalidInput("start.timeout: ", seconds, " s is not above 0");
    order.timeout = std::chrono::ceil<std::chrono::nanoseconds>(
        std::chrono::duration<double>(std::min(seconds, kLongestSeconds)));
  }
  return order;
}

// The id in a request that could not be parsed whole, so that its error reaches the right item.
std::optional<std::string> SalvageId(const Slices& request) {
  const StatusOr<SplitMessage> outer = Split(request, v1::ResizeStreamRequest::kStartFieldNumber);
  if (!outer.ok() || outer->field.empty()) return std::nullopt;
  v1::ItemStart start;
  if (!ParseExcept(v1::ItemStart::kItemFieldNumber, outer->field, start).ok()) return "";
  return start.id();
}

// Cuts a finished job's answer into messages.
class Answer {
 public:
  Answer(std::string id, std::shared_ptr<job::Job> job)
      : id_(std::move(id)), job_(std::move(job)) {}

  job::Job& job() const { return *job_; }
  bool sent() const { return sent_; }

  grpc::ByteBuffer NextMessage() {
    v1::ResizeStreamResponse head;
    head.set_id(id_);
    if (const Status& status = job_->status(); !status.ok()) {
      head.mutable_error()->set_code(static_cast<int>(status.code()));
      head.mutable_error()->set_reason(status.reason());
      head.mutable_error()->set_message(status.message());
      head.set_last(sent_ = true);
      return MessageBuilder(head).Build();
    }
    const std::shared_ptr<job::Outcome>& outcome = job_->outcome();
    if (output_ == 0 && offset_ == 0) *head.mutable_result() = std::move(outcome->result);
    const Slices chunk = NextChunk(outcome);
    head.set_last(sent_ = output_ == outcome->data.size());
    return MessageBuilder(head).Add(v1::ResizeStreamResponse::kDataFieldNumber, chunk).Build();
  }

 private:
  Slices NextChunk(const std::shared_ptr<job::Outcome>& outcome) {
    Slices chunk;
    for (size_t room = kChunkBytes; room > 0 && output_ < outcome->data.size();) {
      const std::string_view output = outcome->data[output_].chars();
      const std::string_view piece = output.substr(offset_, room);
      if (!piece.empty()) chunk.push_back(Borrow(piece, outcome));
      room -= piece.size();
      offset_ += piece.size();
      if (offset_ == output.size()) {
        ++output_;
        offset_ = 0;
      }
    }
    return chunk;
  }

  std::string id_;
  std::shared_ptr<job::Job> job_;
  size_t output_ = 0;
  size_t offset_ = 0;
  bool sent_ = false;
};

class StreamCall final : public Call {
 public:
  StreamCall(Backend& backend, grpc::CallbackServerContext& context)
      : Call(backend, context), expiry_(Clock::now() + WithJitter(backend.options.stream_age)) {}

 private:
  void Advance() override {
    if (draining()) move_on_ = "the server is stopping";
    if (message_) Take(*std::exchange(message_, std::nullopt));
    Feed();
    if (input_closed_ && data_.empty()) CutShort("the stream closed");
    if (!writing()) WriteNext();
    if (answers_.empty() && !writing()) {
      if (input_closed_) return End({});
      if (move_on_) return End(MoveOn(move_on_));
    }
    if (WantsMessage()) Read();
  }

  void OnTick() override {
    if (receiving_) receiving_->FailIfLate();
    if (answers_.empty() && quiet_time() > backend_.options.stream_idle_timeout) {
      move_on_ = "the stream was idle";
    }
    CheckAge();
  }

  // A stream takes at least one item however short its age, so that clients always get ahead.
  void CheckAge() {
    if (has_begun_item_ && !move_on_ && Clock::now() >= expiry_) move_on_ = "the stream is old";
  }

  void Abandon(const Status& why) override {
    for (const Answer& answer : answers_) answer.job().Fail(why);
    answers_.clear();
    receiving_.reset();
    data_.clear();
  }

  bool WantsMessage() const {
    if (reading() || input_closed_ || declined_item_) return false;
    if (receiving_ && !receiving_->done()) return !receiving_->awaits_admission();
    int64_t memory = 0;
    for (const Answer& answer : answers_) memory += answer.job().memory_bytes();
    return std::ssize(answers_) < backend_.max_items_in_flight &&
           memory <= backend_.workshop.runner.limits().memory_budget_bytes / kBudgetShare;
  }

  void Take(const Slices& message) {
    v1::ResizeStreamRequest request;
    StatusOr<Slices> data =
        ParseExcept(v1::ResizeStreamRequest::kDataFieldNumber, message, request);
    if (!data.ok()) {
      if (const std::optional<std::string> id = SalvageId(message)) {
        if (!BeginItem(*id)) return;
      }
      return Refuse(data.status());
    }
    if (request.has_start()) {
      if (!BeginItem(request.start().id())) return;
      StatusOr<job::Order> order = ToOrder(*request.mutable_start());
      if (!order.ok()) return Refuse(order.status());
      total_bytes_ = missing_bytes_ = order->input_bytes;
      if (TotalSize(*data) <= total_bytes_) receiving_->Start(*std::move(order));
    }
    TakeData(*std::move(data));
  }

  // Returns false if the item is left for another stream.
  bool BeginItem(const std::string& id) {
    CutShort("the next item started");
    CheckAge();
    declined_item_ = move_on_ != nullptr;
    if (declined_item_) return false;
    has_begun_item_ = true;
    AddAnswer(id);
    return true;
  }

  void AddAnswer(const std::string& id) {
    receiving_ = NewJob();
    answers_.emplace_back(id, receiving_);
  }

  // What remains of a failed item is dropped, up to the next start.
  void TakeData(Slices data) {
    const int64_t size = TotalSize(data);
    if (receiving_ && receiving_->done()) return;
    if (!receiving_) {
      if (size > 0) Refuse(InvalidInput("data: ", size, " bytes belong to no item; send `start`"));
    } else if (size > missing_bytes_) {
      Refuse(InvalidInput("data: more than the ", total_bytes_, " bytes of start.total_bytes"));
    } else {
      missing_bytes_ -= size;
      data_ = std::move(data);
    }
  }

  void Feed() {
    if (!receiving_ || receiving_->awaits_admission()) return;
    for (const grpc::Slice& slice : std::exchange(data_, {})) receiving_->Append(AsChars(slice));
    if (missing_bytes_ == 0 && receiving_->status().ok()) receiving_.reset();
  }

  // Fails the item that is arriving. With none, the error is an answer with an empty id.
  void Refuse(const Status& error) {
    if (!receiving_) AddAnswer("");
    receiving_->Fail(error);
  }

  void CutShort(const char* event) {
    if (!receiving_) return;
    receiving_->Fail(InvalidInput("data: ", event, " after ", total_bytes_ - missing_bytes_,
                                  " of the ", total_bytes_, " bytes of start.total_bytes"));
    receiving_.reset();
  }

  // The answer being written is kept at the front, and dropped once its last write is over.
  void WriteNext() {
    if (!answers_.empty() && answers_.front().sent()) answers_.pop_front();
    const auto next = std::find_if(answers_.begin(), answers_.end(),
                                   [](const Answer& answer) { return answer.job().done(); });
    if (next == answers_.end()) return;
    answers_.splice(answers_.begin(), answers_, next);
    Write(next->NextMessage());
  }

  const Clock::time_point expiry_;
  const char* move_on_ = nullptr;  // Why no more items are begun.
  bool has_begun_item_ = false;
  bool declined_item_ = false;
  std::list<Answer> answers_;  // One for each item that is begun and not yet wholly answered.

  std::shared_ptr<job::Job> receiving_;  // The item that further data belongs to.
  int64_t total_bytes_ = 0;
  int64_t missing_bytes_ = 0;
  Slices data_;  // Read, and waiting for the item's admission.
};

}  // namespace

std::shared_ptr<Call> NewResizeStreamCall(Backend& backend, grpc::CallbackServerContext& context) {
  return std::make_shared<StreamCall>(backend, context);
}

}  // namespace halfpixel::rpc
