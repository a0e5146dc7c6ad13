#include "server/rpc/stream_call.h"

#include <algorithm>
#include <list>
#include <random>
#include <string>
#include <utility>

#include "server/rpc/assembler.h"

namespace halfpixel::rpc {
namespace {

// A stream whose items hold this part of the budget is not read, so a client that does not take
// its answers cannot take the server.
constexpr int64_t kBudgetShare = 4;

// Streams opened together should not all move on together.
Clock::duration WithJitter(std::chrono::milliseconds age) {
  thread_local std::minstd_rand random(std::random_device{}());
  const double factor = std::uniform_real_distribution(0.9, 1.1)(random);
  return std::chrono::duration_cast<Clock::duration>(age * factor);
}

// The id in a request that could not be parsed whole, so that its error reaches the right item.
std::optional<std::string> SalvageId(const Slices& request) {
  const StatusOr<SplitMessage> outer = Split(request, v1::ResizeStreamRequest::kStartFieldNumber);
  if (!outer.ok() || outer->field.empty()) return std::nullopt;
  v1::ItemStart start;
  if (!ParseExcept(v1::ItemStart::kItemFieldNumber, outer->field, start).ok()) return "";
  return start.id();
}

using Seat = std::unique_ptr<job::Seats::Party>;  // In `Backend::first_chunks`.

// Cuts a finished job's answer into messages.
class Answer {
 public:
  Answer(std::shared_ptr<job::Job> job, Seat seat) : job_(std::move(job)), seat_(std::move(seat)) {}

  job::Job& job() const { return *job_; }
  bool sent() const { return sent_; }

  void LeaveSeatIfAdmitted() {
    if (!job_->holds_loose_bytes()) seat_.reset();
  }

  grpc::ByteBuffer NextMessage() {
    v1::ResizeStreamResponse head;
    head.set_id(job_->id());
    if (const Status& status = job_->status(); !status.ok()) {
      head.mutable_error()->set_code(static_cast<int>(status.code()));
      head.mutable_error()->set_reason(status.reason());
      head.mutable_error()->set_message(status.message());
      head.set_last(sent_ = true);
      return MessageBuilder(head).Build();
    }
    const std::shared_ptr<job::Outcome>& outcome = job_->outcome();
    if (output_ == 0 && offset_ == 0) {
      *head.mutable_result() = std::move(outcome->result);
      *head.mutable_timings() = ToProto(outcome->timings);
    }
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

  std::shared_ptr<job::Job> job_;
  Seat seat_;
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
    if (!open_ && !open_.emplace(backend_.open_streams, caller().client).TrySit()) return Refuse();
    if (draining()) move_on_ = "the server is stopping";
    if (assembler_.expects_data() && NewestHasFailed()) assembler_.Drop();
    if (message_) Take(*std::exchange(message_, std::nullopt));
    if (input_closed_) FailNewest(assembler_.Close());
    for (Answer& answer : answers_) answer.LeaveSeatIfAdmitted();
    if (!writing()) WriteNext();
    if (answers_.empty() && !writing()) {
      if (input_closed_) return End({});
      if (move_on_) return End(MoveOn(move_on_));
    }
    if (WantsMessage()) AwaitsData() ? Read() : ReadFromASeat();
  }

  void Refuse() {
    const Status why = Overloaded("too many streams are open (--max-streams)");
    ReportError(why, /*is_item=*/false);
    End(why);
  }

  void OnTick() override {
    for (const Answer& answer : answers_) answer.job().FailIfLate();
    CheckIdleness();
    CheckAge();
  }

  // A read cannot be withdrawn, and how much of its message has come cannot be seen. So only
  // ending the stream frees its seat, and whatever gRPC holds.
  void CheckIdleness() {
    if (!answers_.empty() || !reading()) return;
    const Clock::duration idle = std::min(quiet_time(), Clock::now() - seated_at_);
    if (idle > backend_.options.stream_idle_timeout) {
      move_on_ = "the stream was idle";
    } else if (idle > backend_.options.stall_timeout &&
               (backend_.overgrown || backend_.first_chunks.waiting() > 0)) {
      move_on_ = "the stream was idle while others needed its memory (--stall-timeout)";
    }
  }

  // A stream takes at least one item however short its age, so that clients always get ahead.
  void CheckAge() {
    if (has_begun_item_ && !move_on_ && Clock::now() >= expiry_) move_on_ = "the stream is old";
  }

  void Abandon(const Status& why) override {
    for (const Answer& answer : answers_) answer.job().Fail(why);
    seat_.reset();
    unread_.reset();
    answers_.clear();
    open_.reset();
  }

  bool AwaitsData() const override {
    const std::shared_ptr<job::Job> newest = newest_.lock();
    return newest && newest->receiving();
  }

  int64_t ItemsAwaitingMemory() const override {
    return std::count_if(answers_.begin(), answers_.end(),
                         [](const Answer& answer) { return answer.job().awaits_memory(); });
  }

  bool WantsMessage() const {
    if (reading() || unread_ || input_closed_ || declined_item_) return false;
    if (AwaitsData()) return true;
    int64_t memory = 0;
    for (const Answer& answer : answers_) memory += answer.job().memory_bytes();
    return std::ssize(answers_) < backend_.max_items_in_flight &&
           memory <= budget() / kBudgetShare && ItemsAwaitingMemory() == 0;
  }

  // An item's first message arrives before the item can be admitted. A stream that has work reads
  // ahead only while seats are plenty, and else when that work is done.
  void ReadFromASeat() {
    seat_ = std::make_unique<job::Seats::Party>(backend_.first_chunks, caller().client,
                                                chunks_in_a_message_);
    const auto read = [this] {
      unread_.reset();
      seated_at_ = Clock::now();
      Read();
    };
    if (seat_->TrySitIfQuiet()) return read();
    const auto is_done = [](const Answer& answer) { return answer.job().done(); };
    if (!std::all_of(answers_.begin(), answers_.end(), is_done)) return seat_.reset();
    unread_.emplace(backend_.workshop.memory, caller().client).Hold(job::kUnreadCallBytes);
    seat_->Wait(Event(read));
  }

  int64_t budget() const { return backend_.workshop.runner.limits().memory_budget_bytes; }

  void Take(const Slices& message) {
    constexpr int64_t kChunk = kChunkBytes;
    chunks_in_a_message_ =
        std::max(chunks_in_a_message_, (TotalSize(message) + kChunk / 2) / kChunk);
    v1::ResizeStreamRequest head;
    StatusOr<Slices> data = ParseExcept(v1::ResizeStreamRequest::kDataFieldNumber, message, head);
    if (data.ok()) {
      Assembler::Step step = assembler_.Take(std::move(head), TotalSize(*data));
      Follow(std::move(step), *std::move(data));
    } else {
      Follow(assembler_.TakeDamaged(data.status(), SalvageId(message)), {});
    }
    seat_.reset();
  }

  void Follow(Assembler::Step step, Slices data) {
    FailNewest(step.cut_short);
    if (step.new_id && !BeginItem(*std::move(step.new_id))) return;
    FailNewest(step.error);
    const std::shared_ptr<job::Job> newest = newest_.lock();
    if (!newest || !step.keeps_data) return;
    if (step.order) {
      newest->Start(*std::move(step.order), ToPieces(std::move(data)));
    } else {
      newest->Append(ToPieces(std::move(data)));
    }
  }

  // Returns false if the item is left for another stream.
  bool BeginItem(std::string id) {
    CheckAge();
    declined_item_ = move_on_ != nullptr;
    if (declined_item_) return false;
    has_begun_item_ = true;
    const std::shared_ptr<job::Job> job = NewJob(std::move(id));
    answers_.emplace_back(job, std::move(seat_));
    newest_ = job;
    return true;
  }

  bool NewestHasFailed() const {
    const std::shared_ptr<job::Job> newest = newest_.lock();
    return !newest || newest->done();
  }

  void FailNewest(const Status& error) {
    if (error.ok()) return;
    if (const std::shared_ptr<job::Job> newest = newest_.lock()) newest->Fail(error);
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

  Assembler assembler_;
  std::weak_ptr<job::Job> newest_;
  int64_t chunks_in_a_message_ = 1;  // The most so far.
  std::optional<job::Seats::Party> open_;
  Seat seat_;  // For the message being read, unless an item has memory for it.
  Clock::time_point seated_at_;
  std::optional<job::Admission::Claim> unread_;  // Set while the stream waits for that seat.
};

}  // namespace

std::shared_ptr<Call> NewResizeStreamCall(Backend& backend, grpc::CallbackServerContext& context) {
  return std::make_shared<StreamCall>(backend, context);
}

}  // namespace halfpixel::rpc
