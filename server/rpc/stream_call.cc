#include "server/rpc/stream_call.h"

#include <algorithm>
#include <random>
#include <utility>

#include "core/base/errors.h"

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

}  // namespace

StreamCall::StreamCall(Backend& backend, grpc::CallbackServerContext& context, Manner manner)
    : Call(backend, context),
      manner_(manner),
      expiry_(Clock::now() + WithJitter(backend.options.stream_age)) {}

void StreamCall::Advance() {
  if (!open_ && !open_.emplace(backend_.open_streams, caller().client).TrySit()) {
    return Refuse(Overloaded("too many streams are open (--max-streams)"));
  }
  if (draining()) move_on_ = "the server is stopping";
  if (message_) TakeMessage();
  if (input_closed_) OnInputClosed();
  for (const auto& answer : answers_) {
    if (!answer->errand().holds_loose_bytes()) answer->seat_.reset();
  }
  if (const Status error = writing() ? Status() : WriteNext(); !error.ok()) return End(error);
  if (answers_.empty() && !writing()) {
    if (input_closed_) return End({});
    if (move_on_) return End(MoveOn(move_on_));
  }
  if (WantsMessage()) AwaitsData() ? Read() : ReadFromASeat();
}

void StreamCall::OnTick() {
  for (const auto& answer : answers_) answer->errand().FailIfLate();
  LeaveSeatIfQuiet();
  CheckIdleness();
  CheckAge();
}

// A client that has a message ready sends it at once, and the others should not wait for one that
// has none.
void StreamCall::LeaveSeatIfQuiet() {
  constexpr auto kPrompt = std::chrono::milliseconds(100);
  if (!seat_ || is_quiet_ || !reading() || backend_.spare_bytes < 0) return;
  if (Clock::now() - seated_at_ < kPrompt) return;
  auto quiet = std::make_unique<job::Seats::Party>(backend_.quiet_streams, caller().client,
                                                   chunks_in_a_message_);
  is_quiet_ = quiet->TrySit();
  if (is_quiet_) seat_ = std::move(quiet);
}

bool StreamCall::KeepsOthersFromASeat() const {
  const auto has_seat = [](const auto& answer) { return answer->seat_ != nullptr; };
  return ((seat_ && !is_quiet_ && reading()) ||
          std::any_of(answers_.begin(), answers_.end(), has_seat)) &&
         backend_.first_chunks.waiting() > 0;
}

// A read cannot be withdrawn, and how much of its message has come cannot be seen. So only
// ending the stream frees its seat, and whatever gRPC holds.
void StreamCall::CheckIdleness() {
  if (!answers_.empty() || !reading()) return;
  const Clock::duration idle = std::min(quiet_time(), Clock::now() - seated_at_);
  if (idle > backend_.options.stream_idle_timeout) {
    move_on_ = "the stream was idle";
  } else if (idle > backend_.options.stall_timeout &&
             (backend_.spare_bytes < 0 || KeepsOthersFromASeat())) {
    move_on_ = "the stream was idle while others needed its memory (--stall-timeout)";
  }
}

// A stream takes at least one item however short its age, so that clients always get ahead.
void StreamCall::CheckAge() {
  if (has_begun_item_ && !move_on_ && Clock::now() >= expiry_) move_on_ = "the stream is old";
}

void StreamCall::Abandon(const Status& why) {
  for (const auto& answer : answers_) answer->errand().Fail(why);
  seat_.reset();
  unread_.reset();
  answers_.clear();
  open_.reset();
}

int64_t StreamCall::ItemsAwaitingMemory() const {
  return std::count_if(answers_.begin(), answers_.end(),
                       [](const auto& answer) { return answer->errand().awaits_memory(); });
}

bool StreamCall::WantsMessage() const {
  if (reading() || unread_ || input_closed_ || declined_item_) return false;
  if (AwaitsData()) return true;
  // An item that passed another could wait to be written, with the memory that the other needs.
  if (manner_.in_order && !answers_.empty() && answers_.back()->errand().probing()) return false;
  int64_t memory = 0;
  for (const auto& answer : answers_) memory += answer->errand().memory_bytes();
  return std::ssize(answers_) < backend_.max_items_in_flight &&
         memory <= backend_.workshop.memory.capacity() / kBudgetShare && ItemsAwaitingMemory() == 0;
}

// An item's first message arrives before the item can be admitted. A stream that has work reads
// ahead only while seats are plenty, and else when that work is done.
void StreamCall::ReadFromASeat() {
  is_quiet_ = false;
  seat_ = std::make_unique<job::Seats::Party>(backend_.first_chunks, caller().client,
                                              chunks_in_a_message_);
  const auto read = [this] {
    unread_.reset();
    seated_at_ = Clock::now();
    Read();
  };
  if (seat_->TrySitIfQuiet()) return read();
  const auto is_done = [](const auto& answer) { return answer->errand().done(); };
  if (!std::all_of(answers_.begin(), answers_.end(), is_done)) return seat_.reset();
  unread_.emplace(backend_.workshop.memory, caller().client).Hold(job::kUnreadCallBytes);
  seat_->Wait(Event(read));
}

void StreamCall::TakeMessage() {
  constexpr int64_t kChunk = kChunkBytes;
  chunks_in_a_message_ =
      std::max(chunks_in_a_message_, (TotalSize(*message_) + kChunk / 2) / kChunk);
  Take(*std::exchange(message_, std::nullopt));
  seat_.reset();
}

bool StreamCall::MayBegin() {
  CheckAge();
  declined_item_ = move_on_ != nullptr;
  return !declined_item_;
}

void StreamCall::Await(std::unique_ptr<Answer> answer) {
  has_begun_item_ = true;
  answer->seat_ = std::move(seat_);
  answers_.push_back(std::move(answer));
}

// The answer being written is kept at the front, and dropped once its last write is over. Returns
// the error with which the stream must end, if there is one.
Status StreamCall::WriteNext() {
  if (!answers_.empty() && answers_.front()->sent_) answers_.pop_front();
  const auto next = std::find_if(answers_.begin(), answers_.end(),
                                 [](const auto& answer) { return answer->errand().done(); });
  if (next == answers_.end() || (manner_.in_order && next != answers_.begin())) return {};
  Answer& answer = **next;
  if (manner_.ends_on_error) HP_RETURN_IF_ERROR(answer.errand().status());
  answers_.splice(answers_.begin(), answers_, next);
  Write(answer.NextMessage());
  return {};
}

}  // namespace halfpixel::rpc
