#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <set>

namespace halfpixel::job {

// Shares out a fixed amount of something, such as bytes, without blocking. Thread-safe.
//
// An image's cost is known only once its file is in memory, so it first holds a *deposit* for the
// file and then asks for its whole cost. Deposits could fill the capacity and wait on each other
// for ever. So all deposits but the largest may add up to only an eighth of the capacity, and when
// nothing else is held, a claim may overdraw by that eighth: the largest depositor always can.
//
// Claims are served in order, but one that fits may pass one that does not, a bounded number of
// times. A thumbnail does not wait behind a volume, and the volume does not starve.
class Admission {
 public:
  // Called once, with no lock held, on any thread and possibly before the request returns.
  using OnGranted = std::function<void()>;

  // One holder's share. Destroying it gives the share back and withdraws a waiting request, though
  // a callback already on its way still runs. Must not outlive the Admission.
  class Claim {
   public:
    explicit Claim(Admission& admission) : admission_(admission) {}
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() { Shrink(0); }

    // Each asks to hold `amount` in all, which is at most the capacity. One request at a time, and
    // only a deposit may be followed by another.
    void Deposit(int64_t amount, OnGranted on_granted);
    void Request(int64_t amount, OnGranted on_granted);

    // Withdraws any request and keeps at most `amount`.
    void Shrink(int64_t amount);

   private:
    friend class Admission;

    Admission& admission_;
    int64_t held_ = 0;
    bool is_deposit_ = false;
    bool waiting_ = false;
  };

  struct Stats {
    int64_t held = 0;
    int64_t waiting = 0;  // Requests.
  };

  explicit Admission(int64_t capacity) : capacity_(capacity) {}

  Stats stats() const;

 private:
  struct Waiter {
    Claim* claim = nullptr;
    int64_t amount = 0;
    bool is_deposit = false;
    OnGranted on_granted;
    int times_passed = 0;
  };

  void Enqueue(Waiter waiter);
  void SetHeld(Claim& claim, int64_t amount, bool is_deposit);
  bool Fits(const Waiter& waiter) const;
  std::list<Waiter>::iterator NextToServe();
  void Serve(std::unique_lock<std::mutex>& lock);

  const int64_t capacity_;
  mutable std::mutex mutex_;
  std::list<Waiter> waiters_;
  int64_t held_ = 0;  // Deposits included.
  int64_t deposited_ = 0;
  std::multiset<int64_t> deposits_;
  bool serving_ = false;
};

}  // namespace halfpixel::job
