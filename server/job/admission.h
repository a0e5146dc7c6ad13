#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <set>
#include <unordered_map>

#include "server/job/caller.h"

namespace halfpixel::job {

// Shares out memory, and a backlog of work, without blocking. Thread-safe.
//
// Of the waiting claims that fit, the one whose client holds least goes first. The oldest is passed
// only so often, and then the others wait until it fits. Meanwhile small items go on in a *lane*
// of their own, a sixteenth of the capacity. So a thumbnail does not wait behind a volume, and the
// volume does not starve.
//
// Holders that need more cannot deadlock. Bytes that have already arrived are held *loose*: they
// leave less room, but once no item is running, one may start in spite of them. An image's cost is
// known only from its file, for which it first makes a *deposit*. All deposits but the largest add
// up to an eighth of the capacity at most, and once no item is running, one may overdraw by that
// eighth: the largest depositor always can.
class Admission {
  enum class Kind { kLoose, kDeposit, kLane, kMain };

  struct Account {
    int64_t held = 0;
    int64_t claims = 0;
  };

 public:
  // Called once, with no lock held, on any thread and possibly before the request returns.
  using OnGranted = std::function<void()>;
  using Work = std::chrono::nanoseconds;

  // One holder's share. Destroying it gives the share back and withdraws a waiting request, though
  // a callback already on its way still runs. Must not outlive the Admission.
  class Claim {
   public:
    Claim(Admission& admission, ClientId client);
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

    // Each replaces what the claim holds. They come in this order, and any may be left out.
    // Holding never waits. TryHold is for what might arrive, and succeeds only with room to spare.
    void Hold(int64_t bytes);
    bool TryHold(int64_t bytes);
    // One request at a time, for no more than the capacities. Only short work, given as 0, may
    // use the lane.
    void Deposit(int64_t bytes, OnGranted on_granted);
    void Request(int64_t bytes, Work work, OnGranted on_granted);

    // Withdraws any request, gives back the work, and keeps at most `bytes`.
    void Shrink(int64_t bytes);

    // Whether so much has arrived without being admitted that no more should be let in.
    bool crowded() const;

   private:
    friend class Admission;

    Admission& admission_;
    const ClientId client_;
    Account* account_ = nullptr;
    Kind kind_ = Kind::kLoose;
    int64_t bytes_ = 0;
    Work work_{};
    bool waiting_ = false;
  };

  struct Stats {
    int64_t held = 0;
    int64_t waiting = 0;  // Requests.
  };

  Admission(int64_t capacity, Work work_capacity)
      : capacity_(capacity), work_capacity_(work_capacity) {}

  Stats stats() const;
  int64_t capacity() const { return capacity_; }

 private:
  struct Waiter {
    Claim* claim = nullptr;
    Kind kind = Kind::kMain;
    int64_t bytes = 0;
    Work work{};
    OnGranted on_granted;
    int times_passed = 0;
  };

  int64_t held(Kind kind) const { return held_[static_cast<int>(kind)]; }
  int64_t total() const;
  void Set(Claim& claim, Kind kind, int64_t bytes, Work work);
  void Enqueue(Waiter waiter);
  bool FitsLane(const Waiter& waiter) const;
  bool Fits(const Waiter& waiter) const;
  bool MayPass(const Waiter& waiter) const;
  std::list<Waiter>::iterator NextToServe();
  void Serve(std::unique_lock<std::mutex>& lock);

  const int64_t capacity_;
  const Work work_capacity_;
  mutable std::mutex mutex_;
  std::list<Waiter> waiters_;  // Oldest first.
  std::unordered_map<ClientId, Account> accounts_;
  int64_t held_[4] = {};  // By kind.
  Work work_{};
  std::multiset<int64_t> deposits_;
  bool serving_ = false;
};

}  // namespace halfpixel::job
