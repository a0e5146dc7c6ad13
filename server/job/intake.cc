#include "server/job/intake.h"

#include <tuple>
#include <utility>

namespace halfpixel::job {
namespace {

constexpr int64_t kSlowShare = 4;  // One part in this many of the budget.

}  // namespace

Intake::Place::Place(Intake& intake, ClientId client)
    : intake_(intake), id_(client), room_(intake.memory_, client) {
  const std::lock_guard lock(intake_.mutex_);
  client_ = &intake_.clients_[id_];
  ++client_->places;
  ++intake_.places_;
}

Intake::Place::~Place() {
  Become(State::kAside);
  const std::lock_guard lock(intake_.mutex_);
  --intake_.places_;
  if (--client_->places == 0) intake_.clients_.erase(id_);
}

void Intake::Place::Wait(OnTurn on_turn) {
  room_.Hold(kUnreadCallBytes);
  std::unique_lock lock(intake_.mutex_);
  on_turn_ = std::move(on_turn);
  const OnTurn refused = intake_.MakeRoom(*this);
  intake_.Serve(lock);
  lock.unlock();
  if (refused) refused(false);
}

bool Intake::Place::TryTurn() {
  room_.Hold(kUnreadCallBytes);
  const std::lock_guard lock(intake_.mutex_);
  return !client_->slow && intake_.GiveTurn(*this);
}

bool Intake::Place::Linger() {
  std::unique_lock lock(intake_.mutex_);
  if (state_ == State::kSlow) return true;
  lingered_ = client_->slow = true;
  const int64_t message = intake_.options_.max_message_bytes;
  const bool has_room = state_ == State::kReading || intake_.slow_ == 0 ||
                        (intake_.slow_ + 1) * message <= intake_.memory_.capacity() / kSlowShare;
  if (!has_room) return false;
  room_.Hold(message);  // Only ever more, so no callback runs.
  intake_.Set(*this, State::kSlow);
  intake_.Serve(lock);
  return true;
}

bool Intake::Place::on_trust() const {
  const std::lock_guard lock(intake_.mutex_);
  return state_ == State::kBlocking;
}

void Intake::Place::Serve() { BecomeRead(State::kServing); }

void Intake::Place::Block() { BecomeRead(State::kBlocking); }

void Intake::Place::StepAside() { BecomeRead(State::kAside); }

void Intake::Place::BecomeRead(State state) {
  if (const std::lock_guard lock(intake_.mutex_); state_ == State::kProbation && !lingered_) {
    client_->slow = false;
  }
  Become(state);
}

void Intake::Place::Become(State state) {
  std::unique_lock lock(intake_.mutex_);
  if (state == state_) {
    lock.unlock();
    return room_.Shrink(0);
  }
  intake_.Set(*this, state);
  lock.unlock();
  room_.Shrink(0);  // Unlocked, since it runs other claims' callbacks.
  lock.lock();
  intake_.Serve(lock);
}

int64_t Intake::queued() const {
  const std::lock_guard lock(mutex_);
  return queued_;
}

void Intake::Set(Place& place, Place::State state) {
  using State = Place::State;
  Client& client = *place.client_;
  const auto count = [&](int sign) {
    const bool has_turn = place.state_ != State::kAside && place.state_ != State::kQueued &&
                          place.state_ != State::kSlow;
    queued_ += sign * (place.state_ == State::kQueued);
    blocking_ += sign * (place.state_ == State::kBlocking);
    on_probation_ += sign * (place.state_ == State::kProbation);
    slow_ += sign * (place.state_ == State::kSlow);
    turns_ += sign * has_turn;
    client.turns += sign * has_turn;
  };
  count(-1);
  if (place.state_ == State::kQueued) client.queue.erase(place.position_);
  place.state_ = state;
  if (state == State::kQueued) place.position_ = client.queue.insert(client.queue.end(), &place);
  count(+1);
}

// Queues the newcomer. Returns the callback of the call that is refused, if one is.
Intake::OnTurn Intake::MakeRoom(Place& newcomer) {
  Set(newcomer, Place::State::kQueued);
  if (places_ <= int64_t{options_.max_turns} + options_.max_queued) return nullptr;
  const Client* longest = newcomer.client_;
  for (const auto& [id, client] : clients_) {
    if (client.queue.size() > longest->queue.size()) longest = &client;
  }
  Place& refused = *longest->queue.back();
  Set(refused, Place::State::kAside);
  return std::move(refused.on_turn_);
}

Intake::Place* Intake::NextToRead() {
  if (queued_ == 0 || turns_ >= options_.max_turns) return nullptr;
  const auto rank = [](const Client& client) { return std::tie(client.turns, client.last_turn); };
  const Client* best = nullptr;
  for (const auto& [id, client] : clients_) {
    if (client.queue.empty() || (client.slow && on_probation_ > 0)) continue;
    if (!best || rank(client) < rank(*best)) best = &client;
  }
  return best ? best->queue.front() : nullptr;
}

bool Intake::GiveTurn(Place& place) {
  const int64_t message = options_.max_message_bytes;
  if (place.client_->slow) {
    place.room_.Hold(message);
    Set(place, Place::State::kProbation);
  } else if (blocking_ == 0) {
    Set(place, Place::State::kBlocking);  // On trust, so it blocks the next until it is read.
  } else if (place.room_.TryHold(message)) {
    Set(place, Place::State::kReading);
  } else {
    return false;
  }
  place.client_->last_turn = ++turns_given_;
  return true;
}

// One thread serves at a time, so callbacks that end their call do not recurse.
void Intake::Serve(std::unique_lock<std::mutex>& lock) {
  if (std::exchange(serving_, true)) return;
  while (Place* place = NextToRead()) {
    if (!GiveTurn(*place)) break;
    OnTurn on_turn = std::move(place->on_turn_);
    lock.unlock();
    on_turn(true);
    on_turn = nullptr;
    lock.lock();
  }
  serving_ = false;
}

}  // namespace halfpixel::job
