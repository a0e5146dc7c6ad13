#include "server/job/admission.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace halfpixel::job {
namespace {

// Each is one part in this many of the capacity.
constexpr int64_t kDepositShare = 8;
constexpr int64_t kLooseShare = 8;
constexpr int64_t kLaneShare = 16;
constexpr int64_t kLargestInLane = 32;

constexpr int kMaxTimesPassed = 64;

}  // namespace

Admission::Claim::Claim(Admission& admission, ClientId client)
    : admission_(admission), client_(client) {
  const std::lock_guard lock(admission_.mutex_);
  account_ = &admission_.accounts_[client_];
  ++account_->claims;
}

Admission::Claim::~Claim() {
  Shrink(0);
  const std::lock_guard lock(admission_.mutex_);
  if (--account_->claims == 0) admission_.accounts_.erase(client_);
}

void Admission::Claim::Hold(int64_t bytes) {
  std::unique_lock lock(admission_.mutex_);
  const bool frees = bytes < bytes_;
  admission_.Set(*this, Kind::kLoose, bytes, {});
  if (frees) admission_.Serve(lock);
}

bool Admission::Claim::TryHold(int64_t bytes) {
  const std::lock_guard lock(admission_.mutex_);
  if (!admission_.waiters_.empty()) return false;
  if (admission_.total() - bytes_ + bytes > admission_.capacity_ / 2) return false;
  admission_.Set(*this, Kind::kLoose, bytes, {});
  return true;
}

void Admission::Claim::Deposit(int64_t bytes, OnGranted on_granted) {
  admission_.Enqueue({this, Kind::kDeposit, bytes, {}, std::move(on_granted)});
}

void Admission::Claim::Request(int64_t bytes, Work work, OnGranted on_granted) {
  admission_.Enqueue({this, Kind::kMain, bytes, work, std::move(on_granted)});
}

void Admission::Claim::Shrink(int64_t bytes) {
  std::unique_lock lock(admission_.mutex_);
  if (std::exchange(waiting_, false)) {
    admission_.waiters_.remove_if([this](const Waiter& waiter) { return waiter.claim == this; });
  } else if (kind_ == Kind::kLoose && bytes_ == 0) {
    return;
  }
  bytes = std::min(bytes, bytes_);
  admission_.Set(*this, bytes == 0 ? Kind::kLoose : kind_, bytes, {});
  admission_.Serve(lock);
}

bool Admission::Claim::crowded() const {
  const std::lock_guard lock(admission_.mutex_);
  const int64_t others = admission_.held(Kind::kLoose) - (kind_ == Kind::kLoose ? bytes_ : 0);
  return admission_.total() > admission_.capacity_ || others > admission_.capacity_ / kLooseShare;
}

Admission::Stats Admission::stats() const {
  const std::lock_guard lock(mutex_);
  return {total(), std::ssize(waiters_)};
}

int64_t Admission::total() const {
  return std::accumulate(std::begin(held_), std::end(held_), int64_t{0});
}

void Admission::Set(Claim& claim, Kind kind, int64_t bytes, Work work) {
  if (claim.kind_ == Kind::kDeposit) deposits_.erase(deposits_.find(claim.bytes_));
  if (kind == Kind::kDeposit) deposits_.insert(bytes);
  held_[static_cast<int>(claim.kind_)] -= claim.bytes_;
  held_[static_cast<int>(kind)] += bytes;
  claim.account_->held += bytes - claim.bytes_;
  work_ += work - claim.work_;
  claim.kind_ = kind;
  claim.bytes_ = bytes;
  claim.work_ = work;
}

void Admission::Enqueue(Waiter waiter) {
  std::unique_lock lock(mutex_);
  waiter.claim->waiting_ = true;
  waiters_.push_back(std::move(waiter));
  Serve(lock);
}

bool Admission::FitsLane(const Waiter& waiter) const {
  return waiter.kind == Kind::kMain && waiter.work == Work::zero() &&
         waiter.bytes <= capacity_ / kLargestInLane &&
         held(Kind::kLane) + waiter.bytes <= capacity_ / kLaneShare;
}

bool Admission::Fits(const Waiter& waiter) const {
  const Claim& claim = *waiter.claim;
  const int64_t share = capacity_ / kDepositShare;
  const int64_t deposited =
      held(Kind::kDeposit) - (claim.kind_ == Kind::kDeposit ? claim.bytes_ : 0) + waiter.bytes;
  if (waiter.kind == Kind::kDeposit) {
    const int64_t largest = std::max(waiter.bytes, deposits_.empty() ? 0 : *deposits_.rbegin());
    if (deposited - largest > share) return false;
  }
  if (work_ + waiter.work > work_capacity_) return false;
  if (held(Kind::kMain) == 0) return deposited <= capacity_ + share;
  return total() - held(Kind::kLane) - claim.bytes_ + waiter.bytes <=
         capacity_ - capacity_ / kLaneShare;
}

// A starving claim stops the others, but not depositors: it may be waiting for their bytes.
bool Admission::MayPass(const Waiter& waiter) const {
  const Waiter& oldest = waiters_.front();
  return &waiter == &oldest || oldest.times_passed < kMaxTimesPassed ||
         waiter.claim->kind_ == Kind::kDeposit;
}

// Also settles the chosen one's kind.
std::list<Admission::Waiter>::iterator Admission::NextToServe() {
  auto best = waiters_.end();
  for (auto waiter = waiters_.begin(); waiter != waiters_.end(); ++waiter) {
    const int64_t held = waiter->claim->account_->held;
    if (best != waiters_.end() && held >= best->claim->account_->held) continue;
    if ((MayPass(*waiter) && Fits(*waiter)) || FitsLane(*waiter)) best = waiter;
  }
  if (best == waiters_.end()) return best;
  if (!MayPass(*best) || !Fits(*best)) best->kind = Kind::kLane;
  int& times_passed = waiters_.front().times_passed;
  times_passed = std::min(times_passed + 1, kMaxTimesPassed);
  return best;
}

// One thread serves at a time, so callbacks that release or request do not recurse.
void Admission::Serve(std::unique_lock<std::mutex>& lock) {
  if (std::exchange(serving_, true)) return;
  for (auto waiter = NextToServe(); waiter != waiters_.end(); waiter = NextToServe()) {
    Set(*waiter->claim, waiter->kind, waiter->bytes, waiter->work);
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
