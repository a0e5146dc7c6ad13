#include "server/job/scheduler.h"

#include <algorithm>
#include <cmath>

namespace halfpixel::job {
namespace {

constexpr int kDwarfingRatio = 16;
constexpr double kUtilizationSeconds = 10;

bool Dwarfs(Scheduler::Cost large, Scheduler::Cost small) {
  return large >= Scheduler::kLong && large / kDwarfingRatio >= small;
}

double Seconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double>(time).count();
}

}  // namespace

// Spares for all but one of the pool's tasks, and for two over the limit.
Scheduler::Scheduler(int threads, Launch launch)
    : threads_(threads), launch_(std::move(launch)), free_spares_(threads + 1) {
  try {
    for (int i = 0; i <= threads; ++i) spares_.emplace_back([this] { RunSpareThread(); });
  } catch (...) {
    StopSpareThreads();
    throw;
  }
}

Scheduler::~Scheduler() { StopSpareThreads(); }

void Scheduler::StopSpareThreads() {
  std::unique_lock lock(mutex_);
  all_done_.wait(lock, [this] { return running_.empty(); });
  stopping_ = true;
  lock.unlock();
  spare_needed_.notify_all();
  for (std::thread& spare : spares_) spare.join();
}

Scheduler::Ticket Scheduler::Submit(ClientId client, Cost cost, Task task, Where preferred) {
  const std::lock_guard lock(mutex_);
  Backlog& backlog = backlogs_[client];
  backlog.finish = std::max(backlog.finish, clock_) + Seconds(cost);
  ++backlog.tasks;
  const Ticket ticket{backlog.finish, ++submitted_};
  queue_.emplace(ticket, Entry{client, cost, std::move(task), preferred});
  Dispatch();
  return ticket;
}

bool Scheduler::Withdraw(const Ticket& ticket) {
  Entry withdrawn;  // What it holds is released after the lock.
  const std::lock_guard lock(mutex_);
  const auto position = queue_.find(ticket);
  if (position == queue_.end()) return false;
  backlogs_[position->second.client].finish -= Seconds(position->second.cost);
  withdrawn = Remove(position);
  return true;
}

Scheduler::Stats Scheduler::stats() {
  const std::lock_guard lock(mutex_);
  CountTime();
  stats_.queued = std::ssize(queue_);
  return stats_;
}

Scheduler::Entry Scheduler::Remove(Queue::iterator position) {
  Entry entry = std::move(position->second);
  queue_.erase(position);
  if (--backlogs_[entry.client].tasks == 0) backlogs_.erase(entry.client);
  return entry;
}

Scheduler::Queue::iterator Scheduler::NextToStart() {
  if (std::ssize(running_) < threads_) return queue_.begin();
  const Cost shortest = *running_.begin();
  if (shortest < kLong || free_spares_ == 0) return queue_.end();
  return std::find_if(queue_.begin(), queue_.end(),
                      [&](const auto& queued) { return Dwarfs(shortest, queued.second.cost); });
}

void Scheduler::Dispatch() {
  for (auto next = NextToStart(); next != queue_.end(); next = NextToStart()) {
    if (next == queue_.begin()) clock_ = std::max(clock_, next->first.first);
    Entry entry = Remove(next);
    const bool dwarfed = !running_.empty() && Dwarfs(*running_.rbegin(), entry.cost);
    CountTime();
    running_.insert(entry.cost);
    if ((dwarfed || entry.preferred == Where::kSpareThread) && free_spares_ > 0) {
      --free_spares_;
      for_spares_.push_back(std::move(entry));
      spare_needed_.notify_one();
    } else {
      launch_([this, entry = std::move(entry)]() mutable { Run(entry, Where::kPool); });
    }
  }
}

void Scheduler::Run(Entry& entry, Where where) {
  entry.task(where);
  entry.task = nullptr;  // What it holds may submit, and must be gone before we are.
  const std::lock_guard lock(mutex_);
  CountTime();
  running_.erase(running_.find(entry.cost));
  if (where == Where::kSpareThread) ++free_spares_;
  Dispatch();
  if (running_.empty()) all_done_.notify_all();
}

void Scheduler::RunSpareThread() {
  std::unique_lock lock(mutex_);
  while (true) {
    spare_needed_.wait(lock, [this] { return stopping_ || !for_spares_.empty(); });
    if (stopping_) return;
    Entry entry = std::move(for_spares_.front());
    for_spares_.pop_front();
    lock.unlock();
    Run(entry, Where::kSpareThread);
    lock.lock();
  }
}

void Scheduler::CountTime() {
  const Clock::time_point now = Clock::now();
  const double seconds = Seconds(now - std::exchange(counted_until_, now));
  const double busy = std::min<double>(running_.size(), threads_);
  stats_.busy_seconds += busy * seconds;
  stats_.utilization -=
      (busy / threads_ - stats_.utilization) * std::expm1(-seconds / kUtilizationSeconds);
}

}  // namespace halfpixel::job
