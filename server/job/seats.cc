#include "server/job/seats.h"

#include <algorithm>
#include <utility>

namespace halfpixel::job {

Seats::Party::Party(Seats& seats, ClientId client, int64_t size)
    : seats_(seats), id_(client), size_(std::min(size, (seats.count_ + 1) / 2)) {
  const std::lock_guard lock(seats_.mutex_);
  client_ = &seats_.clients_[id_];
  ++client_->parties;
}

Seats::Party::~Party() {
  std::unique_lock lock(seats_.mutex_);
  if (seated_) {
    seats_.taken_ -= size_;
    client_->seats -= size_;
  } else if (on_seated_) {
    seats_.waiting_.remove(this);
  }
  if (--client_->parties == 0) seats_.clients_.erase(id_);
  seats_.Serve(lock);
}

void Seats::Party::Wait(OnSeated on_seated) {
  std::unique_lock lock(seats_.mutex_);
  on_seated_ = std::move(on_seated);
  seats_.waiting_.push_back(this);
  seats_.Serve(lock);
}

bool Seats::Party::TrySit() { return TrySitWithin(seats_.count_); }

bool Seats::Party::TrySitIfQuiet() { return TrySitWithin(seats_.count_ / 2); }

bool Seats::Party::TrySitWithin(int64_t limit) {
  const std::lock_guard lock(seats_.mutex_);
  if (!seats_.waiting_.empty() || seats_.taken_ + size_ > limit || !seats_.Fits(*this)) {
    return false;
  }
  seats_.Seat(*this);
  return true;
}

int64_t Seats::waiting() const {
  const std::lock_guard lock(mutex_);
  return std::ssize(waiting_);
}

bool Seats::Fits(const Party& party) const {
  return taken_ + party.size_ <= count_ - (party.client_->seats > 0 ? count_ / 8 : 0);
}

void Seats::Seat(Party& party) {
  party.seated_ = true;
  party.client_->seats += party.size_;
  taken_ += party.size_;
}

// One thread serves at a time, so callbacks that end their party do not recurse.
void Seats::Serve(std::unique_lock<std::mutex>& lock) {
  if (std::exchange(serving_, true)) return;
  while (!waiting_.empty()) {
    const auto next = std::min_element(waiting_.begin(), waiting_.end(), [](Party* a, Party* b) {
      return a->client_->seats < b->client_->seats;
    });
    if (!Fits(**next)) break;
    Seat(**next);
    OnSeated on_seated = std::exchange((*next)->on_seated_, nullptr);
    waiting_.erase(next);
    lock.unlock();
    on_seated();
    on_seated = nullptr;
    lock.lock();
  }
  serving_ = false;
}

}  // namespace halfpixel::job
