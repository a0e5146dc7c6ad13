#include "server/job/admission.h"

#include <algorithm>
#include <utility>

namespace halfpixel::job {
namespace {

constexpr int64_t kDepositShare = 8;  // One part in this many.
constexpr int kMaxTimesPassed = 64;

}  // namespace

void Admission::Claim::Deposit(int64_t amount, OnGranted on_granted) {
  admission_.Enqueue({this, amount, true, std::move(on_granted)});
}

void Admission::Claim::Request(int64_t amount, OnGranted on_granted) {
  admission_.Enqueue({this, amount, false, std::move(on_granted)});
}

void Admission::Claim::Shrink(int64_t amount) {
  std::unique_lock lock(admission_.mutex_);
  if (std::exchange(waiting_, false)) {
    admission_.waiters_.remove_if([this](const Waiter& waiter) { return waiter.claim == this; });
  }
  admission_.SetHeld(*this, std::min(amount, held_), false);
  admission_.Serve(lock);
}

Admission::Stats Admission::stats() const {
  const std::lock_guard lock(mutex_);
  return {held_, std::ssize(waiters_)};
}

void Admission::Enqueue(Waiter waiter) {
  std::unique_lock lock(mutex_);
  waiter.claim->waiting_ = true;
  waiters_.push_back(std::move(waiter));
  Serve(lock);
}

void Admission::SetHeld(Claim& claim, int64_t amount, bool is_deposit) {
  if (claim.is_deposit_) {
    deposits_.erase(deposits_.find(claim.held_));
    deposited_ -= claim.held_;
  }
  if (is_deposit) {
    deposits_.insert(amount);
    deposited_ += amount;
  }
  held_ += amount - claim.held_;
  claim.held_ = amount;
  claim.is_deposit_ = is_deposit;
}

bool Admission::Fits(const Waiter& waiter) const {
  const int64_t share = capacity_ / kDepositShare;
  const int64_t overdraft = held_ - waiter.claim->held_ - (capacity_ - waiter.amount);
  if (waiter.is_deposit) {
    const int64_t largest = std::max(waiter.amount, deposits_.empty() ? 0 : *deposits_.rbegin());
    return overdraft <= 0 && deposited_ + waiter.amount - largest <= share;
  }
  return overdraft <= (held_ == deposited_ ? share : 0);
}

std::list<Admission::Waiter>::iterator Admission::NextToServe() {
  bool starving = false;
  for (auto waiter = waiters_.begin(); waiter != waiters_.end(); ++waiter) {
    // A starving claim stops newcomers, but not depositors: it may be waiting for their bytes.
    if ((!starving || waiter->claim->is_deposit_) && Fits(*waiter)) {
      std::for_each(waiters_.begin(), waiter, [](Waiter& passed) { ++passed.times_passed; });
      return waiter;
    }
    starving = starving || waiter->times_passed >= kMaxTimesPassed;
  }
  return waiters_.end();
}

// One thread serves at a time, so callbacks that release or request do not recurse.
void Admission::Serve(std::unique_lock<std::mutex>& lock) {
  if (std::exchange(serving_, true)) return;
  for (auto waiter = NextToServe(); waiter != waiters_.end(); waiter = NextToServe()) {
    SetHeld(*waiter->claim, waiter->amount, waiter->is_deposit);
    waiter->claim->waiting_ = false;
    OnGranted on_granted = std::move(waiter->on_granted);
    waiters_.erase(waiter);
    lock.unlock();
    on_granted();
    on_granted = nullptr;
    lock.lock();
  }
  serving_ = false;
}

}  // namespace halfpixel::job
