#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <set>

#include "server/admission/fair_queue.h"

namespace halfpixel::admission {

// What a reservation is for. In a deadlock, holders in the later stages are refused first.
enum class Stage {
  kUpload,  // A streamed file or a large streamed message, until its job is admitted.
  kChunk,   // The first chunk of a streamed item.
  kUnread,  // A call that waits to be read. Nothing queues for this stage.
  kUnary,   // A unary request, until its job is admitted.
  kJob,     // An admitted job, and then its outputs until they are sent.
};

// A semaphore for bytes that never blocks a thread. Thread-safe.
//
// An item's cost is known only from its bytes, so it holds memory for those while it waits for
// more. Each stage has a share of the budget and a fair queue, so that requests cannot crowd out
// the jobs that would free them. One reservation in each stage may exceed the share, so that an
// item of any size gets through.
class MemoryBudget {
 public:
  // Called once, with no lock held, on any thread and possibly before Request returns. It gets
  // false only to break a deadlock: all memory is held by reservations that wait for more.
  using OnDecided = std::function<void(bool granted)>;

  // Destroying it releases its bytes and withdraws its request, though a callback that is already
  // on its way still runs. Must not outlive the budget.
  class Reservation {
   public:
    Reservation(MemoryBudget& budget, ClientId client) : budget_(budget), client_(client) {}
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation() { Shrink(0); }

    // Asks for `bytes`, no more than the budget, in place of what it holds. One request at a time.
    void Request(Stage stage, int64_t bytes, OnDecided on_decided);

    // The same, but at once or not at all.
    bool TryRequest(Stage stage, int64_t bytes);

    // Counts bytes that are in memory already, whether they fit or not. Not while a request waits.
    void Hold(Stage stage, int64_t bytes);

    // The same, for bytes that can still be dropped. Fails if they would pass the shedding limit.
    bool TryHold(Stage stage, int64_t bytes);

    // Keeps at most `bytes`, and withdraws any request.
    void Shrink(int64_t bytes);

    Stage stage() const;
    int64_t bytes() const;

   private:
    friend class MemoryBudget;

    struct Wait {
      Stage stage;
      Ticket ticket;
    };

    MemoryBudget& budget_;
    const ClientId client_;
    Stage stage_ = Stage::kUnread;
    int64_t bytes_ = 0;
    std::optional<Wait> wait_;
  };

  struct Stats {
    int64_t held_bytes = 0;
    int64_t waiting = 0;
    // Those among the waiting that have not been read.
    int64_t unread_unary_calls = 0;
    int64_t unread_streams = 0;
  };

  explicit MemoryBudget(int64_t capacity);

  int64_t capacity() const { return capacity_; }
  // The capacity, or kSmallestBudget if that is more. Requests get their shares of this.
  int64_t limit() const { return limit_; }
  // What reservations never exceed together, unless Hold takes them there.
  int64_t hard_limit() const;
  // Halfway between the two. Messages larger than their reservations are dropped beyond it.
  int64_t shedding_limit() const { return (limit_ + hard_limit()) / 2; }
  int64_t share(Stage stage) const;

  // Call it regularly. A stage's queue is stalled if nothing left it between the last two calls.
  void Tick();
  bool is_stalled(Stage stage) const;

  Stats stats() const;

 private:
  struct Waiter {
    Reservation* reservation = nullptr;
    Stage stage = Stage::kJob;
    int64_t bytes = 0;
    OnDecided on_decided;
  };

  struct StageState {
    int64_t held = 0;
    std::multiset<int64_t> sizes;
    FairQueue<Waiter> queue;
    int64_t unread = 0;        // Waiters whose call has not been read.
    bool has_granted = false;  // Since the last tick.
    bool is_stalled = false;
  };

  enum class Fit { kYes, kOverShare, kOverLimit };

  StageState& at(Stage stage) { return stages_[static_cast<int>(stage)]; }
  const StageState& at(Stage stage) const { return stages_[static_cast<int>(stage)]; }

  void Set(Reservation& reservation, Stage stage, int64_t bytes);
  void CountWaiter(const Reservation& reservation, int64_t sign);
  OnDecided Dequeue(Reservation& reservation, bool granted);
  bool IsSmallJob(Stage stage, int64_t bytes) const;
  bool PassesAsSmall(const Waiter& waiter) const;
  bool NoLargeJobRuns() const;
  int64_t StageTotalWith(const Waiter& waiter) const;
  bool FitsShare(const Waiter& waiter) const;
  Fit Check(const Waiter& waiter) const;
  Waiter* NextToGrant();
  Waiter* NextToRefuse();
  void Serve(std::unique_lock<std::mutex>& lock);

  const int64_t capacity_;
  const int64_t limit_;
  mutable std::mutex mutex_;
  std::array<StageState, 5> stages_;
  int64_t held_ = 0;
  int64_t held_by_small_jobs_ = 0;
  int64_t held_by_waiters_ = 0;
  bool serving_ = false;
};

using Reservation = MemoryBudget::Reservation;

}  // namespace halfpixel::admission
