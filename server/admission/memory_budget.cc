#include "server/admission/memory_budget.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "server/admission/policy.h"

namespace halfpixel::admission {
namespace {

constexpr Stage kQueuedStages[] = {Stage::kUpload, Stage::kChunk, Stage::kUnary, Stage::kJob};

}  // namespace

void Reservation::Request(Stage stage, int64_t bytes, OnDecided on_decided) {
  std::unique_lock lock(budget_.mutex_);
  StageState& state = budget_.at(stage);
  Waiter waiter{this, stage, bytes, std::move(on_decided)};
  wait_ = {stage, state.queue.Push(client_, static_cast<double>(bytes), std::move(waiter))};
  budget_.CountWaiter(*this, +1);
  budget_.Serve(lock);
}

bool Reservation::TryRequest(Stage stage, int64_t bytes) {
  std::unique_lock lock(budget_.mutex_);
  const Waiter waiter{this, stage, bytes};
  const bool is_next = budget_.at(stage).queue.size() == 0 || budget_.PassesAsSmall(waiter);
  if (!is_next || budget_.Check(waiter) != Fit::kYes) return false;
  budget_.Set(*this, stage, bytes);
  budget_.at(stage).has_granted = true;
  budget_.Serve(lock);
  return true;
}

void Reservation::Hold(Stage stage, int64_t bytes) {
  std::unique_lock lock(budget_.mutex_);
  budget_.Set(*this, stage, bytes);
  budget_.Serve(lock);
}

bool Reservation::TryHold(Stage stage, int64_t bytes) {
  const std::lock_guard lock(budget_.mutex_);
  if (bytes <= bytes_) return true;
  if (budget_.held_ - bytes_ + bytes > budget_.shedding_limit()) return false;
  budget_.Set(*this, stage, bytes);
  return true;
}

void Reservation::Shrink(int64_t bytes) {
  OnDecided withdrawn;  // What it captured is released after the lock.
  std::unique_lock lock(budget_.mutex_);
  if (!wait_ && bytes_ <= bytes) return;
  if (wait_) withdrawn = budget_.Dequeue(*this, /*granted=*/false);
  budget_.Set(*this, stage_, std::min(bytes, bytes_));
  budget_.Serve(lock);
}

Stage Reservation::stage() const {
  const std::lock_guard lock(budget_.mutex_);
  return stage_;
}

int64_t Reservation::bytes() const {
  const std::lock_guard lock(budget_.mutex_);
  return bytes_;
}

MemoryBudget::MemoryBudget(int64_t capacity)
    : capacity_(capacity), limit_(std::max(capacity, kSmallestBudget)) {}

int64_t MemoryBudget::hard_limit() const { return limit_ + limit_ / kOverdraftShare; }

int64_t MemoryBudget::share(Stage stage) const {
  switch (stage) {
    case Stage::kUpload:
      return limit_ / kUploadShare;
    case Stage::kJob:
      return capacity_ / kJobShare;
    case Stage::kChunk:
      return limit_ / kChunkShare;
    case Stage::kUnary:
      return limit_ / kUnaryShare;
    case Stage::kUnread:
      return limit_ / kUnreadShare;
  }
  return 0;
}

void MemoryBudget::Tick() {
  const std::lock_guard lock(mutex_);
  for (StageState& stage : stages_) {
    stage.is_stalled = !std::exchange(stage.has_granted, false) && stage.queue.size() > 0;
  }
}

bool MemoryBudget::is_stalled(Stage stage) const {
  const std::lock_guard lock(mutex_);
  return at(stage).is_stalled;
}

MemoryBudget::Stats MemoryBudget::stats() const {
  const std::lock_guard lock(mutex_);
  Stats stats{.held_bytes = held_,
              .unread_unary_calls = at(Stage::kUnary).unread,
              .unread_streams = at(Stage::kChunk).unread + at(Stage::kUpload).unread};
  for (const StageState& stage : stages_) stats.waiting += stage.queue.size();
  return stats;
}

void MemoryBudget::Set(Reservation& reservation, Stage stage, int64_t bytes) {
  const auto count = [&](int64_t sign) {
    const int64_t change = sign * reservation.bytes_;
    held_ += change;
    at(reservation.stage_).held += change;
    if (IsSmallJob(reservation.stage_, reservation.bytes_)) held_by_small_jobs_ += change;
  };
  count(-1);
  std::multiset<int64_t>& sizes = at(reservation.stage_).sizes;
  if (reservation.bytes_ > 0) sizes.erase(sizes.find(reservation.bytes_));
  reservation.stage_ = stage;
  reservation.bytes_ = bytes;
  if (bytes > 0) at(stage).sizes.insert(bytes);
  count(+1);
}

void MemoryBudget::CountWaiter(const Reservation& reservation, int64_t sign) {
  if (reservation.stage_ == Stage::kUnread) at(reservation.wait_->stage).unread += sign;
  held_by_waiters_ += sign * reservation.bytes_;
}

MemoryBudget::OnDecided MemoryBudget::Dequeue(Reservation& reservation, bool granted) {
  StageState& state = at(reservation.wait_->stage);
  const auto position = state.queue.find(reservation.wait_->ticket);
  Waiter waiter = granted ? state.queue.Pop(position) : state.queue.Withdraw(position);
  CountWaiter(reservation, -1);
  reservation.wait_.reset();
  state.has_granted |= granted;
  if (granted) Set(reservation, waiter.stage, waiter.bytes);
  return std::move(waiter.on_decided);
}

bool MemoryBudget::IsSmallJob(Stage stage, int64_t bytes) const {
  return stage == Stage::kJob && bytes <= capacity_ / kSmallJobShare / 2;
}

bool MemoryBudget::PassesAsSmall(const Waiter& waiter) const {
  return IsSmallJob(waiter.stage, waiter.bytes) &&
         held_by_small_jobs_ + waiter.bytes <= capacity_ / kSmallJobShare;
}

bool MemoryBudget::NoLargeJobRuns() const {
  return at(Stage::kJob).held <= capacity_ / kSmallJobShare;
}

int64_t MemoryBudget::StageTotalWith(const Waiter& waiter) const {
  const Reservation& own = *waiter.reservation;
  return at(waiter.stage).held - (own.stage_ == waiter.stage ? own.bytes_ : 0) + waiter.bytes;
}

// The holder of a stage's largest reservation can always grow, which is what prevents deadlock.
bool MemoryBudget::FitsShare(const Waiter& waiter) const {
  const Reservation& own = *waiter.reservation;
  const std::multiset<int64_t>& sizes = at(waiter.stage).sizes;
  const int64_t largest = sizes.empty() ? 0 : *sizes.rbegin();
  if (own.stage_ == waiter.stage && own.bytes_ == largest) return true;
  return StageTotalWith(waiter) - std::max(largest, waiter.bytes) <= share(waiter.stage);
}

MemoryBudget::Fit MemoryBudget::Check(const Waiter& waiter) const {
  const Reservation& own = *waiter.reservation;
  const int64_t total = held_ - own.bytes_ + waiter.bytes;
  if (PassesAsSmall(waiter) && total <= hard_limit()) return Fit::kYes;
  if (!FitsShare(waiter)) return Fit::kOverShare;
  // The overdraft is for a waiter that waiting would not help, and for one unary read at a time,
  // which is mostly far smaller than its reservation.
  const bool is_only_read = waiter.stage == Stage::kUnary && at(Stage::kUnary).held == 0;
  if (NoLargeJobRuns() || is_only_read) return total <= hard_limit() ? Fit::kYes : Fit::kOverLimit;
  const bool fits = total <= limit_ - limit_ / kHeadroomShare &&
                    StageTotalWith(waiter) <= (waiter.stage == Stage::kJob ? capacity_ : limit_);
  return fits ? Fit::kYes : Fit::kOverLimit;
}

// The first in order that fits. A waiter that lacks only free memory would starve if later jobs
// kept taking it, so it holds back all but the small ones. Unary requests need not, as one
// of them may use the overdraft.
MemoryBudget::Waiter* MemoryBudget::NextToGrant() {
  bool jobs_held_back = false;
  for (const Stage stage : kQueuedStages) {
    for (auto& [ticket, entry] : at(stage).queue) {
      Waiter& waiter = entry.value;
      const Fit fit = Check(waiter);
      const bool may_pass =
          stage != Stage::kJob || !jobs_held_back || PassesAsSmall(waiter) || NoLargeJobRuns();
      if (fit == Fit::kYes && may_pass) return &waiter;
      jobs_held_back |= fit == Fit::kOverLimit && stage != Stage::kUnary;
    }
  }
  return nullptr;
}

// The shares leave room for the largest streamed item. So a deadlock takes unary requests, unread
// calls, or streamed messages that were larger than their reservations.
MemoryBudget::Waiter* MemoryBudget::NextToRefuse() {
  if (held_by_waiters_ == 0 || held_by_waiters_ < held_) return nullptr;
  Waiter* last = nullptr;
  for (const Stage stage : kQueuedStages) {
    for (auto& [ticket, entry] : at(stage).queue) {
      const Stage held_in = entry.value.reservation->stage_;

      if (!last || held_in >= last->reservation->stage_) last = &entry.value;
    }
  }
  return last;
}

// One thread serves at a time, so callbacks that release or request do not recurse.
void MemoryBudget::Serve(std::unique_lock<std::mutex>& lock) {
  if (std::exchange(serving_, true)) return;
  while (true) {
    Waiter* waiter = NextToGrant();
    const bool granted = waiter != nullptr;
    if (!granted) waiter = NextToRefuse();
    if (waiter == nullptr) break;
    OnDecided on_decided = Dequeue(*waiter->reservation, granted);
    lock.unlock();
    on_decided(granted);
    on_decided = nullptr;
    lock.lock();
  }
  serving_ = false;
}

}  // namespace halfpixel::admission
