#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

#include "server/job/caller.h"

namespace halfpixel::job {

// Decides which task has a thread next, so that clients get equal time. Thread-safe.
//
// Tasks cannot be interrupted, and a long one may spread over the whole pool. So a task that is
// *dwarfed* by a running one goes to a spare thread, and if all running tasks dwarf it, it starts
// at once, over the limit. The system's scheduler then shares out the processors.
class Scheduler {
 public:
  using Cost = std::chrono::nanoseconds;  // An estimate of the time on one thread.

  enum class Where { kPool, kSpareThread };  // A task on a spare thread must keep off the pool.
  using Task = std::function<void(Where)>;   // Must not throw.

  // Hands a function to the pool, and returns without running it.
  using Launch = std::function<void(std::function<void()>)>;

  using Ticket = std::pair<double, uint64_t>;

  struct Stats {
    int64_t queued = 0;
    double busy_seconds = 0;  // Summed over the pool's threads.
    double utilization = 0;   // Their busy share of about the last ten seconds.
  };

  // No task dwarfs another unless it costs this much.
  static constexpr Cost kLong = std::chrono::milliseconds(20);

  Scheduler(int threads, Launch launch);

  // Waits for all tasks.
  ~Scheduler();

  // A short task that would not use the pool anyway should prefer a spare thread. That sleeps when
  // it is done, whereas the pool's threads spin, on processors that the transport needs.
  Ticket Submit(ClientId client, Cost cost, Task task, Where preferred = Where::kPool);

  // Returns false if the task has started.
  bool Withdraw(const Ticket& ticket);

  Stats stats();

 private:
  struct Entry {
    ClientId client = 0;
    Cost cost{};
    Task task;
    Where preferred = Where::kPool;
  };
  struct Backlog {
    double finish = 0;
    int64_t tasks = 0;
  };
  using Queue = std::map<Ticket, Entry>;

  Entry Remove(Queue::iterator position);
  Queue::iterator NextToStart();
  void Dispatch();
  void Run(Entry& entry, Where where);
  void RunSpareThread();
  void StopSpareThreads();
  void CountTime();

  const int threads_;
  const Launch launch_;
  std::mutex mutex_;

  // Self-clocked fair queueing: tasks are ordered by when they would finish if each client had a
  // thread to itself, on a clock that shows that time for the task last started.
  Queue queue_;
  std::unordered_map<ClientId, Backlog> backlogs_;
  double clock_ = 0;
  uint64_t submitted_ = 0;

  std::multiset<Cost> running_;
  std::condition_variable all_done_;
  Stats stats_;
  Clock::time_point counted_until_ = Clock::now();

  std::deque<Entry> for_spares_;
  int free_spares_;
  bool stopping_ = false;
  std::condition_variable spare_needed_;
  std::vector<std::thread> spares_;
};

}  // namespace halfpixel::job
